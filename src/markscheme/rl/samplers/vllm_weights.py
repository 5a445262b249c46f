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
from markscheme.types import SetupError

_ADAPTER = "markscheme"


class VllmWeights:
    """What goes before and after the weights, whichever way they travel. Only rank 0 speaks.

    By itself it sends none, for a server that has loaded the very weights that are wanted.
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
        self.client.model = self.world.gather(self.client.model)[0]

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
        """Whatever can be done while the server still runs."""
        if self.world.is_main and not self.client.model:
            self.client.model = wait_for(self.client.ask("/v1/models", "data"))[0]["id"]

    def _deliver(self) -> None:
        """While the server is paused."""

    def _post(self, route: str, **body: Any) -> None:
        if self.world.is_main:
            wait_for(self.client.call(route, body))

    async def _reset_cache(self) -> None:
        """What it holds came from the old weights, and it refuses while any of that is in use."""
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
        if self.policy.rank:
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
        self._group = self._meet("/init_weight_transfer_engine", body, partial(trainer_init, info))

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
                self._meet(
                    "/update_weights", {"update_info": info}, partial(self._broadcast, named)
                )
        self._post("/finish_weight_update", weight_version=self._label)

    def _broadcast(self, named: dict[str, torch.Tensor]) -> None:
        from vllm.distributed.weight_transfer.packed_tensor import packed_nccl_broadcast_producer

        ready = [(name, tensor.contiguous()) for name, tensor in named.items()]
        torch.cuda.synchronize()  # it reads them on streams of its own
        packed_nccl_broadcast_producer(iter(ready), self._group, 0, itemgetter(1))

    def _meet(self, route: str, body: dict[str, Any], our_side: Callable[[], Any]) -> Any:
        """Neither side returns until the other has come, but a refusal ends the wait."""

        def on_our_card() -> Any:
            torch.cuda.set_device(self.policy.device)  # each new thread starts on the first
            return our_side()

        return wait_for(gather([self.client.call(route, body), in_thread(on_our_card)]))[1]


def _address_towards(url: str) -> str:
    """The one of this machine's addresses that the server can reach. Nothing is sent."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((urlsplit(url).hostname, 1))
        return str(probe.getsockname()[0])
