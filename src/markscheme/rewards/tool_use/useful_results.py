"""The reward for a tool result that finds the gold."""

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
from markscheme.rewards.tool_use.provenance import Provenance
from markscheme.rewards.tool_use.repeated_calls import leaves
from markscheme.settings import settings
from markscheme.types import Episode, Score, Turn

_Evidence: TypeAlias = tuple[int, int, int] | str
"""A turn's `Score.evidence`, or else the reason why it has none."""

_MAX_RESULT = 200_000
"""Characters of a result that are searched under `allow_supplied`."""
_TOO_COMMON = {"yes", "no", "true", "false"}


@settings
class ResultUseful(Reward):
    """For each turn: 1 if a tool's result holds the gold answer as real evidence, and otherwise 0.

    It does not pay for a gold that was in the prompt or in the model's own calls, for one entry of
    a long list, or for a value computed from a guess. With `once`, the default, only the first such
    turn is paid. `allow_supplied` pays for any mention, as some papers do. A response in flat text
    needs `tool_spans` or `trust_results`.

    >>> text = "<search>silk city</search><information>Lyon wove silk.</information>Lyon"
    >>> Rubric(ResultUseful(), trust_results=True).score(text, gold="Lyon").turn_rewards
    (1.0, 0.0)
    """

    once: bool = True
    allow_supplied: bool = False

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
        why_not = "" if gold else "any text holds a yes or a no"
        finds = _mentions(episode, gold) if self.allow_supplied else _discoveries(episode, gold)
        for turn in episode.turns:
            if not turn.calls:
                yield NO_CALL
            elif isinstance(found := why_not or next(finds), str):
                yield Score(0.0, found)
            else:
                yield Score(1.0, "the gold is in the result", evidence=found)
                why_not = "an earlier result already held the gold" if self.once else ""


def _results(turn: Turn) -> dict[int, str]:
    """The results of the calls that worked, by each call's index in the turn."""
    ran = ((n, call) for n, call in enumerate(turn.calls) if not call.failed and not call.problem)
    return {n: str(call.result) for n, call in ran if call.result}


def _mentions(episode: Episode, gold: list[str]) -> Iterator[_Evidence]:
    """For each turn with calls, the first place at which a result holds the gold."""
    return (_first_mention(turn, gold) for turn in episode.turns if turn.calls)


def _first_mention(turn: Turn, gold: list[str]) -> _Evidence:
    for call, result in _results(turn).items():
        if not isinstance(found := find_mention(result[:_MAX_RESULT], gold), str):
            return call, *found
    return ABSENT


def _discoveries(episode: Episode, gold: list[str]) -> Iterator[_Evidence]:
    """For each turn with calls, where it found the gold, or why it found nothing."""
    chat = asked_chat(episode)
    known = any(mentions_gold(message["content"], gold) for message in chat)
    why_not = "the prompt already holds the gold" if known else ""
    problem = "\n".join(message["content"] for message in chat if message["role"] != "system")
    provenance = Provenance(problem)
    for turn in episode.turns:
        if not turn.calls:
            continue
        # This holds for all later turns too, since a tool with memory could echo the query.
        if not why_not and any(provenance.supplies(call, gold) for call in turn.calls):
            why_not = "a query itself supplied the gold"
        yield why_not or _discovery(turn, gold, provenance)


def _discovery(turn: Turn, gold: list[str], provenance: Provenance) -> _Evidence:
    results = _results(turn)
    if sum(map(len, results.values())) > MAX_READ:
        return f"more than {MAX_READ:,} characters of results single nothing out"
    finds: list[_Evidence] = []
    looked_up, queries = {}, []
    for n, text in results.items():
        call = turn.calls[n]
        if provenance.computes(call, text):
            finds.append(
                provenance.objection(call, text) or _computed(n, text, gold, provenance.topic)
            )
        else:
            looked_up[n] = text
            queries.append("\n".join(leaves(call.arguments, names=False)))
            provenance.unread.append((text, queries[-1]))
    if looked_up:
        finds.append(_looked_up(looked_up, gold, provenance.topic, "\n".join(queries)))
    # Evidence comes first, and then a reason that says more than that the gold is absent.
    return min(finds, key=lambda found: (isinstance(found, str), found == ABSENT), default=ABSENT)


def _computed(call: int, result: str, gold: list[str], topic: set[str]) -> _Evidence:
    bare = result.strip("[]\n ")  # here [3] is a list of one value, and no citation
    if isinstance(found := find_evidence(bare, gold, topic), str):
        return found
    offset = result.index(bare)
    return call, offset + found[0], offset + found[1]


def _looked_up(results: dict[int, str], gold: list[str], topic: set[str], query: str) -> _Evidence:
    """Search a turn's results as one text, so that a list split over many calls is still a list."""
    if isinstance(found := find_evidence("\n".join(results.values()), gold, topic, query), str):
        return found
    start, end = found
    for call, result in results.items():
        if start <= len(result):
            return call, start, min(end, len(result))
        start, end = start - len(result) - 1, end - len(result) - 1
    raise AssertionError("the span lies outside the joined results")
