"""The training loop: sample groups, score them, assign credit, update the weights."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from markscheme.rewards.tally import ENOUGH, Tally
from markscheme.rl.actor import Actor
from markscheme.rl.checkpoints import Checkpoints
from markscheme.rl.config import Config, Learning
from markscheme.rl.credit import turn_advantages
from markscheme.rl.learning.learner import Learner
from markscheme.rl.learning.packing import Example
from markscheme.rl.learning.policy import Policy
from markscheme.rl.learning.world import World, within_memory
from markscheme.rl.metrics import Log, breakdown, summarize
from markscheme.rl.recorder import Recorder
from markscheme.rl.rollout import Rollout
from markscheme.rl.task import Task
from markscheme.rl.warm_up import warm_up
from markscheme.scoring.reading.records import Row
from markscheme.types import Marks, SetupError

Metrics = dict[str, float]


def train(
    config: Config,
    out: str | os.PathLike[str],
    on_step: Callable[[int, Metrics], object] | None = None,
) -> Path | None:
    """Train, or go on from the last checkpoint in `out`. Rank 0 returns the final checkpoint."""
    with within_memory(), ExitStack() as stack:
        run = Trainer(config, Path(out), stack)
        last = config.learning.steps
        for step in range(run.first_step, last + 1):
            metrics = run.learn(step) if step else {}
            if run.held_out and (step % config.logging.eval_every == 0 or step == last):
                metrics |= run.evaluate(step)
            if run.log:
                run.log.write(step, metrics)
            if step and (step % config.logging.checkpoint_every == 0 or step == last):
                run.checkpoints.save(step, run.learner)
            if on_step and run.world.is_main:
                on_step(step, metrics)
        run.world.gather(None)  # no rank leaves while another still needs it
        return run.checkpoints.latest if run.world.is_main else None


class Trainer:
    def __init__(self, config: Config, out: Path, stack: ExitStack) -> None:
        if config.data.train is None:
            raise SetupError("data.train is missing")
        self.config, task = config, stack.enter_context(closing(Task(config)))
        self.problems = task.problems(config.data.train)
        self.held_out = task.problems(config.data.eval) if config.data.eval else []
        task.check_tools()
        self.world, self.checkpoints = World(config.compute.device), Checkpoints(out, config)
        self.first_step = self.checkpoints.step + 1 if self.checkpoints.latest else 0
        self.recent: list[Marks] = []
        self.was_working, self.failed_in_a_row = False, 0
        out.mkdir(parents=True, exist_ok=True)
        self.policy = Policy(config, self.world, self.checkpoints.latest)
        self.log = None
        if self.world.is_main:
            self.log = stack.enter_context(closing(Log(out, config.logging, self.first_step)))
        self.actor = Actor(task, self.policy, out)
        stack.callback(self.actor.sampler.close)
        if config.warm_up and not self.checkpoints.latest:
            warm_up(config.warm_up, task, self.policy, self.actor.template)
        self.learner = Learner(self.policy, config.learning)
        self.checkpoints.restore(self.learner)
        self.actor.sampler.update(self.policy)

    def learn(self, step: int) -> Metrics:
        settings, metrics = self.config.learning, Metrics()
        with _timed(metrics, "time/sample"):
            groups = self.actor.play(self._batch(step), settings.samples, f"step{step}", step)
        examples = [example for group in groups for example in credited(group, settings)]
        metrics |= self._record(groups, "rollouts", step)
        with _timed(metrics, "time/learn"):
            metrics |= self.learner.learn(examples)
        with _timed(metrics, "time/sync"):
            self.actor.sampler.update(self.policy)
        flat = self.world.gather(
            sum(not any(any(r.advantages or ()) for r in group) for group in groups)
        )
        return metrics | {"flat_groups": sum(flat) / settings.problems}

    def evaluate(self, step: int) -> Metrics:
        settings, times = self.config.logging, Metrics()
        with _timed(times, "time/eval"):
            groups = self.actor.play(
                self.held_out[: settings.eval_problems], settings.eval_samples, "eval", step
            )
        return {f"eval/{name}": x for name, x in self._record(groups, "eval", step).items()} | times

    def _batch(self, step: int) -> list[Row]:
        """Problems in a new order for each epoch, which depends on the seed and the step alone."""
        size, count = self.config.learning.problems, len(self.problems)
        places = [divmod(n, count) for n in range((step - 1) * size, step * size)]
        orders = {
            e: random.Random(f"{self.config.seed} {e}").sample(range(count), count)
            for e in {e for e, _ in places}
        }
        return [self.problems[orders[epoch][place]] for epoch, place in places]

    def _record(self, groups: list[list[Rollout]], folder: str, step: int) -> Metrics:
        """Sum up every rank's episodes, and stop the run if they show that it cannot learn."""
        own = [replace(rollout, speaker=None) for group in groups for rollout in group]
        rollouts = [rollout for share in self.world.gather(own) for rollout in share]
        rows = [rollout.as_row(step=step) for rollout in rollouts]
        if self.log:
            self.log.save_rollouts(folder, step, rows)
        # A server that dies can take one whole batch with it, and be back for the next.
        broken = breakdown(rollouts)
        self.failed_in_a_row = self.failed_in_a_row + len(rollouts) if broken else 0
        is_down = all(rollout.stop == "outage" for rollout in rollouts)
        if (is_down or self.failed_in_a_row >= ENOUGH) and not self.was_working:
            raise SetupError(broken)
        self.was_working = not broken
        if not (broken or any(rollout.episode.turns for rollout in rollouts)):
            raise SetupError("no prompt fits in environment.max_length")
        if folder == "rollouts" and not broken:
            # An outage that starts late counts too, so only recent episodes do.
            self.recent = [*self.recent[-ENOUGH:], *(rollout.marks for rollout in rollouts)]
            Tally(self.recent).check(
                min(ENOUGH, len(rollouts) * self.config.learning.steps), abstentions=True
            )
        return summarize(rollouts, rows)


def credited(group: list[Rollout], settings: Learning) -> Iterator[Example]:
    """Give each turn its advantage, and yield the episodes to train on: none, for a flat group."""
    advantages = turn_advantages(
        [rollout.marks.turn_rewards for rollout in group],
        [rollout.marks.outcome for rollout in group],
        settings.credit,
        settings.normalize,
        discount=settings.discount,
    )
    for rollout, own in zip(group, advantages, strict=True):
        rollout.advantages, tokens = own, rollout.speaker
        if not (own and rollout.marks.outcome is not None and any(map(any, advantages))):
            continue
        assert isinstance(tokens, Recorder)
        by_place = {
            place: advantage
            for turn, advantage in zip(rollout.episode.turns, own, strict=True)
            for place in range(*turn.span or (0, 0))
            if tokens.loss_mask[place]
        }
        logprobs = [tokens.logprobs[place] for place in by_place]
        yield Example(tokens.ids, list(by_place), list(by_place.values()), logprobs)


@contextmanager
def _timed(metrics: Metrics, name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    metrics[name] = time.perf_counter() - start
