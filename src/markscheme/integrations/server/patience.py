"""How long the server stays with a client: while it waits for a reply, and no longer."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from uvicorn.protocols.http.h11_impl import H11Protocol

from markscheme.integrations.server.wire import HEARTBEAT
from markscheme.parsers.transcripts.stored import plain

HEADER_SECONDS = 75.0
_SHORTEST_BEAT = 0.05
_QUICK = 0.25
"""Seconds within which most requests are done, with no need to listen for the client leaving."""


def as_json(content: object, status: int = 200) -> Response:
    """In ASCII, since UTF-8 cannot carry a lone surrogate."""
    return Response(json.dumps(content, default=plain), status, media_type="application/json")


async def reply_with(request: Request, work: Coroutine[Any, Any, object]) -> Response:
    """The result of `work`, which ends if the client leaves.

    A policy can make a request slow, and a client that took that for an outage would abstain. So
    one that asks for it is sent white space, which JSON ignores, until the result is ready.
    """
    beat = None
    with suppress(KeyError, ValueError):
        beat = max(_SHORTEST_BEAT, min(float(request.headers[HEARTBEAT]), 3600))
    task = asyncio.ensure_future(work)
    await asyncio.wait([task], timeout=min(_QUICK, beat or _QUICK))
    if not task.done():
        left = asyncio.ensure_future(request.receive())
        left.add_done_callback(lambda _: task.cancel())
        task.add_done_callback(lambda _: left.cancel())
        await asyncio.wait([task], timeout=beat)
    if not task.done():
        return StreamingResponse(_beating(task, beat), media_type="application/json")
    return Response(status_code=499) if task.cancelled() else as_json(task.result())


async def _beating(task: asyncio.Future[object], beat: float | None) -> AsyncIterator[str]:
    """The status has gone out, so a refusal carries its own."""
    try:
        while not task.done():
            yield " "
            await asyncio.wait([task], timeout=beat)
        if not task.cancelled():
            yield json.dumps(task.result(), default=plain)
    except HTTPException as error:
        yield json.dumps({"status": error.status_code, "detail": error.detail})
    finally:
        task.cancel()


class TimedHeaders(H11Protocol):
    """uvicorn waits for a request's headers without end, so idle connections could pile up."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check_later()

    def _check_later(self) -> None:
        is_idle = self.cycle is None or self.cycle.response_complete
        self._timer = self.loop.call_later(HEADER_SECONDS, self._check, self.cycle, is_idle)

    def _check(self, cycle: object, was_idle: bool) -> None:
        if was_idle and self.cycle is cycle:
            self.transport.close()
        else:
            self._check_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)
