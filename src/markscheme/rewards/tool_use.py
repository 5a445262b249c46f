"""Rewards for using tools, and for using them to some purpose."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field

from markscheme.checkers.text.aliases import aliases_of
from markscheme.checkers.text.verify import mentions_gold
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.rewards.base import Reward
from markscheme.settings import settings
from markscheme.types import Episode, Score, ToolCall, Turn

_NO_CALL = Score(0.0, "no call")
_MAX_RESULT = 200_000
"""Characters of a result that are searched."""
_TOO_COMMON = {"yes", "no", "true", "false"}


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
                yield _NO_CALL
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
        _require_real_results(episode)
        broken = (call.name for call in turn.calls if call.result is None or call.failed)
        return _malformation(turn) or next((f"{name} did not run cleanly" for name in broken), "")


@settings
class BadCall(Reward):
    """-1 for each turn with a malformed call or a forged result."""

    bounds: ClassVar[tuple[float, float]] = (-1.0, 0.0)

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        for fault in map(_malformation, episode.turns):
            yield Score(-1.0, fault) if fault else Score(0.0, "nothing is malformed")


@settings
class ResultUseful(Reward):
    """1 for the first turn whose result holds the gold, unless a query supplied it."""

    once: bool = True
    """Pay the first hit only."""
    allow_supplied: bool = False
    """Pay even if the model's own query named the gold, as some papers do."""

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        _require_real_results(episode)
        try:
            gold = [alias for alias in aliases_of(episode.gold) if alias.lower() not in _TOO_COMMON]
        except BadGoldError as error:
            yield from self.throughout(episode, Score(None, str(error)))
            return
        spent = "" if gold else "any text holds a yes or a no"
        for turn in episode.turns:
            # A query stays spent: a tool with memory could echo it in a later turn.
            if (
                not spent
                and not self.allow_supplied
                and any(_supplies(c, gold) for c in turn.calls)
            ):
                spent = "a query itself supplied the gold"
            if not turn.calls:
                yield _NO_CALL
            elif spent:
                yield Score(0.0, spent)
            elif any(_found(call, gold) for call in turn.calls):
                yield Score(1.0, "the gold is in the result")
                spent = "an earlier result already held the gold" if self.once else ""
            else:
                yield Score(0.0, "the gold is not in the result")


def _found(call: ToolCall, gold: list[str]) -> bool:
    usable = call.result and not call.failed and not call.problem
    return bool(usable) and mentions_gold(str(call.result)[:_MAX_RESULT], gold)


def _supplies(call: ToolCall, gold: list[str]) -> bool:
    query = _flattened(call.arguments)
    return len(query) > _MAX_RESULT or mentions_gold(query, gold, in_part=True)


def _flattened(value: Any) -> str:
    parts, pending = [], [value]
    while pending:
        if isinstance(item := pending.pop(), Mapping):
            # A tool may echo the name of an argument as readily as its value.
            pending += [x for key in sorted(item, key=str, reverse=True) for x in (item[key], key)]
        elif isinstance(item, list | tuple):
            pending += reversed(item)
        else:
            parts.append(str(item))
    return "\n".join(parts)


def _require_real_results(episode: Episode) -> None:
    if not episode.results_verified:
        if any(call.result is not None for turn in episode.turns for call in turn.calls):
            raise UnverifiedResultsError


@settings
class RepeatedCall(Reward):
    """-1 for a turn that repeats a call that had worked, whatever its case and spacing."""

    bounds: ClassVar[tuple[float, float]] = (-1.0, 0.0)

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        made: set[tuple[str, ...]] = set()
        for turn in episode.turns:
            repeated = False
            for call in turn.calls:
                key = (call.name, *_flattened(call.arguments).casefold().strip(" ?.!").split())
                repeated |= key in made
                if not call.failed:
                    made.add(key)
            yield (
                Score(-1.0, "repeats an earlier call")
                if repeated
                else Score(0.0, "nothing repeats")
            )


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
