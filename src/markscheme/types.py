"""The vocabulary that every layer shares."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Status(str, Enum):
    """How a check ended. Members compare equal to their lower-case names."""

    CORRECT = "correct"
    """The answer equals the gold."""
    INCORRECT = "incorrect"
    """The answer was shown to differ from the gold."""
    NO_ANSWER = "no_answer"
    """The response gives no final answer."""
    UNDECIDED = "undecided"
    """Rules can prove neither; a person or a judge could."""
    BAD_GOLD = "bad_gold"
    """The gold is unusable, which is no fault of the model."""

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True, slots=True)
class Verdict:
    """The result of checking one response. True only when the status is `correct`."""

    status: Status
    answer: str | None
    """The text that was taken as the final answer."""
    reason: str
    """One line that says what decided."""
    past_limit: bool = False
    """The answer is `undecided` because it is too costly to check. Never send it to a judge."""

    def __bool__(self) -> bool:
        return self.status is Status.CORRECT

    @property
    def reward(self) -> float | None:
        """1 for a correct answer, None (an abstention) for a bad gold, otherwise 0."""
        return None if self.status is Status.BAD_GOLD else float(bool(self))
