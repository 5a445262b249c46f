"""Start and stop the parent of a run: a warm one from a pool, or a new one inside a wrapper.

Parents are plain subprocesses, since `multiprocessing` cannot start one from a daemon process.
"""

from __future__ import annotations

import atexit
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from markscheme.sandbox import rules
from markscheme.sandbox.parent import RESTART_CLOCKS, STOP, Limits

PARENT_TIMEOUT = 60
"""Seconds for a parent to start, or to clear up, on a machine that is very busy."""

_BOOT = (
    "import json, sys; setup = json.loads(sys.argv[1]); "
    "setup['path'][:0] = sys.path[1:]; sys.path[:] = setup['path'] + [setup['home']]; "
    "from markscheme.sandbox.parent import main; main(setup)"
)
_ENVIRONMENT = {
    "LANG": "C.UTF-8",
    "PYTHONHASHSEED": "0",
    "PYTHONINTMAXSTRDIGITS": "0",
    # Each library thread and each malloc arena would use up some of the memory limit.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "LD_BIND_NOW": "1",  # or every child would look up the same symbols
}
_PASSED_ON = ("PATH", "LD_LIBRARY_PATH", "TMPDIR")


class ParentKind(NamedTuple):
    """What a parent fixes for all of its children. Only runs of one kind share a parent."""

    modules: tuple[str, ...]
    confined: bool
    readable: tuple[str, ...]


def _start(
    kind: ParentKind, setup: dict[str, Any], wrapper: tuple[str, ...] = (), **streams: Any
) -> Any:
    home = str(Path(__file__).parents[2])
    setup = {**setup, "modules": kind.modules, "path": rules.packages(), "home": home}
    return subprocess.Popen(
        [*wrapper, sys.executable, "-S", "-X", "utf8", "-c", _BOOT, json.dumps(setup)],
        env={name: os.environ[name] for name in _PASSED_ON if name in os.environ} | _ENVIRONMENT,
        cwd="/",
        start_new_session=True,  # Ctrl-C is meant for the user's process
        **streams,
    )


class WarmParent:
    """A parent that serves one run after another."""

    def __init__(self, kind: ParentKind) -> None:
        self.kind, self.folder = kind, tempfile.mkdtemp(prefix="markscheme-")
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        setup: dict[str, Any] = {"folder": self.folder, "control": theirs.fileno()}
        handed = [theirs.fileno()]
        with theirs, ExitStack() as stack, ExitStack() as undo:
            undo.callback(shutil.rmtree, self.folder)
            if kind.confined:
                ruleset = stack.enter_context(rules.file_rules(self.folder, kind.readable))
                handed.append(ruleset.fileno())
                setup["rules"] = {**rules.call_rules(), "ruleset": ruleset.fileno()}
            # Children inherit `sys.stdin` and `sys.stdout`, so these must be like their own.
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
            self.process = _start(kind, setup, pass_fds=handed, stderr=subprocess.STDOUT, **streams)
            undo.pop_all()
        self.reports: int | None = self.control.fileno()  # readable once a run has ended
        _alive.add(self)

    @classmethod
    def begin(cls, kind: ParentKind, limits: Limits, streams: list[int]) -> WarmParent:
        """Hand the run to an idle parent that is still alive, or else to a new one."""
        request = [json.dumps(limits).encode()]
        with suppress(IndexError):  # another thread may take the last one at any moment
            while warm := _idle[kind].pop():
                with suppress(ConnectionError):
                    socket.send_fds(warm.control, request, streams)
                    return warm
                warm.close()
        warm = cls(kind)
        socket.send_fds(warm.control, request, streams)
        return warm

    def restart_clocks(self) -> None:
        with suppress(ConnectionError):
            self.control.send(RESTART_CLOCKS)

    def finish(self, stop: bool) -> int | str:
        """Wait until the run is gone. Returns the parent's report, or its log if it has died."""
        report = b""
        try:
            if stop:
                self.control.send(STOP)
            self.control.settimeout(PARENT_TIMEOUT)
            report = self.control.recv(1)
        except OSError:
            self.process.kill()
        finally:
            log = "" if report else self.close()
        if report:
            _idle[self.kind].append(self)
        return report[0] if report else log

    def close(self) -> str:
        """End the parent, and return the end of its log."""
        _alive.discard(self)
        self.control.close()
        try:
            log = self.process.communicate(timeout=PARENT_TIMEOUT)[0]
        except subprocess.TimeoutExpired:
            self.process.kill()
            log = b""
        shutil.rmtree(self.folder, ignore_errors=True)
        return f"{log.decode(errors='replace')[-300:].strip()} (status {self.process.wait()})"


class WrappedParent:
    """A parent for one run, inside a wrapper, which passes on the streams and no socket."""

    reports = None

    def __init__(
        self, wrapper: tuple[str, ...], kind: ParentKind, limits: Limits, streams: list[int]
    ) -> None:
        named = dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
        self.process = _start(kind, {"limits": limits}, wrapper, **named)

    def restart_clocks(self) -> None:
        """It cannot be told, so it was given the time for all of its tasks at the start."""

    def finish(self, stop: bool) -> int | str:
        """The caller has closed the streams, which tells the parent to stop."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=5)
        self.process.kill()
        status: int = self.process.wait()
        return 128 - status if status < 0 else status


_idle: defaultdict[ParentKind, list[WarmParent]] = defaultdict(list)
_alive: set[WarmParent] = set()


@atexit.register
def close_all() -> None:
    _idle.clear()
    for warm in list(_alive):
        warm.close()


def _forget_parents() -> None:
    """After a fork. Closing our copies of the sockets lets a parent see when its owner exits."""
    for warm in _alive:
        warm.control.close()
        warm.process.returncode = 0
    _alive.clear()
    _idle.clear()


os.register_at_fork(after_in_child=_forget_parents)
