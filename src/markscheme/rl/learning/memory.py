"""How much memory a run needs on each device, from its model's config alone. All is in bytes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from markscheme.rl.config import Config
from markscheme.rl.learning.anatomy import (
    decoder_of,
    layers_of,
    lora_targets,
    size_of,
    text_weights,
)
from markscheme.rl.learning.logprobs import CHUNK_LOGITS

GIB = 1 << 30
_LORA_HEAP = 2.2
"""On a CPU, LoRA's temporary tensors fragment the heap, by this factor as measured on Linux."""


class Need(NamedTuple):
    least: float
    """However short the episodes are."""
    peak: float
    """If they are all as long as they may be."""


@dataclass(frozen=True)
class Layout:
    bf16: bool
    checkpointing: bool
    sharded: bool
    ranks: int
    on_gpu: bool
    trains: bool = True
    from_adapter: bool = False
    need: Need | None = None

    @property
    def dtype(self) -> torch.dtype:
        """Of the arithmetic, and of weights that are not trained."""
        return torch.bfloat16 if self.bf16 else torch.float32

    def summary(self) -> dict[str, Any]:
        names = "ranks", "sharded", "bf16", "checkpointing"
        peak = round(self.need.peak / GIB, 2) if self.need else None
        return {name: getattr(self, name) for name in names} | {"estimated_gib": peak}


@dataclass(frozen=True)
class Shape:
    """The sizes of a model's parts, as counts of numbers and not of bytes."""

    weights: int
    text: int
    """The weights of the decoder and the head, which full training updates."""
    layers: int
    layer: int
    """The weights of the largest layer."""
    outside: int
    """The weights of no layer: embeddings, the head and any encoders."""
    adapter: int
    """The weights of a LoRA adapter of rank 1."""
    width: int
    vocabulary: int
    activations: float
    """What a layer keeps of each token for the backward pass."""
    cached: int
    """Keys and values of each token, over all layers."""
    scores: int
    """The number of heads whose attention scores are stored, which is 0 with flash attention."""

    @classmethod
    def of(cls, model: Any) -> Shape:
        layers, settings = layers_of(model), decoder_of(model).config
        vocabulary, width = model.get_input_embeddings().weight.shape
        experts = getattr(settings, "num_experts_per_tok", None) or 1
        heads = getattr(settings, "num_attention_heads", 0)
        inside = [(name, w) for layer in layers for name, w in layer.named_parameters()]
        # A matrix's input and output stand for what is kept on either side of it.
        kept = sum(
            sum(w.shape[-2:]) * (experts if w.ndim > 2 else 1) for _, w in inside if w.ndim > 1
        )
        cached = sum(
            len(w) for name, w in inside if name.endswith(("k_proj.weight", "v_proj.weight"))
        )
        return cls(
            weights=size_of(model),
            text=sum(weight.numel() for weight in text_weights(model)),
            layers=len(layers),
            layer=max(map(size_of, layers)),
            outside=size_of(model) - sum(map(size_of, layers)),
            adapter=sum(sum(linear.weight.shape) for linear in lora_targets(model).values()),
            width=width,
            vocabulary=vocabulary,
            activations=1.2 * kept / len(layers),
            cached=cached or 2 * width * len(layers),
            scores=heads if settings._attn_implementation == "eager" else 0,
        )


def estimate(shape: Shape, config: Config, layout: Layout) -> Need:
    learning, size = config.learning, layout.dtype.itemsize
    rank, shards = learning.lora_rank, layout.ranks if layout.sharded else 1
    frozen = size * shape.weights
    has_masters = layout.trains and not rank  # float32 copies of the weights
    held = 4 * shape.weights / shards if has_masters else frozen / shards
    trained = 4 * shape.text / shards
    if rank:
        trained = 4 * rank * shape.adapter
        held += trained
    sampling = 0.0
    if config.sampling.engine == "transformers":
        sampling = _sampling(shape, config, layout)
        if layout.sharded or learning.max_staleness:  # the sampler has its own copy
            held += frozen
        elif has_masters and layout.bf16:  # autocast keeps its casts while it samples
            sampling += frozen
    if not layout.trains:
        return Need(held, held + sampling)
    held += 2 * trained  # Adam's moments
    if learning.kl and (layout.from_adapter or not rank):  # the reference is a second model
        held += frozen / shards
    learning_step = trained + _learning(shape, config, layout)  # with the gradients
    # With staleness the two overlap. On a CPU, malloc keeps what the sampler's thread has freed.
    if learning.max_staleness or not layout.on_gpu:
        return Need(held + trained, held + learning_step + sampling)
    return Need(held + trained, held + max(learning_step, sampling))


def _learning(shape: Shape, config: Config, layout: Layout) -> float:
    """The largest micro-batch, at the worse of two moments: in the head, and in the top layer."""
    size, limits = layout.dtype.itemsize, config.environment
    is_full = not config.learning.lora_rank
    tokens = max(config.compute.micro_batch_tokens, limits.max_length)
    layer = tokens * (size * shape.activations + 8 * shape.scores * limits.max_length)
    if layout.checkpointing:
        kept, in_layer = shape.layers * tokens * shape.width * 4.0, 1.5 * layer
    else:
        kept, in_layer = shape.layers * layer, 0.5 * layer
    if not (layout.on_gpu or is_full):
        kept *= _LORA_HEAP
    head = shape.vocabulary * shape.width
    logits = min(CHUNK_LOGITS["cuda" if layout.on_gpu else "other"], tokens * shape.vocabulary)
    in_head = 12.0 * logits
    if layout.sharded:
        kept += size * (shape.outside + 2 * shape.layer)  # gathered, with the next one on its way
        if is_full:  # a whole gradient, and the float32 copy of it that is reduced
            in_head += 4 * shape.outside
            in_layer += size * head + (size + 4) * shape.layer
    elif is_full:
        in_head += (12 if layout.bf16 else 8) * head  # a chunk's gradient, and the sum so far
        in_layer += 4 * shape.layer
        if layout.bf16 and not layout.checkpointing:  # autocast's casts are kept too
            kept += 2 * shape.text
    return kept + max(in_head, in_layer)


def _sampling(shape: Shape, config: Config, layout: Layout) -> float:
    episodes = math.ceil(config.learning.problems / layout.ranks) * config.learning.samples
    batch = min(config.sampling.batch_size, episodes)
    cache = config.environment.max_length * shape.cached * layout.dtype.itemsize
    return batch * (cache + 32 * shape.vocabulary)
