"""Load a model, choose which of its weights are trained, and put it on the devices."""

from __future__ import annotations

import re
from typing import Any

import torch

from markscheme.rl.config import Config
from markscheme.rl.learning.anatomy import lora_targets, text_weights
from markscheme.rl.learning.logprobs import LogProbModel
from markscheme.rl.learning.memory import Layout
from markscheme.rl.learning.sharding import shard
from markscheme.rl.learning.source import Source, loading
from markscheme.rl.learning.world import World
from markscheme.settings import require
from markscheme.types import SetupError


def build(
    source: Source, rank: int | None, config: Config, layout: Layout, world: World
) -> LogProbModel:
    """With a LoRA `rank`, it keeps the source's adapter or gets a new one. Else that is merged."""
    # Trained weights stay in float32, since bf16 would round small updates away.
    dtype = torch.float32 if layout.trains and not rank else layout.dtype
    merges = source.adapter and not rank
    # Each rank then reads a layer at a time from the files, and keeps only its own shard.
    as_stored = layout.sharded and layout.bf16 and not merges
    model = source.load("auto" if as_stored else dtype, config.environment.max_length)
    if merges:
        model = _merged(model, source)
    if not rank:
        _train_only_text(model)
    elif not source.adapter:
        with loading(source.weights):
            model = _with_adapter(model, rank)
    # It trains in eval mode too: dropout or a router's noise would set us apart from the sampler.
    logprob_model = LogProbModel(model, config.sampling.temperature).eval()
    if not layout.sharded:
        return logprob_model.to(world.device)
    adapter = {weight for weight in model.parameters() if rank and weight.requires_grad}
    shard(logprob_model, world, dtype, layout.dtype, replicated=adapter)
    return logprob_model


def check_source(source: Source, config: Config, trains: bool) -> None:
    rank = config.learning.lora_rank
    if source.lora_rank and rank and rank != source.lora_rank:
        raise SetupError(
            f"{config.model} is an adapter of rank {source.lora_rank}. Set learning.lora_rank to "
            "that, or leave it out to merge the adapter and train all the weights"
        )
    is_dequantized = source.quantization and not source.stays_quantized
    is_sent = config.sampling.engine == "vllm" and (trains or config.sampling.url)
    if is_dequantized and is_sent and not rank:
        raise SetupError(
            f"vLLM would hold {config.model} in {source.quantization}, and could not take whole "
            "weights in bf16. Train it with learning.lora_rank, or use a copy that is not quantized"
        )


def _train_only_text(model: Any) -> None:
    """This is outside `build`, where a leftover local would keep an unsharded weight alive."""
    model.requires_grad_(False)
    for weight in text_weights(model):
        weight.requires_grad_(True)


def _merged(model: Any, source: Source) -> Any:
    ends = model.get_input_embeddings(), model.get_output_embeddings()
    if ends[0].weight is ends[1].weight and any(hasattr(end, "base_layer") for end in ends):
        raise SetupError(
            f"{source.adapter} adapts embeddings that are tied to the head, so it cannot be "
            f"merged. Set learning.lora_rank = {source.lora_rank}"
        )
    return model.merge_and_unload()


def _with_adapter(model: Any, rank: int) -> Any:
    peft = require("peft", "train")
    # As a pattern, since peft would widen a list of names to the fused experts.
    names = "|".join(map(re.escape, lora_targets(model)))
    lora = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=names, task_type="CAUSAL_LM")
    return peft.get_peft_model(model, lora)
