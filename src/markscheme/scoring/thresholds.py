"""What each threshold on a judge's score would pay, and the one that keeps to a budget."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row


class Judged(NamedTuple):
    group: Hashable
    label: bool
    score: float


class Point(NamedTuple):
    """The result of accepting every score above `threshold`."""

    threshold: float
    right: int
    paid: GroupedMean
    """The share of the wrong answers that is paid."""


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
        corners = [(0.0, 0), *((point.paid.total, point.right) for point in self.points)]
        area = sum((x2 - x1) * (y1 + y2) / 2 for (x1, y1), (x2, y2) in pairwise(corners))
        return area / (self.right * self.wrong)

    def within(self, max_wrong: float) -> Point | None:
        """The threshold that accepts most right answers and whose bound keeps to the budget.

        The search stops at the first that fails, so trying many costs none of the confidence.
        """
        safe = takewhile(lambda point: point.paid.share_bound() <= max_wrong, self.points)
        return max((p for p in safe if p.right), key=lambda point: point.right, default=None)

    def why_none(self, max_wrong: float) -> Row:
        """What stands in the way, and how many rows like these would settle it, if any would."""
        useful = [point for point in self.points if point.right] or self.points
        roomy = [point for point in useful if point.paid.total <= max_wrong / 2 * self.wrong]
        return shortfall(roomy[-1].paid if roomy else useful[0].paid, max_wrong, self.rows)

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
            "wrong_paid_bound": point.paid.share_bound(),
            "agreement": (point.right + self.wrong - point.paid.total) / self.rows,
        }


def wrong_paid(wrong: Iterable[tuple[Hashable, bool]]) -> GroupedMean:
    """From each wrong answer's group, and whether it was paid."""
    groups, paid = defaultdict(list), GroupedMean()
    for group, is_paid in wrong:
        groups[group].append(is_paid)
    for own in groups.values():
        paid.add(sum(own), len(own))
    return paid


def shortfall(paid: GroupedMean, max_wrong: float, rows: int) -> Row:
    """For a share of wrong answers paid whose bound is over the budget."""
    share, needed = paid.mean or 0.0, None
    times = 1.0
    while needed is None and share < max_wrong and times < 1e6:
        times *= 1.05
        if paid.repeated(times).share_bound() <= max_wrong:
            needed = int(float(f"{times * rows:.2g}"))
    return {"wrong_paid": share, "wrong_paid_bound": paid.share_bound(), "rows_needed": needed}


def explained(shortfall: Row, max_wrong: float) -> str:
    paid, budget = f"{shortfall['wrong_paid']:.1%}", f"{max_wrong * 100:g}%"
    if shortfall["rows_needed"] is None:
        return f"at best {paid} of wrong answers are paid, so no more labels would show {budget}."
    return (
        f"{paid} of wrong answers can be paid here, but these rows show only that it is under "
        f"{shortfall['wrong_paid_bound']:.1%}. Showing {budget} would take about "
        f"{shortfall['rows_needed']:,} labelled rows like them, with questions in proportion."
    )


def _sweep(rows: Sequence[Judged]) -> list[Point]:
    sizes = Counter(row.group for row in rows if not row.label)
    paid = wrong_paid((group, False) for group in sizes.elements())
    counts, right = Counter[Hashable](), 0
    ranked = sorted(rows, key=lambda row: -row.score)
    ties = [(score, list(tied)) for score, tied in groupby(ranked, lambda row: row.score)]
    points = []
    for (score, tied), (lower, _) in pairwise([*ties, (ranked[-1].score - 1, [])]):
        for group, label, _ in tied:
            if label:
                right += 1
            else:
                paid.add(counts[group], sizes[group], times=-1)
                counts[group] += 1
                paid.add(counts[group], sizes[group])
        points.append(Point(_between(lower, score), right, replace(paid)))
    return points


def _between(lower: float, upper: float) -> float:
    """Near the middle, in as few digits as will do, so that a printed threshold can be typed in."""
    gap = upper - lower
    middle = round(lower + gap / 2, 1 - math.floor(math.log10(gap)))
    return middle if lower <= middle < upper else lower
