"""Limit how many requests a client has in flight, and stop them all together on a fatal error."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from markscheme.background import done_within
from markscheme.types import SetupError

T = TypeVar("T")

_GRACE = 20
"""Seconds for which a stop waits for replies that are already paid for."""


class Scheduler:
    def __init__(self, concurrency: int) -> None:
        self.callers = 0
        """How many callers hold a slot or are waiting for one."""
        self._slots = asyncio.Semaphore(concurrency)
        self._posts: set[asyncio.Task[Any]] = set()
        self._reason = ""
        self._stopping = asyncio.Event()
        self._stopped = asyncio.Event()

    async def run(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Do `work` in a slot.

        If it raises `SetupError`, so does every current caller that has more to send. Callers that
        come after the stop start afresh, since the user may have fixed the cause.
        """
        self.callers += 1
        try:
            async with self._slots:
                try:
                    self.raise_if_stopping()
                    return await work()
                except SetupError as error:
                    self._reason = reason = self._reason or str(error)
                    self._stopping.set()
                    stopped = self._stopped
        finally:
            self.callers -= 1
            if not self.callers:
                self._end_stop()
        # Raising cancels the rest of the batch, so first let replies that are paid for arrive.
        if not await _set_within(stopped, _GRACE) and stopped is self._stopped:
            self._end_stop()
        raise SetupError(reason)

    def raise_if_stopping(self) -> None:
        if self._reason:
            raise SetupError(self._reason)

    async def post(self, request: Coroutine[Any, Any, T], seconds: float) -> T:
        """Await one HTTP request, for at most `seconds`."""
        task = asyncio.create_task(request)
        self._posts.add(task)
        try:
            if not await done_within(task, seconds):
                raise TimeoutError("Request timed out.")
        finally:
            self._posts.discard(task)
        return task.result()

    async def pause(self, seconds: float) -> None:
        """Sleep, unless a stop comes first."""
        await _set_within(self._stopping, seconds)
        self.raise_if_stopping()

    async def wait_for_posts(self) -> None:
        """Wait for the requests that are in flight now."""
        if self._posts:
            await asyncio.wait(self._posts)
        self.raise_if_stopping()

    def _end_stop(self) -> None:
        if self._reason:
            self._stopped.set()
            self._reason, self._stopping, self._stopped = "", asyncio.Event(), asyncio.Event()


async def _set_within(event: asyncio.Event, seconds: float) -> bool:
    await done_within(asyncio.create_task(event.wait()), seconds)
    return event.is_set()
