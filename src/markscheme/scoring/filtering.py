"""The problems of scored rows, by how often they are solved and how their rewards vary."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from markscheme.parsers.columns import usual_values
from markscheme.parsers.transcripts.conversation import Message
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.scoring.grouping import read_grouped
from markscheme.scoring.reading.records import Row, get
from markscheme.scoring.reading.sources import Source
from markscheme.scoring.rollouts import is_played, problem_in
from markscheme.scoring.scored import KEY, is_correct, read_scored
from markscheme.types import SetupError

_ROUNDING = 1e-9
"""Sums of the same weights in another order differ by less."""
_BY_PROBLEM = """
    SELECT MIN(line), 1.0 * SUM(solved) / SUM(marked), SUM(marked),
        SUM(paid) / SUM(rewarded), SUM(rewarded), AVG(spread), MAX(spread)
    FROM (
        SELECT problem, MIN(rowid) line, SUM(correct) solved, COUNT(correct) marked,
            TOTAL(reward) paid, COUNT(reward) rewarded,
            CASE WHEN COUNT(reward) > 1 THEN MAX(reward) - MIN(reward) END spread
        FROM rows GROUP BY problem, batch
    ) GROUP BY problem
"""


class Band:
    """The problems whose pass rate is from `low` to `high`, or all of them if both are None.

    With `varied`, only those of them whose rewards differ within a group.
    """

    def __init__(
        self, sources: Sequence[Source], low: float | None, high: float | None, varied: bool = False
    ) -> None:
        self.sources, self.problems = sources, 0
        self.kept: dict[int, Row] = {}
        """Each problem's figures, by the number of its first row."""
        db = sqlite3.connect("")
        db.execute("CREATE TABLE rows (problem, batch, correct, reward)")
        db.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", _entries(sources))
        is_banded, has_groups = low is not None or high is not None, False
        low = 0.0 if low is None else low
        high = 1.0 if high is None else high
        for line, rate, marked, mean, rewarded, spread, widest in db.execute(_BY_PROBLEM):
            if is_banded and not marked:
                continue
            self.problems += 1
            has_groups |= widest is not None
            if is_banded and not low <= rate <= high:
                continue
            if varied and (widest or 0) <= _ROUNDING:
                continue
            self.kept[line] = {"pass_rate": rate, "sample_count": marked or rewarded}
            if varied:
                self.kept[line] |= {"mean_reward": mean, "reward_spread": spread}
        db.close()
        if is_banded and not self.problems:
            raise SetupError(
                "no row is marked correct or not, so there are no pass rates; "
                "--varied, with no --min or --max, goes by the rewards"
            )
        if varied and not has_groups:
            raise SetupError("no group has two rewards, so none can vary; sample each problem more")

    def rows(self) -> Iterator[Row]:
        """The first row of each, without its response."""
        for line, (row, result) in enumerate(read_scored(self.sources), 1):
            if line in self.kept:
                yield _problem(row, result["columns"]) | self.kept[line]


def _entries(sources: Sequence[Source]) -> Iterator[tuple[object, ...]]:
    for _, _, result, problem, batch in read_grouped(sources):
        yield problem, batch, is_correct(result), result["reward"]


def _problem(row: Row, columns: dict[str, str]) -> Row:
    """The row without its response. A prompt or gold nested beside it gets its own column."""
    kept = {name: value for name, value in problem_in(row).items() if name != KEY}
    if is_played(row):
        return kept
    response = columns["response"]
    holder, *inside = [response] if response in row else response.split(".")
    is_needed = any(columns.get(role, "").startswith(f"{holder}.") for role in ("prompt", "gold"))
    # What is left under a response's name would be taken for the response of the next run.
    if not is_needed and any(usual_values({holder: holder}, "response")):
        inside = []
    kept = _without(kept, [holder, *inside])
    for role in ("prompt", "gold"):
        if role in columns and columns[role] not in kept and kept.get(role) is None:
            kept[role] = get(row, columns[role])
    opening, asked = _opening(get(row, response))
    if opening:
        kept.setdefault("messages", opening)
    if asked and "prompt" not in columns:
        kept["prompt"] = asked
    return kept


def _without(fields: Row, path: list[str]) -> Row:
    """`fields` without the value at `path`. If the path runs into a list, the whole list goes."""
    name, *rest = path
    others = {key: value for key, value in fields.items() if key != name}
    inner = fields.get(name)
    if rest and isinstance(inner, dict) and rest[0] in inner:
        if left := _without(inner, rest):
            return {**fields, name: left}
    return others


def _opening(response: Any) -> tuple[list[Message], str]:
    """The messages before the model began, and the last thing that the user said in them."""
    try:
        episode = read_episode(response)
    except (TypeError, ValueError, AttributeError):
        return [], ""
    return list(episode.context), episode.prompt
