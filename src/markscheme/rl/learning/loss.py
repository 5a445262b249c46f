"""The clipped policy-gradient loss, for each token and before any averaging."""

from __future__ import annotations

import torch

from markscheme.rl.config import Learning
from markscheme.rl.learning.packing import Pack


def token_losses(
    logprobs: torch.Tensor,  # [trained], under the present weights
    old_logprobs: torch.Tensor,  # [trained], under those of before the first pass
    reference_logprobs: torch.Tensor | None,  # [trained]
    pack: Pack,
    settings: Learning,
) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
    """Each token's loss, and what is logged about it."""
    gap = old_logprobs - pack.sampler_logprobs
    # The weights that sampled a stale token are gone, so its ratio is to the sampler's own figure.
    is_stale = pack.staleness > 0
    ratio = (logprobs - torch.where(is_stale, pack.sampler_logprobs, old_logprobs)).exp()
    plain = ratio * pack.advantages
    clipped = ratio.clamp(1 - settings.clip_low, 1 + settings.clip_high) * pack.advantages
    # Truncated importance sampling. For a stale token `ratio` is that weight, so we only cap it.
    importance = torch.where(
        is_stale,
        (settings.max_importance / ratio.detach()).clamp(max=1),
        gap.exp().clamp(max=settings.max_importance),
    )
    losses = -torch.minimum(plain, clipped) * importance
    logged = {"clip_share": (clipped < plain).float(), "sampler_gap": gap.abs()}
    if settings.max_staleness:
        logged["staleness"] = pack.staleness.float()
    if reference_logprobs is not None:
        drift = reference_logprobs - logprobs
        logged["kl"] = drift.exp() - drift - 1  # Schulman's k3 estimator
        losses = losses + settings.kl * logged["kl"]
    if settings.loss == "grpo":
        losses = losses / pack.lengths
    return losses, logged


def denominator(settings: Learning, episodes: int, tokens: int, token_limit: int) -> int:
    """One number for the whole optimiser step, from counts over every micro-batch and rank."""
    constant = settings.problems * settings.samples * token_limit
    return {"dr_grpo": constant, "grpo": episodes, "dapo": tokens}[settings.loss]
