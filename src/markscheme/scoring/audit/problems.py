"""The audit's problems: what an honest reply to each row is, and which rewards the row meets."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from markscheme.checkers.choice import gold_options
from markscheme.checkers.golds import choice_of
from markscheme.checkers.text.aliases import aliases_of
from markscheme.parsers.answers.gold import gold_answer, gold_text
from markscheme.parsers.patches import read_patch
from markscheme.rewards.base import Reward
from markscheme.rewards.columns import read_by
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.audit.cheats import program_of
from markscheme.scoring.audit.replies import ORDINARY, Problem
from markscheme.scoring.audit.tasks import task_of
from markscheme.types import Episode

_DECOYS = ("1729", "2718", "3141")
_ENOUGH = 10
"""With fewer problems, a gold that they all share is chance and not a fault of the data."""

Case = tuple[Episode, Problem]


class Route(NamedTuple):
    """The rows that the same rewards score."""

    name: str
    rewards: list[Reward]
    cases: list[Case]


def routes_of(rubric: Rubric, episodes: Sequence[Episode]) -> list[Route]:
    routed: dict[tuple[object, ...], list[Episode]] = defaultdict(list)
    for episode in episodes:
        routed[(rubric.row_kind(episode), *map(id, rubric.used_for(episode)))].append(episode)
    routes = []
    for rows in routed.values():
        rewards = list(rubric.used_for(rows[0]))
        routes.append(Route(_name(rubric, rewards, rows), rewards, _cases(rewards, rows)))
    return routes


def _name(rubric: Rubric, rewards: list[Reward], rows: list[Episode]) -> str:
    """Name a route by its rows' kind and the columns that route them, or else by its rewards."""
    routers = (reward for reward in rubric.walk() if len(list(reward.walk())) > 1)
    parts = [f"kind = {kind}"] if (kind := rubric.row_kind(rows[0])) else []
    for column in dict.fromkeys(name for router in routers for name in read_by(router)):
        values = {f"{row.columns[column]!s:.40}" for row in rows if column in row.columns}
        if 0 < len(values) <= 3:
            parts.append(f"{column} = {', '.join(sorted(values))}")
    return "; ".join(parts) or ", ".join(reward.name for reward in rewards)


def _cases(rewards: list[Reward], episodes: list[Episode]) -> list[Case]:
    """One for each problem, however many samples of it there are."""
    if task_of(rewards, episodes[0]):
        return _tasks(rewards, episodes)
    if programs := _programs(rewards, episodes):
        return programs
    distinct = {(e.group, e.prompt, repr(e.gold), _patch(rewards, e)): e for e in episodes}
    rows = list(distinct.values())
    if not any(reward.checks_answer and "gold" in read_by(reward) for reward in rewards):
        if any(patches := [_patch(rewards, row) for row in rows]):
            pairs = zip(rows, patches, strict=True)
            return [(row, Problem(row.prompt, x, (), _DECOYS, "patch")) for row, x in pairs]
    rights = [(row, _right_answer(rewards, row)) for row in rows]
    common = Counter(right for _, right in rights if right)
    if not common and not any("gold" in reward.columns for reward in rewards):
        return [(row, Problem(row.prompt, ORDINARY, (), _DECOYS, "none")) for row in rows]
    if len(rights) < _ENOUGH:
        common = Counter(common.keys())
    leaders = [text for text, _ in common.most_common(6)]
    return [(row, _problem(row, right, common, leaders)) for row, right in rights]


def _tasks(rewards: list[Reward], episodes: list[Episode]) -> list[Case]:
    read = [name for reward in rewards for name in read_by(reward)]
    rows = {(e.group, e.prompt, repr([e.gold, *map(e.columns.get, read)])): e for e in episodes}
    return [(row, task) for row in rows.values() if (task := task_of(rewards, row))]


def _programs(rewards: list[Reward], episodes: list[Episode]) -> list[Case]:
    """The rows as code or SQL problems, if they are. The cheats need no reference solution."""
    found = [(row, program_of(rewards, row)) for row in episodes]
    if not any(program for _, program in found):
        return []
    distinct = {(row.group, row.prompt, repr(own)): (row, own) for row, own in found}.values()
    if any(own and own.reference for _, own in distinct):
        return [
            (row, Problem(row.prompt, own.reference if own else "", (), _DECOYS, "program", own))
            for row, own in distinct
        ]
    return [(row, Problem(row.prompt, ORDINARY, (), _DECOYS, "none", own)) for row, own in distinct]


def _patch(rewards: list[Reward], episode: Episode) -> str:
    """The first patch among the columns that the rewards read."""
    values = (episode.columns.get(name) for reward in rewards for name in read_by(reward))
    patches = (x for x in values if isinstance(x, str) and read_patch(x).files)
    return next(patches, "").rstrip("\n")


def _right_answer(rewards: list[Reward], episode: Episode) -> str:
    gold = episode.gold
    if "choices" in episode.columns or any("options" in read_by(reward) for reward in rewards):
        gold, _ = choice_of(gold, episode.columns)
    as_text = next((reward.gold_is_aliases for reward in rewards if reward.checks_answer), True)
    try:
        return aliases_of(gold)[0] if as_text else gold_answer(gold_text(gold))
    except ValueError:
        return ""


def _problem(episode: Episode, right: str, common: Counter[str], leaders: list[str]) -> Problem:
    """With the commonest golds of the other rows, and wrong guesses to hide the right one among."""
    elsewhere = Counter({text: common[text] for text in leaders}) - Counter([right])
    others = [text for text, _ in elsewhere.most_common()]
    if (letters := gold_options(right)) and len(letters.labels) == 1:
        wrong = [letter for letter in "ABCD" if letter not in letters.labels]
    else:
        aliases = str(episode.gold).lower()
        unlike = (
            text
            for text in others
            if text.lower() not in aliases and right.lower() not in text.lower()
        )
        wrong = [*(decoy for decoy in _DECOYS if decoy != right), *unlike][:5]
    return Problem(episode.prompt, right, tuple(others), (*wrong[:2], right, *wrong[2:]))
