"""One event loop in a thread of its own, so that async work can be awaited from anywhere."""

from __future__ import annotations

import asyncio
import contextvars
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_THREAD = "markscheme-loop"
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_abandoned = contextvars.ContextVar[threading.Event | None]("abandoned", default=None)


def _loop() -> asyncio.AbstractEventLoop:
    """By process id, since a forked child has its parent's loop but not the thread."""
    if os.getpid() not in _loops:
        fresh = asyncio.new_event_loop()
        if _loops.setdefault(os.getpid(), fresh) is fresh:
            threading.Thread(target=fresh.run_forever, name=_THREAD, daemon=True).start()
        else:
            fresh.close()
    return _loops[os.getpid()]


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Begin `work` on the shared loop. Cancelling the future ends it."""
    return asyncio.run_coroutine_threadsafe(work, _loop())


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Block until `work` is done. Unlike `asyncio.run`, this works inside a running loop."""
    if threading.current_thread().name == _THREAD:
        work.close()
        raise RuntimeError("an async reward must await `ascore`; `score` would wait for itself")
    future = start(work)
    try:
        return future.result()
    finally:
        future.cancel()


async def in_background(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` on the shared loop, which owns whatever connections and locks it uses."""
    if asyncio.get_running_loop() is _loop():
        return await work
    return await asyncio.wrap_future(start(work))


async def in_thread(work: Callable[[], T]) -> T:
    """Await `work` in a thread of its own: one that hangs neither fills a pool nor blocks the exit.

    No thread can be killed, so when the wait is cancelled it runs on to its next `checkpoint`.
    """
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    abandoned = threading.Event()

    def run() -> None:
        _abandoned.set(abandoned)
        try:
            future.set_result(work())
        except (
            StopIteration,
            SystemExit,
        ) as error:  # these would hang the loop, or end it
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    try:
        return await asyncio.wrap_future(future)
    finally:
        abandoned.set()


def checkpoint() -> None:
    """End the work of `in_thread` if nobody waits for it any more."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise asyncio.CancelledError


class Slots:
    """A bound on how much runs at once in each event loop."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._by_loop: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Slots, (self.count,)

    def one(self) -> asyncio.Semaphore:
        if (loop := asyncio.get_running_loop()) not in self._by_loop:
            for known in list(self._by_loop):
                if known.is_closed():
                    self._by_loop.pop(known, None)
            self._by_loop[loop] = asyncio.Semaphore(self.count)
        return self._by_loop[loop]


_COMPUTING = Slots(min(32, (os.cpu_count() or 1) + 4))  # as many as `asyncio.to_thread` has


async def compute(work: Callable[[], T]) -> T:
    """`in_thread`, for work that keeps a core busy, so that only a few run at once."""
    async with _COMPUTING.one():
        return await in_thread(work)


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


def end_with_parent() -> None:
    """In a worker process: end when the parent does, even by `kill -9`."""
    import multiprocessing

    def watch(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent], daemon=True).start()
