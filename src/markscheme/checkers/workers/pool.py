"""A pool of worker processes that can be killed.

Workers are plain subprocesses, because `multiprocessing` (and so loky and pebble) cannot start
from a daemon process, and re-runs a script that has no `__main__` guard.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
from typing import Any

from markscheme.limits import WORKER_BYTES, LimitError
from markscheme.types import OutageError

_MAX_WORKERS = min(os.cpu_count() or 1, 4)
_START_SECONDS = 120
_BOOT = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from markscheme.checkers.workers.worker import serve; serve()"
)
_Reply = tuple[str, Any]
"""An outcome ("done", "refused", "exhausted" or "died"), and the result or a message."""
_KILLED = ("died", "exit status -9")


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C in a notebook is meant for the parent
        )
        self.booted = False

    def prepare(self, task: str) -> _Reply:
        """Import the task in the worker, outside the task's time limit and without its arguments.

        The reply also proves that the worker is alive: one that was just killed passes `poll`.
        """
        if not self.booted:
            self.booted = True
            if (reply := self._exchange(sys.path, _START_SECONDS))[0] != "done":
                return reply
        return self._exchange((task, None, 0), _START_SECONDS)

    def call(self, task: str, arguments: tuple[Any, ...], seconds: float) -> _Reply:
        # The worker limits its own processor time, which does not depend on the machine's load.
        # The wall-clock timeout is for Windows, which has no such limit, and for a hung worker.
        return self._exchange((task, arguments, seconds), seconds * (1 if os.name == "nt" else 30))

    def _exchange(self, request: object, timeout: float) -> _Reply:
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        watchdog = threading.Timer(timeout, self.process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            reply: _Reply = pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            reply = ("died", f"exit status {self.close()}")
        finally:
            watchdog.cancel()
        return reply

    def close(self) -> int:
        self.process.kill()
        self.drop_pipes()
        return self.process.wait()

    def drop_pipes(self) -> None:
        for pipe in (self.process.stdin, self.process.stdout):
            raw = getattr(pipe, "raw", None)
            if raw is not None:  # not the buffer, whose lock a thread lost in a fork may hold
                raw.close()


class _Pool:
    def __init__(self) -> None:
        self.slots = threading.Semaphore(_MAX_WORKERS)
        self.idle: list[_Worker] = []
        self.alive: set[_Worker] = set()

    def call(self, task: str, arguments: tuple[Any, ...], seconds: float) -> _Reply:
        with self.slots:
            worker = self._idle_worker(task) or self._new_worker(task)
            reply: _Reply = ("died", "interrupted")
            try:
                reply = worker.call(task, arguments, seconds)
            finally:
                if reply[0] in ("done", "refused"):
                    self.idle.append(worker)
                else:
                    self._retire(worker)
            return reply

    def _idle_worker(self, task: str) -> _Worker | None:
        """An idle worker that responds. A failed one is no outage: an answer may have broken it."""
        while True:
            try:
                worker = self.idle.pop()
            except IndexError:
                return None
            if worker.process.poll() is not None:
                self._retire(worker)
            elif self._prepare(worker, task)[0] == "done":
                return worker

    def _new_worker(self, task: str) -> _Worker:
        try:
            worker = _Worker()
        except OSError as error:
            raise OutageError(f"the worker process did not start: {error}") from None
        self.alive.add(worker)
        outcome, detail = self._prepare(worker, task)
        if outcome != "done":
            raise OutageError(f"the worker process did not start: {detail or outcome}")
        return worker

    def _prepare(self, worker: _Worker, task: str) -> _Reply:
        reply: _Reply = ("died", "interrupted")
        try:
            reply = worker.prepare(task)
        finally:
            if reply[0] != "done":
                self._retire(worker)
        return reply

    def _retire(self, worker: _Worker) -> None:
        self.alive.discard(worker)
        worker.close()

    def close(self) -> None:
        for worker in list(self.alive):
            self._retire(worker)

    def disown(self) -> None:
        """In a forked child, close its copies of the pipes, so workers end with the parent."""
        for worker in self.alive:
            worker.drop_pipes()
            worker.process.returncode = 0
        self.__init__()  # type: ignore[misc]


_POOL = _Pool()
atexit.register(_POOL.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_POOL.disown)


def run(task: str, *arguments: object, seconds: float) -> Any:
    """Call a function of `worker.TASKS` in a worker, once one is free.

    Raises `OutageError` if no worker can start, but never once a worker has seen the arguments.
    """
    outcome, result = _POOL.call(task, arguments, seconds)
    if (outcome, result) == _KILLED:  # perhaps by the OOM killer and through no fault of the task
        with contextlib.suppress(OutageError):
            outcome, result = _POOL.call(task, arguments, seconds)
    if outcome == "done":
        return result
    if outcome == "refused":
        raise ValueError(result)
    raise LimitError(f"past the worker's limit of {seconds:g} s and {WORKER_BYTES >> 20:,} MiB")
