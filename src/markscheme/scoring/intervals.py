"""Means with 95% intervals, for rows that come in groups and so are not independent."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

_Z = 1.959964


@dataclass
class GroupedMean:
    """Add each group's sum and size. The variance is the cluster-robust one."""

    groups: int = 0
    rows: int = 0
    total: float = 0.0
    _squares: float = 0.0
    _cross: float = 0.0
    _sizes: int = 0

    def add(self, total: float | None, size: int, times: int = 1) -> None:
        if size and total is not None:
            self.groups += times
            self.rows += times * size
            self.total += times * total
            self._squares += times * total * total
            self._cross += times * total * size
            self._sizes += times * size * size

    @property
    def mean(self) -> float | None:
        return self.total / self.rows if self.rows else None

    @property
    def _variance(self) -> float:
        mean = self.total / self.rows
        spread = self._squares - 2 * mean * self._cross + mean * mean * self._sizes
        return max(spread, 0.0) / self.rows**2 * self.groups / max(self.groups - 1, 1)

    def interval(self) -> list[float] | None:
        if self.groups < 2:
            return None
        half = _student(self.groups - 1) * math.sqrt(self._variance)
        return [self.total / self.rows - half, self.total / self.rows + half]

    def share_interval(self) -> list[float] | None:
        return self.wilson(_Z, fewest=self.groups) if self.rows else None

    def difference_interval(self, reach: float) -> list[float] | None:
        """For rows that are each a difference of two values, which is at most `reach` either way.

        As in Bonett and Price's interval, one problem that rose all the way and one that fell are
        added, since a sample in which few problems moved does not show that few can.
        """
        if not self.rows or reach <= 0:
            return None
        padded, size = replace(self), round(self._sizes / self.rows)
        padded.add(reach * size, size)
        padded.add(-reach * size, size)
        middle, half = padded.total / padded.rows, _Z * math.sqrt(padded._variance)
        return [max(middle - half, -reach), min(middle + half, reach)]

    def wilson(self, z: float, fewest: int) -> list[float]:
        """Wilson's interval, at the number of independent rows that would vary as these do."""
        share = self.total / self.rows
        matched = share * (1 - share) / self._variance if self._variance > 1e-18 else self.groups
        n = min(max(matched, fewest), self.rows)
        half = z * math.sqrt(share * (1 - share) / n + z**2 / (4 * n * n))
        low, high = ((share + z**2 / (2 * n) + side) / (1 + z**2 / n) for side in (-half, half))
        return [max(low, 0.0), min(high, 1.0)]


def _student(freedom: int) -> float:
    """The 97.5% point of Student's t, by its expansion around the normal."""
    first, second = (_Z**3 + _Z) / 4, (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96
    return {1: 12.706, 2: 4.303, 3: 3.182}.get(freedom, _Z + first / freedom + second / freedom**2)
