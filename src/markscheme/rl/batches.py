"""Each step's groups of episodes, with their advantages."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache

from markscheme.background import result_of, start, wait_for
from markscheme.rl.actor import Actor
from markscheme.rl.config import Learning
from markscheme.rl.credit import over_tokens, turn_advantages
from markscheme.rl.learning.packing import Example
from markscheme.rl.recorder import Recorder
from markscheme.rl.rollout import Rollout
from markscheme.scoring.reading.records import Row

Group = list[Rollout]


@dataclass
class Progress:
    """How far a run is through its problems, which are drawn in shuffled epochs."""

    drawn: int
    untrained: list[int]
    """The draws that were being sampled ahead."""


class Batches:
    def __init__(self, actor: Actor, problems: Sequence[Row], progress: Progress) -> None:
        self.actor, self.problems, self.settings = actor, problems, actor.config.learning
        self._drawn, self._returned = progress.drawn, list(progress.untrained)
        self._ahead: dict[int, tuple[list[int], Future[list[Group]]]] = {}

    def take(self, step: int) -> list[Group]:
        """This rank's groups, with the flat ones that were replaced. Every rank must call this."""
        settings, world = self.settings, self.actor.policy.world
        for coming in range(step, min(step + settings.max_staleness, settings.steps) + 1):
            if coming not in self._ahead:
                draws = self._draw(settings.problems)
                self._ahead[coming] = draws, start(self._play(draws, coming, 0))
        groups, sampled = result_of(self._ahead[step][1]), settings.problems
        del self._ahead[step]
        for _ in range(settings.refills):
            useful = sum(world.gather(sum(not is_flat(group) for group in groups)))
            if not (missing := settings.problems - useful):
                break
            groups += wait_for(self._play(self._draw(missing), step, sampled))
            sampled += missing
        self.actor.gate.transfer.check()
        return groups

    @property
    def progress(self) -> Progress:
        ahead = [draw for draws, _ in self._ahead.values() for draw in draws]
        return Progress(self._drawn, ahead + self._returned)

    @property
    def epoch(self) -> float:
        return (self._drawn - len(self.progress.untrained)) / len(self.problems)

    def close(self) -> None:
        for _, groups in self._ahead.values():
            groups.cancel()

    def _draw(self, count: int) -> list[int]:
        again, self._returned = self._returned[:count], self._returned[count:]
        fresh = range(self._drawn, self._drawn + count - len(again))
        self._drawn = fresh.stop
        return [*again, *fresh]

    async def _play(self, draws: list[int], step: int, first: int) -> list[Group]:
        seed, size = self.actor.config.seed, len(self.problems)
        rows = [self.problems[_order(seed, draw // size, size)[draw % size]] for draw in draws]
        groups = await self.actor.play(rows, self.settings.samples, f"step{step}", step, first)
        for group in groups:
            credit(group, self.settings)
        return groups


@lru_cache(2)
def _order(seed: int, epoch: int, count: int) -> list[int]:
    return random.Random(f"{seed} {epoch}").sample(range(count), count)


def credit(group: Group, settings: Learning) -> None:
    advantages = turn_advantages(
        [rollout.marks.turn_rewards for rollout in group],
        [rollout.marks.outcome for rollout in group],
        settings.credit,
        settings.normalize,
        discount=settings.discount,
    )
    for rollout, own in zip(group, advantages, strict=True):
        rollout.advantages = own


def is_flat(group: Group) -> bool:
    return not any(any(rollout.advantages or ()) for rollout in group)


def examples_of(groups: Sequence[Group], version: int) -> Iterator[Example]:
    """The episodes to train on, for weights that are at `version`: none of a flat group."""
    for rollout in (rollout for group in groups if not is_flat(group) for rollout in group):
        if not rollout.advantages or rollout.marks.outcome is None:
            continue
        tokens = rollout.speaker
        assert isinstance(tokens, Recorder)
        # The runs of the loss mask will not do for spans, as a thinking budget can split a turn.
        spans = [turn.span or (0, 0) for turn in rollout.episode.turns]
        by_token = over_tokens(rollout.advantages, spans, len(tokens.ids))
        places = tokens.trained_places()
        advantages = [by_token[place] for place in places]
        logprobs = [tokens.logprobs[place] for place in places]
        staleness = tuple(version - tokens.versions[place] for place in places)
        yield Example(tokens.ids, places, advantages, logprobs, staleness)
