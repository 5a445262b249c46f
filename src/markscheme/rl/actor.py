"""Generate scored groups of rollouts from the policy, with the sampler that the config chooses."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from markscheme.background import gather
from markscheme.rl.episodes.recorder import Recorder
from markscheme.rl.episodes.rollout import Rollout
from markscheme.rl.episodes.template import Template
from markscheme.rl.learning.policy import Policy
from markscheme.rl.samplers.base import Sampler, Transfer
from markscheme.rl.samplers.embedded import EmbeddedSampler, LocalWeights
from markscheme.rl.samplers.gate import Gate
from markscheme.rl.samplers.vllm import VllmSampler
from markscheme.rl.samplers.vllm_client import Client
from markscheme.rl.samplers.vllm_server import Server
from markscheme.rl.samplers.vllm_weights import ByFolder, ByNccl, VllmWeights, uses_nccl
from markscheme.rl.task import Task
from markscheme.scoring.reading.records import Row


class Actor:
    def __init__(self, task: Task, policy: Policy, out: Path, stack: ExitStack) -> None:
        self.task, self.policy, self.config = task, policy, policy.config
        self.template = Template(policy.tokenizer, policy.base.generation_config.eos_token_id)
        if task.offer.tools:  # a template that cannot take them is refused before vLLM starts
            self.template.calls.format_for(task.offer.tools)
        if self.config.sampling.engine == "vllm":
            self.gate = Gate(*self._connect_to_vllm(out, stack), policy)
        else:
            weights = LocalWeights(policy)
            self.gate = Gate(EmbeddedSampler(weights.model, policy, self.template), weights, policy)

    def _connect_to_vllm(self, out: Path, stack: ExitStack) -> tuple[Sampler, Transfer]:
        """Rank 0 starts a server, unless `sampling.url` names one. Every rank must call this."""
        policy, settings, world = self.policy, self.config.sampling, self.policy.world
        by_nccl = world.broadcast(world.is_main and uses_nccl(policy))
        url = settings.url
        if world.is_main and not url:
            url = stack.enter_context(closing(Server(policy, out / "vllm.log", by_nccl))).url
        client = stack.enter_context(closing(Client(world.broadcast(url), settings.timeout)))
        sampler = VllmSampler(client, self.template.stop_ids, settings.temperature)
        if not (policy.layout.trains or policy.lora_rank or settings.url):
            return sampler, VllmWeights(client, policy)  # it has loaded the right weights itself
        if by_nccl:
            return sampler, ByNccl(client, policy)
        by_folder = ByFolder(client, policy, out.resolve() / ".weights")
        return sampler, stack.enter_context(closing(by_folder))

    async def run_groups(
        self, problems: Sequence[Row], samples: int, label: str, step: int, first: int = 0
    ) -> list[list[Rollout]]:
        """One group for each problem in this rank's share.

        The groups are numbered from `first`. A group's seeds follow from `label` and its number,
        so they do not depend on which rank gets it.
        """
        recorder = partial(Recorder, self.template, self.gate, self.config.environment)
        return await gather(
            self.task.run_group(
                problem,
                [partial(recorder, f"{self.config.seed} {label} {n} {k}") for k in range(samples)],
                f"{label}-{n}",
                step,
            )
            for n, problem in self.policy.world.share(list(enumerate(problems, first)))
        )
