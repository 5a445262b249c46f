"""A weighted list of rewards, and the scoring of episodes against it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from markscheme.background import run_inline, wait_for
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.parsers.transcripts.formats import ToolTags
from markscheme.rewards.answers import ReadsAnswer
from markscheme.rewards.base import Reward, Scores
from markscheme.rewards.function import Function
from markscheme.settings import check_known
from markscheme.types import Episode, Marks, Score, SetupError


class Rubric:
    """Rewards that add up, for each turn and for the episode. It is safe in threads and pickles.

    Args:
        rewards: Built-in rewards and plain functions, scored in this order.
        strict: Mark answers for training. With None, the trainer, the adapters, the server and
            the audit are strict, and all else is lenient.
        thinking, tool_format, trust_results: How responses are read; see `read_episode`.
    """

    def __init__(
        self,
        *rewards: Reward | Callable[..., Any],
        strict: bool | None = None,
        thinking: bool = False,
        tool_format: str | ToolTags = "auto",
        trust_results: bool = False,
    ) -> None:
        self.given = tuple(map(_as_reward, rewards))
        self.rewards = tuple(reward.with_strict(bool(strict)) for reward in self.given)
        self.strict = strict
        self.reading: dict[str, Any] = {
            "thinking": thinking,
            "tool_format": tool_format,
            "trust_results": trust_results,
        }
        self.waits = any(reward.waits for reward in self.rewards)
        self.needs_gold = any(isinstance(reward, ReadsAnswer) for reward in self.walk())
        self._levels = _check(self.rewards)
        self.read("")  # a mistake in the reading options shows now

    def __repr__(self) -> str:
        options = (f"{key}={value!r}" for key, value in self.reading.items())
        return f"Rubric({', '.join([*map(repr, self.rewards), *options])})"

    def replace(self, *rewards: Reward | Callable[..., Any], **options: Any) -> Rubric:
        """A copy with other options, and with other rewards if any are given."""
        return Rubric(
            *(rewards or self.given), **{"strict": self.strict, **self.reading, **options}
        )

    def for_training(self) -> Rubric:
        """Strict, unless this rubric says otherwise."""
        return self.replace(strict=True) if self.strict is None else self

    def walk(self) -> Iterator[Reward]:
        for reward in self.rewards:
            yield from reward.walk()

    def read(self, response: Any, **details: Any) -> Episode:
        """`read_episode` with this rubric's options. Any other keyword is a column of the row."""
        if isinstance(response, Episode):
            if details:
                raise TypeError(f"an Episode has its own details, so drop {', '.join(details)}")
            return response
        own = {key: details.pop(key) for key in _EPISODE_DETAILS & details.keys()}
        if details:
            own["columns"] = {**own.get("columns", {}), **details}
        return read_episode(response, **{**self.reading, **own})

    def score(self, response: Any, **details: Any) -> Marks:
        """Score one response, given its `gold`, its `prompt` and any other columns."""
        return self.score_batch([self.read(response, **details)])[0]

    def score_group(self, responses: Iterable[Any], **details: Any) -> list[Marks]:
        """Score several responses to one problem."""
        return self.score_batch([self.read(response, **details) for response in responses])

    def score_batch(self, episodes: Iterable[Episode]) -> list[Marks]:
        """Score episodes from any number of problems. It works inside a running event loop."""
        work = self._marks(list(map(self.read, episodes)), in_loop=self.waits)
        return wait_for(work) if self.waits else run_inline(work)

    async def ascore(self, response: Any, **details: Any) -> Marks:
        return (await self.ascore_batch([self.read(response, **details)]))[0]

    async def ascore_group(self, responses: Iterable[Any], **details: Any) -> list[Marks]:
        return await self.ascore_batch([self.read(response, **details) for response in responses])

    async def ascore_batch(self, episodes: Iterable[Episode]) -> list[Marks]:
        if self.waits:
            return await self._marks(list(map(self.read, episodes)), in_loop=True)
        return await asyncio.to_thread(self.score_batch, episodes)

    async def _marks(self, episodes: Sequence[Episode], in_loop: bool) -> list[Marks]:
        sheets: list[dict[str, Scores]] = [{} for _ in episodes]
        for reward in self.rewards:
            if not (reward.only_if or reward.scale_by):
                results = await reward.score_all(episodes, in_loop)
            else:
                results = await self._dependent(reward, episodes, sheets, in_loop)
            for sheet, scores in zip(sheets, results, strict=True):
                sheet[reward.name] = scores
        return list(map(self._added_up, episodes, sheets))

    async def _dependent(
        self,
        reward: Reward,
        episodes: Sequence[Episode],
        sheets: list[dict[str, Scores]],
        in_loop: bool,
    ) -> list[Scores]:
        """A gated reward runs only on the episodes where its gate is open somewhere."""
        gates = [self._gates(reward, *pair) for pair in zip(episodes, sheets, strict=True)]
        opened = [episode for episode, gate in zip(episodes, gates, strict=True) if None in gate]
        results = iter(await reward.score_all(opened, in_loop))
        scored = []
        for gate, sheet in zip(gates, sheets, strict=True):
            own = next(results) if None in gate else gate
            scores = [shut or score for shut, score in zip(gate, own, strict=True)]
            scored.append(tuple(_scaled(s, reward.scale_by, sheet) for s in scores if s))
        return scored

    def _gates(
        self, reward: Reward, episode: Episode, sheet: dict[str, Scores]
    ) -> Sequence[Score | None]:
        """For each of the reward's scores, what stands in for it, or None where it counts."""
        count, name = len(reward.throughout(episode, Score(0))), reward.only_if
        if not name:
            return [None] * count
        by_turn = reward.level == self._levels[name] == "turn"
        return [
            _gate(name, sheet[name][n : n + 1] if by_turn else sheet[name]) for n in range(count)
        ]

    def _added_up(self, episode: Episode, sheet: dict[str, Scores]) -> Marks:
        sums: list[float | None] = [0.0] * (1 + len(episode.turns))  # the outcome, then each turn
        scores, turn_scores = {}, {}
        for reward in self.rewards:
            own, by_turn = sheet[reward.name], self._levels[reward.name] == "turn"
            if by_turn:
                turn_scores[reward.name] = own
            else:
                scores[reward.name] = own[0]
            for place, score in enumerate(own if reward.weight else (), start=by_turn):
                so_far, value = sums[place], score.value
                sums[place] = (
                    None if so_far is None or value is None else so_far + reward.weight * value
                )
        return Marks(sums[0], tuple(sums[1:]), scores, turn_scores)


