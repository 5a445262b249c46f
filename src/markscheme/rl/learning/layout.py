"""Choose precision, checkpointing and sharding before a model is loaded, and check that it fits."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace

import torch

from markscheme.rl.config import Config, Sampling, Unchosen
from markscheme.rl.learning.memory import GIB, Layout, Shape, estimate
from markscheme.rl.learning.source import Source
from markscheme.rl.learning.world import World
from markscheme.types import SetupError

_USABLE = 0.95
"""The share of a GPU that tensors can take. CUDA, NCCL and fragmentation take the rest."""
_VLLM_LEAST = 3 * GIB
"""What vLLM needs beside its weights, for activations and a small cache."""


def choose_layout(config: Config, source: Source, world: World, trains: bool) -> Layout:
    compute, on_gpu = config.compute, world.device.type == "cuda"
    has_bf16 = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    checkpointing = compute.gradient_checkpointing
    layout = Layout(
        bf16=has_bf16 if compute.bf16 is None else compute.bf16,
        checkpointing=on_gpu if checkpointing is None else checkpointing,
        sharded=world.has_group and compute.distributed == "fsdp",
        ranks=world.size,
        on_gpu=on_gpu,
        trains=trains,
        from_adapter=bool(source.adapter),
    )
    if source.stays_quantized:
        if layout.sharded or (trains and not config.learning.lora_rank):
            raise SetupError(
                f"{config.model} is quantized with {source.quantization}, so it can be neither "
                "trained in full nor sharded. Use the model that it was made from"
            )
        return layout
    total = compute.memory_gib * GIB if compute.memory_gib else world.device_memory()
    beside_vllm = on_gpu and world.shares_card(config.sampling)
    ours = _USABLE if on_gpu else 1.0
    if beside_vllm:
        ours -= vllm_share(config.sampling)
    room = min(world.gather(total * ours))
    shape = Shape.of(source.skeleton)
    if on_gpu and world.is_main and not source.quantization:
        _check_vllm_share(shape, config.sampling, total)
    if isinstance(compute.distributed, Unchosen) and world.size > 1:
        sharded = replace(layout, sharded=True)
        if estimate(shape, config, layout).peak > max(room, estimate(shape, config, sharded).peak):
            layout = sharded
    need = estimate(shape, config, layout)
    if need.peak > room:
        advice = list(_advice(shape, config, layout, room))
        if any(world.gather(beside_vllm)):
            advice.append("give vLLM other cards with sampling.gpus, or lower sampling.gpu_memory")
        message = (
            f"{config.model} needs about {need.least / GIB:.1f} GiB on each device, and "
            f"{need.peak / GIB:.1f} with the longest episodes, but {room / GIB:.1f} are there for "
            f"it. What would help: {'; '.join(advice) or 'a smaller model'}"
        )
        if need.least > room:
            raise SetupError(f"{message}. If there is more memory, say so in compute.memory_gib")
        if world.is_main:
            logging.getLogger("markscheme.rl").warning(message)
    return replace(layout, need=need)


def vllm_share(sampling: Sampling) -> float:
    return sampling.gpu_memory or (0.85 if sampling.gpus else 0.3)


def _check_vllm_share(shape: Shape, sampling: Sampling, total: float) -> None:
    """Only a warning, since `sampling.command` may make the model smaller."""
    cards = (sampling.gpus or "").count(",") + 1
    needed, given = 2 * shape.text / cards + _VLLM_LEAST, vllm_share(sampling) * total
    if sampling.engine == "vllm" and not sampling.url and needed > given:
        logging.getLogger("markscheme.rl").warning(
            f"vLLM needs {needed / GIB:.0f} GiB or more of each card, and gets {given / GIB:.0f}. "
            "Raise sampling.gpu_memory, or give it more cards in sampling.gpus"
        )


def _advice(shape: Shape, config: Config, layout: Layout, room: float) -> Iterator[str]:
    """The changes that save a tenth or more, each with the peak that it leads to."""
    learning, compute, limits = config.learning, config.compute, config.environment
    half = max(compute.micro_batch_tokens, limits.max_length) // 2
    shorter = replace(
        config,
        compute=replace(compute, micro_batch_tokens=max(min(compute.micro_batch_tokens, half), 1)),
        environment=replace(limits, max_length=max(min(limits.max_length, half), 1)),
    )
    fewer = replace(config.sampling, batch_size=max(config.sampling.batch_size // 4, 1))
    configs = {
        "learning.lora_rank = 16": replace(config, learning=replace(learning, lora_rank=16)),
        "learning.kl = 0": replace(config, learning=replace(learning, kl=0)),
        f"sampling.batch_size = {fewer.batch_size}": replace(config, sampling=fewer),
        'sampling.engine = "vllm"': replace(
            config, sampling=replace(config.sampling, engine="vllm")
        ),
        f"at most {half} for environment.max_length and compute.micro_batch_tokens": shorter,
    }
    layouts = {
        "compute.gradient_checkpointing = true": replace(layout, checkpointing=True),
        "compute.bf16 = true": replace(layout, bf16=True),
    }
    for ranks in [layout.ranks, *(n for n in (2, 4, 8, 16, 32, 64) if n > layout.ranks)]:
        sharded = replace(layout, sharded=True, ranks=ranks)
        if estimate(shape, config, sharded).peak <= room:
            layouts[f'torchrun on {ranks} devices, with compute.distributed = "fsdp"'] = sharded
            break
    peaks = {change: estimate(shape, own, layout).peak for change, own in configs.items()}
    peaks |= {change: estimate(shape, config, own).peak for change, own in layouts.items()}
    enough = max(0.9 * estimate(shape, config, layout).peak, room)
    for change in sorted(peaks, key=peaks.__getitem__):
        if peaks[change] <= enough:
            yield f"{change} ({peaks[change] / GIB:.1f} GiB)"
