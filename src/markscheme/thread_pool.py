"""A thread pool for work that may hang.

`ThreadPoolExecutor` loses a thread for good to each job that hangs, and waits for it at exit. Here
threads are daemons, and a job that is abandoned gives up its place.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

Job = Callable[[], None]


class ThreadPool:
    """Runs up to `size` jobs at once, in the order in which they were submitted.

    A thread ends after `linger` idle seconds, or with None only once the pool is shut down.
    """

    def __init__(self, size: int, linger: float | None = 0) -> None:
        self._free, self._linger = size, linger
        self._is_shut_down = False
        self._queue: deque[Job] = deque()
        self._running: set[Job] = set()
        self._lock = threading.Condition(threading.Lock())

    def submit(self, job: Job) -> None:
        with self._lock:
            self._queue.append(job)
            self._lock.notify()
            if not self._free:
                return
            self._free -= 1
        self._start_thread()

    def abandon(self, job: Job) -> None:
        """If the job is running it may never end, so start another thread in its place."""
        with self._lock:
            if job not in self._running:
                return
            self._running.remove(job)
        self._start_thread()

    def shutdown(self) -> None:
        """Let the threads end as soon as they are idle."""
        with self._lock:
            self._is_shut_down = True
            self._lock.notify_all()

    def _start_thread(self) -> None:
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while job := self._next():
            job()
            with self._lock:
                if job not in self._running:  # abandoned, so another thread has this place
                    return
                self._running.remove(job)

    def _next(self) -> Job | None:
        with self._lock:
            self._lock.wait_for(lambda: self._queue or self._is_shut_down, self._linger)
            if not self._queue:
                self._free += 1
                return None
            self._running.add(job := self._queue.popleft())
            return job
