"""Rewards for using tools, and for using them to some purpose."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, ClassVar, TypeAlias

from pydantic import Field

from markscheme.checkers.text.aliases import aliases_of
from markscheme.checkers.text.verify import mentions_gold
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.transcripts.conversation import asked_chat
from markscheme.rewards.base import Reward
from markscheme.rewards.evidence import ABSENT, MAX_READ, find_evidence, find_mention
from markscheme.rewards.sameness import gists, leaves
from markscheme.rewards.working import Working
from markscheme.settings import settings
from markscheme.types import Episode, Score, Turn

_Paid: TypeAlias = tuple[int, int, int] | str
"""A turn's `Score.evidence`, or else why it has none."""

_NO_CALL = Score(0.0, "no call")
_MAX_RESULT = 200_000
"""Characters of a result that are searched under `allow_supplied`."""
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
    """1 for the first turn whose result singles out a gold that the model did not already have."""

    once: bool = True
    """Pay the first hit only."""
    allow_supplied: bool = False
    """Pay for any result that holds the gold, however it got there, as some papers do."""

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return ("gold",)

    @property
    def gold_is_aliases(self) -> bool:
        return True

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        _require_real_results(episode)
        try:
            gold = [alias for alias in aliases_of(episode.gold) if alias.lower() not in _TOO_COMMON]
        except BadGoldError as error:
            yield from self.throughout(episode, Score(None, str(error)))
            return
        spent = "" if gold else "any text holds a yes or a no"
        finds = (_mentions if self.allow_supplied else _discoveries)(episode, gold)
        for turn in episode.turns:
            if not turn.calls:
                yield _NO_CALL
            elif isinstance(found := spent or next(finds), str):
                yield Score(0.0, found)
            else:
                yield Score(1.0, "the gold is in the result", evidence=found)
                spent = "an earlier result already held the gold" if self.once else ""


def _results(turn: Turn) -> dict[int, str]:
    """Of the calls that worked, by their place in the turn."""
    ran = ((n, call) for n, call in enumerate(turn.calls) if not call.failed and not call.problem)
    return {n: str(call.result) for n, call in ran if call.result}


def _mentions(episode: Episode, gold: list[str]) -> Iterator[_Paid]:
    """For each turn with calls, the first place at which a result holds the gold."""
    for turn in episode.turns:
        if turn.calls:
            finds = ((n, find_mention(x[:_MAX_RESULT], gold)) for n, x in _results(turn).items())
            yield next(((n, *found) for n, found in finds if not isinstance(found, str)), ABSENT)


def _discoveries(episode: Episode, gold: list[str]) -> Iterator[_Paid]:
    """For each turn with calls, where it found the gold, or why it found nothing."""
    chat = asked_chat(episode)
    known = any(mentions_gold(message["content"], gold) for message in chat)
    spent = "the prompt already holds the gold" if known else ""
    problem = "\n".join(message["content"] for message in chat if message["role"] != "system")
    working = Working(problem)
    for turn in episode.turns:
        if not turn.calls:
            continue
        # A query stays spent: a tool with memory could echo it in a later turn.
        if not spent and any(working.supplies(call, gold) for call in turn.calls):
            spent = "a query itself supplied the gold"
        yield spent or _discovery(turn, gold, working)


def _discovery(turn: Turn, gold: list[str], working: Working) -> _Paid:
    results = _results(turn)
    if sum(map(len, results.values())) > MAX_READ:
        return f"more than {MAX_READ:,} characters of results single nothing out"
    finds: list[_Paid] = []
    looked_up, queries = {}, []
    for n, text in results.items():
        call = turn.calls[n]
        if working.computes(call, text):
            finds.append(working.objection(call, text) or _computed(n, text, gold, working.topic))
        else:
            looked_up[n] = text
            queries.append("\n".join(leaves(call.arguments, names=False)))
            working.unread.append((text, queries[-1]))
    if looked_up:
        finds.append(_looked_up(looked_up, gold, working.topic, "\n".join(queries)))
    return min(finds, key=lambda found: (isinstance(found, str), found == ABSENT), default=ABSENT)


def _computed(call: int, result: str, gold: list[str], topic: set[str]) -> _Paid:
    bare = result.strip("[]\n ")  # here [3] is a list of one value, and no citation
    if isinstance(found := find_evidence(bare, gold, topic), str):
        return found
    offset = result.index(bare)
    return call, offset + found[0], offset + found[1]


def _looked_up(results: dict[int, str], gold: list[str], topic: set[str], query: str) -> _Paid:
    """They are read together, since a list is no less one for coming in many results."""
    if isinstance(found := find_evidence("\n".join(results.values()), gold, topic, query), str):
        return found
    (start, end), calls = found, iter(results)
    while start > (length := len(results[call := next(calls)])):
        start, end = start - length - 1, end - length - 1
    return call, start, min(end, length)


def _require_real_results(episode: Episode) -> None:
    if not episode.results_verified:
        if any(call.result is not None for turn in episode.turns for call in turn.calls):
            raise UnverifiedResultsError


@settings
class RepeatedCall(Reward):
    """-1 for a turn that repeats a call that had worked, however its prose is punctuated."""

    bounds: ClassVar[tuple[float, float]] = (-1.0, 0.0)

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        made: set[tuple[str, ...]] = set()
        made_bare: set[tuple[str, ...]] = set()
        for turn in episode.turns:
            repeated = False
            for call in turn.calls:
                # Adding or dropping a lone sign asks nothing new. Changing one does: a + b, a * b.
                whole, bare = gists(call)
                repeated |= whole in made or bare in made or whole in made_bare
                if not call.failed:
                    made.add(whole)
                    made_bare.add(bare)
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
