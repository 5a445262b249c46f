"""The processes of one run: this one alone, or all that `torchrun` started."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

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
        if self.size > 1 and not dist.is_initialized():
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


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise SetupError(
            "the GPU is out of memory. Lower compute.micro_batch_tokens or sampling.batch_size, "
            f"or set learning.lora_rank. {error}"
        ) from error
