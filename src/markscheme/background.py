"""One event loop in a thread of its own, so that async work can be awaited from anywhere."""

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

from markscheme.crew import Crew, Errand

T = TypeVar("T")

WORKERS = contextvars.ContextVar[int | None]("workers", default=None)
"""How many cores a run has been given, for a reward that spreads its own work."""

_THREAD = "markscheme-loop"
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_abandoned = contextvars.ContextVar[threading.Event | None]("abandoned", default=None)
_to_main = contextvars.ContextVar[Callable[[Errand], object] | None]("to_main", default=None)
_errands: SimpleQueue[Errand] = SimpleQueue()
_crews: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[int | None, Crew]] = WeakKeyDictionary()
_COMPUTING = min(32, (os.cpu_count() or 1) + 4)  # as many threads as `asyncio.to_thread` has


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
    """Begin `work` on the shared loop. Await it with `result_of`, or cancel it to end it."""
    context = contextvars.copy_context()
    if _is_main():
        context.run(_to_main.set, _errands.put)
    return context.run(asyncio.run_coroutine_threadsafe, work, _loop())


def result_of(future: Future[T]) -> T:
    """While the main thread waits, it runs what `on_main` sends it."""
    if _is_main():
        future.add_done_callback(lambda _: _errands.put(lambda: None))
        while not future.done():
            _errands.get()()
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


async def in_thread(work: Callable[[], T], crew: Crew | None = None) -> T:
    """Await `work` in another thread, at once. One that hangs does not block the exit.

    No thread can be killed, so when the wait is cancelled it runs on to its next `checkpoint`.
    """
    return await _awaited(work, crew or Crew(1))


async def compute(work: Callable[[], T], at_once: int | None = None) -> T:
    """`in_thread`, for work that keeps a core busy, so that only a few run at once."""
    crews = _crews.setdefault(asyncio.get_running_loop(), {})
    if at_once not in crews:  # new threads would slow the server by a third
        crews[at_once] = Crew(at_once or _COMPUTING, linger=2)
    return await _awaited(work, crews[at_once])


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def workers_wanted() -> int:
    return WORKERS.get() or usable_cores()


async def _awaited(work: Callable[[], T], crew: Crew) -> T:
    future: Future[T] = Future()
    context, abandoned = contextvars.copy_context(), threading.Event()
    context.run(_abandoned.set, abandoned)
    if _is_main():
        context.run(_to_main.set, asyncio.get_running_loop().call_soon_threadsafe)
    errand = partial(context.run, _settle, future, work)
    crew.take(errand)
    try:
        return await asyncio.wrap_future(future)
    finally:
        abandoned.set()
        if not future.done():
            crew.give_up_on(errand)


def _settle(future: Future[T], work: Callable[[], T]) -> None:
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
    """Whether this is the main thread, or work that the main thread waits for."""
    return _is_main() or _to_main.get() is not None


def on_main(work: Callable[[], T]) -> T:
    """Run `work` where signals can be used, if `reaches_main`. Not for the shared loop's thread."""
    if _is_main() or (send := _to_main.get()) is None:
        return work()
    future: Future[T] = Future()
    send(partial(_settle, future, work))
    return future.result()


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
    """In turn, it needs no loop, and so can be run inline."""
    return await gather(work) if at_once else [await item for item in work]


async def done_within(task: asyncio.Task[Any], seconds: float | None) -> bool:
    """Wait for `task`, and cancel it if it is late or the wait is cancelled.

    Unlike `asyncio.wait_for`, this never swallows a cancellation, nor stays for a task that
    ignores its own.
    """
    try:
        await asyncio.wait([task], timeout=seconds)
    finally:
        task.add_done_callback(unheard)
        is_late = task.cancel()
    return not is_late


def unheard(task: asyncio.Task[Any]) -> None:
    """If a task fails with nobody left to hear, asyncio would print a traceback."""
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
