"""Score a reward on rows that may lack the columns that it reads.

A column that no row has is a mistake, and stops the run. A row that lacks one which others have
abstains, unless the model could have kept its environment from setting it.
"""

from __future__ import annotations

import difflib
import warnings
from collections.abc import Mapping, Sequence, Set
from typing import Any

from markscheme.rewards.base import Reward, Scores, as_score
from markscheme.types import Episode, Score, SetupError

SCORES, STEP, IDS, STATE, ENV = "scores", "step", "completion_ids", "trainer_state", "env"
ADDED = SCORES, STEP, IDS, STATE, ENV
"""Columns that a rubric or a trainer adds if a reward reads them and the row lacks them."""


def read_by(reward: Reward) -> tuple[str, ...]:
    """The columns that the reward itself reads, without those of the rewards inside it."""
    return *reward.columns, *reward.optional_columns


def asked_for(reads: Set[str], offered: Mapping[str, Any]) -> dict[str, Any]:
    """Of the columns that could be added, those that are read and have a value."""
    return {name: value for name, value in offered.items() if name in reads and value is not None}


def missing(names: Sequence[str], episode: Episode) -> list[str]:
    """The names that the episode has no column for. The reward itself deals with a missing gold."""
    return [name for name in names if name not in episode.columns and name != "gold"]


def unsupplied(reward: Reward, name: str, episode: Episode) -> SetupError:
    """The error for a needed column that no row has."""
    offered = [*map(str, episode.columns), "response", "prompt", "gold", "episode", SCORES]
    hint = f"The rows have {', '.join(map(str, episode.columns)) or 'no other columns'}."
    if name in ADDED:
        hint = "Only a trainer adds it; give the argument a default."
    elif nearest := difflib.get_close_matches(name, offered, n=1):
        hint = f"Did you mean {nearest[0]!r}?"
    return SetupError(f"{reward.name} needs {name!r}, which no row has. {hint}")


async def scored(reward: Reward, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
    """`reward.score_all`, keeping back the episodes that lack one of its columns."""
    needed, optional = reward.columns, [n for n in reward.optional_columns if n not in ADDED]
    if not optional and needed in ((), ("gold",)):
        return await reward.score_all(episodes, in_loop)
    lacking = [missing(needed, episode) for episode in episodes]
    complete = [episode for episode, names in zip(episodes, lacking, strict=True) if not names]
    results = iter(await reward.score_all(complete, in_loop) if complete else ())
    all_scores = []
    for episode, names in zip(episodes, lacking, strict=True):
        if names:
            abstention = Score(None, f"{reward.name} needs {names[0]!r}, which the row lacks")
            scores = reward.throughout(episode, abstention)
        else:
            scores = next(results)
        if episode._interactive and (unset := names or missing(optional, episode)):
            scores = tuple(_without_abstention(score, reward, unset) for score in scores)
        all_scores.append(scores)
    return all_scores


def _without_abstention(score: Score, reward: Reward, unset: list[str]) -> Score:
    """Turn an abstention over an unset column into a failure, as the model may have caused it.

    An outage still abstains. It is told apart by its reason, which quotes no column.
    """
    if score.value is not None:
        return score
    returned_none = score == as_score(None)
    column = next((name for name in unset if returned_none or repr(name) in score.reason), None)
    if column is None:
        return score
    if column == ENV:
        raise SetupError(f"{reward.name} reads `env`, which is not saved with an episode")
    reason = f"the environment never set {column!r}"
    warnings.warn(f"{reward.name} gives its lowest score where {reason}", stacklevel=1)
    return Score(reward.worst, reason, failed=True)
