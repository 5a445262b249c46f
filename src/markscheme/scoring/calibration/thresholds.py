"""What each threshold on a judge's score would pay, and the one that keeps to a budget."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row

FIGURES = {
    "right_accepted": "right accepted",
    "wrong_paid": "wrong paid",
    "wrong_paid_bound": "wrong paid, at most",
    "agreement": "agreement",
}
"""A threshold's figures, by key, with their headings."""
_Z_ONE_SIDED = 1.644854


class Judged(NamedTuple):
    group: Hashable
    label: bool
    score: float
    weight: float = 1.0
    """Where only a sample was judged: how many rows it stands for, or 0 if others stand for it."""


@dataclass
class WrongPaid(GroupedMean):
    """The share of the wrong answers that is paid, by question."""

    missed: tuple[float, int] = (0.0, 0)
    """The weight and the rows of a question on which every answer is wrong and paid."""

    @classmethod
    def of(cls, rows: Sequence[Judged], threshold: float) -> WrongPaid:
        wrong, paid = [row for row in rows if not row.label], cls()
        if wrong:
            size = max(_usual_size(rows), _usual_size(wrong))
            paid.missed = (size * max(row.weight for row in wrong), size)
        totals = defaultdict[Hashable, float](float)
        for row in wrong:
            totals[row.group] += row.weight if row.score > threshold else 0.0
        for group, count in Counter(row.group for row in wrong).items():
            paid.add(totals[group], count)
        return paid

    def bound(self, times: float = 1.0) -> float:
        """The share's upper bound, with 95% confidence, in a sample `times` as large as this one.

        A few questions may hold most of a small share, and a sample that missed them all would
        show neither them nor the variance that they bring. So one such question is added.
        """
        padded = GroupedMean(*(times * getattr(self, own.name) for own in fields(GroupedMean)))
        padded.add(*self.missed)
        return padded.wilson(_Z_ONE_SIDED, fewest=1)[1] if padded.total < padded.rows else 1.0

    def shortfall(self, max_wrong: float, rows: int) -> Row:
        """For a bound over the budget: how many rows like these would settle it, if any would."""
        tries = (1.05**power for power in range(300))
        times = next((times for times in tries if self.bound(times) <= max_wrong), None)
        needed = None if times is None else int(float(f"{times * rows:.2g}"))
        return {"wrong_paid": self.mean, "wrong_paid_bound": self.bound(), "rows_needed": needed}


def _usual_size(rows: Sequence[Judged]) -> int:
    """How many rows a question has, averaged over the rows."""
    return round(sum(size**2 for size in Counter(row.group for row in rows).values()) / len(rows))


def explained(shortfall: Row, max_wrong: float) -> str:
    paid, budget = f"{shortfall['wrong_paid']:.1%}", f"{max_wrong * 100:g}%"
    if shortfall["rows_needed"] is None:
        return (
            f"accepting right answers pays {paid} of wrong ones, so no labels would show {budget}."
        )
    return (
        f"{paid} of wrong answers can be paid here, but these rows show only that it is under "
        f"{shortfall['wrong_paid_bound']:.1%}. Showing {budget} would take about "
        f"{shortfall['rows_needed']:,} labelled rows like them, with questions in proportion."
    )


class Point(NamedTuple):
    """The result of accepting every score above `threshold`."""

    threshold: float
    right: float
    paid: WrongPaid


class TradeOff:
    def __init__(self, rows: Sequence[Judged]) -> None:
        self.rows = len(rows)
        self.right = sum(row.label for row in rows)
        self.wrong = self.rows - self.right
        self.points = _sweep(rows)
        """From the highest threshold down. The last accepts everything."""

    @property
    def auc(self) -> float | None:
        """The chance that a right answer outscores a wrong one, with a tie as half."""
        if not self.right or not self.wrong:
            return None
        corners = [(0.0, 0.0), *((point.paid.total, point.right) for point in self.points)]
        area = sum((x2 - x1) * (y1 + y2) / 2 for (x1, y1), (x2, y2) in pairwise(corners))
        return area / (self.right * self.wrong)

    def within(self, max_wrong: float, beyond: float = 0) -> Point | None:
        """The threshold whose bound keeps to the budget and that accepts most right answers.

        It must accept more of them than `beyond`. The search stops at the first threshold that
        fails, so trying many costs none of the confidence.
        """
        safe = takewhile(lambda point: point.paid.bound() <= max_wrong, self.points)
        return max((p for p in safe if p.right > beyond), key=lambda p: p.right, default=None)

    def why_none(self, max_wrong: float, beyond: float = 0) -> Row:
        """The shortfall of a modest threshold, when none keeps to the budget.

        It pays halfway between what the highest threshold pays and the budget.
        """
        first, *others = [point for point in self.points if point.right > beyond]
        halfway = (first.paid.total + max_wrong * self.wrong) / 2
        modest = [first, *(point for point in others if point.paid.total <= halfway)]
        return max(modest, key=lambda point: point.right).paid.shortfall(max_wrong, self.rows)

    def table(self) -> list[Row]:
        """The thresholds that no other beats on both counts."""
        best = {point.paid.total: point for point in self.points if point.right}
        kept = [next(alike) for _, alike in groupby(best.values(), lambda point: point.right)]
        return list(map(self.figures, kept)) if self.wrong else []

    def figures(self, point: Point) -> Row:
        return {
            "threshold": point.threshold,
            "right_accepted": point.right / self.right,
            "wrong_paid": point.paid.mean,
            "wrong_paid_bound": point.paid.bound(),
            "agreement": (point.right + self.wrong - point.paid.total) / self.rows,
        }


def _sweep(rows: Sequence[Judged]) -> list[Point]:
    sizes = Counter(row.group for row in rows if not row.label)
    paid = WrongPaid.of(rows, threshold=math.inf)
    totals, right = defaultdict[Hashable, float](float), 0.0
    ranked = sorted((row for row in rows if row.weight), key=lambda row: -row.score)
    ties = [(score, list(tied)) for score, tied in groupby(ranked, lambda row: row.score)]
    points = []
    for (score, tied), (lower, _) in pairwise([*ties, (ranked[-1].score - 1, [])]):
        for group, label, _, weight in tied:
            if label:
                right += weight
            else:
                paid.add(totals[group], sizes[group], times=-1)
                totals[group] += weight
                paid.add(totals[group], sizes[group])
        points.append(Point(_between(lower, score), right, replace(paid)))
    return points


def _between(lower: float, upper: float) -> float:
    """Near the middle, in as few digits as will do, so that a printed threshold can be typed in."""
    gap = upper - lower
    middle = round(lower + gap / 2, 1 - math.floor(math.log10(gap))) if gap else lower
    return middle if lower <= middle < upper else lower
