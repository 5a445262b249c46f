"""A policy with its sampler: problems in, scored groups of episodes out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from markscheme.background import gather, wait_for
from markscheme.rl.learning.policy import Policy
from markscheme.rl.recorder import Recorder
from markscheme.rl.rollout import Rollout
from markscheme.rl.samplers.base import Sampler
from markscheme.rl.samplers.embedded import EmbeddedSampler
from markscheme.rl.samplers.vllm import VllmSampler
from markscheme.rl.task import Task
from markscheme.rl.template import Template
from markscheme.scoring.reading.records import Row


class Actor:
    def __init__(self, task: Task, policy: Policy, out: Path) -> None:
        self.task, self.policy, self.config = task, policy, policy.config
        self.template = Template(policy.tokenizer, policy.base.generation_config.eos_token_id)
        if task.offer.tools:  # a template that cannot take them is refused before vLLM starts
            self.template.calls.format_for(task.offer.tools)
        self.sampler: Sampler
        if self.config.sampling.engine == "vllm":
            self.sampler = VllmSampler(self.config, policy, self.template, out)
        else:
            self.sampler = EmbeddedSampler(policy, self.template, self.config.sampling)

    def play(
        self, problems: Sequence[Row], samples: int, label: str, step: int
    ) -> list[list[Rollout]]:
        """This rank's share of the groups. The same label gives the same random numbers."""
        recorder = partial(Recorder, self.template, self.sampler, self.config.environment)
        groups = (
            self.task.play_group(
                problem,
                [partial(recorder, f"{self.config.seed} {label} {n} {k}") for k in range(samples)],
                f"{label}-{n}",
                step,
            )
            for n, problem in self.policy.world.share(list(enumerate(problems)))
        )
        return wait_for(gather(groups))
