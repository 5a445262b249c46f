"""Rewards for using tools, and for using them to some purpose."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import Field

from markscheme.rewards.base import Reward
from markscheme.settings import settings
from markscheme.types import Episode, Score, Turn

NO_CALL = Score(0.0, "no call")


class UnverifiedResultsError(ValueError):
    def __init__(self) -> None:
        super().__init__(
            "in flat text the model could have written the tool results itself; "
            "pass tool_spans, or set trust_results"
        )


@settings
class CallWellFormed(Reward):
    """1 for a turn whose calls can all be read, and which forges no result."""

    once: bool = True
    """Pay the first such turn only, so that more calls earn no more."""

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        paid = False
        for turn in episode.turns:
            if fault := self.fault(turn, episode):
                yield Score(0.0, fault)
            elif not turn.calls:
                yield NO_CALL
            else:
                yield Score(0.0, "an earlier turn was paid") if paid else Score(1.0, "a good call")
                paid = self.once

    def fault(self, turn: Turn, episode: Episode) -> str:
        return _malformation(turn)


def _malformation(turn: Turn) -> str:
    if turn.forged:
        return "the model wrote a tool result itself"
    return next((call.problem for call in turn.calls if call.problem), "")


@settings
class CallRan(CallWellFormed):
    """1 for a turn whose calls all ran without error. Alone, it teaches a dummy call."""

    def fault(self, turn: Turn, episode: Episode) -> str:
        require_real_results(episode)
        broken = (call.name for call in turn.calls if call.result is None or call.failed)
        return _malformation(turn) or next((f"{name} did not run cleanly" for name in broken), "")


@settings
class BadCall(Reward):
    """-1 for each turn with a malformed call or a forged result."""

    bounds: ClassVar[tuple[float, float]] = (-1.0, 0.0)

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        for fault in map(_malformation, episode.turns):
            yield Score(-1.0, fault) if fault else Score(0.0, "nothing is malformed")


def require_real_results(episode: Episode) -> None:
    if not episode.results_verified:
        if any(call.result is not None for turn in episode.turns for call in turn.calls):
            raise UnverifiedResultsError


@settings
class CallCost(Reward):
    """Minus `cost` for each call past the free ones, down to -1."""

    cost: Annotated[float, Field(gt=0)] = 0.05
    free: Annotated[int, Field(ge=0)] = 0
    scale_by: str = "answer"
    """A bare cost teaches doing nothing, so by default only success is charged."""

    bounds: ClassVar[tuple[float, float]] = (-1.0, 0.0)

    def score(self, episode: Episode) -> Score:
        calls = sum(len(turn.calls) for turn in episode.turns)
        return Score(max(self.cost * min(self.free - calls, 0), -1.0), f"calls made: {calls}")