_EPISODE_DETAILS = {"prompt", "gold", "columns", "group", "tokens", "tool_spans"}
_EPISODE_DETAILS |= {"thinking", "tool_format", "trust_results"}


def _as_reward(given: object) -> Reward:
    if isinstance(given, Reward):
        return given
    if isinstance(given, type) and issubclass(given, Reward):
        raise SetupError(f"{given.__name__} is a class; write {given.__name__}()")
    if not callable(given):
        raise SetupError(f"a rubric takes rewards and functions, not {given!r:.60}")
    return Function(given)


def _check(rewards: Sequence[Reward]) -> dict[str, str]:
    """Each reward's level by its name, once the names are known to make sense."""
    if not rewards:
        raise SetupError("a rubric needs at least one reward")
    levels: dict[str, str] = {}
    for reward in rewards:
        if reward.name in levels:
            raise SetupError(f"two rewards are called {reward.name!r}; give one another name")
        if reward.only_if:
            check_known(reward.only_if, levels, f"{reward.name}: only_if finds no earlier reward")
        if reward.scale_by:
            earlier = [name for name, level in levels.items() if level == "episode"]
            complaint = f'{reward.name}: scale_by (or "" for none) finds no earlier episode reward'
            check_known(reward.scale_by, earlier, complaint)
        levels[reward.name] = reward.level
    return levels


def _gate(name: str, scores: Scores) -> Score | None:
    if any(score.passed for score in scores):
        return None
    if any(score.value is None for score in scores):
        return Score(None, f"{name} abstained")
    return Score(0.0, f"{name} did not pass")


def _scaled(score: Score, name: str, sheet: dict[str, Scores]) -> Score:
    if not name or score.value is None:
        return score
    if (factor := sheet[name][0].value) is None:
        return Score(None, f"{name} abstained")
    return replace(score, value=score.value * factor + 0.0)
