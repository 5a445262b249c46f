"""The processes of one run: this one alone, or all that `torchrun` started."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import psutil
import torch
import torch.distributed as dist

from markscheme.rl.config import Sampling
from markscheme.types import SetupError

T = TypeVar("T")


class World:
    def __init__(self, device: str = "auto") -> None:
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self.is_main = self.rank == 0
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            self.device = torch.device(
                f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if device == "cuda" else device
            )
            torch.empty(0, device=self.device)
        except (RuntimeError, AssertionError) as error:
            raise SetupError(f"compute.device = {device!r} cannot be used: {error}") from None
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
            # cuDNN plans afresh for each new length, and nearly all of ours are new.
            torch.backends.cuda.enable_cudnn_sdp(False)
        self.has_group = self.size > 1 or dist.is_torchelastic_launched()
        if self.has_group and not dist.is_initialized():
            backend = "cpu:gloo,cuda:nccl" if self.device.type == "cuda" else "gloo"
            dist.init_process_group(backend, timeout=timedelta(hours=2))  # sampling is uneven

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    def gather(self, own: Any) -> list[Any]:
        """Every rank's value, on every rank."""
        values = [own] * self.size
        if self.size > 1:
            dist.all_gather_object(values, own)
        return values

    def broadcast(self, own: Any) -> Any:
        """Rank 0's value, on every rank."""
        return self.gather(own)[0]

    def barrier(self) -> None:
        self.gather(None)

    def average_gradients(self, weights: Sequence[torch.Tensor]) -> None:
        if self.size == 1:
            return
        used = self.gather([weight.grad is not None for weight in weights])
        for weight, by_rank in zip(weights, zip(*used, strict=True), strict=True):
            if any(by_rank):  # an expert may have had no token on some rank
                if weight.grad is None:
                    weight.grad = torch.zeros_like(weight)
                dist.all_reduce(weight.grad.div_(self.size))

    def device_memory(self) -> float:
        """In bytes. The ranks of a machine share its CPU's."""
        if self.device.type == "cuda":
            return float(torch.cuda.get_device_properties(self.device).total_memory)
        return float(psutil.virtual_memory().total / int(os.environ.get("LOCAL_WORLD_SIZE", 1)))

    def shares_card(self, sampling: Sampling) -> bool:
        """Whether the vLLM server that we start will run on this rank's GPU."""
        if sampling.engine != "vllm" or sampling.url:
            return False
        index, visible = self.device.index or 0, os.environ.get("CUDA_VISIBLE_DEVICES")
        if not sampling.gpus:
            return index == 0
        own = visible.split(",")[index] if visible else str(index)
        return own.strip() in map(str.strip, sampling.gpus.split(","))


@contextmanager
def explaining_out_of_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise SetupError(
            "the GPU is out of memory. Lower compute.micro_batch_tokens or sampling.batch_size, "
            f"or set learning.lora_rank. {error}"
        ) from error
