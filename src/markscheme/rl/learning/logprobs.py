"""The log-probability of each trained token, with the vocabulary projected only where needed."""

from __future__ import annotations

from contextlib import nullcontext
from functools import cached_property
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint

from markscheme.rl.learning import attention
from markscheme.rl.learning.anatomy import base_of, decoder_of
from markscheme.rl.learning.packing import Pack

CHUNK_LOGITS = {"cuda": 1 << 27, "other": 1 << 25}
"""How many logits are held at a time."""


class LogProbModel(torch.nn.Module):
    def __init__(self, model: Any, temperature: float) -> None:
        super().__init__()
        self.model, self.temperature = model, temperature
        self.packs = attention.install(self.decoder)
        """Whether a row may hold more than one episode."""

    @cached_property  # as an attribute, it would be a second submodule with the same weights
    def decoder(self) -> Any:
        return decoder_of(self.model)

    def forward(self, pack: Pack, plain: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
        """Log-probabilities and entropies, each [trained].

        With `plain`, they come from the model's own forward pass over one episode, as a check.
        """
        if plain:
            ids = torch.cat([pack.ids, pack.targets[-1:]])
            logits = self.model(input_ids=ids[None], use_cache=False).logits[0]
            return _chosen(logits.float() / self.temperature, pack.rows, pack.targets)
        with attention.packed(pack) if self.packs else nullcontext():
            hidden = self.decoder(
                input_ids=pack.ids[None],
                position_ids=pack.positions[None],
                # Without one, transformers would take each jump in the positions for a new text.
                attention_mask=torch.ones_like(pack.ids)[None],
                use_cache=False,
            ).last_hidden_state[0]
        most = CHUNK_LOGITS["cuda" if hidden.is_cuda else "other"]
        size = max(most // self.decoder.config.vocab_size, 1)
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
        config = self.decoder.config
        logits = base_of(self.model).get_output_embeddings()(hidden[distinct]).float()
        if cap := getattr(config, "final_logit_softcapping", None):
            logits = (logits / cap).tanh() * cap
        scale = getattr(config, "logit_scale", 1) / getattr(config, "logits_scaling", 1)
        scale /= self.temperature
        return _chosen(logits if scale == 1 else logits * scale, which, targets)


def _chosen(
    logits: torch.Tensor, rows: torch.Tensor, targets: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    logprobs = logits.log_softmax(-1)
    with torch.no_grad():
        entropy = -logprobs.exp().mul_(logprobs).sum(-1)
    return logprobs[rows, targets], entropy[rows]
