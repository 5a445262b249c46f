"""Score recorded episodes with other turns in them, where no tool can be run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TypeAlias
from zlib import crc32

from markscheme.parsers.transcripts.conversation import turns_chat, with_parsed_arguments
from markscheme.rewards.columns import IDS, STEP, asked_for
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.audit.moves import Scored, Turns
from markscheme.types import Episode, Turn

Trial: TypeAlias = tuple[Episode, list[Turns]]
"""A problem, and the turns of each episode in one group."""


class Rescorer:
    """Scores trials with the tool results that their turns already hold.

    Rewards written for verl and TRL read the raw response, so that is rebuilt from the turns too.
    """

    def __init__(self, rubric: Rubric, episodes: Iterable[Episode]) -> None:
        self.rubric = rubric
        self._after = {_key(turn): text for own in episodes for turn, text in _after_turns(own)}

    def __call__(self, trials: list[Trial]) -> list[list[Scored]]:
        groups = [
            [replace(self._with(episode, turns), group=number) for turns in each]
            for number, (episode, each) in enumerate(trials)
        ]
        marks = iter(self.rubric.score_batch(chain(*groups)))
        return [[Scored(episode, next(marks)) for episode in group] for group in groups]

    def _with(self, episode: Episode, turns: Turns) -> Episode:
        made = with_turns(self.rubric, episode, turns)
        if episode.response is None:
            return made
        if not isinstance(episode.response, str):
            return replace(made, response=with_parsed_arguments(turns_chat(turns)))
        flat = "".join(turn.text + self._after.get(_key(turn), "") for turn in turns)
        return replace(made, response=flat)


def with_turns(rubric: Rubric, episode: Episode, turns: tuple[Turn, ...]) -> Episode:
    """The episode with other turns, and the token count, ids and step that a trainer would add."""
    made = replace(episode, turns=turns, response=None)
    columns = asked_for(rubric.reads, {STEP: 0}) | dict(episode.columns)
    if IDS in rubric.reads:
        columns[IDS] = stand_in_ids(made.text)
    tokens = None
    if episode.tokens is not None and episode.text:
        tokens = round(episode.tokens * len(made.text) / len(episode.text))
    return replace(made, columns=columns, tokens=tokens)


def stand_in_ids(text: str) -> list[int]:
    """There is no tokenizer, so a word stands in for a token."""
    return [crc32(word.encode(errors="replace")) for word in text.split()]


def _key(turn: Turn) -> tuple[str, ...]:
    return turn.text, *(call.result or "" for call in turn.calls[:1])


def _after_turns(episode: Episode) -> Iterator[tuple[Turn, str]]:
    """What stands after each turn with calls in a flat text, up to the next turn."""
    if not isinstance(rest := episode.response, str):
        return
    for turn, later in zip(episode.turns, [*episode.turns[1:], None], strict=False):
        rest = rest[rest.find(turn.text) + len(turn.text) :]
        end = rest.find(later.text) if later else len(rest)
        if turn.calls:
            yield turn, rest[:end]
        rest = rest[end:]
