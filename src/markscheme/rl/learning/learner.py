"""Optimiser steps. The gradient does not depend on how a batch is cut up or spread over ranks."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_optimizer_state_dict,
    set_optimizer_state_dict,
)

from markscheme.rl.config import Learning
from markscheme.rl.learning.loss import denominator, token_losses
from markscheme.rl.learning.packing import Example, Pack, micro_batches, pack
from markscheme.rl.learning.policy import Policy
from markscheme.types import SetupError

_NOTHING = Example([0, 0], [1], [0.0], [0.0])


class Learner:
    def __init__(self, policy: Policy, settings: Learning) -> None:
        self.policy, self.settings, self.world = policy, settings, policy.world
        self.weights = [weight for weight in policy.model.parameters() if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(
            self.weights, settings.learning_rate, weight_decay=0, fused=not policy.sharded
        )

    def learn(self, examples: Sequence[Example], imitate: bool = False) -> dict[str, float]:
        """Update the weights on this rank's examples. With `imitate`, they were not sampled."""
        metrics: Counter[str] = Counter()
        old_logprobs: list[torch.Tensor] = []
        for _ in range(self.settings.passes):
            logged = self.backward(examples, old_logprobs, imitate)
            if logged:
                norm: Any = torch.nn.utils.clip_grad_norm_(
                    self.weights, self.settings.max_grad_norm
                )
                logged["grad_norm"] = float(norm.full_tensor() if self.policy.sharded else norm)
                if not math.isfinite(logged["loss"] + logged["grad_norm"]):
                    raise SetupError(
                        "the loss is not finite. Lower learning.learning_rate, and resume"
                    )
                self.optimizer.step()
                self.optimizer.zero_grad()
            metrics.update({name: value / self.settings.passes for name, value in logged.items()})
        return dict(metrics)

    def backward(
        self, examples: Sequence[Example], old_logprobs: list[torch.Tensor], imitate: bool = False
    ) -> dict[str, float]:
        """Accumulate the gradient. The first pass over a batch fills `old_logprobs`."""
        policy, limits = self.policy, self.policy.config.environment
        batches = list(
            micro_batches(
                examples, policy.config.compute.micro_batch_tokens, policy.shares_prefixes
            )
        )
        own = len(examples), sum(len(example.places) for example in examples), len(batches)
        episodes, tokens, rounds = zip(*self.world.gather(own), strict=True)
        if not sum(tokens):
            return {}
        divisor = denominator(self.settings, sum(episodes), sum(tokens), limits.max_tokens)
        sums: Counter[str] = Counter()
        policy.model.train()
        for n in range(max(rounds)):  # ranks must stay in step, so one with less to do pretends
            real = n < len(batches)
            packed = pack(batches[n] if real else [_NOTHING], policy.device)
            postpones = n + 1 < max(rounds) and hasattr(policy.scorer, "no_sync")
            with policy.scorer.no_sync() if postpones else nullcontext():
                losses, logged = self._losses(packed, old_logprobs, n, imitate)
                # Gradients are averaged over the ranks, and we want their sum.
                (losses.sum() * real * self.world.size / divisor).backward()
            logged["loss"] = losses * sum(tokens) / divisor
            sums.update(
                {name: float(values.detach().sum()) * real for name, values in logged.items()}
            )
        everyone = self.world.gather(sums)
        return {name: sum(other[name] for other in everyone) / sum(tokens) for name in sums}

    def _losses(
        self, packed: Pack, old_logprobs: list[torch.Tensor], n: int, imitate: bool
    ) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        reference = None if imitate else self.policy.reference_logprobs(packed)
        with self.policy.autocast():
            logprobs, entropies = self.policy.scorer(packed)
        if imitate:
            return -logprobs, {}
        if n == len(old_logprobs):
            old_logprobs.append(logprobs.detach())
        losses, logged = token_losses(logprobs, old_logprobs[n], reference, packed, self.settings)
        return losses, logged | {"entropy": entropies}

    def state(self) -> dict[str, Any]:
        """The optimiser's whole state. Every rank must call this."""
        if not (self.policy.sharded and self.optimizer.state):
            return self.optimizer.state_dict()
        options = StateDictOptions(full_state_dict=True, cpu_offload=True)
        return dict(get_optimizer_state_dict(self.policy.scorer, self.optimizer, options=options))

    def restore(self, state: dict[str, Any]) -> None:
        if self.policy.sharded and state["state"]:
            options = StateDictOptions(full_state_dict=True)
            set_optimizer_state_dict(self.policy.scorer, self.optimizer, state, options=options)
        elif state["state"]:
            self.optimizer.load_state_dict(state)
        self.optimizer.param_groups[0]["lr"] = self.settings.learning_rate
