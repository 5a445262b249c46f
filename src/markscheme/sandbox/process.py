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
from markscheme.sandbox.launch import PARENT_TIMEOUT, ParentKind, WarmParent, WrappedParent
from markscheme.sandbox.parent import ENDINGS, FIRST_ENDING, MAX_FILES, MAX_THREADS, Limits
from markscheme.types import OutageError

_MOMENT = 0.02
"""Seconds. Most runs end within this, and a shorter task is not worth waking the parent for."""


class Ending(NamedTuple):
    output: bytes
    errors: bytes
    fault: str
    """Empty if all went well. Otherwise what the program did, such as "ran past 6 s"."""
    past_limit: bool = False


class Process:
    """A sandboxed program, which ends when its `with` block does.

    A failure that the program cannot have caused raises `OutageError`.
    """

    def __init__(
        self,
        job: tuple[Any, ...],
        kind: ParentKind,
        limits: Limits,
        wrapper: tuple[str, ...],
        max_output: int,
    ) -> None:
        self._limits, self._max_output, self._confined = limits, max_output, kind.confined
        message = marshal.dumps(job)
        self._unsent = bytearray(b"%16d" % len(message) + message)
        self._output, self._errors = bytearray(), bytearray()
        self._began = self._over = False
        self._ending: Ending | None = None
        ends: list[int] = []
        try:
            for _ in range(3):
                ends += os.pipe()
            # Each list has one end of the program's stdin, stdout and stderr, in that order.
            theirs, self._ours = [ends[0], ends[3], ends[5]], [ends[1], ends[2], ends[4]]
            self._parent: WarmParent | WrappedParent
            if wrapper:
                self._parent = WrappedParent(wrapper, kind, limits, theirs)
            else:
                self._parent = WarmParent.begin(kind, limits, theirs)
            ends = theirs  # now that it has started, our own stay open
        except OSError as error:
            raise OutageError(f"the sandbox did not start: {error}") from None
        finally:
            for end in ends:
                os.close(end)
        os.set_blocking(self._ours[0], False)
        self._reading = dict(zip(self._ours[1:], (self._output, self._errors), strict=True))
        self._clocks_started = time.monotonic()
        self._deadline = self._clocks_started + limits.wall_seconds * limits.tasks + PARENT_TIMEOUT

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *_: object) -> None:
        if self._ours:
            self._finish()

    def send(self, data: bytes) -> None:
        self._unsent += data

    def restart_clocks(self) -> None:
        """Give it the whole time limit again, for its next task."""
        if self._ours and (now := time.monotonic()) - self._clocks_started > _MOMENT:
            self._clocks_started = now
            self._parent.restart_clocks()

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
        """Wait a moment for it to end, since waking for each line would double a run's cost."""
        if self._parent.reports is not None and not self._write_some():
            events = select.poll()
            events.register(self._parent.reports, select.POLLIN)
            events.poll(_MOMENT * 1000)

    def wait(self) -> Ending:
        self.settle()
        self._exchange(lambda: False)
        return self.stop()

    def stop(self) -> Ending:
        """End it if it has not ended. Being stopped does not count as a fault."""
        if self._ending is None:
            report = self._finish()
            if not self._began or (isinstance(report, str) and self._confined):
                cause = report if isinstance(report, str) else _error_line(self._errors) or report
                raise OutageError(f"the sandbox failed: {cause}")
            output, errors = bytes(self._output), bytes(self._errors)
            self._ending = Ending(output, errors, *self._fault(report))
        return self._ending

    def _finish(self) -> int | str:
        """End the run and close the pipes. Returns the parent's report.

        A warm parent is stopped first, or the program would fail on its closed pipes.
        """
        ours, self._ours = self._ours, []
        try:
            if isinstance(self._parent, WrappedParent):
                os.close(ours.pop(1))  # the output first, which is the sign to stop
                while ours:
                    os.close(ours.pop())
            return self._parent.finish(stop=not self._over)
        finally:
            for end in ours:
                os.close(end)

    def _flooded(self) -> bool:
        return max(len(self._output), len(self._errors)) > self._max_output

    def _exchange(self, is_enough: Callable[[], bool]) -> None:
        """Write its input and read its output until `is_enough`, or until it ends."""
        while self._ours and not (is_enough() or self._over or self._flooded()):
            checkpoint()
            if time.monotonic() > self._deadline:
                return
            events = select.poll()
            for source in (*self._reading, self._parent.reports):
                if source is not None:
                    events.register(source, select.POLLIN)
            if self._write_some():
                events.register(self._ours[0], select.POLLOUT)
            ready = [source for source, _ in events.poll(200)]
            for source in self._reading.keys() & ready:
                self._read_some(source)
            self._over = not self._reading or ready == [self._parent.reports]

    def _write_some(self) -> bool:
        """Write what the pipe will take now, and say whether any input is left."""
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
        if source == self._ours[1] and not self._began:  # its first byte is `READY`
            self._began, data = True, data[1:]
        self._reading[source] += data

    def _fault(self, report: int | str) -> tuple[str, bool]:
        """What the program did wrong, if anything, and whether that was to pass a limit."""
        limits = self._limits
        if self._flooded():
            return f"wrote more than {self._max_output / 2**20:.3g} MiB", True
        if isinstance(report, str):
            return "ended the process that watched it", True
        if FIRST_ENDING <= report < FIRST_ENDING + len(ENDINGS):
            ending = ENDINGS[report - FIRST_ENDING]
            if ending == "stopped":
                return "", False
            faults = {
                "seconds": f"ran past {limits.seconds:g} s of processor time",
                "wall_seconds": f"had not ended after {limits.wall_seconds:g} s",
                "processes": f"started more than {limits.processes} processes",
                "threads": f"had more than {MAX_THREADS} threads",
                "files": f"made or reopened more than {MAX_FILES} files",
            }
            return faults[ending], True
        if 0 < report - 128 < signal.NSIG:
            return f"crashed ({signal.strsignal(report - 128)})", False
        if report:
            return f"failed: {_error_line(self._errors) or f'exit status {report}'}", False
        return "", False


def _error_line(errors: bytearray) -> str:
    """The last line that names an error, or else the last."""
    lines = errors[-4000:].decode(errors="replace").strip().splitlines() or [""]
    return next((line for line in lines[::-1] if "error" in line.lower()), lines[-1]).strip()[:200]
