"""Which problems a page shows, when it has no room for every row."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, zip_longest


class Sample:
    """Whole problems, drawn in turn for each status, so that the rare ones show."""

    def __init__(self) -> None:
        self.sizes: Counter[str] = Counter()
        self._having: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, problem: str, status: str) -> None:
        self.sizes[problem] += 1
        self._having[status][problem] = None

    def choose(self, room: int) -> dict[str, int]:
        """How many rows of each to show: all of them, unless no problem fits."""
        chosen, left = {}, room
        for problem in self._order():
            if problem not in chosen and self.sizes[problem] <= left:
                chosen[problem] = self.sizes[problem]
                left -= self.sizes[problem]
        if self.sizes and room and not chosen:
            return {min(self.sizes, key=self.sizes.__getitem__): room}
        return chosen

    def _order(self) -> Iterable[str]:
        rng = random.Random(0)
        drawn = [rng.sample(list(own), len(own)) for own in sorted(self._having.values(), key=len)]
        return (problem for problem in chain(*zip_longest(*drawn)) if problem is not None)
