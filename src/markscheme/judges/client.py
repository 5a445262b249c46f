"""One client for each model: bounded, merged, cached and accounted for."""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markscheme.judges.cache import Cache, default_path
from markscheme.judges.model import Model
from markscheme.judges.transport import Transport
from markscheme.types import SetupError

_REASONS_FIRST = re.compile(
    r"(?:^|/)(?:o\d|gpt-5|gpt-oss)|reason|think|-r1|qwq|qwen3", re.IGNORECASE
)


@dataclass
class Usage:
    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0


class Client:
    """Use it on the background loop only, which owns its connections."""

    def __init__(self, model: Model) -> None:
        self.model, self.usage = model, Usage()
        self._transport = Transport(model)
        self._slots = asyncio.Semaphore(model.concurrency)
        self._in_flight: dict[str, asyncio.Task[Any]] = {}
        self._waiting: dict[str, int] = {}
        path = Path(model.cache).expanduser() if isinstance(model.cache, str) else default_path()
        self._cache = Cache(path) if model.cache else None

    async def chat(self, messages: list[dict[str, Any]], **options: Any) -> dict[str, Any]:
        """The first choice of one chat completion."""
        model = self.model
        reasons = model.reasoning_effort or _REASONS_FIRST.search(model.name)
        request = {"max_tokens": model.max_tokens or (16_384 if reasons else 2_048)}
        async with self._slots:
            if model.max_cost and self.usage.cost >= model.max_cost:
                raise SetupError(f"{model.name} has reached its spending cap of {model.max_cost:g}")
            body = await self._transport.send(
                {
                    **request,
                    "messages": messages,
                    "reasoning_effort": model.reasoning_effort,
                    **options,
                }
            )
            self._account(body)
        return dict(body["choices"][0])

    def _account(self, body: dict[str, Any]) -> None:
        counts = body.get("usage") or {}
        read, written = counts.get("prompt_tokens") or 0, counts.get("completion_tokens") or 0
        price = self.model.price
        cost = (read * price[0] + written * price[1]) / 1e6 if price else body.get("cost")
        if self.model.max_cost and (cost is None or not counts):
            raise SetupError(
                f"{self.model.name} reports no usage or price, so max_cost cannot hold"
            )
        self.usage.calls += 1
        self.usage.input_tokens += read
        self.usage.output_tokens += written
        self.usage.cost += cost or 0.0

    async def once(self, request: object, work: Callable[[], Awaitable[Any]]) -> Any:
        """The result of `work`, unless the same request is cached or under way."""
        model = self.model
        url = model.url or os.environ.get("OPENAI_BASE_URL")
        identity = [model.name, url, model.reasoning_effort, model.max_tokens, request]
        key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        if self._cache and (found := self._cache.get(key)) is not None:
            self.usage.cached += 1
            return found
        if key not in self._in_flight:
            self._in_flight[key] = asyncio.create_task(self._and_keep(key, work))
        task = self._in_flight[key]
        self._waiting[key] = self._waiting.get(key, 0) + 1
        try:
            return await asyncio.shield(task)
        finally:
            self._waiting[key] -= 1
            if not self._waiting[key]:  # the last to leave, even by cancellation, ends the work
                del self._waiting[key], self._in_flight[key]
                task.cancel()
                # If it fails with nobody left to hear, asyncio would print a traceback.
                task.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def _and_keep(self, key: str, work: Callable[[], Awaitable[Any]]) -> Any:
        result = await work()
        if self._cache:
            self._cache.put(key, result)
        return result


_clients: dict[tuple[int, Model], Client] = {}


def client_for(model: Model) -> Client:
    key = os.getpid(), model
    if key not in _clients:
        _clients[key] = Client(model)
    return _clients[key]


def usage_of(model: Model) -> Usage:
    """What this process has asked of the model so far."""
    client = _clients.get((os.getpid(), model))
    return client.usage if client else Usage()
