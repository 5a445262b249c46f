"""The client of one chat model: it caches verdicts, merges equal requests and counts the cost.

A request goes Client -> Rejections -> Transport -> Connection, in one of the Scheduler's slots.
"""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from markscheme.background import ignore_exception
from markscheme.judges.cache import Cache, default_path
from markscheme.judges.failures import RejectedError, TooLongError
from markscheme.judges.model import Model
from markscheme.judges.parameters import is_about_budget
from markscheme.judges.rejections import Rejections
from markscheme.judges.scheduler import Scheduler
from markscheme.judges.token_budget import MOST, ROOMY, USUAL, Budget
from markscheme.judges.transport import Transport
from markscheme.judges.truncation import was_cut
from markscheme.types import SetupError


@dataclass
class Usage:
    """What a model has been asked. `cached` counts the verdicts that needed no call."""

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0


class Client:
    """Use it on the background loop only, which owns its connections."""

    def __init__(self, model: Model) -> None:
        self.model, self.usage = model, Usage()
        self._scheduler = Scheduler(model.concurrency)
        self._transport = Transport(model, self._scheduler)
        self._rejections = Rejections(self._scheduler, self._send)
        self._first_budget = ROOMY if model.reasoning_effort else USUAL
        self._in_flight: dict[str, asyncio.Task[Any]] = {}
        self._waiters: dict[str, int] = {}
        path = Path(model.cache).expanduser() if isinstance(model.cache, str) else default_path()
        self._cache = Cache(path) if model.cache else None

    async def chat(self, messages: list[dict[str, Any]], **options: Any) -> dict[str, Any]:
        """The first choice of one chat completion. `max_tokens`, here or on the model, is a cap."""
        cap = options.pop("max_tokens", None) or self.model.max_tokens
        request = {"messages": messages, "reasoning_effort": self.model.reasoning_effort, **options}
        return await self._scheduler.run(partial(self._within_budget, request, cap))

    def warn(self, text: str) -> None:
        """Warn, with the model's name before `text`, and only once for each text."""
        self._transport.warn(text)

    async def _within_budget(self, request: dict[str, Any], cap: int | None) -> dict[str, Any]:
        """Send the request, changing `max_tokens` until the server takes it and the reply fits."""
        most = cap or (MOST if self.model.reasoning_effort else ROOMY)
        budget, cut_off = Budget(cap or self._first_budget, most), None
        while True:
            request = {**request, "max_tokens": budget.tokens}
            try:
                body = await self._rejections.send(request)
            except (TooLongError, RejectedError) as error:
                is_raised = not cap and budget.tokens > USUAL
                if (is_raised or _may_be_the_budget(error)) and budget.come_down():
                    continue
                if cut_off:
                    return cut_off
                if isinstance(error, RejectedError):
                    raise await self._rejections.blame(request, error) from None
                raise
            self._check_all_was_read(request, body)
            choice = dict(body["choices"][0])
            if choice.get("finish_reason") != "length":
                if cut_off:
                    self._first_budget = max(self._first_budget, budget.tokens)
                return choice
            if cap and budget.tokens < cap:
                self.warn(f"has no room for max_tokens={cap}, and a reply was cut off sooner")
            if cap or not budget.go_up():
                return choice
            cut_off = choice

    async def _send(self, request: dict[str, Any]) -> dict[str, Any]:
        model = self.model
        if model.max_cost and self.usage.cost >= model.max_cost:
            raise SetupError(f"{model.name} has reached its spending cap of {model.max_cost:g}")
        body = await self._transport.send(request)
        self._account(body)
        return body

    def _check_all_was_read(self, request: dict[str, Any], body: dict[str, Any]) -> None:
        if was_cut(request["messages"], counts := body.get("usage") or {}):
            raise TooLongError(
                f"{self.model.name}: the server cut the prompt to {counts['prompt_tokens']:,} "
                "tokens; give it a larger context window"
            )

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
        """The result of `work`, from the cache or from an equal request in flight if there is one.

        The key is a stored format: if it changes, users pay again for every verdict.
        """
        model = self.model
        url = model.url or os.environ.get("OPENAI_BASE_URL")
        identity = [model.name, url, model.reasoning_effort, model.max_tokens, request]
        key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        if self._cache and (found := self._cache.get(key)) is not None:
            self.usage.cached += 1
            return found
        if key not in self._in_flight:
            self._in_flight[key] = asyncio.create_task(self._run_and_cache(key, work))
        task = self._in_flight[key]
        self._waiters[key] = self._waiters.get(key, 0) + 1
        try:
            return await asyncio.shield(task)
        finally:
            self._waiters[key] -= 1
            if not self._waiters[key]:  # the last to leave, even by cancellation, ends the work
                del self._waiters[key], self._in_flight[key]
                task.cancel()
                task.add_done_callback(ignore_exception)

    async def _run_and_cache(self, key: str, work: Callable[[], Awaitable[Any]]) -> Any:
        result = await work()
        self._rejections.note_judgment()
        if self._cache:
            self._cache.put(key, result)
        return result


def _may_be_the_budget(error: TooLongError | RejectedError) -> bool:
    """Whether a lower `max_tokens` may help. Servers count it against the context window."""
    return isinstance(error, TooLongError) or is_about_budget(error.failure)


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
