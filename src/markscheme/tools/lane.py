"""Call a user's function, sync or async, and stop it when it is late or no longer wanted."""

from __future__ import annotations

import asyncio
import ctypes
import inspect
import threading
from collections.abc import Callable
from typing import Any

from markscheme.background import done_within, ignore_exception, in_thread
from markscheme.thread_pool import ThreadPool

_GRACE = 1.0
"""Seconds for an unwanted call to finish, and then for a stopped one to clean up."""


class LateError(TimeoutError):
    """A call overran its time limit."""


class StuckError(LateError):
    """It could not be stopped either, so the state that it works on cannot be trusted."""


class Lane:
    """Runs calls with a time limit. Its sync calls share one thread, as SQLite may require."""

    def __init__(self) -> None:
        self._pool = ThreadPool(1, linger=None)
        self._calls: set[asyncio.Task[Any]] = set()
        self._owner: object = None

    async def call(self, function: Callable[[], Any], seconds: float | None) -> Any:
        """The function's result. Past `seconds`, it is stopped and this raises `LateError`."""
        unwanted = asyncio.get_running_loop().create_future()
        watch = asyncio.create_task(_Call(function, self._pool).watched(seconds, unwanted))
        self._calls.add(watch)
        watch.add_done_callback(self._calls.discard)
        watch.add_done_callback(ignore_exception)
        try:
            return await asyncio.shield(watch)
        finally:
            unwanted.cancel()

    async def idle(self) -> None:
        """Wait until the calls that were cancelled have really ended."""
        if self._calls:
            await asyncio.wait(self._calls)

    def serve(self, owner: object) -> None:
        """Make `lane_of(owner)` give this lane, until it is closed."""
        self._owner = owner
        _by_owner[id(owner)] = self

    def close(self) -> None:
        self._pool.shutdown()
        if lane_of(self._owner) is self:
            del _by_owner[id(self._owner)]


_by_owner: dict[int, Lane] = {}


def lane_of(owner: object) -> Lane | None:
    return _by_owner.get(id(owner))


class _Call:
    def __init__(self, function: Callable[[], Any], pool: ThreadPool) -> None:
        self._function, self._pool = function, pool
        self._thread: int | None = None
        self._lock = threading.Lock()

    async def watched(self, seconds: float | None, unwanted: asyncio.Future[Any]) -> Any:
        task = asyncio.create_task(self._run())
        await asyncio.wait([task, unwanted], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if unwanted.done():
            await asyncio.wait([task], timeout=_GRACE)
        if task.cancelled():  # by the function itself, which must not cancel its caller
            raise RuntimeError("it was cancelled")
        if task.done():
            return task.result()
        if not self._interrupt():
            task.cancel()
        message = f"no result within {seconds or 0:g} s"
        if await done_within(task, _GRACE):
            raise LateError(message)
        raise StuckError(message)

    async def _run(self) -> Any:
        try:
            if inspect.iscoroutinefunction(self._function):
                return await self._function()
            result = await in_thread(self._interruptibly, self._pool)
            return await result if inspect.isawaitable(result) else result
        except (Exception, asyncio.CancelledError):
            raise
        except BaseException as error:  # SystemExit or KeyboardInterrupt would end the loop
            raise RuntimeError(repr(error)) from error

    def _interruptibly(self) -> Any:
        self._thread = threading.get_ident()
        try:
            return self._function()
        finally:
            with self._lock:
                self._thread = None

    def _interrupt(self) -> bool:
        """Raise SystemExit in the call's thread at its next line of Python. False if it has none.

        Left alone, an endless loop would hold a core, and go on changing its episode's state.
        """
        with self._lock:
            if self._thread is not None:
                raised = ctypes.py_object(SystemExit)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._thread), raised)
            return self._thread is not None
