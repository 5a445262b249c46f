"""The summary of a run. Rows wait in a temporary database, so memory does not grow with them."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from math import comb
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from markscheme.checkers.math.verify import verify_math
from markscheme.checkers.text.words import split_words
from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row, encodable, get, has, label
from markscheme.scoring.scored import is_correct
from markscheme.settings import check_known
from markscheme.types import Status

Observation: TypeAlias = tuple[Any, ...]
"""Group, status, who decided, correct (or None), reward, a wrong answer, kind, each breakdown."""

# Problems that fared alike are counted in SQL, which leaves few rows for Python.
_PROBLEM_TOTALS = """
    SELECT *, COUNT(*) FROM (
        SELECT {value}, COUNT(*), SUM(correct), COUNT(correct), SUM(reward), COUNT(reward)
        FROM rows GROUP BY {grouping}
    ) GROUP BY 1, 2, 3, 4, 5, 6
"""
_CLOSE_VOTES = """
    SELECT problem, correct, answer FROM rows WHERE correct IS NOT NULL AND problem IN (
        SELECT problem FROM rows GROUP BY 1 HAVING 2 * SUM(correct) BETWEEN 1 AND COUNT(correct)
    ) ORDER BY 1
"""
BY_FILE = "\0file"
"""As a breakdown, the file that a row came from. No column has this name."""
_MAX_ANSWER = 200
_MAX_RIVALS = 32
"""In a vote, an answer is compared with this many commoner ones, so the work stays linear."""


def observe(row: Row, result: Row, breakdown: Sequence[str] = ()) -> Observation:
    """All that the statistics need of one scored row."""
    correct = is_correct(result)
    group, status, answer = result["group"], result["status"], result["answer"]
    wrong = None
    if answer and not correct:
        wrong = encodable(answer[:_MAX_ANSWER])
    elif status == "incorrect" and answer is None:  # a function's verdict names no answer
        wrong = ""
    kind = result.get("kind")
    values = [
        encodable(label(result.get("file") if column == BY_FILE else get(row, column)))
        for column in breakdown
    ]
    return group, status, result["by"], correct, result["reward"], wrong, kind, *values


def check_breakdown(breakdown: Sequence[str], sample: Sequence[Row]) -> None:
    for name in breakdown:
        if not any(has(row, name) for row in sample):
            names = dict.fromkeys(name for row in sample for name in row)
            check_known(name, names, "--by: there is no column")


class Statistics:
    def __init__(self, breakdown: Sequence[str] = ()) -> None:
        self.breakdown = breakdown
        self.statuses = Counter(dict.fromkeys(map(str, Status), 0))
        self.deciders: Counter[str] = Counter()
        self.db = sqlite3.connect("")
        extra = "".join(f", by{n}" for n in range(len(breakdown)))
        self.db.execute(f"CREATE TABLE rows (problem, correct, reward, answer, kind{extra})")

    def add(self, observations: Iterable[Observation]) -> None:
        marks = ", ?" * len(self.breakdown)
        insert = f"INSERT INTO rows VALUES (?, ?, ?, ?, ?{marks})"
        self.db.executemany(insert, map(self._counted, observations))

    def _counted(self, observation: Observation) -> tuple[Any, ...]:
        self.statuses[observation[1]] += 1
        self.deciders[observation[2]] += 1
        return observation[:1] + observation[3:]

    def summary(self) -> Row:
        overall = _Means()
        shapes = Counter[tuple[int, int]]()  # problems, by their marked rows and their right ones
        for totals in self._problem_totals():
            overall.add(totals)
            shapes[totals.marked, totals.correct or 0] += totals.problems
        summary = overall.summary() | {"problems": shapes.total()}
        summary["abstained"] = overall.rows - overall.reward.rows
        summary["statuses"] = dict(self.statuses)
        summary["decided_by"] = {name: count for name, count in self.deciders.items() if name}
        if any(size > 1 for size, _ in shapes):
            summary["pass_at_k"] = _pass_at_k(shapes)
            # A function says that an answer is wrong, but not what it was, so it cannot vote.
            if not self.db.execute("SELECT 1 FROM rows WHERE answer = '' LIMIT 1").fetchone():
                summary["majority"] = self._majority(shapes)
        if self.db.execute("SELECT 1 FROM rows WHERE kind IS NOT NULL LIMIT 1").fetchone():
            summary["kinds"] = self._by("IFNULL(kind, '')")
        if self.breakdown:
            summary["by"] = {name: self._by(f"by{n}") for n, name in enumerate(self.breakdown)}
        return summary

    def _problem_totals(self, column: str = "") -> Iterator[_Totals]:
        grouping = f"{column}, problem" if column else "problem"
        query = _PROBLEM_TOTALS.format(value=column or "NULL", grouping=grouping)
        return map(_Totals._make, self.db.execute(query))

    def _by(self, column: str) -> dict[str, Row]:
        means: dict[str, _Means] = defaultdict(_Means)
        for totals in self._problem_totals(column):
            means[totals.value].add(totals)
        return {value: own.summary() for value, own in means.items()}

    def _majority(self, shapes: Counter[tuple[int, int]]) -> float:
        """Answers are compared only where some, but at most half, of them are right."""
        won = float(sum(count for (size, right), count in shapes.items() if 2 * right > size))
        for _, votes in groupby(self.db.execute(_CLOSE_VOTES), itemgetter(0)):
            counts = Counter(True if correct else answer for _, correct, answer in votes)
            won += _vote(counts.pop(True), counts)
        return won / sum(count for (size, _), count in shapes.items() if size)


class _Totals(NamedTuple):
    """The sums of one problem's rows, and how many problems have just those."""

    value: str
    rows: int
    correct: int | None
    marked: int
    reward: float | None
    rewarded: int
    problems: int


