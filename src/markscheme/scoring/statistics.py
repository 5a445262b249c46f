"""The summary of a run. Rows wait in a temporary database, so memory does not grow with them."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import comb
from operator import itemgetter
from typing import Any, TypeAlias

from markscheme.checkers.math.verify import verify_math
from markscheme.checkers.text.words import split_words
from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row, get
from markscheme.scoring.scored import counts_in_accuracy
from markscheme.types import Status

Observation: TypeAlias = tuple[Any, ...]
"""Group, status, who decided, correct (or None), reward, a wrong answer, then each breakdown."""

_MAX_ANSWER = 200


def observe(row: Row, result: Row, breakdown: Sequence[str] = ()) -> Observation:
    correct = result["status"] == "correct" if counts_in_accuracy(result) else None
    answer = (
        json.dumps(result["answer"][:_MAX_ANSWER]) if result["answer"] and not correct else None
    )
    values = (json.dumps(str(get(row, column))) for column in breakdown)
    return (
        result["group"],
        result["status"],
        result["by"],
        correct,
        result["reward"],
        answer,
        *values,
    )


class Statistics:
    def __init__(self, breakdown: Sequence[str] = ()) -> None:
        self.breakdown = breakdown
        self.statuses = Counter(dict.fromkeys(map(str, Status), 0))
        self.deciders: Counter[str] = Counter()
        self.db = sqlite3.connect("")
        extra = "".join(f", by{n}" for n in range(len(breakdown)))
        self.db.execute(f"CREATE TABLE rows (problem, correct, reward, answer{extra})")

    def add(self, observations: Iterable[Observation]) -> None:
        rows = []
        for group, status, decider, *rest in observations:
            self.statuses[status] += 1
            self.deciders[decider] += 1
            rows.append((group, *rest))
        marks = ", ?" * len(self.breakdown)
        self.db.executemany(f"INSERT INTO rows VALUES (?, ?, ?, ?{marks})", rows)

    def summary(self) -> Row:
        overall, shapes = _Means(), Counter[tuple[int, int]]()
        for _, *sums in self._sums("NULL"):
            overall.add(*sums)
            shapes[sums[1], sums[0]] += 1
        summary = overall.summary() | {"rows": self.statuses.total(), "problems": shapes.total()}
        summary["abstained"] = self.statuses.total() - overall.reward.rows
        summary["statuses"] = dict(self.statuses)
        summary["decided_by"] = {name: count for name, count in self.deciders.items() if name}
        if any(size > 1 for size, _ in shapes):
            summary |= {"pass_at_k": _pass_at_k(shapes), "majority": self._majority()}
        if self.breakdown:
            summary["by"] = {name: self._by(f"by{n}") for n, name in enumerate(self.breakdown)}
        return summary

    def pass_rates(self) -> Iterator[tuple[str, float, int]]:
        query = "SELECT problem, AVG(correct), COUNT(correct) n FROM rows GROUP BY 1 HAVING n > 0"
        return self.db.execute(query)

    def _sums(self, column: str) -> Iterator[tuple[Any, ...]]:
        sums = "SUM(correct), COUNT(correct), SUM(reward), COUNT(reward)"
        return self.db.execute(f"SELECT {column}, {sums} FROM rows GROUP BY 1, problem")

    def _by(self, column: str) -> dict[str, Row]:
        means: dict[str, _Means] = defaultdict(_Means)
        for value, *sums in self._sums(column):
            means[json.loads(value)].add(*sums)
        return {value: own.summary() for value, own in means.items()}

    def _majority(self) -> float:
        rows = self.db.execute(
            "SELECT problem, correct, answer FROM rows WHERE correct IS NOT NULL ORDER BY 1"
        )
        mean = GroupedMean()
        for _, votes in groupby(rows, itemgetter(0)):
            counts = Counter(answer if not correct else True for _, correct, answer in votes)
            mean.add(_vote(counts.pop(True, 0), counts), 1)
        return mean.mean or 0.0


class _Means:
    def __init__(self) -> None:
        self.accuracy, self.reward = GroupedMean(), GroupedMean()

    def add(self, correct: int | None, marked: int, reward: float | None, rewarded: int) -> None:
        self.accuracy.add(correct, marked)
        self.reward.add(reward, rewarded)

    def summary(self) -> Row:
        return {
            "rows": self.reward.rows,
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
    if not right or wrong.total() < right:
        return float(right > 0)
    pools: Counter[str] = Counter()
    for stored, count in wrong.most_common():
        answer = json.loads(stored)
        pools[next((known for known in pools if _equal(known, answer)), answer)] += count
    sizes = [right, *pools.values()]
    return 1 / sizes.count(right) if right == max(sizes) else 0.0


def _equal(one: str, other: str) -> bool:
    if not any(map(str.isdigit, one)) and "\\" not in one and len(one) > 3:
        return [w.text for w in split_words(one)] == [w.text for w in split_words(other)]
    return bool(verify_math(f"<answer>{other}</answer>", gold=one))
