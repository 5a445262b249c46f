"""Run jobs here, on every core, or on a Ray cluster. Results come in the order of the jobs."""

from __future__ import annotations

import gc
import logging
import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from multiprocessing.connection import Connection
from typing import Any

from markscheme.background import WORKERS, end_with_parent, result_of, start
from markscheme.scoring.job import Job, JobResult
from markscheme.settings import require
from markscheme.types import SetupError

_WORTH_A_POOL = 8
"""Fewer jobs than this are done here before worker processes could start."""
_AWAITED_AT_ONCE = 32
_RAY_WINDOW = 256
_between_jobs = threading.Lock()

Results = Generator[JobResult, None, None]


def collect_rarely() -> None:
    """Run the garbage collector seldom, as rows form no cycles. Only for a process of our own."""
    gc.freeze()
    gc.set_threshold(100_000)


def run_locally(jobs: Iterator[Job], workers: int) -> Results:
    head = list(islice(jobs, _WORTH_A_POOL))
    jobs = chain(head, jobs)
    if head and head[0].rubric.waits:  # one process, so that one client's limits and cap hold
        return _in_order(jobs, lambda job: start(_awaited(job, workers)), _AWAITED_AT_ONCE)
    is_small = len(head) < _WORTH_A_POOL
    if workers == 1 or is_small or head[0].rubric.loads_model or not _pickles(head[0]):
        return (job.run() for job in jobs)
    return _in_processes(jobs, workers)


async def _awaited(job: Job, workers: int) -> JobResult:
    WORKERS.set(workers)
    return await job.arun()


def _in_processes(jobs: Iterator[Job], workers: int) -> Results:
    context = multiprocessing.get_context("spawn")
    listening, wanted = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _follow_parent, (listening,))
    try:
        yield from _in_order(jobs, lambda job: pool.submit(_in_worker, job), 2 * workers + 2)
    except BrokenProcessPool:
        raise SetupError("a worker process died, perhaps for lack of memory") from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        wanted.close()


def _in_order(
    jobs: Iterator[Job], submit: Callable[[Job], Future[JobResult]], ahead: int
) -> Results:
    """Unlike `Executor.map`, this reads only so far ahead, which keeps memory flat."""
    pending: deque[Future[JobResult]] = deque()
    try:
        for job in jobs:
            pending.append(submit(job))
            if len(pending) >= ahead:
                yield result_of(pending[0])
                pending.popleft()
        while pending:
            yield result_of(pending[0])
            pending.popleft()
    finally:
        for future in reversed(pending):  # or each would take up the slots of the one before
            future.cancel()


def _pickles(job: Job) -> bool:
    try:
        pickle.dumps(job.rubric)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


def _follow_parent(wanted: Connection) -> None:
    """Set up a worker: it leaves Ctrl-C to its parent, and exits once that closes `wanted`."""

    def watch() -> None:
        wanted.poll(None)
        _between_jobs.acquire()  # half a result in the pipe would hang the parent
        os._exit(1)

    collect_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()
    _between_jobs.acquire()
    threading.Thread(target=watch, daemon=True).start()


def _in_worker(job: Job) -> JobResult:
    _between_jobs.release()
    try:
        return job.run()
    finally:
        _between_jobs.acquire()


def run_on_ray(jobs: Iterator[Job], address: str) -> Results:
    """This process reads and writes the files, so the cluster needs no access to them."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":  # otherwise Ray listens on the machine's public address
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    data, ray = require("ray.data", "ray"), require("ray", "ray")
    if not ray.is_initialized():
        local = {"include_dashboard": False} if address == "local" else {}
        try:
            ray.init(address, log_to_driver=False, logging_level="error", **local)
        except (ConnectionError, ValueError) as error:
            raise SetupError(f"cannot reach Ray at {address}: {error}") from None
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    while window := [{"job": ray.cloudpickle.dumps(job)} for job in islice(jobs, _RAY_WINDOW)]:
        results = data.from_items(window, override_num_blocks=len(window)).map(_on_ray)
        for item in results.iter_rows():
            if isinstance(done := pickle.loads(item["done"]), SetupError):
                raise done
            yield done


def _on_ray(item: dict[str, Any]) -> dict[str, bytes]:
    try:
        return {"done": pickle.dumps(pickle.loads(item["job"]).run())}
    except SetupError as error:
        return {"done": pickle.dumps(error)}