class _Means:
    def __init__(self) -> None:
        self.rows, self.accuracy, self.reward = 0, GroupedMean(), GroupedMean()

    def add(self, totals: _Totals) -> None:
        self.rows += totals.rows * totals.problems
        self.accuracy.add(totals.correct, totals.marked, totals.problems)
        self.reward.add(totals.reward, totals.rewarded, totals.problems)

    def summary(self) -> Row:
        return {
            "rows": self.rows,
            "accuracy": self.accuracy.mean,
            "accuracy_interval": self.accuracy.share_interval(),
            "mean_reward": self.reward.mean,
            "reward_interval": self.reward.interval(),
        }


def _pass_at_k(shapes: Counter[tuple[int, int]]) -> dict[str, float]:
    """The unbiased estimate, for each k that nine in ten problems have the samples for."""
    shapes = Counter({shape: count for shape, count in shapes.items() if shape[0]})
    largest = max(size for size, _ in shapes)
    estimates = {}
    for k in sorted({largest, *(2**power for power in range(largest.bit_length()))}):
        able = [(n, c, count) for (n, c), count in shapes.items() if n >= k]
        if (problems := sum(count for *_, count in able)) >= 0.9 * shapes.total():
            estimates[str(k)] = (
                sum(m * (1 - comb(n - c, k) / comb(n, k)) for n, c, m in able) / problems
            )
    return estimates


def _vote(right: int, wrong: Counter[Any]) -> float:
    """The chance that the commonest answer is right, with equal answers pooled and ties split."""
    wrong.pop(None, 0)
    if wrong.total() < right:
        return 1.0
    pools: Counter[str] = Counter()
    for answer, count in wrong.most_common():
        equals = (known for known in islice(pools, _MAX_RIVALS) if _equal(known, answer))
        pool = next(equals, answer)
        pools[pool] += count
        if pools[pool] > right:
            return 0.0
    return 1 / (1 + list(pools.values()).count(right))


def _equal(one: str, other: str) -> bool:
    if not any(map(str.isdigit, one)) and "\\" not in one and len(one) > 3:
        return [w.text for w in split_words(one)] == [w.text for w in split_words(other)]
    return bool(verify_math(f"<answer>{other}</answer>", gold=one))
