"""Rewards for the calls themselves: that they are well formed, that they ran, and how many."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import Field

from markscheme.rewards.base import Reward
from markscheme.settings import settings
from markscheme.types import Episode, Score, Turn

NO_CALL = Score(0.0, "no call")


@settings
class CallWellFormed(Reward):
    """For each turn: 1 if it makes tool calls that all parse and forges no result, and otherwise 0.

    With `once`, the default, only the first such turn is paid, so that more calls earn no more.
    """

    once: bool = True

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        paid = False
        for turn in episode.turns:
            if fault := self.fault(turn, episode):
                yield Score(0.0, fault)
            elif not turn.calls:
                yield NO_CALL
            elif paid:
                yield Score(0.0, "an earlier turn was paid")
            else:
                yield Score(1.0, "a good call")
                paid = self.once

    def fault(self, turn: Turn, episode: Episode) -> str:
        return _malformation(turn)


def _malformation(turn: Turn) -> str:
    if turn.forged:
        return "the model wrote a tool result itself"
    return next((call.problem for call in turn.calls if call.problem), "")


@settings
class CallRan(CallWellFormed):
    """For each turn: 1 if it makes tool calls that all run without error, and otherwise 0.

    With `once`, the default, only the first such turn is paid. Used alone it teaches a dummy call,
    so prefer `ResultUseful`.
    """

    def fault(self, turn: Turn, episode: Episode) -> str:
        require_real_results(episode)
        broken = (call.name for call in turn.calls if call.result is None or call.failed)
        return _malformation(turn) or next((f"{name} did not run cleanly" for name in broken), "")


@settings
class BadCall(Reward):
    """For each turn: -1 if it has a malformed tool call or forges a result, and otherwise 0."""

    bounds: ClassVar[tuple[float, float]] = (-1.0, 0.0)

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        for fault in map(_malformation, episode.turns):
            yield Score(-1.0, fault) if fault else Score(0.0, "nothing is malformed")


class UnverifiedResultsError(ValueError):
    """A reward that pays for tool results was given some that the model could have forged."""


def require_real_results(episode: Episode) -> None:
    if episode.results_verified:
        return
    if any(call.result is not None for turn in episode.turns for call in turn.calls):
        raise UnverifiedResultsError(
            "in flat text the model could have written the tool results itself; "
            "pass tool_spans, or set trust_results"
        )


@settings
class CallCost(Reward):
    """A penalty of `cost` for each tool call after the first `free`, from 0 down to -1.

    By default it is scaled by the reward called "answer", so that only success is charged: a bare
    cost teaches the model to do nothing.
    """

    cost: Annotated[float, Field(gt=0)] = 0.05
    free: Annotated[int, Field(ge=0)] = 0
    scale_by: str = "answer"

    bounds: ClassVar[tuple[float, float]] = (-1.0, 0.0)

    def score(self, episode: Episode) -> Score:
        calls = sum(len(turn.calls) for turn in episode.turns)
        return Score(max(self.cost * min(self.free - calls, 0), -1.0), f"calls made: {calls}")
