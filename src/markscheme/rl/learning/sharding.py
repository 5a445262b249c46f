"""FSDP2: each rank keeps a slice of every weight, and a layer is gathered only while it runs."""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor, distribute_tensor
from transformers import PreTrainedModel

from markscheme.rl.learning.anatomy import layers_of
from markscheme.rl.learning.scorer import Scorer
from markscheme.rl.learning.world import World


def shard(
    scorer: Scorer,
    world: World,
    stored: torch.dtype,
    computed: torch.dtype,
    replicated: set[torch.nn.Parameter],
) -> None:
    """Move a model from the CPU to the devices, none of which ever holds the whole of it."""
    mesh = init_device_mesh(world.device.type, (world.size,))
    precision = MixedPrecisionPolicy(computed, torch.float32, cast_forward_inputs=False)
    for weight in replicated:
        weight.data = weight.data.to(world.device)
    for module in [*layers_of(scorer.model), scorer]:
        for weight in set(module.parameters()) - replicated:
            if not isinstance(weight, DTensor):
                weight.data = weight.data.to(world.device).to(stored)
        fully_shard(
            module,
            mesh=mesh,
            mp_policy=precision,
            ignored_params=replicated,
            reshard_after_forward=True,
        )
    for inner in scorer.modules():
        if isinstance(inner, PreTrainedModel):
            inner.config.dtype = stored  # or a checkpoint would claim the dtype that was loaded


def whole(tensor: torch.Tensor, dtype: torch.dtype | None = None) -> torch.Tensor:
    """`dtype` is for a weight; a buffer keeps its own. Every rank must call this."""
    is_weight, tensor = isinstance(tensor, torch.nn.Parameter), tensor.detach()
    if is_weight and dtype:
        tensor = tensor.to(dtype)
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def sliced_like(model: Any, tensor: torch.Tensor) -> torch.Tensor:
    """A whole tensor, cut as `model` is if that is a shard."""
    if not isinstance(model, DTensor):
        return tensor
    return distribute_tensor(tensor, model.device_mesh, model.placements, src_data_rank=None)
