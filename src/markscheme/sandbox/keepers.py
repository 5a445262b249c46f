"""Start the parent that keeps a run: a warm one from a pool, or a new one inside a wrapper.

They are plain subprocesses, since `multiprocessing` cannot start one from a daemon process.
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
from markscheme.sandbox.parent import LAP, STOP, Limits

PATIENCE = 60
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
    # Each thread of a library's, and each arena, would take a share of the address space.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "LD_BIND_NOW": "1",  # or every child would look up the same symbols
}
_PASSED_ON = ("PATH", "LD_LIBRARY_PATH", "TMPDIR")


class Kind(NamedTuple):
    """What a parent fixes for all of its children."""

    modules: tuple[str, ...]
    confined: bool
    readable: tuple[str, ...]


def _start(kind: Kind, setup: dict[str, Any], wrapper: tuple[str, ...] = (), **streams: Any) -> Any:
    home = str(Path(__file__).parents[2])
    setup = {**setup, "modules": kind.modules, "path": rules.packages(), "home": home}
    return subprocess.Popen(
        [*wrapper, sys.executable, "-S", "-X", "utf8", "-c", _BOOT, json.dumps(setup)],
        env={name: os.environ[name] for name in _PASSED_ON if name in os.environ} | _ENVIRONMENT,
        cwd="/",
        start_new_session=True,  # Ctrl-C is meant for the user's process
        **streams,
    )


class Warm:
    """A parent that serves one run after another."""

    def __init__(self, kind: Kind) -> None:
        self.kind, self.folder = kind, tempfile.mkdtemp(prefix="markscheme-")
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        setup: dict[str, Any] = {"folder": self.folder, "control": theirs.fileno()}
        handed = [theirs.fileno()]
        with theirs, ExitStack() as stack, ExitStack() as undo:
            undo.callback(shutil.rmtree, self.folder)
            if kind.confined:
                handed.append(
                    stack.enter_context(rules.file_rules(self.folder, kind.readable)).fileno()
                )
                setup["rules"] = {**rules.call_rules(), "ruleset": handed[1]}
            # Its streams are of the kinds that its children's will be.
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
            self.process = _start(kind, setup, pass_fds=handed, stderr=subprocess.STDOUT, **streams)
            undo.pop_all()
        self.reports: int | None = self.control.fileno()
        _alive.add(self)

    @classmethod
    def begin(cls, kind: Kind, limits: Limits, streams: list[int]) -> Warm:
        request = [json.dumps(limits).encode()]
        with suppress(IndexError):
            while warm := _idle[kind].pop():
                with suppress(ConnectionError):
                    socket.send_fds(warm.control, request, streams)
                    return warm
                warm.close()
        warm = cls(kind)
        socket.send_fds(warm.control, request, streams)
        return warm

    def lap(self) -> None:
        with suppress(ConnectionError):
            self.control.send(LAP)

    def finish(self, stop: bool) -> int | str:
        """The parent's report, once nothing of the run is left. If it has died, its last words."""
        report = b""
        try:
            if stop:
                self.control.send(STOP)
            self.control.settimeout(PATIENCE)
            report = self.control.recv(1)
        except OSError:
            self.process.kill()
        finally:
            last_words = "" if report else self.close()
        if report:
            _idle[self.kind].append(self)
        return report[0] if report else last_words

    def close(self) -> str:
        _alive.discard(self)
        self.control.close()
        try:
            said = self.process.communicate(timeout=PATIENCE)[0]
        except subprocess.TimeoutExpired:
            self.process.kill()
            said = b""
        shutil.rmtree(self.folder, ignore_errors=True)
        return f"{said.decode(errors='replace')[-300:].strip()} (status {self.process.wait()})"


class Wrapped:
    """A parent for one run. A container passes on the three streams, and no socket."""

    reports = None

    def __init__(
        self, wrapper: tuple[str, ...], kind: Kind, limits: Limits, streams: list[int]
    ) -> None:
        named = dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
        self.process = _start(kind, {"limits": limits}, wrapper, **named)

    def lap(self) -> None:
        """It has had the time for all of its laps from the start."""

    def finish(self, stop: bool) -> int | str:
        """The caller has closed the streams, which tells the parent to stop."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=5)
        self.process.kill()
        status: int = self.process.wait()
        return 128 - status if status < 0 else status


_idle: defaultdict[Kind, list[Warm]] = defaultdict(list)
_alive: set[Warm] = set()


@atexit.register
def close_all() -> None:
    _idle.clear()
    for warm in list(_alive):
        warm.close()


def _disown() -> None:
    """In a forked child. The parents are not ours, and must see it when their owner has gone."""
    for warm in _alive:
        warm.control.close()
        warm.process.returncode = 0
    _alive.clear()
    _idle.clear()


os.register_at_fork(after_in_child=_disown)
