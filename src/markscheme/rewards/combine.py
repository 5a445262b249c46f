"""Rewards made of other rewards."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import Annotated

from pydantic import BeforeValidator, Field, InstanceOf

from markscheme.rewards.base import NOT_SCORED, Level, Reward, Scores
from markscheme.rewards.columns import scored
from markscheme.rewards.groups import in_sets
from markscheme.rewards.rubric import Rubric, as_reward
from markscheme.settings import check_known, settings
from markscheme.types import Episode, Marks, Score, Status


@settings
class Combination(Reward):
    """A reward with `members`. It passes a rubric's questions and settings on to them."""

    @property
    def members(self) -> Sequence[Reward]:
        raise NotImplementedError

    def mapped(self, change: Callable[[Reward], Reward]) -> Reward:
        """A copy with `change` applied to each member."""
        raise NotImplementedError

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weight < 0:
            raise ValueError("the weight cannot be negative, or a failure inside would pay best")
        self._check_members()

    def _check_members(self) -> None:
        if any(member.weight != 1 or member.only_if or member.scale_by for member in self.members):
            raise ValueError(f"set weight, only_if and scale_by on {self.kind()}, not inside it")

    def default_name(self) -> str:
        return self.members[0].name

    @property
    def level(self) -> Level:
        first, *others = {member.level for member in self.members}
        return "both" if others else first

    @property
    def waits(self) -> bool:
        return any(member.waits for member in self.members)

    @property
    def worst(self) -> float:
        return min(member.worst for member in self.members)

    def walk(self) -> Iterator[Reward]:
        yield self
        for member in self.members:
            yield from member.walk()

    def required(self) -> Iterator[Reward]:
        yield self
        for member in self.members:
            yield from member.required()

    def used_for(self, episode: Episode) -> Iterator[Reward]:
        for member in self.members:
            yield from member.used_for(episode)

    def row_kind(self, episode: Episode) -> str:
        return next(filter(None, (member.row_kind(episode) for member in self.members)), "")

    def with_strict(self, strict: bool) -> Reward:
        return self.mapped(lambda member: member.with_strict(strict))

    def with_probabilities(self) -> Reward:
        return self.mapped(lambda member: member.with_probabilities())


@settings
class Nested(Combination):
    """A rubric as one reward. Its rewards' values are the parts of its score."""

    rubric: InstanceOf[Rubric] = field(kw_only=False)

    def _check_members(self) -> None:
        if self.rubric.reading != Rubric(*self.rubric.given).reading:
            raise ValueError("set thinking, tool_format and trust_results on the outer rubric")

    def default_name(self) -> str:
        return "answer" if self.rubric.checks_answer else "rubric"

    @property
    def members(self) -> Sequence[Reward]:
        return self.rubric.rewards

    def mapped(self, change: Callable[[Reward], Reward]) -> Reward:
        return replace(self, rubric=self.rubric.replace(*map(change, self.rubric.given)))

    def with_strict(self, strict: bool) -> Reward:
        if self.rubric.strict is not None:
            return self
        return replace(self, rubric=self.rubric.replace(strict=strict))

    def backed_up(self, back: Callable[[Reward], Reward]) -> Reward:
        return self.mapped(lambda member: member.backed_up(back))

    @property
    def level(self) -> Level:
        return "episode" if super().level == "episode" else "both"

    @property
    def worst(self) -> float:
        return sum(member.weight * member.worst for member in self.members)

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        pairs = zip(episodes, await self.rubric.own_marks(episodes, in_loop), strict=True)
        return [_as_scores(marks)[: self.score_count(episode)] for episode, marks in pairs]


def _as_scores(marks: Marks) -> Scores:
    by_turn = [
        _summed(value, {name: each[n] for name, each in marks.turn_scores.items()})
        for n, value in enumerate(marks.turn_rewards)
    ]
    whole = _summed(marks.outcome, marks.scores)
    if main := marks.answer_score:
        whole = replace(whole, verdict=main.verdict, by=main.by)
    return (whole, *by_turn)


def _summed(value: float | None, scores: Mapping[str, Score]) -> Score:
    """One score for a weighted sum. It fails only if every part did, as a failure shuts a gate."""
    reason = " | ".join(f"{name}: {score.reason}" for name, score in scores.items())
    failed = bool(scores) and all(score.failed for score in scores.values())
    error = next((score.error for score in scores.values() if score.error), "")
    parts = {name: score.value for name, score in scores.items() if score.value is not None}
    evidence = next((score.evidence for score in scores.values() if score.evidence), None)
    return Score(value, reason, failed, error=error, parts=parts, evidence=evidence)


def _member(given: object) -> object:
    if isinstance(given, Rubric):
        return Nested(given)
    return given if given is None else as_reward(given)


