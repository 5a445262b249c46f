"""Rewards for using tools, and for using them to some purpose."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from markscheme.checkers.text.aliases import aliases_of
from markscheme.checkers.text.verify import mentions_gold
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.transcripts.conversation import asked_chat
from markscheme.rewards.base import Reward
from markscheme.rewards.tool_use.calls import NO_CALL, require_real_results
from markscheme.rewards.tool_use.evidence import ABSENT, MAX_READ, find_evidence, find_mention
from markscheme.rewards.tool_use.provenance import Working
from markscheme.rewards.tool_use.repeated_calls import leaves
from markscheme.settings import settings
from markscheme.types import Episode, Score, Turn

_Paid: TypeAlias = tuple[int, int, int] | str
"""A turn's `Score.evidence`, or else why it has none."""

_MAX_RESULT = 200_000
"""Characters of a result that are searched under `allow_supplied`."""
_TOO_COMMON = {"yes", "no", "true", "false"}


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
        require_real_results(episode)
        try:
            gold = [alias for alias in aliases_of(episode.gold) if alias.lower() not in _TOO_COMMON]
        except BadGoldError as error:
            yield from self.throughout(episode, Score(None, str(error)))
            return
        spent = "" if gold else "any text holds a yes or a no"
        finds = (_mentions if self.allow_supplied else _discoveries)(episode, gold)
        for turn in episode.turns:
            if not turn.calls:
                yield NO_CALL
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
