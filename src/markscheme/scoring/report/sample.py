"""Which problems a page shows, when it has no room for every row."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, zip_longest


class Sample:
    """Draws whole problems, one for each status in turn, so that rare statuses are shown too."""

    def __init__(self) -> None:
        self._sizes: Counter[str] = Counter()
        self._by_status: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, problem: str, status: str) -> None:
        self._sizes[problem] += 1
        self._by_status[status][problem] = None

    def choose(self, room: int) -> dict[str, int]:
        """The problems to show, with how many rows of each. Only if none fits is one cut short."""
        chosen, left = {}, room
        for problem in self._order():
            if problem not in chosen and self._sizes[problem] <= left:
                chosen[problem] = self._sizes[problem]
                left -= self._sizes[problem]
        if self._sizes and room and not chosen:
            return {min(self._sizes, key=self._sizes.__getitem__): room}
        return chosen

    def _order(self) -> Iterable[str]:
        rng = random.Random(0)
        rarest_first = sorted(self._by_status.values(), key=len)
        shuffled = [rng.sample(list(problems), len(problems)) for problems in rarest_first]
        return (problem for problem in chain(*zip_longest(*shuffled)) if problem is not None)
