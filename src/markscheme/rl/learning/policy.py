"""The model that is trained, spread over the ranks, with its frozen reference."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint as recomputed

from markscheme.rl.config import Config
from markscheme.rl.learning.anatomy import base_of, layers_of, lora_targets, text_weights
from markscheme.rl.learning.layout import choose_layout
from markscheme.rl.learning.packing import Example, Pack, pack
from markscheme.rl.learning.scorer import Scorer
from markscheme.rl.learning.sharding import shard, whole
from markscheme.rl.learning.source import Source, find_source, loading
from markscheme.rl.learning.world import World
from markscheme.settings import require
from markscheme.types import SetupError


class Policy:
    def __init__(
        self, config: Config, world: World, checkpoint: Path | None = None, trains: bool = True
    ) -> None:
        self.config, self.world, self.device = config, world, world.device
        self.source, self.rank = find_source(config.model_source), config.learning.lora_rank
        _check_source(self.source, config)
        self.layout = choose_layout(config, self.source, world, trains)
        self.version = 0
        """How many times the weights have been updated."""
        self._start = self.source
        if checkpoint and self.rank:
            self._start = replace(self.source, adapter=str(checkpoint))
        elif checkpoint:
            self._start = Source(str(checkpoint))
        self.tokenizer = self.source.tokenizer()
        torch.manual_seed(config.seed)
        # Trained weights stay in float32, since bf16 would round small updates away.
        dtype = torch.float32 if trains and not self.rank else self.layout.dtype
        self.scorer = self._build(self._start, self.rank, dtype, self.layout.sharded)
        self.model, self.base = self.scorer.model, base_of(self.scorer.model)
        self.weights = {n: w for n, w in self.model.named_parameters() if w.requires_grad}
        with loading(config.model):
            self._check_scorer()
        self._reference: Scorer | None = None
        if config.learning.kl and (self.source.adapter or not self.rank):
            self._reference = self._build(
                self.source, self.source.rank, self.layout.dtype, self.layout.sharded
            )
            self._reference.packs = self.scorer.packs
        for layer in layers_of(self.model) if self.layout.checkpointing else ():
            # That of transformers works only in training mode.
            layer.forward = partial(recomputed, layer.forward, use_reentrant=False)

    def _build(self, source: Source, rank: int | None, dtype: torch.dtype, sharded: bool) -> Scorer:
        merges = source.adapter and not rank
        # Each rank then reads a layer at a time from the files, and keeps only its own shard.
        as_stored = sharded and self.layout.bf16 and not merges
        model = source.load("auto" if as_stored else dtype, self.config.environment.max_length)
        if merges:
            model = model.merge_and_unload()
        if not rank:
            trained = text_weights(model)
            for weight in model.parameters():
                weight.requires_grad_(weight in trained)
        elif not source.adapter:
            with loading(source.weights):
                model = _with_adapter(model, rank)
        # It stays in this mode: dropout or a router's noise would set us apart from the sampler.
        scorer = Scorer(model, self.config.sampling.temperature).eval()
        if sharded:
            adapter = {weight for weight in model.parameters() if rank and weight.requires_grad}
            shard(scorer, self.world, dtype, self.layout.dtype, replicated=adapter)
            return scorer
        return scorer.to(self.device)

    @torch.no_grad()
    def _check_scorer(self) -> None:
        """Hold our log-probabilities against the model's own, and pack only if they agree."""
        texts = [3, 4, 5, 6, 7], [3, 4, 8, 9, 2], [5, 9, 3, 7, 4]
        examples = [Example(ids, [2, 3, 4], [0.0] * 3, [0.0] * 3) for ids in texts]
        tolerance = 0.5 if self.layout.bf16 else 1e-2
        tolerance /= min(self.config.sampling.temperature, 1)  # which magnifies rounding too

        def agrees(some: list[Example]) -> bool:
            with self.autocast():
                own = [self.scorer(pack([one], self.device), plainly=True)[0] for one in some]
                ours, _ = self.scorer(pack(some, self.device))
            return all(self.world.gather(bool((ours - torch.cat(own)).abs().max() < tolerance)))

        try:
            self.scorer.packs = self.scorer.packs and agrees(examples)
        except (TypeError, AttributeError):  # the model does more with its mask than pass it on
            self.scorer.packs = False
        if not (self.scorer.packs or agrees(examples[:1])):
            raise SetupError(
                f"{self.config.model} computes its logits in a way that we do not cover"
            )

    @property
    def row_tokens(self) -> int:
        """The most to pack into a row. An episode that is longer goes alone."""
        if not self.scorer.packs:
            return 0
        # From this place in a row on, Llama 4 scales a query by that place and not by its position.
        scaled = getattr(self.scorer.decoder.config, "floor_scale", sys.maxsize) - 1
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
                return torch.as_tensor(self.scorer(packed)[0])

    def replica(self) -> Any:
        """A whole model to sample from, whose trained weights `copy_to` fills."""
        return self._build(self._start, self.rank, self.layout.dtype, sharded=False).model

    @torch.no_grad()
    def copy_to(self, replica: Any) -> None:
        """Every rank must call this."""
        for name, weight in self.weights.items():
            replica.get_parameter(name).copy_(whole(weight))

    def parts(self, dtype: torch.dtype) -> Iterator[dict[str, torch.Tensor]]:
        """The whole model, a layer at a time. Every rank must read to the end."""
        state = self.scorer.state_dict(keep_vars=True)
        once = {id(tensor): name for name, tensor in reversed(state.items())}.values()  # if tied
        for _, names in groupby(sorted(once), lambda name: re.split(r"(?<=\d)\.", name)[0]):
            yield {name.removeprefix("model."): whole(state[name], dtype) for name in names}

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """As transformers loads it: the weights, or the adapter. Every rank must call this."""
        if self.rank:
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


def _check_source(source: Source, config: Config) -> None:
    rank = config.learning.lora_rank
    if source.rank and rank and rank != source.rank:
        raise SetupError(
            f"{config.model} is an adapter of rank {source.rank}. Set learning.lora_rank to that, "
            "or leave it out to merge the adapter and train all the weights"
        )
    is_dequantized = source.quantization and not source.stays_quantized
    if is_dequantized and config.sampling.engine == "vllm" and not rank:
        raise SetupError(
            f"vLLM would hold {config.model} in {source.quantization}, and could not take whole "
            "weights in bf16. Set learning.lora_rank, or use a copy that is not quantized"
        )


def _with_adapter(model: Any, rank: int) -> Any:
    peft = require("peft", "train")
    names = {re.sub(r"\b\d+\b", r"\\d+", re.escape(name), count=1) for name in lora_targets(model)}
    lora = peft.LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="|".join(sorted(names)), task_type="CAUSAL_LM"
    )
    return peft.get_peft_model(model, lora)
