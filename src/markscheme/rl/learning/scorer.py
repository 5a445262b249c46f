"""The log-probability of each trained token, with the vocabulary projected only where needed."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils.checkpoint import checkpoint

from markscheme.rl.learning.packing import Pack

_CHUNK_LOGITS = 1 << 25


class Scorer(torch.nn.Module):
    def __init__(self, model: Any, temperature: float) -> None:
        super().__init__()
        self.model, self.temperature = model, temperature

    @property
    def base(self) -> Any:
        return self.model.get_base_model() if hasattr(self.model, "peft_config") else self.model

    def forward(self, pack: Pack) -> tuple[torch.Tensor, torch.Tensor]:
        """Log-probabilities and entropies, each [trained]."""
        hidden = self.base.base_model(
            input_ids=pack.ids[None],
            position_ids=pack.positions[None],
            attention_mask=pack.attention_mask(self.base.dtype),
            use_cache=False,
        ).last_hidden_state[0]
        size = max(_CHUNK_LOGITS // self.base.config.vocab_size, 1)
        chunks = list(zip(pack.rows.split(size), pack.targets.split(size), strict=True))
        # The logits of every chunk but the last are dropped, and made again for the backward pass.
        parts = [
            checkpoint(self._project, hidden, *chunk, use_reentrant=False) for chunk in chunks[:-1]
        ]
        logprobs, entropies = zip(*parts, self._project(hidden, *chunks[-1]), strict=True)
        return torch.cat(logprobs), torch.cat(entropies)

    def _project(
        self, hidden: torch.Tensor, rows: torch.Tensor, targets: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        distinct, which = rows.unique(return_inverse=True)
        config = self.base.config
        logits = self.base.get_output_embeddings()(hidden[distinct]).float()
        if cap := getattr(config, "final_logit_softcapping", None):
            logits = (logits / cap).tanh() * cap
        scale = (
            getattr(config, "logit_scale", 1)
            / getattr(config, "logits_scaling", 1)
            / self.temperature
        )
        logprobs = (logits if scale == 1 else logits * scale).log_softmax(-1)
        with torch.no_grad():
            entropy = -logprobs.exp().mul_(logprobs).sum(-1)
        return logprobs[which, targets], entropy[which]
