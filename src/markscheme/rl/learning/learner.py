"""Optimiser steps. The gradient does not depend on how a batch is cut up or spread over ranks."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch

from markscheme.rl.config import Learning
from markscheme.rl.learning.loss import denominator, token_losses
from markscheme.rl.learning.packing import Example, Pack, micro_batches, pack
from markscheme.rl.learning.policy import Policy
from markscheme.rl.learning.sharding import unsharded
from markscheme.types import SetupError

_DUMMY = Example([0, 0], [1], [0.0], [0.0])
_DECAYS: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}


def learning_rate(settings: Learning, step: int) -> float:
    """It reaches its peak at the last step of the warm-up, and 0 just after the last of the run."""
    peak = max(settings.warmup_steps, 1)
    if step <= peak:
        return settings.learning_rate * step / peak
    done = (step - peak) / (settings.steps + 1 - peak)
    return settings.learning_rate * _DECAYS[settings.schedule](done)


class Learner:
    def __init__(self, policy: Policy, settings: Learning) -> None:
        self.policy, self.settings, self.world = policy, settings, policy.world
        self.weights = list(policy.weights.values())
        groups: list[dict[str, Any]] = [
            {"params": [w for w in self.weights if w.ndim > 1]},
            {"params": [w for w in self.weights if w.ndim <= 1], "weight_decay": 0},
        ]
        self.optimizer = torch.optim.AdamW(
            groups, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        self.state = {
            name: {
                "step": torch.zeros((), device=policy.device),
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
            }
            for name, weight in policy.weights.items()
        }
        """The optimiser's own tensors, by their weight's name, to be saved or filled in place."""
        self.optimizer.state.update(zip(self.weights, self.state.values(), strict=True))

    def learn(
        self, examples: Sequence[Example], rate: float | None = None, supervised: bool = False
    ) -> dict[str, float]:
        """Update the weights on this rank's examples: by GRPO or, if `supervised`, by SFT."""
        for group in self.optimizer.param_groups:
            group["lr"] = rate or self.settings.learning_rate
        metrics: dict[str, float] = defaultdict(float)
        old_logprobs: list[torch.Tensor] = []
        for _ in range(self.settings.passes):
            if not (logged := self.backward(examples, old_logprobs, supervised)):
                return {}
            norm = torch.nn.utils.clip_grad_norm_(self.weights, self.settings.max_grad_norm)
            logged["grad_norm"] = float(unsharded(norm))
            if not math.isfinite(logged["loss"] + logged["grad_norm"]):
                raise SetupError("the loss is not finite. Lower learning.learning_rate, and resume")
            self.optimizer.step()
            self.optimizer.zero_grad()
            for name, value in logged.items():
                metrics[name] += value / self.settings.passes
        self.policy.version += 1
        return dict(metrics)

    def backward(
        self,
        examples: Sequence[Example],
        old_logprobs: list[torch.Tensor],
        supervised: bool = False,
    ) -> dict[str, float]:
        """Accumulate the gradient. The first pass over a batch fills `old_logprobs`."""
        policy, limits = self.policy, self.policy.config.environment
        share = policy.config.compute.share_prefixes
        batches = list(micro_batches(examples, policy.row_tokens, share))
        own = len(examples), sum(len(example.loss_indices) for example in examples), len(batches)
        episodes_by_rank, tokens_by_rank, batches_by_rank = zip(
            *self.world.gather(own), strict=True
        )
        if not (tokens := sum(tokens_by_rank)):
            return {}
        divisor = denominator(self.settings, sum(episodes_by_rank), tokens, limits.max_tokens)
        sums: dict[str, float] = defaultdict(float)
        for n in range(max(batches_by_rank)):
            # Ranks must stay in step, so one that has run out goes on with a dummy of weight 0.
            batch, weight = (batches[n], 1) if n < len(batches) else ([_DUMMY], 0)
            packed = pack(batch, policy.device, share)
            losses, logged = self._losses(packed, old_logprobs, n, supervised)
            # Gradients are averaged over the ranks, and we want their sum.
            (losses.sum() * weight * self.world.size / divisor).backward()
            logged["loss"] = losses * tokens / divisor
            for name, values in logged.items():
                sums[name] += float(values.detach().sum()) * weight
        if policy.lora_rank or not policy.layout.sharded:  # FSDP has averaged those that it shards
            self.world.average_gradients(self.weights)
        everyone = self.world.gather(sums)
        return {name: sum(other[name] for other in everyone) / tokens for name in sums}

    def _losses(
        self, packed: Pack, old_logprobs: list[torch.Tensor], n: int, supervised: bool
    ) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        reference = None if supervised else self.policy.reference_logprobs(packed)
        with self.policy.autocast():
            logprobs, entropies = self.policy.logprob_model(packed)
        if supervised:
            return -logprobs, {}
        if n == len(old_logprobs):
            old_logprobs.append(logprobs.detach())
        losses, logged = token_losses(logprobs, old_logprobs[n], reference, packed, self.settings)
        return losses, logged | {"entropy": entropies}
