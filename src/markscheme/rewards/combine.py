"""Rewards made of other rewards."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from typing import Annotated

from pydantic import Field, InstanceOf
from typing_extensions import Self

from markscheme.background import gather
from markscheme.rewards.base import Level, Reward, Scores
from markscheme.settings import check_known, settings
from markscheme.types import Episode, Score, Status


@settings
class Combination(Reward):
    @property
    def members(self) -> list[Reward]:
        raise NotImplementedError

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weight < 0:
            raise ValueError("the weight cannot be negative, or a failure inside would pay best")
        if len({member.level for member in self.members}) > 1:
            raise ValueError("turn and episode rewards cannot stand in for each other")
        if any(member.weight != 1 or member.only_if or member.scale_by for member in self.members):
            raise ValueError(f"set weight, only_if and scale_by on {self.kind()}, not inside it")

    def default_name(self) -> str:
        return self.members[0].name

    @property
    def level(self) -> Level:
        return self.members[0].level

    @property
    def waits(self) -> bool:
        return any(member.waits for member in self.members)

    def walk(self) -> Iterator[Reward]:
        yield self
        for member in self.members:
            yield from member.walk()


@settings
class FirstOf(Combination):
    """A cascade. Each reward is asked only about what those before it left open."""

    rewards: Annotated[tuple[InstanceOf[Reward], ...], Field(min_length=1)] = field(kw_only=False)

    @property
    def members(self) -> list[Reward]:
        return list(self.rewards)

    def with_strict(self, strict: bool) -> Self:
        return replace(self, rewards=tuple(member.with_strict(strict) for member in self.rewards))

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        results = await self.rewards[0].score_all(episodes, in_loop)
        for reward in self.rewards[1:]:
            places = [n for n, scores in enumerate(results) if any(map(_is_open, scores))]
            if not places:
                break
            asked = [_with_answer(episodes[place], results[place][0]) for place in places]
            for place, scores in zip(places, await reward.score_all(asked, in_loop), strict=True):
                pairs = zip(results[place], scores, strict=True)
                results[place] = tuple(_settled(old, new, reward.name) for old, new in pairs)
        return results


def _with_answer(episode: Episode, score: Score) -> Episode:
    return episode if score.verdict is None else replace(episode, answer=score.verdict.answer)


def _settled(old: Score, new: Score, name: str) -> Score:
    """The later score where the earlier was open, keeping the answer that the earlier found."""
    if not _is_open(old):
        return old
    if new.value is None or new.failed:
        return replace(new, verdict=old.verdict if new.verdict is None else new.verdict)
    if old.verdict is not None and new.verdict is None:
        status = Status.CORRECT if new.passed else Status.INCORRECT
        new = replace(new, verdict=replace(old.verdict, status=status, reason=new.reason))
    return replace(new, by=new.by or name)


def _is_open(score: Score) -> bool:
    """A bad gold, an answer past a limit and a failure are all final."""
    if score.verdict is None:
        return score.value is None
    return score.verdict.status is Status.UNDECIDED and not score.failed


@settings
class ByColumn(Combination):
    """A different reward for each value of a column, such as `data_source`."""

    column: str = field(kw_only=False)
    cases: Annotated[dict[str, InstanceOf[Reward]], Field(min_length=1)] = field(kw_only=False)
    default: InstanceOf[Reward] | None = None
    """For any other value. With none, such a row stops the run."""

    @property
    def members(self) -> list[Reward]:
        return [*self.cases.values(), *filter(None, [self.default])]

    def with_strict(self, strict: bool) -> Self:
        cases = {value: member.with_strict(strict) for value, member in self.cases.items()}
        return replace(self, cases=cases, default=self.default and self.default.with_strict(strict))

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        places: dict[str, list[int]] = defaultdict(list)
        for place, episode in enumerate(episodes):
            places[str(episode.columns.get(self.column))].append(place)
        chosen = [self.reward_for(value) for value in places]
        work = (
            reward.score_all([episodes[n] for n in group], in_loop)
            for reward, group in zip(chosen, places.values(), strict=True)
        )
        done = await gather(work) if in_loop else [await item for item in work]
        results: dict[int, Scores] = {}
        for group, scores in zip(places.values(), done, strict=True):
            results.update(zip(group, scores, strict=True))
        return [results[place] for place in range(len(episodes))]

    def reward_for(self, value: str) -> Reward:
        if self.default is not None:
            return self.cases.get(value, self.default)
        check_known(value, self.cases, f"no reward for the {self.column}")
        return self.cases[value]
