"""FSDP2: each rank keeps a slice of every weight, and a layer is gathered only while it runs."""

from __future__ import annotations

import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor, distribute_tensor
from transformers import PreTrainedModel

from markscheme.rl.learning.anatomy import layers_of
from markscheme.rl.learning.logprobs import LogProbModel
from markscheme.rl.learning.world import World


def shard(
    logprob_model: LogProbModel,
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
    for module in [*layers_of(logprob_model.model), logprob_model]:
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
    for inner in logprob_model.modules():
        if isinstance(inner, PreTrainedModel):
            inner.config.dtype = stored  # or a checkpoint would claim the dtype that was loaded


def unsharded(tensor: torch.Tensor, dtype: torch.dtype | None = None) -> torch.Tensor:
    """Gather the shards, in `dtype` unless it is a buffer. Every rank must call this."""
    is_weight, tensor = isinstance(tensor, torch.nn.Parameter), tensor.detach()
    if is_weight and dtype:
        tensor = tensor.to(dtype)
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def sliced_like(target: torch.Tensor, tensor: torch.Tensor) -> torch.Tensor:
    """This rank's shard of the whole `tensor`, if `target` is sharded."""
    if not isinstance(target, DTensor):
        return tensor
    return distribute_tensor(tensor, target.device_mesh, target.placements, src_data_rank=None)
