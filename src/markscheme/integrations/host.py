"""What every adapter does: score with one rubric, flatten the marks, and watch for failures."""

from __future__ import annotations

import math
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from markscheme.parsers.replies import open_thought
from markscheme.parsers.transcripts.messages import text_of
from markscheme.rewards.compared import Compared
from markscheme.rewards.loading import RubricSource, load_rubric
from markscheme.rewards.rubric import Rubric
from markscheme.rewards.tally import Tally
from markscheme.types import Episode, Marks, SetupError

GOLD_COLUMNS = ("gold", "answer", "solution", "ground_truth", "target")
PROMPT_COLUMNS = ("prompt", "question", "problem")

_LOCK = threading.Lock()  # one for all, since a Host must pickle


class Host:
    """A rubric as an adapter holds it.

    Args:
        training: Be strict, unless the rubric says otherwise.
        whole_groups: The host can hand over all the episodes of a problem at once.
    """

    def __init__(
        self, rubric: RubricSource, training: bool = True, whole_groups: bool = False
    ) -> None:
        loaded = load_rubric(rubric)
        self.rubric = loaded.for_training() if training else loaded
        self.tally = Tally()
        self.compares = _compares(self.rubric)
        if not whole_groups:
            self.refuse_comparing("this host scores one episode at a time")

    def refuse_comparing(self, why: str) -> None:
        """A judge that sees only part of a group would abstain, or rank the wrong rivals."""
        if self.compares:
            raise SetupError(f"{why}, so a judge cannot compare a group")

    def gold_in(self, row: Mapping[str, Any], column: str | None) -> Any:
        """The value of `column`, or else of the first of the usual columns that is filled."""
        names = [name for name in ([column] if column else GOLD_COLUMNS) if name in row]
        if not names and (column or self.rubric.needs_gold):
            wanted = f"`{column}`" if column else "`solution`, `answer` or `gold`"
            raise SetupError(f"the data needs a {wanted} column, and has {list(row)}")
        return next((row[name] for name in names if not _is_blank(row[name])), None)

    def read(self, response: Any, prompt: Any = None, **details: Any) -> Episode:
        if _prefill_is_thinking(prompt):
            details["thinking"] = True
        return self.rubric.read(response, prompt=prompt, **details)

    def score(self, episodes: Sequence[Episode]) -> list[Marks]:
        return self._watched(self.rubric.score_batch(episodes))

    async def ascore(self, episodes: Sequence[Episode]) -> list[Marks]:
        return self._watched(await self.rubric.ascore_batch(episodes))

    def logged(self, marks: Marks) -> dict[str, float]:
        """Numbers under the same keys for every episode. A part that abstained shows as 0."""
        logs = {f"reward/{name}": value or 0.0 for name, value in marks.parts.items()}
        logs["abstained"] = float(marks.reward is None)
        if self.rubric.needs_gold:  # hosts validate and filter by `acc`, so never a constant 0
            logs["acc"] = float(marks.answer_score is not None and marks.answer_score.passed)
        return logs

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


def prompt_in(row: Mapping[str, Any]) -> str | None:
    """For hosts that pass the row and not the prompt."""
    return next((row[name] for name in PROMPT_COLUMNS if isinstance(row.get(name), str)), None)


def _compares(rubric: Rubric) -> bool:
    """A remote rubric has no rewards here to look at, and says so itself."""
    return getattr(rubric, "compares", False) or any(
        isinstance(reward, Compared) and not getattr(reward, "against_column", "")
        for reward in rubric.walk()
    )


def _is_blank(value: Any) -> bool:
    if isinstance(value, float):  # an empty cell, as pandas reads it
        return math.isnan(value)
    return value is None or (isinstance(value, str) and not value.strip())


def _prefill_is_thinking(prompt: Any) -> bool:
    """Whether the prompt ends with the start of the model's own message, inside its thinking."""
    if isinstance(prompt, str) or not isinstance(prompt, Sequence) or not prompt:
        return False
    last = prompt[-1]
    if not isinstance(last, Mapping) or last.get("role") != "assistant":
        return False
    return open_thought(text_of(last.get("content"))) is not None
