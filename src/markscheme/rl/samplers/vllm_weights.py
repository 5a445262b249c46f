"""New weights for a vLLM server: broadcast from GPU to GPU, or through a shared folder."""

from __future__ import annotations

import asyncio
import shutil
import socket
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import torch
from transformers.core_model_loading import revert_weight_conversion

from markscheme.background import gather, in_thread, wait_for
from markscheme.rl.learning.policy import Policy
from markscheme.rl.samplers.vllm_client import Client
from markscheme.rl.samplers.vllm_server import free_port
from markscheme.settings import require
from markscheme.types import SetupError

_ADAPTER = "markscheme"


def uses_nccl(policy: Policy) -> bool:
    """NCCL needs the server on other GPUs, and vLLM installed here. An adapter goes as a file."""
    settings, world = policy.config.sampling, policy.world
    if policy.lora_rank or settings.transfer == "folder":
        return False
    is_possible = policy.layout.on_gpu and not world.shares_card(settings)
    if settings.transfer == "auto":
        return is_possible and not settings.url and find_spec("vllm") is not None
    if not is_possible:
        raise SetupError('sampling.transfer = "nccl" needs the trainer and vLLM on different GPUs')
    require("vllm", "vllm")
    return True


class VllmWeights:
    """Pause the server, deliver weights, empty its cache, label them, and resume it.

    Subclasses do the delivery. This class alone suits a server that has the right weights already.
    Only rank 0 makes requests.
    """

    def __init__(self, client: Client, policy: Policy) -> None:
        self.client, self.policy, self.world = client, policy, policy.world
        self._run, self._label = uuid.uuid4().hex[:8], ""

    def send(self) -> None:
        self._label = f"markscheme-{self._run}-{self.policy.version}"
        self._prepare()
        torch.cuda.empty_cache()  # on a card that we share, the server needs room to load
        self._post("/pause?mode=wait")
        try:
            self._deliver()
            if self.world.is_main:
                wait_for(self._reset_cache())
        except BaseException:
            with suppress(SetupError):  # a server of the user's must not be left paused
                self._post("/resume")
            raise
        self._post("/update_weight_version", new_version=self._label)
        self._post("/resume")
        self.check()
        self.client.model = self.world.broadcast(self.client.model)

    def check(self) -> None:
        if not self.world.is_main:
            return
        served = wait_for(self.client.ask("/weight_info", "weight_version"))
        if served != self._label:
            raise SetupError(
                f"vLLM serves the weights {served!r}, and not our {self._label!r}. "
                "It was restarted, or another run is using it"
            )

    def _prepare(self) -> None:
        """The part of a transfer that can be done before the server is paused."""
        if self.world.is_main and not self.client.model:
            self.client.model = wait_for(self.client.ask("/v1/models", "data"))[0]["id"]

    def _deliver(self) -> None:
        """The part that is done while the server is paused."""

    def _post(self, route: str, **body: Any) -> None:
        if self.world.is_main:
            wait_for(self.client.call(route, body))

    async def _reset_cache(self) -> None:
        """The prefix cache came from the old weights. vLLM will not empty it while it is in use."""
        deadline = time.monotonic() + self.client.timeout
        while await self.client.ask("/reset_prefix_cache", "success", {}) is not True:
            if time.monotonic() > deadline:
                raise SetupError(
                    "vLLM would not empty its prefix cache. Is something else using it?"
                )
            await asyncio.sleep(0.2)


class ByFolder(VllmWeights):
    def __init__(self, client: Client, policy: Policy, folder: Path) -> None:
        super().__init__(client, policy)
        self.folder = folder

    def _prepare(self) -> None:
        super()._prepare()
        self.close()
        # vLLM remembers an adapter by its path, so each version has its own.
        self.policy.save(self.folder / self._label, self.policy.layout.dtype)

    def _deliver(self) -> None:
        path = str(self.folder / self._label)
        if self.policy.lora_rank:
            self._post(
                "/v1/load_lora_adapter", lora_name=_ADAPTER, lora_path=path, load_inplace=True
            )
            self.client.model = _ADAPTER
        else:
            self._post("/collective_rpc", method="reload_weights", kwargs={"weights_path": path})

    def close(self) -> None:
        if self.world.is_main:
            shutil.rmtree(self.folder, ignore_errors=True)


class ByNccl(VllmWeights):
    """Rank 0 is the first of a group whose other members are the server's workers."""

    _group: Any = None

    def _prepare(self) -> None:
        super()._prepare()
        if self._group or not self.world.is_main:
            return
        from vllm.distributed.weight_transfer.nccl_common import trainer_init

        host = _address_towards(self.client.url)
        workers = wait_for(self.client.ask("/get_world_size", "world_size"))
        info = {"master_address": host, "master_port": free_port(host), "world_size": workers + 1}
        body = {"init_info": info | {"rank_offset": 1, "packed": True}}
        self._group = self._rendezvous(
            "/init_weight_transfer_engine", body, partial(trainer_init, info)
        )

    def _deliver(self) -> None:
        self._post("/start_weight_update")
        for part in self.policy.parts(self.policy.layout.dtype):
            if self.world.is_main:
                named = revert_weight_conversion(self.policy.base, part)  # as its files have them
                info = {
                    "names": list(named),
                    "dtype_names": [str(t.dtype).removeprefix("torch.") for t in named.values()],
                    "shapes": [list(tensor.shape) for tensor in named.values()],
                }
                self._rendezvous(
                    "/update_weights", {"update_info": info}, partial(self._broadcast, named)
                )
        self._post("/finish_weight_update", weight_version=self._label)

    def _broadcast(self, named: dict[str, torch.Tensor]) -> None:
        from vllm.distributed.weight_transfer.packed_tensor import packed_nccl_broadcast_producer

        ready = [(name, tensor.contiguous()) for name, tensor in named.items()]
        torch.cuda.synchronize()  # it reads them on streams of its own
        packed_nccl_broadcast_producer(iter(ready), self._group, 0, itemgetter(1))

    def _rendezvous(self, route: str, body: dict[str, Any], our_side: Callable[[], Any]) -> Any:
        """Run both ends of an NCCL call at once, as each waits for the other. A refusal raises."""

        def on_our_card() -> Any:
            torch.cuda.set_device(self.policy.device)  # each new thread starts on the first
            return our_side()

        return wait_for(gather([self.client.call(route, body), in_thread(on_our_card)]))[1]


def _address_towards(url: str) -> str:
    """The one of this machine's addresses that the server can reach. Nothing is sent."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((urlsplit(url).hostname, 1))
        return str(probe.getsockname()[0])
