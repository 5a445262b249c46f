"""The model that is trained, spread over the ranks, with its frozen reference."""

from __future__ import annotations

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint as with_checkpointing

from markscheme.rl.config import Config
from markscheme.rl.learning.anatomy import base_of, layers_of
from markscheme.rl.learning.building import build, check_source
from markscheme.rl.learning.layout import choose_layout
from markscheme.rl.learning.logprobs import LogProbModel
from markscheme.rl.learning.packing import Example, Pack, pack
from markscheme.rl.learning.sharding import unsharded
from markscheme.rl.learning.source import Source, find_source, loading
from markscheme.rl.learning.world import World
from markscheme.types import SetupError

# Ordinary words, since the probability of a rare token can hang on the last bit of bf16.
_TEXTS = "We saw the sea from the hill.", "We sat in the sun all day.", "It was a cold, dark night."


class Policy:
    def __init__(
        self, config: Config, world: World, checkpoint: Path | None = None, trains: bool = True
    ) -> None:
        self.config, self.world, self.device = config, world, world.device
        self.source, self.lora_rank = find_source(config.model_source), config.learning.lora_rank
        check_source(self.source, config, trains)
        self.layout = choose_layout(config, self.source, world, trains)
        self.version = 0
        """How many times the weights have been updated."""
        self._start = self.source
        if checkpoint and self.lora_rank:
            self._start = replace(self.source, adapter=str(checkpoint))
        elif checkpoint:
            self._start = Source(str(checkpoint))
        self.tokenizer = self.source.tokenizer()
        torch.manual_seed(config.seed)
        self.logprob_model = build(self._start, self.lora_rank, config, self.layout, world)
        self.model, self.base = self.logprob_model.model, base_of(self.logprob_model.model)
        self.weights = {n: w for n, w in self.model.named_parameters() if w.requires_grad}
        with loading(config.model):
            self._check_logprobs()
        self._reference: LogProbModel | None = None
        # With a new adapter, the reference is this same model with the adapter switched off.
        if config.learning.kl and (self.source.adapter or not self.lora_rank):
            frozen = replace(self.layout, trains=False)
            self._reference = build(self.source, self.source.lora_rank, config, frozen, world)
            self._reference.packs = self.logprob_model.packs
        if self.layout.checkpointing:  # transformers' own works only in training mode
            for layer in layers_of(self.model):
                layer.forward = partial(with_checkpointing, layer.forward, use_reentrant=False)

    @torch.no_grad()
    def _check_logprobs(self) -> None:
        """Compare our log-probabilities with the model's own. Pack only if they agree."""
        texts = [self.tokenizer.encode(text)[:10] for text in _TEXTS]
        examples = [Example(ids, list(range(2, len(ids))), [], []) for ids in texts]
        tolerance = 0.2 if self.layout.bf16 else 1e-3
        tolerance /= min(self.config.sampling.temperature, 1)  # which magnifies rounding too

        def agrees(some: list[Example]) -> bool:
            with self.autocast():
                singles = [pack([one], self.device) for one in some]
                plain = torch.cat([self.logprob_model(one, plain=True)[0] for one in singles])
                ours, _ = self.logprob_model(pack(some, self.device))
            return all(self.world.gather(bool((ours - plain).abs().mean() < tolerance)))

        # Either error comes from a model that does more with its mask than pass it on.
        with suppress(TypeError, AttributeError):
            if self.logprob_model.packs and agrees(examples):
                return
        could_pack, self.logprob_model.packs = self.logprob_model.packs, False
        if not agrees(examples[:1]):
            raise SetupError(
                f"{self.config.model} computes its logits in a way that we do not cover"
            )
        if could_pack and self.world.is_main:
            logging.getLogger("markscheme.rl").warning(
                f"{self.config.model} cannot be packed, so it is run one episode at a time"
            )

    @property
    def row_tokens(self) -> int:
        """The most tokens to pack into a row. An episode that is longer goes alone."""
        if not self.logprob_model.packs:
            return 0
        # From `floor_scale` on, Llama 4 scales a query by its index in the row, not its position.
        scaled = getattr(self.logprob_model.decoder.config, "floor_scale", sys.maxsize) - 1
        return min(self.config.compute.micro_batch_tokens, scaled)

    def autocast(self, keep_casts: bool = False) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, self.layout.bf16, keep_casts)

    @torch.no_grad()
    def reference_logprobs(self, packed: Pack) -> torch.Tensor | None:
        if not self.config.learning.kl:
            return None
        with self.autocast():
            if self._reference is not None:
                return torch.as_tensor(self._reference(packed)[0])
            with self.model.disable_adapter():
                return torch.as_tensor(self.logprob_model(packed)[0])

    def replica(self) -> Any:
        """A whole model to sample from, whose trained weights `copy_to` fills."""
        layout = replace(self.layout, trains=False, sharded=False)
        return build(self._start, self.lora_rank, self.config, layout, self.world).model

    @torch.no_grad()
    def copy_to(self, replica: Any) -> None:
        """Every rank must call this."""
        for name, weight in self.weights.items():
            replica.get_parameter(name).copy_(unsharded(weight))

    def parts(self, dtype: torch.dtype) -> Iterator[dict[str, torch.Tensor]]:
        """The whole model, a layer at a time. Every rank must read to the end."""
        state = self.logprob_model.state_dict(keep_vars=True)
        # Tied weights are given once, under their first name.
        distinct = {id(tensor): name for name, tensor in reversed(state.items())}.values()
        for _, names in groupby(sorted(distinct), lambda name: re.split(r"(?<=\d)\.", name)[0]):
            yield {name.removeprefix("model."): unsharded(state[name], dtype) for name in names}

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """Save the weights or the adapter for `from_pretrained`. Every rank must call this."""
        if self.lora_rank:
            if self.world.is_main:
                self.model.save_pretrained(
                    folder, state_dict=self.weights, save_embedding_layers=False
                )
            return
        weights: dict[str, torch.Tensor] = {}
        for part in self.parts(dtype):
            if self.world.is_main:
                weights |= {name: tensor.cpu() for name, tensor in part.items()}
        if self.world.is_main:
            self.model.save_pretrained(folder, state_dict=weights)
