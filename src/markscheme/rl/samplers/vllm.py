"""Sampling from a vLLM server, to which new weights go through a folder that both can read."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import httpx

from markscheme.background import wait_for
from markscheme.rl.config import Config
from markscheme.rl.learning.policy import Policy
from markscheme.rl.samplers.base import Request, Sample
from markscheme.rl.samplers.vllm_server import NEEDS, Server
from markscheme.rl.template import Template
from markscheme.types import SetupError

_ADAPTER = "markscheme"
# The server would otherwise take these from the model's generation_config.json.
_WHOLE_DISTRIBUTION = {"top_p": 1.0, "top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0}


class VllmSampler:
    def __init__(self, config: Config, policy: Policy, template: Template, out: Path) -> None:
        self.settings, self.template, self.world = config.sampling, template, policy.world
        self.folder, self.version = out.resolve() / ".weights", 0
        starts = self.world.is_main and not self.settings.url
        self.server = Server(config, out / "vllm.log") if starts else None
        url = self.world.gather(self.server.url if self.server else self.settings.url)[0]
        limits = httpx.Limits(max_connections=512, max_keepalive_connections=0)
        timeout = httpx.Timeout(self.settings.timeout, pool=None)
        self.url = url.rstrip("/").removesuffix("/v1")
        self.http = httpx.AsyncClient(
            base_url=self.url, timeout=timeout, limits=limits, trust_env=False
        )
        self.model = ""

    async def sample(self, request: Request) -> Sample:
        body = {"model": self.model, "prompt": request.ids, "max_tokens": request.max_tokens}
        # No seed: batching makes vLLM unrepeatable anyway, and its CPU build dies on one.
        body |= {"temperature": self.settings.temperature, **_WHOLE_DISTRIBUTION}
        body |= {"stop": request.stop, "stop_token_ids": self.template.stop_ids}
        body |= {"logprobs": 0, "return_token_ids": True, "skip_special_tokens": False}
        (choice,) = (await self._call("/v1/completions", body)).json()["choices"]
        ids, logprobs = choice["token_ids"], choice["logprobs"]["token_logprobs"]
        if len(ids) != len(logprobs) or tuple(choice["prompt_token_ids"]) != request.ids:
            raise SetupError("vLLM changed the prompt's tokens, or left out log-probabilities")
        return Sample(ids, logprobs, choice["finish_reason"] == "stop")

    def update(self, policy: Policy) -> None:
        self.version += 1
        path = self.folder / f"version-{self.version}"  # vLLM remembers an adapter by its path
        if self.world.is_main:
            shutil.rmtree(self.folder, ignore_errors=True)
        policy.save(path)
        if self.world.is_main:
            wait_for(self._load(path, policy.has_adapter))
        self.model = self.world.gather(self.model)[0]

    async def _load(self, path: Path, is_adapter: bool) -> None:
        if is_adapter:
            body = {"lora_name": _ADAPTER, "lora_path": str(path), "load_inplace": True}
            await self._call("/v1/load_lora_adapter", body)
            self.model = _ADAPTER
        else:
            await self._call(
                "/collective_rpc",
                {"method": "reload_weights", "kwargs": {"weights_path": str(path)}},
            )
            self.model = (await self._call("/v1/models")).json()["data"][0]["id"]
        await self._call("/reset_prefix_cache", {})  # what it holds came from the old weights

    async def _call(self, route: str, body: dict[str, Any] | None = None) -> httpx.Response:
        try:
            reply = await self.http.request("GET" if body is None else "POST", route, json=body)
        except httpx.HTTPError as error:
            raise SetupError(f"vLLM at {self.url} is not answering: {error!r}") from None
        if reply.is_error:
            hint = f" The server needs {NEEDS}." if reply.status_code == 404 else ""
            raise SetupError(f"vLLM refused {route}: {reply.status_code} {reply.text[:300]}{hint}")
        return reply

    def close(self) -> None:
        wait_for(self.http.aclose())
        if self.server:
            self.server.stop()
        if self.world.is_main:
            shutil.rmtree(self.folder, ignore_errors=True)
