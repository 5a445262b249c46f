"""Score recorded episodes with other turns in them, where no tool can be run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TypeAlias

from markscheme.parsers.transcripts.conversation import turns_chat, with_parsed_arguments
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.audit import with_turns
from markscheme.scoring.moves import Scored, Turns
from markscheme.types import Episode, Turn

Trial: TypeAlias = tuple[Episode, list[Turns]]
"""A problem, and what to do in each episode of one group."""


class Rescorer:
    """Rewards written for verl and TRL read results in the response, so that is made anew too."""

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
