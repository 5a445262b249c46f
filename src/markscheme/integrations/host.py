"""What every adapter does: score with one rubric, flatten the marks, and watch for failures."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from markscheme.checkers.math.verify import verify_math
from markscheme.parsers.columns import is_blank, is_filled, usual_values
from markscheme.parsers.replies import open_thought
from markscheme.parsers.transcripts.messages import text_of
from markscheme.rewards.loading import RubricSource, load_rubric
from markscheme.rewards.tally import ENOUGH, Tally, Watch
from markscheme.types import Episode, Marks, SetupError

_LOCK = threading.Lock()  # one for all, since a Host must pickle


class Host:
    """A rubric, with what an adapter needs around it.

    Args:
        training: Be strict, unless the rubric says otherwise.
        whole_groups: The host can hand over all the episodes of a problem at once.
        abstains: The host can be told of an abstention. Otherwise it is given 0.
    """

    def __init__(
        self,
        rubric: RubricSource,
        training: bool = True,
        whole_groups: bool = False,
        abstains: bool = True,
    ) -> None:
        loaded = load_rubric(rubric)
        self.rubric = loaded.for_training() if training else loaded
        self.tally, self.watch, self.abstains = Tally(), Watch(warnings.warn), abstains
        self._golds_compared = 0
        if not whole_groups:
            self.refuse_comparing("this host scores one episode at a time")

    def refuse_comparing(self, why: str) -> None:
        """Raise if a judge compares groups. Given part of one, it would abstain or rank wrongly."""
        if self.rubric.compares:
            raise SetupError(f"{why}, so a judge cannot compare a group")

    def gold_in(self, row: Mapping[str, Any], column: str | None) -> Any:
        """The value of `column`, or else of the first filled one in the order that `score` has."""
        if column:
            lines = [{column: row[column]}] if column in row else []
        else:  # all but `label`, which in a trainer's data is as often a preference
            lines = usual_values(row, "gold")[:-1]
        if not any(lines) and (column or self.rubric.needs_gold):
            wanted = f"`{column}`" if column else "`solution`, `answer` or `gold`"
            raise SetupError(f"the data needs a {wanted} column, and has {list(row)}")
        for line in lines:
            if filled := {name: value for name, value in line.items() if is_filled(value)}:
                self._warn_of_rivals(filled)
                return next(iter(filled.values()))
        # An empty list is still a gold: it says that no function call is right.
        return next((x for line in lines for x in line.values() if not is_blank(x)), None)

    def _warn_of_rivals(self, golds: dict[str, Any]) -> None:
        """Warn once if two likely columns differ. `score` stops, but it has seen many rows."""
        (name, gold), *rivals = golds.items()
        if not rivals or self._golds_compared >= ENOUGH or not self.rubric.needs_gold:
            return
        self._golds_compared += 1
        for rival, other in rivals:
            if str(gold) != str(other) and not verify_math(str(other), gold=gold):
                self._golds_compared = ENOUGH
                advice = f"`{name}` is taken as the gold; choose with gold_column"
                warnings.warn(f"`{name}` and `{rival}` differ. {advice}", stacklevel=1)

    def read(self, response: Any, prompt: Any = None, **details: Any) -> Episode:
        if _prefill_is_thinking(prompt):
            details["thinking"] = True
        return self.rubric.read(response, prompt=prompt, **details)

    def score(self, episodes: Sequence[Episode]) -> list[Marks]:
        return self._watched(self.rubric.score_batch(episodes))

    async def ascore(self, episodes: Sequence[Episode]) -> list[Marks]:
        return self._watched(await self.rubric.ascore_batch(episodes))

    def logged(self, marks: Marks) -> dict[str, float]:
        """The numbers to log, with the same keys for every episode. An abstention shows as 0."""
        parts = marks.parts
        logs = {f"reward/{own.name}": parts[own.name] or 0.0 for own in self.rubric.rewards}
        logs["abstained"] = float(marks.reward is None)
        if self.rubric.checks_answer:  # hosts filter by `acc`, so a constant 0 would mislead
            logs["acc"] = float(marks.answer_score is not None and marks.answer_score.passed)
        return logs

    def _watched(self, marks: list[Marks]) -> list[Marks]:
        self.watch.add(marks, as_zero=not self.abstains)
        with _LOCK:
            for each in marks:
                self.tally.add(each)
            self.tally.check()
        return marks


def prompt_in(row: Mapping[str, Any]) -> Any:
    """The prompt, as text or messages, for hosts that pass only the row."""
    values = (value for line in usual_values(row, "prompt") for value in line.values())
    return next((value for value in values if isinstance(value, str) or _is_chat(value)), None)


def _is_chat(value: Any) -> bool:
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(message, Mapping) and "role" in message for message in value)


def _prefill_is_thinking(prompt: Any) -> bool:
    """Whether the prompt ends with the start of the model's own message, inside its thinking."""
    if isinstance(prompt, str) or not isinstance(prompt, Sequence) or not prompt:
        return False
    last = prompt[-1]
    if not isinstance(last, Mapping) or last.get("role") != "assistant":
        return False
    return open_thought(text_of(last.get("content"))) is not None
