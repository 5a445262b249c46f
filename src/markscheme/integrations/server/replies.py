"""Send a reply, with heartbeats while it is slow, and stop working on it if the client leaves."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.responses import StreamingResponse

from markscheme.integrations.server.wire import HEARTBEAT
from markscheme.parsers.transcripts.stored import plain

_SHORTEST_BEAT = 0.05
_QUICK = 0.25
"""Seconds within which most requests are done, with no need to listen for the client leaving."""


def as_json(content: object, status: int = 200) -> Response:
    """A reply in ASCII, since UTF-8 cannot carry a lone surrogate."""
    return Response(json.dumps(content, default=plain), status, media_type="application/json")


async def reply_with(request: Request, work: Coroutine[Any, Any, object]) -> Response:
    """Reply with the result of `work`, which is cancelled if the client leaves.

    A policy can make a request slow, and a client that took that for an outage would abstain. So
    a client that asks for heartbeats is sent spaces, which JSON ignores, until the result is ready.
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
        return StreamingResponse(_with_heartbeats(task, beat), media_type="application/json")
    return Response(status_code=499) if task.cancelled() else as_json(task.result())


async def _with_heartbeats(task: asyncio.Future[object], beat: float | None) -> AsyncIterator[str]:
    """The status 200 has been sent by now, so a refusal has its status in the body."""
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