Member = Annotated[InstanceOf[Reward], BeforeValidator(_member)]
"""A reward, a plain function or a rubric."""


@settings
class FirstOf(Combination):
    """The score of the first reward that decides.

    Each later reward is asked only about the episodes that those before it left `undecided` or
    None. The usual use is rules first, and then a judge:

        FirstOf([MathAnswer(), ReferenceJudge(model="gpt-4o-mini")])
    """

    rewards: Annotated[tuple[Member, ...], Field(min_length=1)] = field(kw_only=False)

    def _check_members(self) -> None:
        super()._check_members()
        if len({member.level for member in self.members}) > 1:
            raise ValueError("turn and episode rewards cannot stand in for each other")

    @property
    def members(self) -> Sequence[Reward]:
        return self.rewards

    def mapped(self, change: Callable[[Reward], Reward]) -> Reward:
        return replace(self, rewards=tuple(map(change, self.rewards)))

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        results = await scored(self.rewards[0], episodes, in_loop)
        for reward in self.rewards[1:]:
            places = [n for n, scores in enumerate(results) if any(map(_is_open, scores))]
            if not places:
                break
            asked = [_for_next_reward(episodes[place], results[place][0]) for place in places]
            for place, scores in zip(places, await scored(reward, asked, in_loop), strict=True):
                pairs = zip(results[place], scores, strict=True)
                results[place] = tuple(_merged(old, new, reward.name) for old, new in pairs)
        return results


def _for_next_reward(episode: Episode, score: Score) -> Episode:
    answer = episode.answer if score.verdict is None else score.verdict.answer
    return replace(episode, answer=answer, _sifted=True)


def _merged(old: Score, new: Score, name: str) -> Score:
    """`new` if `old` was open, keeping the answer that `old` had extracted."""
    if not _is_open(old):
        return old
    if new.value is None or new.failed:
        return replace(new, verdict=old.verdict if new.verdict is None else new.verdict)
    if old.verdict is not None and new.verdict is None:
        status = Status.CORRECT if new.passed else Status.INCORRECT
        new = replace(new, verdict=replace(old.verdict, status=status, reason=new.reason))
    return replace(new, by=new.by or name)


def _is_open(score: Score) -> bool:
    """Whether a later reward may decide. A bad gold, a limit and a failure are all final."""
    if score.verdict is None:
        return score.value is None
    return score.verdict.status is Status.UNDECIDED and not score.failed


@settings
class Router(Combination):
    """A combination that sends each episode to one of its members."""

    def key_of(self, episode: Episode) -> str:
        raise NotImplementedError

    def reward_for(self, value: str) -> Reward:
        raise NotImplementedError

    def backed_up(self, back: Callable[[Reward], Reward]) -> Reward:
        return self.mapped(lambda member: member.backed_up(back))

    def used_for(self, episode: Episode) -> Iterator[Reward]:
        return self.reward_for(self.key_of(episode)).used_for(episode)

    def row_kind(self, episode: Episode) -> str:
        return self.reward_for(self.key_of(episode)).row_kind(episode)

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        async def score_case(value: str, own: list[Episode]) -> list[Scores]:
            reward = self.reward_for(value)
            results = await scored(reward, own, in_loop)
            if reward.level == self.level:
                return results
            if reward.level == "turn":
                return [(NOT_SCORED, *scores) for scores in results]
            pairs = zip(own, results, strict=True)
            return [scores + (NOT_SCORED,) * len(episode.turns) for episode, scores in pairs]

        return await in_sets(episodes, self.key_of, score_case, in_loop)


@settings
class ByColumn(Router):
    """Score each row with the reward that `cases` gives for its value in `column`.

    A case is a reward, a function or a rubric. Any other value goes to `default`, or with none
    stops the run.

    >>> rubric = Rubric(ByColumn("source", {"gsm8k": MathAnswer(), "trivia": TextAnswer()}))
    >>> rubric.score("Oslo", gold="Oslo", source="trivia").reward
    1.0
    """

    column: str = field(kw_only=False)
    cases: Annotated[dict[str, Member], Field(min_length=1)] = field(kw_only=False)
    default: Member | None = None

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def members(self) -> Sequence[Reward]:
        if self.default is None:
            return list(self.cases.values())
        return [*self.cases.values(), self.default]

    def mapped(self, change: Callable[[Reward], Reward]) -> Reward:
        cases = {value: change(member) for value, member in self.cases.items()}
        default = None if self.default is None else change(self.default)
        return replace(self, cases=cases, default=default)

    def key_of(self, episode: Episode) -> str:
        return str(episode.columns.get(self.column))

    def reward_for(self, value: str) -> Reward:
        if self.default is not None:
            return self.cases.get(value, self.default)
        check_known(value, self.cases, f"no reward for the {self.column}")
        return self.cases[value]
