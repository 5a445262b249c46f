"""The training loop: sample groups, score them, assign credit, update the weights."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from markscheme.background import wait_for
from markscheme.rl.actor import Actor
from markscheme.rl.batches import Batches, Group, examples_of, is_flat
from markscheme.rl.config import Config
from markscheme.rl.episodes.stats import summarize
from markscheme.rl.health import Health
from markscheme.rl.learning.learner import Learner, learning_rate
from markscheme.rl.learning.policy import Policy
from markscheme.rl.learning.world import World, explaining_out_of_memory
from markscheme.rl.records.checkpoints import Checkpoints
from markscheme.rl.records.log import Log, check_unused
from markscheme.rl.records.settings import describe
from markscheme.rl.task import Task
from markscheme.rl.warm_up import warm_up
from markscheme.types import SetupError

Metrics = dict[str, float]


def train(
    config: Config,
    out: str | os.PathLike[str],
    on_step: Callable[[int, Metrics], object] | None = None,
) -> Path | None:
    """Train, or go on from the last checkpoint in `out`. Rank 0 returns the final checkpoint."""
    with explaining_out_of_memory(), ExitStack() as stack:
        run = Trainer(config, Path(out), stack)
        last = config.learning.steps
        for step in range(run.first_step, last + 1):
            metrics = run.learn(step) if step else {}
            if run.held_out and (step % config.logging.eval_every == 0 or step == last):
                metrics |= run.evaluate(step)
            if run.log:
                run.log.write(step, metrics)
            if step and (step % config.logging.checkpoint_every == 0 or step == last):
                run.checkpoints.save(step, run.learner, run.batches.progress)
            if on_step and run.world.is_main:
                on_step(step, metrics)
        run.world.barrier()  # no rank leaves while another still needs it
        return run.checkpoints.latest if run.world.is_main else None


class Trainer:
    """Sets a run up. Mistakes in the config or the data show first, before a model is loaded."""

    def __init__(self, config: Config, out: Path, stack: ExitStack) -> None:
        if config.data.train is None:
            raise SetupError("data.train is missing")
        self.config, task = config, stack.enter_context(closing(Task(config)))
        problems = task.problems(config.data.train)
        self.held_out = task.problems(config.data.eval) if config.data.eval else []
        task.check_tools()
        self.world, record = World(config.compute.device), describe(task, problems, self.held_out)
        self.checkpoints = Checkpoints(out, config, record)
        if self.checkpoints.latest is None:
            check_unused(out, config.logging)
        self.first_step = self.checkpoints.step + 1 if self.checkpoints.latest else 0
        self.health = Health(config.learning.steps, warns=self.world.is_main)
        from_origin = replace(config, model=self.checkpoints.origin(self.world))
        self.policy = Policy(from_origin, self.world, self.checkpoints.latest)
        out.mkdir(parents=True, exist_ok=True)
        self.log = None
        if self.world.is_main:
            self.log = stack.enter_context(closing(Log(out, config.logging, self.first_step)))
            self.log.save_record(record | {"layout": self.policy.layout.summary()})
        self.actor = Actor(task, self.policy, out, stack)
        if config.warm_up and not self.checkpoints.latest:
            warm_up(config.warm_up, task, self.policy, self.actor.template)
        self.learner = Learner(self.policy, config.learning)
        self.checkpoints.restore(self.learner)
        self.actor.gate.update()
        self.batches = Batches(self.actor, problems, self.checkpoints.progress)
        stack.callback(self.batches.close)

    def learn(self, step: int) -> Metrics:
        rate, metrics = learning_rate(self.config.learning, step), Metrics()
        with _timed(metrics, "time/sample"):
            groups = self.batches.take(step)
        metrics |= self._record(groups, "rollouts", step)
        with _timed(metrics, "time/learn"):
            metrics |= self.learner.learn(list(examples_of(groups, self.policy.version)), rate)
        self.health.check_gap(metrics)
        with _timed(metrics, "time/sync"):
            self.actor.gate.update()
        return metrics | {"learning_rate": rate, "epoch": self.batches.epoch}

    def evaluate(self, step: int) -> Metrics:
        settings, times = self.config.logging, Metrics()
        problems = self.held_out[: settings.eval_problems]
        with _timed(times, "time/eval"):
            groups = wait_for(self.actor.run_groups(problems, settings.eval_samples, "eval", step))
        return {f"eval/{name}": x for name, x in self._record(groups, "eval", step).items()} | times

    def _record(self, groups: list[Group], folder: str, step: int) -> Metrics:
        """Sum up every rank's episodes, and stop the run if they show that it cannot learn."""
        # An agent holds the sampler, so it cannot be sent to another rank.
        own = [[replace(rollout, agent=None) for rollout in group] for group in groups]
        groups = [group for share in self.world.gather(own) for group in share]
        rollouts = [rollout for group in groups for rollout in group]
        rows = [rollout.as_row(step=step) for rollout in rollouts]
        if self.log:
            self.log.save_rollouts(folder, step, rows)
        self.health.check(groups, trained_on=folder == "rollouts")
        metrics = summarize(rollouts, rows)
        if folder == "rollouts":
            metrics["flat_groups"] = sum(map(is_flat, groups)) / len(groups)
        return metrics


@contextmanager
def _timed(metrics: Metrics, name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    metrics[name] = time.perf_counter() - start
