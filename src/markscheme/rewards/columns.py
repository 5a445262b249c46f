"""What becomes of a reward whose columns are missing: from every row, or from some."""

from __future__ import annotations

import difflib
import warnings
from collections.abc import Mapping, Sequence, Set
from typing import Any

from markscheme.rewards.base import Reward, Scores, as_score
from markscheme.types import Episode, Score, SetupError

SCORES, STEP, IDS, STATE, ENV = "scores", "step", "completion_ids", "trainer_state", "env"
ADDED = SCORES, STEP, IDS, STATE, ENV
"""Columns that a rubric or a trainer adds if a reward reads them, and the row has no such one."""


def read_by(reward: Reward) -> tuple[str, ...]:
    """Its own columns, and not those of the rewards inside it."""
    return *reward.columns, *reward.optional_columns


def asked_for(reads: Set[str], offered: Mapping[str, Any]) -> dict[str, Any]:
    """Of the columns that could be added, those that are read and have a value."""
    return {name: value for name, value in offered.items() if name in reads and value is not None}


def missing(names: Sequence[str], episode: Episode) -> list[str]:
    """A gold is always offered. It is for the reward to say whether it is usable."""
    return [name for name in names if name not in episode.columns and name != "gold"]


def unsupplied(reward: Reward, name: str, episode: Episode) -> SetupError:
    offered = [*map(str, episode.columns), "response", "prompt", "gold", "episode", SCORES]
    hint = f"The rows have {', '.join(map(str, episode.columns)) or 'no other columns'}."
    if name in ADDED:
        hint = "Only a trainer adds it; give the argument a default."
    elif nearest := difflib.get_close_matches(name, offered, n=1):
        hint = f"Did you mean {nearest[0]!r}?"
    return SetupError(f"{reward.name} needs {name!r}, which no row has. {hint}")


async def scored(reward: Reward, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
    """`reward.score_all`, which is never shown an episode that lacks one of its columns."""
    needed, optional = reward.columns, [n for n in reward.optional_columns if n not in ADDED]
    if not optional and needed in ((), ("gold",)):
        return await reward.score_all(episodes, in_loop)
    lacking = [missing(needed, episode) for episode in episodes]
    whole = [episode for episode, names in zip(episodes, lacking, strict=True) if not names]
    results = iter(await reward.score_all(whole, in_loop) if whole else ())
    all_scores = []
    for episode, names in zip(episodes, lacking, strict=True):
        if names:
            abstention = Score(None, f"{reward.name} needs {names[0]!r}, which the row lacks")
            scores = reward.throughout(episode, abstention)
        else:
            scores = next(results)
        if episode.interactive and (unset := names or missing(optional, episode)):
            scores = tuple(_blamed(score, reward, unset) for score in scores)
        all_scores.append(scores)
    return all_scores


def _blamed(score: Score, reward: Reward, unset: list[str]) -> Score:
    """The model may have kept the environment from setting a column, so that cannot abstain.

    An outage still does: it gives a reason of its own, which quotes no column.
    """
    causes = (name for name in unset if repr(name) in score.reason or score == as_score(None))
    if score.value is not None or (column := next(causes, None)) is None:
        return score
    if column == ENV:
        raise SetupError(f"{reward.name} reads `env`, which is not saved with an episode")
    reason = f"the environment never set {column!r}"
    warnings.warn(f"{reward.name} gives its lowest score where {reason}", stacklevel=1)
    return Score(reward.worst, reason, failed=True)
