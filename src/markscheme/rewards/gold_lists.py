"""Score against a list of golds of which any one will do, as evaluation harnesses give them.

The math checker reads a list as one answer with several parts, so each gold is tried alone.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from markscheme.rewards.rubric import Rubric
from markscheme.types import Episode, Marks


def with_each_gold(episode: Episode, rubric: Rubric) -> list[Episode]:
    """One episode for each gold, unless the row has options or the rewards take whole lists."""
    golds = episode.gold
    if not isinstance(golds, list) or not golds:
        return [episode]
    if len(golds) > 1 and (episode.columns.get("choices") or _takes_list(episode, rubric)):
        return [episode]
    return [replace(episode, gold=gold) for gold in golds]


def best_of(marks: Iterable[Marks]) -> Marks:
    """The marks with the highest reward. An abstention is chosen only if all abstain."""
    return max(marks, key=lambda each: (each.reward is not None, each.reward or 0.0))


def _takes_list(episode: Episode, rubric: Rubric) -> bool:
    rewards = rubric.used_for(episode) if rubric.sorts_rows else rubric.walk()
    checking = (reward for reward in rewards if reward.checks_answer)
    return all(own.gold_is_aliases or "test_list" in own.optional_columns for own in checking)
