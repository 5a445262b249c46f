"""Log the rewards that raise or abstain, which a trainer would only see as low scores."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable

from markscheme.types import Marks, Score

log = logging.getLogger("markscheme.server")


class FailureLog:
    """Each kind of failure is logged the 1st, 2nd, 4th, 8th... time, so that none floods."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def add(self, marks: Iterable[Marks]) -> None:
        for each in marks:
            for name, score in each.scores.items():
                self._add_score(name, score)
            for name, scores in each.turn_scores.items():
                for score in scores:
                    self._add_score(name, score)

    def note(self, kind: str, details: str) -> None:
        self.counts[kind] += 1
        if self.counts[kind].bit_count() == 1:
            # The details may quote the model, which must not drive the terminal.
            lines = (line if line.isprintable() else ascii(line) for line in details.split("\n"))
            log.warning("%s (%d so far): %s", kind, self.counts[kind], "\n".join(lines).strip())

    def _add_score(self, name: str, score: Score) -> None:
        if score.error:
            exception = score.reason.partition(":")[0]
            self.note(f"{name} raised {exception}", score.error)
        elif score.value is None:
            self.note(f"{name} abstained", score.reason)
