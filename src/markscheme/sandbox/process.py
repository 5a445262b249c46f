"""A running program, as its caller sees it: three pipes, and how it ended."""

from __future__ import annotations

import marshal
import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from markscheme.background import checkpoint
from markscheme.sandbox.keepers import PATIENCE, Kind, Warm, Wrapped
from markscheme.sandbox.parent import ENDINGS, FIRST_ENDING, MAX_FILES, MAX_THREADS, Limits
from markscheme.types import OutageError

_SHORT_LAP = 0.02
"""Seconds. A shorter lap is added to the next, which saves waking the parent."""


class Ending(NamedTuple):
    output: bytes
    errors: bytes
    fault: str
    """Empty if all went well. Otherwise what the program did, such as "ran past 6 s"."""
    past_limit: bool = False


class Process:
    """Leaving its `with` block ends it. It raises `OutageError` for what it cannot have caused."""

    def __init__(
        self, job: tuple[Any, ...], kind: Kind, limits: Limits, wrapper: tuple[str, ...], most: int
    ) -> None:
        self._limits, self._most, self._confined = limits, most, kind.confined
        message = marshal.dumps(job)
        self._unsent = bytearray(b"%16d" % len(message) + message)
        self._output, self._errors = bytearray(), bytearray()
        self._began = self._over = False
        self._ending: Ending | None = None
        ends: list[int] = []
        try:
            for _ in range(3):
                ends += os.pipe()
            theirs, self._ours = [ends[0], ends[3], ends[5]], [ends[1], ends[2], ends[4]]
            self._keeper: Warm | Wrapped
            if wrapper:
                self._keeper = Wrapped(wrapper, kind, limits, theirs)
            else:
                self._keeper = Warm.begin(kind, limits, theirs)
            ends = theirs
        except OSError as error:
            raise OutageError(f"the sandbox did not start: {error}") from None
        finally:
            for end in ends:
                os.close(end)
        os.set_blocking(self._ours[0], False)
        self._reading = dict(zip(self._ours[1:], (self._output, self._errors), strict=True))
        self._lapped = time.monotonic()
        self._deadline = self._lapped + limits.wall_seconds * limits.laps + PATIENCE

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *_: object) -> None:
        if self._ours:
            self._finish()

    def send(self, data: bytes) -> None:
        self._unsent += data

    def lap(self) -> None:
        """Give it its time afresh, for its next piece of work."""
        if self._ours and (now := time.monotonic()) - self._lapped > _SHORT_LAP:
            self._lapped = now
            self._keeper.lap()

    def line(self) -> bytes | None:
        """The next line of its output, or None if it ended first."""
        searched = 0

        def has_line() -> bool:
            nonlocal searched
            start, searched = searched, len(self._output)
            return self._output.find(b"\n", start) >= 0

        self._exchange(has_line)
        if self._flooded() or (end := self._output.find(b"\n")) < 0:
            return None
        line = bytes(self._output[:end])
        del self._output[: end + 1]
        return line

    def settle(self) -> None:
        """Most runs are over in a moment, and waking for each line would cost as much again."""
        if self._keeper.reports is not None and not self._write_some():
            events = select.poll()
            events.register(self._keeper.reports, select.POLLIN)
            events.poll(_SHORT_LAP * 1000)

    def wait(self) -> Ending:
        self.settle()
        self._exchange(lambda: False)
        return self.stop()

    def stop(self) -> Ending:
        """End it if it has not ended. Being stopped is no fault."""
        if self._ending is None:
            report = self._finish()
            if not self._began or (isinstance(report, str) and self._confined):
                cause = report if isinstance(report, str) else _gist(self._errors) or report
                raise OutageError(f"the sandbox failed: {cause}")
            output, errors = bytes(self._output), bytes(self._errors)
            self._ending = Ending(output, errors, *self._fault(report))
        return self._ending

    def _finish(self) -> int | str:
        """A warm parent is stopped first, or the program would fail on its closed pipes."""
        ours, self._ours = self._ours, []
        try:
            if isinstance(self._keeper, Wrapped):
                os.close(ours.pop(1))  # the output first, which is the sign to stop
                while ours:
                    os.close(ours.pop())
            return self._keeper.finish(stop=not self._over)
        finally:
            for end in ours:
                os.close(end)

    def _flooded(self) -> bool:
        return max(len(self._output), len(self._errors)) > self._most

    def _exchange(self, is_enough: Callable[[], bool]) -> None:
        while self._ours and not (is_enough() or self._over or self._flooded()):
            checkpoint()
            if time.monotonic() > self._deadline:
                return
            events = select.poll()
            for source in (*self._reading, self._keeper.reports):
                if source is not None:
                    events.register(source, select.POLLIN)
            if self._write_some():
                events.register(self._ours[0], select.POLLOUT)
            ready = [source for source, _ in events.poll(200)]
            for source in self._reading.keys() & ready:
                self._read_some(source)
            self._over = not self._reading or ready == [self._keeper.reports]

    def _write_some(self) -> bool:
        try:
            with suppress(BlockingIOError):
                if self._unsent:
                    del self._unsent[: os.write(self._ours[0], self._unsent)]
        except BrokenPipeError:
            self._unsent.clear()
        return bool(self._unsent)

    def _read_some(self, source: int) -> None:
        if not (data := os.read(source, 1 << 16)):
            del self._reading[source]
            return
        if source == self._ours[1] and not self._began:  # the child says so once it is confined
            self._began, data = True, data[1:]
        self._reading[source] += data

    def _fault(self, report: int | str) -> tuple[str, bool]:
        limits = self._limits
        if self._flooded():
            return f"wrote more than {self._most / 2**20:.3g} MiB", True
        if isinstance(report, str):
            return "ended the process that watched it", True
        if ending := dict(enumerate(ENDINGS, FIRST_ENDING)).get(report):
            return {
                "stopped": "",
                "seconds": f"ran past {limits.seconds:g} s of processor time",
                "wall_seconds": f"had not ended after {limits.wall_seconds:g} s",
                "processes": f"started more than {limits.processes} processes",
                "threads": f"had more than {MAX_THREADS} threads",
                "files": f"made or reopened more than {MAX_FILES} files",
            }[ending], ending != "stopped"
        if 0 < report - 128 < signal.NSIG:
            return f"crashed ({signal.strsignal(report - 128)})", False
        return f"failed: {_gist(self._errors) or f'exit status {report}'}" if report else "", False


def _gist(errors: bytearray) -> str:
    """The last line that names an error, or else the last."""
    lines = errors[-4000:].decode(errors="replace").strip().splitlines() or [""]
    return next((line for line in lines[::-1] if "error" in line.lower()), lines[-1]).strip()[:200]
