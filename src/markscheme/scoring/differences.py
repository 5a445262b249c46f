"""The figures of a comparison, summed over pairs of rows one problem at a time."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row


class Outcome(NamedTuple):
    """How one row fared."""

    correct: bool | None
    reward: float | None
    parts: dict[str, float | None]


class Differences:
    def __init__(self) -> None:
        self.rows = self.gained = self.lost = 0
        self.accuracy, self.reward = _Difference(0.0, 1.0), _Difference()
        self.parts: dict[str, _Difference] = defaultdict(_Difference)

    def add(self, pairs: Sequence[tuple[Outcome, Outcome]]) -> None:
        """All the pairs of one problem."""
        verdicts = [(a.correct, b.correct) for a, b in pairs]
        self.rows += len(pairs)
        self.gained += verdicts.count((False, True))
        self.lost += verdicts.count((True, False))
        self.accuracy.add(verdicts)
        self.reward.add((a.reward, b.reward) for a, b in pairs)
        for name in dict.fromkeys(name for a, b in pairs for name in (*a.parts, *b.parts)):
            self.parts[name].add((a.parts.get(name), b.parts.get(name)) for a, b in pairs)

    def summary(self, whole: Differences) -> Row:
        """`whole` is the full comparison, whose range of values bounds how far one row can move."""
        return {
            "rows": self.rows,
            "accuracy": self.accuracy.summary(whole.accuracy),
            "reward": self.reward.summary(whole.reward),
            "gained": self.gained,
            "lost": self.lost,
            "parts": {name: part.summary(whole.parts[name]) for name, part in self.parts.items()},
        }


class _Difference:
    """One figure. `low` and `high` widen to hold every value that is seen."""

    def __init__(self, low: float = math.inf, high: float = -math.inf) -> None:
        self.low, self.high = low, high
        self.a, self.b, self.moved = GroupedMean(), GroupedMean(), GroupedMean()
        self.lone_a, self.lone_b = GroupedMean(), GroupedMean()

    def add(self, pairs: Iterable[tuple[float | None, float | None]]) -> None:
        sum_a, sum_b, size = 0.0, 0.0, 0
        for a, b in pairs:
            if a is None or b is None:
                self.lone_a.add(a, 1)
                self.lone_b.add(b, 1)
            else:
                sum_a, sum_b, size = sum_a + a, sum_b + b, size + 1
                self.low, self.high = min(self.low, a, b), max(self.high, a, b)
        self.a.add(sum_a, size)
        self.b.add(sum_b, size)
        self.moved.add(sum_b - sum_a, size)

    def summary(self, whole: _Difference) -> Row:
        a, b = self.a, self.b
        if not self.moved.rows:  # such as a part that only one rubric has
            a, b = self.lone_a, self.lone_b
        interval = self.moved.difference_interval(whole.high - whole.low)
        return {"a": a.mean, "b": b.mean, "difference": self.moved.mean, "interval": interval}
