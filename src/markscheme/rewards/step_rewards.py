"""Add an environment's step rewards to a rubric's marks, as one more part."""

from __future__ import annotations

from dataclasses import replace

from markscheme.types import Episode, Marks, Score, Turn, total

NAME = "env.step"


def with_steps(marks: Marks, episode: Episode) -> Marks:
    if all(turn.reward is None for turn in episode.turns):
        return marks
    scores = tuple(_score(turn, episode) for turn in episode.turns)
    sums = (total(own, step.value) for own, step in zip(marks.turn_rewards, scores, strict=True))
    return replace(marks, turn_rewards=tuple(sums), turn_scores={**marks.turn_scores, NAME: scores})


def _score(turn: Turn, episode: Episode) -> Score:
    value = float(turn.reward or 0)
    if turn.stop == "outage":
        return Score(None, headline(episode.error))
    if turn.stop == "error":
        return Score(value, headline(episode.error), failed=True)
    if turn.stop != "done":
        return Score(value, f"cut short by {turn.stop}", failed=True)
    return Score(value, f"the environment paid {value:g}")


def headline(error: str) -> str:
    """The first line of an episode's error, without the traceback that may follow it."""
    return error.partition("\n")[0]
