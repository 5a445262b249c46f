"""One event loop in a thread of its own, so that async work can be awaited from anywhere."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Awaitable, Coroutine, Iterable
from typing import Any, TypeVar

T = TypeVar("T")

_THREAD = "markscheme-loop"
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def _loop() -> asyncio.AbstractEventLoop:
    """By process id, since a forked child has its parent's loop but not the thread."""
    if os.getpid() not in _loops:
        fresh = asyncio.new_event_loop()
        if _loops.setdefault(os.getpid(), fresh) is fresh:
            threading.Thread(target=fresh.run_forever, name=_THREAD, daemon=True).start()
        else:
            fresh.close()
    return _loops[os.getpid()]


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Block until `work` is done. Unlike `asyncio.run`, this works inside a running loop."""
    if threading.current_thread().name == _THREAD:
        work.close()
        raise RuntimeError("an async reward must await `ascore`; `score` would wait for itself")
    future = asyncio.run_coroutine_threadsafe(work, _loop())
    try:
        return future.result()
    finally:
        future.cancel()


async def in_background(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` on the shared loop, which owns whatever connections and locks it uses."""
    if asyncio.get_running_loop() is _loop():
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _loop()))


def run_inline(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never really waits, without the cost of a loop."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    work.close()
    raise RuntimeError("a reward awaited something, but its `waits` is False")


async def gather(work: Iterable[Awaitable[T]]) -> list[T]:
    """`asyncio.gather`, except that the first exception cancels the rest."""
    tasks = [asyncio.ensure_future(item) for item in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
