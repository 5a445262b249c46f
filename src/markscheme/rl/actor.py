"""A policy with its sampler: problems in, scored groups of episodes out."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from markscheme.background import gather
from markscheme.rl.learning.policy import Policy
from markscheme.rl.recorder import Recorder
from markscheme.rl.rollout import Rollout
from markscheme.rl.samplers.base import Sampler, Transfer
from markscheme.rl.samplers.embedded import EmbeddedSampler, LocalWeights
from markscheme.rl.samplers.gate import Gate
from markscheme.rl.samplers.vllm import VllmSampler
from markscheme.rl.samplers.vllm_client import Client
from markscheme.rl.samplers.vllm_server import Server, uses_nccl
from markscheme.rl.samplers.vllm_weights import ByFolder, ByNccl, VllmWeights
from markscheme.rl.task import Task
from markscheme.rl.template import Template
from markscheme.scoring.reading.records import Row


class Actor:
    def __init__(self, task: Task, policy: Policy, out: Path, stack: ExitStack) -> None:
        self.task, self.policy, self.config = task, policy, policy.config
        self.template = Template(policy.tokenizer, policy.base.generation_config.eos_token_id)
        if task.offer.tools:  # a template that cannot take them is refused before vLLM starts
            self.template.calls.format_for(task.offer.tools)
        if self.config.sampling.engine == "vllm":
            self.gate = Gate(*self._on_vllm(out, stack), policy)
        else:
            weights = LocalWeights(policy)
            self.gate = Gate(EmbeddedSampler(weights.model, policy, self.template), weights, policy)

    def _on_vllm(self, out: Path, stack: ExitStack) -> tuple[Sampler, Transfer]:
        policy, settings, world = self.policy, self.config.sampling, self.policy.world
        by_nccl, url = world.gather(world.is_main and uses_nccl(policy))[0], settings.url
        if world.is_main and not url:
            url = stack.enter_context(closing(Server(policy, out / "vllm.log"))).url
        client = stack.enter_context(closing(Client(world.gather(url)[0], settings.timeout)))
        sampler = VllmSampler(client, self.template, settings.temperature)
        if not (policy.layout.trains or policy.rank or settings.url):
            return sampler, VllmWeights(client, policy)
        if by_nccl:
            return sampler, ByNccl(client, policy)
        by_folder = ByFolder(client, policy, out.resolve() / ".weights")
        return sampler, stack.enter_context(closing(by_folder))

    async def play(
        self, problems: Sequence[Row], samples: int, label: str, step: int, first: int = 0
    ) -> list[list[Rollout]]:
        """This rank's share of the groups. The same label and number give the same draws."""
        recorder = partial(Recorder, self.template, self.gate, self.config.environment)
        return await gather(
            self.task.play_group(
                problem,
                [partial(recorder, f"{self.config.seed} {label} {n} {k}") for k in range(samples)],
                f"{label}-{n}",
                step,
            )
            for n, problem in self.policy.world.share(list(enumerate(problems, first)))
        )
