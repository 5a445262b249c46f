"""Run async work from sync code, and sync work from async code.

One shared event loop runs in a thread of its own, so `wait_for` works in any thread, even inside
another loop. `compute` and `in_thread` go the other way, and `on_main` reaches the main thread.
"""

from __future__ import annotations

import asyncio
import contextvars
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from markscheme.thread_pool import Job, ThreadPool

T = TypeVar("T")

WORKERS = contextvars.ContextVar[int | None]("workers", default=None)
"""How many cores a run has been given, for a reward that spreads its own work."""

_THREAD = "markscheme-loop"
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_abandoned = contextvars.ContextVar[threading.Event | None]("abandoned", default=None)
_to_main = contextvars.ContextVar[Callable[[Job], object] | None]("to_main", default=None)
_main_jobs: SimpleQueue[Job] = SimpleQueue()
_pools: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[int | None, ThreadPool]] = (
    WeakKeyDictionary()
)
_COMPUTE_THREADS = min(32, (os.cpu_count() or 1) + 4)  # as many threads as `asyncio.to_thread` has


def _loop() -> asyncio.AbstractEventLoop:
    """The shared loop. It is kept by process id, since a fork copies a loop but not its thread."""
    if os.getpid() not in _loops:
        fresh = asyncio.new_event_loop()
        if _loops.setdefault(os.getpid(), fresh) is fresh:
            threading.Thread(target=fresh.run_forever, name=_THREAD, daemon=True).start()
        else:
            fresh.close()
    return _loops[os.getpid()]


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Begin `work` on the shared loop. Wait for it with `result_of`, or cancel it to end it."""
    context = contextvars.copy_context()
    if _is_main():
        context.run(_to_main.set, _main_jobs.put)
    return context.run(asyncio.run_coroutine_threadsafe, work, _loop())


def result_of(future: Future[T]) -> T:
    """Block until `future` is done. Meanwhile the main thread runs what `on_main` sends it."""
    if _is_main():
        future.add_done_callback(lambda _: _main_jobs.put(lambda: None))
        while not future.done():
            _main_jobs.get()()
    return future.result()


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Block until `work` is done. Unlike `asyncio.run`, this works inside a running loop."""
    if threading.current_thread().name == _THREAD:
        work.close()
        raise RuntimeError("an async reward must await `ascore`; `score` would wait for itself")
    future = start(work)
    try:
        return result_of(future)
    finally:
        future.cancel()


async def in_background(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` on the shared loop, which owns whatever connections and locks it uses."""
    if asyncio.get_running_loop() is _loop():
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _loop()))


async def in_thread(work: Callable[[], T], pool: ThreadPool | None = None) -> T:
    """Await `work` in a thread of `pool`, or in a new one. If it hangs, the process still exits.

    No thread can be killed, so when the wait is cancelled it runs on to its next `checkpoint`.
    """
    pool = pool or ThreadPool(1)
    future: Future[T] = Future()
    context, abandoned = contextvars.copy_context(), threading.Event()
    context.run(_abandoned.set, abandoned)
    if _is_main():
        context.run(_to_main.set, asyncio.get_running_loop().call_soon_threadsafe)
    job = partial(context.run, _run_into, future, work)
    pool.submit(job)
    try:
        return await asyncio.wrap_future(future)
    finally:
        abandoned.set()
        if not future.done():
            pool.abandon(job)


async def compute(work: Callable[[], T], at_once: int | None = None) -> T:
    """`in_thread`, for work that keeps a core busy, so that only a few run at once."""
    pools = _pools.setdefault(asyncio.get_running_loop(), {})
    if at_once not in pools:  # new threads would slow the server by a third
        pools[at_once] = ThreadPool(at_once or _COMPUTE_THREADS, linger=2)
    return await in_thread(work, pools[at_once])


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def workers_wanted() -> int:
    return WORKERS.get() or usable_cores()


def _run_into(future: Future[T], work: Callable[[], T]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(work())
    except (StopIteration, SystemExit) as error:  # these would hang a loop, or end it
        future.set_exception(RuntimeError(repr(error)))
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) and _is_main():
            future.set_exception(asyncio.CancelledError())
            raise
        future.set_exception(error)


def _is_main() -> bool:
    return threading.current_thread() is threading.main_thread()


def reaches_main() -> bool:
    """Whether `on_main` can work: this is the main thread, or work that it is waiting for."""
    return _is_main() or _to_main.get() is not None


def on_main(work: Callable[[], T]) -> T:
    """Run `work` on the main thread, where signals can be used, or here if that is out of reach.

    It blocks, so do not call it from the shared loop's thread.
    """
    if _is_main() or (send := _to_main.get()) is None:
        return work()
    future: Future[T] = Future()
    send(partial(_run_into, future, work))
    return future.result()


def checkpoint() -> None:
    """Inside `in_thread` or `compute`, raise `CancelledError` if the caller has stopped waiting."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise asyncio.CancelledError


class Slots:
    """A semaphore for each event loop, since asyncio's serves one loop and does not pickle."""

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


async def each_of(work: Iterable[Awaitable[T]], at_once: bool) -> list[T]:
    """Await all of `work`, at once or in order. In order it needs no loop, as in `run_inline`."""
    return await gather(work) if at_once else [await item for item in work]


async def done_within(task: asyncio.Task[Any], seconds: float | None) -> bool:
    """Whether `task` ends in time. It is cancelled if it is late, or if this wait is cancelled.

    Unlike `asyncio.wait_for`, this never swallows a cancellation, and does not go on waiting for a
    task that ignores being cancelled.
    """
    try:
        await asyncio.wait([task], timeout=seconds)
    finally:
        task.add_done_callback(ignore_exception)
        is_late = task.cancel()
    return not is_late


def ignore_exception(task: asyncio.Task[Any]) -> None:
    """A done callback for a task that nobody awaits, so that asyncio does not log its exception."""
    if not task.cancelled():
        task.exception()


def end_with_parent() -> None:
    """In a worker process: end when the parent does, even by `kill -9`."""
    import multiprocessing

    def watch(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent], daemon=True).start()
