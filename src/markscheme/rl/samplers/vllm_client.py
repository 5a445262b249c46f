"""Requests to a vLLM server. Any reply that is not the expected one stops the run."""

from __future__ import annotations

import os
from typing import Any

import httpx

from markscheme.background import wait_for
from markscheme.types import SetupError

_HINTS = {
    401: " Put its key in VLLM_API_KEY.",
    404: " The server needs VLLM_SERVER_DEV_MODE=1, and for LoRA --enable-lora and"
    " VLLM_ALLOW_RUNTIME_LORA_UPDATING=1.",
}


class Client:
    def __init__(self, url: str, timeout: float) -> None:
        self.url, self.timeout = url.rstrip("/").removesuffix("/v1"), timeout
        self.model = ""
        """The name to ask for: the server's own, or our adapter's."""
        key = os.environ.get("VLLM_API_KEY")
        self._http = httpx.AsyncClient(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, pool=None),
            limits=httpx.Limits(max_connections=512, max_keepalive_connections=0),
            trust_env=False,
        )

    async def call(self, route: str, body: dict[str, Any] | None = None) -> httpx.Response:
        try:
            reply = await self._http.request("GET" if body is None else "POST", route, json=body)
        except httpx.HTTPError as error:
            raise SetupError(f"vLLM at {self.url} is not answering: {error!r}") from None
        if not reply.is_success:
            hint = _HINTS.get(reply.status_code, "")
            raise SetupError(f"vLLM refused {route}: {reply.status_code} {reply.text[:300]}{hint}")
        return reply

    async def ask(self, route: str, key: str, body: dict[str, Any] | None = None) -> Any:
        """The reply's value for `key`."""
        reply = await self.call(route, body)
        try:
            return reply.json()[key]
        except (ValueError, KeyError, TypeError):
            raise SetupError(f"vLLM's reply to {route} has no {key}: {reply.text[:300]}") from None

    def close(self) -> None:
        wait_for(self._http.aclose())
