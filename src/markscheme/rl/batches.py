"""Each step's batch: draw its problems, sample their groups, and assign the advantages."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from markscheme.background import result_of, start, wait_for
from markscheme.rl.actor import Actor
from markscheme.rl.config import Learning
from markscheme.rl.credit import over_tokens, turn_advantages
from markscheme.rl.episodes.recorder import Recorder
from markscheme.rl.episodes.rollout import Rollout
from markscheme.rl.learning.packing import Example
from markscheme.scoring.reading.records import Row

Group = list[Rollout]


@dataclass
class Progress:
    """How far a run is through its problems, which are drawn in shuffled epochs."""

    drawn: int
    """Draws so far. Draw `n` is problem `n % size` of the order of epoch `n // size`."""
    untrained: list[int]
    """The draws that were being sampled ahead, which a resumed run takes first."""


class Batches:
    """Keeps `learning.max_staleness` batches sampling in the background, ahead of the learner."""

    def __init__(self, actor: Actor, problems: Sequence[Row], progress: Progress) -> None:
        self.actor, self.problems, self.settings = actor, problems, actor.config.learning
        self._drawn, self._to_redraw = progress.drawn, list(progress.untrained)
        self._ahead: dict[int, tuple[list[int], Future[list[Group]]]] = {}

    def take(self, step: int) -> list[Group]:
        """This rank's groups, including flat ones that refills replaced. Every rank calls this."""
        settings, world = self.settings, self.actor.policy.world
        for coming in range(step, min(step + settings.max_staleness, settings.steps) + 1):
            if coming not in self._ahead:
                draws = self._draw(settings.problems)
                self._ahead[coming] = draws, start(self._sample(draws, coming, 0))
        groups, sampled = result_of(self._ahead[step][1]), settings.problems
        del self._ahead[step]
        for _ in range(settings.refills):
            useful = sum(world.gather(sum(not is_flat(group) for group in groups)))
            if not (missing := settings.problems - useful):
                break
            groups += wait_for(self._sample(self._draw(missing), step, sampled))
            sampled += missing
        self.actor.gate.transfer.check()
        return groups

    @property
    def progress(self) -> Progress:
        ahead = [draw for draws, _ in self._ahead.values() for draw in draws]
        return Progress(self._drawn, ahead + self._to_redraw)

    @property
    def epoch(self) -> float:
        return (self._drawn - len(self.progress.untrained)) / len(self.problems)

    def close(self) -> None:
        for _, groups in self._ahead.values():
            groups.cancel()

    def _draw(self, count: int) -> list[int]:
        again, self._to_redraw = self._to_redraw[:count], self._to_redraw[count:]
        fresh = range(self._drawn, self._drawn + count - len(again))
        self._drawn = fresh.stop
        return [*again, *fresh]

    async def _sample(self, draws: list[int], step: int, first: int) -> list[Group]:
        seed, size = self.actor.config.seed, len(self.problems)
        rows = [self.problems[_order(seed, draw // size, size)[draw % size]] for draw in draws]
        groups = await self.actor.run_groups(
            rows, self.settings.samples, f"step{step}", step, first
        )
        for group in groups:
            assign_advantages(group, self.settings)
        return groups


@lru_cache(2)
def _order(seed: int, epoch: int, count: int) -> list[int]:
    return random.Random(f"{seed} {epoch}").sample(range(count), count)


def assign_advantages(group: Group, settings: Learning) -> None:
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
    """The rollouts to train on: all but flat groups and abstentions. The policy is at `version`."""
    for rollout in chain.from_iterable(group for group in groups if not is_flat(group)):
        if not rollout.advantages or rollout.marks.outcome is None:
            continue
        recorder = rollout.agent
        assert isinstance(recorder, Recorder)
        # The runs of the loss mask will not do for spans, as a thinking budget can split a turn.
        spans = [turn.span or (0, 0) for turn in rollout.episode.turns]
        by_token = over_tokens(rollout.advantages, spans, len(recorder.ids))
        indices = recorder.loss_indices()
        advantages = [by_token[index] for index in indices]
        staleness = tuple(version - sampled_at for sampled_at in recorder.versions)
        yield Example(recorder.ids, indices, advantages, recorder.logprobs, staleness)
