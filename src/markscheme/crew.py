"""A pool of threads that cannot be jammed, unlike the standard one, which also blocks the exit."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

Errand = Callable[[], None]


class Crew:
    """Runs up to `size` errands at once, in order. A thread ends after `linger` idle seconds."""

    def __init__(self, size: int, linger: float | None = 0) -> None:
        self._free, self._linger = size, linger
        self._dismissed = False
        self._waiting: deque[Errand] = deque()
        self._running: set[Errand] = set()
        self._lock = threading.Condition(threading.Lock())

    def take(self, errand: Errand) -> None:
        with self._lock:
            self._waiting.append(errand)
            self._lock.notify()
            if not self._free:
                return
            self._free -= 1
        self._hire()

    def give_up_on(self, errand: Errand) -> None:
        """It may never end, so another thread takes the place of the one that runs it."""
        with self._lock:
            if errand not in self._running:
                return
            self._running.remove(errand)
        self._hire()

    def dismiss(self) -> None:
        """Its threads end as soon as they are idle."""
        with self._lock:
            self._dismissed = True
            self._lock.notify_all()

    def _hire(self) -> None:
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while errand := self._next():
            errand()
            with self._lock:
                if errand not in self._running:
                    return
                self._running.remove(errand)

    def _next(self) -> Errand | None:
        with self._lock:
            self._lock.wait_for(lambda: self._waiting or self._dismissed, self._linger)
            if not self._waiting:
                self._free += 1
                return None
            self._running.add(errand := self._waiting.popleft())
            return errand
