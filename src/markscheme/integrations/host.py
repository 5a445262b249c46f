"""What every adapter does: score with one rubric, flatten the marks, and watch for failures."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from markscheme.rewards.compared import Compared
from markscheme.rewards.loading import RubricSource, load_rubric
from markscheme.rewards.tally import Tally
from markscheme.types import Episode, Marks, SetupError

GOLD_COLUMNS = ("gold", "answer", "solution", "ground_truth", "target")

_LOCK = threading.Lock()


class Host:
    def __init__(
        self, rubric: RubricSource, training: bool = True, whole_groups: bool = False
    ) -> None:
        loaded = load_rubric(rubric)
        self.rubric = loaded.for_training() if training else loaded
        self.tally = Tally()
        self.compares = any(
            isinstance(reward, Compared) and not getattr(reward, "against", "")
            for reward in self.rubric.walk()
        )
        if self.compares and not whole_groups:
            raise SetupError(
                "this host scores one episode at a time, so a judge cannot compare a group"
            )

    def score(self, episodes: Sequence[Episode]) -> list[Marks]:
        return self._watched(self.rubric.score_batch(episodes))

    async def ascore(self, episodes: Sequence[Episode]) -> list[Marks]:
        return self._watched(await self.rubric.ascore_batch(episodes))

    def _watched(self, marks: list[Marks]) -> list[Marks]:
        """The first of each failure is a warning. A reward that only ever raises stops the run."""
        with _LOCK:
            before = {name: (own.raised, own.abstained) for name, own in self.tally.parts.items()}
            for each in marks:
                self.tally.add(each)
            for name, own in self.tally.parts.items():
                raised, abstained = before.get(name, (0, 0))
                if own.raised and not raised:
                    warnings.warn(f"{name} raised:\n{own.first_traceback}", stacklevel=1)
                if own.abstained and not abstained:
                    warnings.warn(f"{name} abstained: {own.first_abstention}", stacklevel=1)
            self.tally.check()
        return marks


def logged(marks: Marks) -> dict[str, float]:
    """Numbers under the same keys for every episode. A part that abstained shows as 0."""
    parts = {f"reward/{name}": value or 0.0 for name, value in marks.parts.items()}
    correct = marks.answer_score is not None and marks.answer_score.passed
    return {"acc": float(correct), "abstained": float(marks.reward is None), **parts}


def gold_in(row: Mapping[str, Any], column: str | None) -> Any:
    names = [column] if column else GOLD_COLUMNS
    if column and column not in row:
        raise SetupError(f"there is no gold column {column!r} among {', '.join(row)}")
    return next((row[name] for name in names if row.get(name) is not None), None)
