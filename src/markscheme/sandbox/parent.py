"""The warm parent. It forks a child for each run, holds it to its limits, and clears up after it.

The child reads its job from a pipe that the parent never reads. So the parent's memory, of which
every later child gets a copy, holds nothing of any job or its output.
"""

from __future__ import annotations

import ctypes
import fcntl
import gc
import json
import marshal
import math
import os
import resource
import select
import signal
import site
import socket
import struct
import sys
import time
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple, NoReturn

RESTART_CLOCKS, STOP = b"restart", b"stop"
READY = b"\0"
"""What a child writes first, once it is confined."""
ENDINGS = ("stopped", "seconds", "wall_seconds", "processes", "threads", "files")
"""Why the parent may end a run. Its report is `FIRST_ENDING` plus the index here, or else the
child's exit status as a shell gives it. So a report fits in the exit status of a wrapper."""
FIRST_ENDING = 200
MAX_THREADS, MAX_FILES = 128, 128

_TICK = 50  # milliseconds between looks at the clocks
_STACK, _OPEN_FILES = 64 << 20, 256
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38
_LANDLOCK_RESTRICT_SELF, _CAPABILITY_VERSION, _CLONE_THREAD = 446, 0x20080522, 0x10000
_SET_MODE_FILTER, _NEW_LISTENER, _CONTINUE = 1, 8, 1
NOTIF_RECV, NOTIF_SEND = 0xC0502100, 0xC0182101
_NOTIFICATION, _RESPONSE = struct.Struct("=QI4xi12xQ40x"), struct.Struct("=Q12xI")

_DESCRIPTORS = int(socket.SOL_SOCKET), int(socket.SCM_RIGHTS)

_libc = ctypes.CDLL(None, use_errno=True)
_prctl, _syscall = _libc.prctl, _libc.syscall


class Limits(NamedTuple):
    seconds: float
    wall_seconds: float
    tasks: int
    """How many times the two time limits may be granted."""
    memory: int
    file_size: int
    processes: int


def main(setup: dict[str, Any]) -> NoReturn:
    first, *others = setup["modules"]
    import_module(first)
    for module in others:
        with suppress(ImportError):
            import_module(module)
    sys.dont_write_bytecode = True
    sys.path[:] = setup["path"]
    sys.argv[:] = ["main.py"]
    site.setquit()
    folder = setup.get("folder") or import_module("tempfile").mkdtemp(prefix="markscheme-")
    os.chdir(folder)
    os.environ.update(HOME=folder, TMPDIR=folder)
    parent, report = Parent(setup.get("rules")), 0
    try:
        if "control" in setup:
            parent.serve(socket.socket(fileno=setup["control"]))
        else:
            report = parent.run(Limits(*setup["limits"]), [0, 1, 2], None)
    finally:
        os.rmdir(folder)
    os._exit(report)


class _Filter:
    """A seccomp program, and the `sock_fprog` header that points to it."""

    def __init__(self, in_hex: str) -> None:
        self.program = ctypes.create_string_buffer(program := bytes.fromhex(in_hex))
        self.header = struct.pack("HP", len(program) // 8, ctypes.addressof(self.program))


class Parent:
    def __init__(self, rules: dict[str, Any] | None) -> None:
        self.rules = rules
        self.handover = socket.socketpair()
        self.woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.siginterrupt(signal.SIGCHLD, False)  # children inherit the handler
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        _limit(resource.RLIMIT_CORE, 0)
        _limit(resource.RLIMIT_NOFILE, _OPEN_FILES)
        with suppress(ValueError):  # contest programs raise it further; it counts as memory
            ceiling = resource.getrlimit(resource.RLIMIT_STACK)[1]
            resource.setrlimit(resource.RLIMIT_STACK, (_STACK, ceiling))
        if rules:
            # Without its capabilities, root cannot raise a limit either.
            _checked(_libc.capset(struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24)))
            _checked(_prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
            self.filters = {own: _Filter(rules[own]) for own in ("parent", "child")}
            _checked(_syscall(rules["seccomp"], _SET_MODE_FILTER, 0, self.filters["parent"].header))
        gc.freeze()

    def serve(self, control: socket.socket) -> None:
        with suppress(ConnectionError):
            while (request := socket.recv_fds(control, 256, 3))[0]:
                message, streams = request[:2]
                if streams:  # a message without them came too late for the last run
                    control.send(bytes([self.run(Limits(*json.loads(message)), streams, control)]))
                    for stream in streams:
                        os.close(stream)

    def run(self, limits: Limits, streams: list[int], control: socket.socket | None) -> int:
        if not (child := os.fork()):
            self._become_child(limits, streams)
        run = _Run(self, child, limits, control)
        try:
            ending = run.wait()
        finally:
            status, used = _kill_group(child)
            run.close()
            _empty_folder()
        if ending in ("", "stopped") and used > run.allowed:
            ending = "seconds"
        return FIRST_ENDING + ENDINGS.index(ending) if ending else status

    def _become_child(self, limits: Limits, streams: list[int]) -> NoReturn:
        try:
            os.setpgid(0, 0)
            _prctl(_PR_SET_PDEATHSIG, 9, 0, 0, 0)
            signal.set_wakeup_fd(-1)
            for place, stream in enumerate(streams):
                os.dup2(stream, place)
            module, function, arguments, given = marshal.loads(_read(int(_read(16))))
            if given is not None:  # a file, since fast readers ask for its size
                os.dup2(os.memfd_create("stdin"), 0)
                os.pwrite(0, given, 0)
            _limit(resource.RLIMIT_AS, limits.memory)
            _limit(resource.RLIMIT_FSIZE, limits.file_size)
            _limit(resource.RLIMIT_CPU, math.ceil(limits.seconds * limits.tasks) + 1)
            if self.rules:
                _checked(_syscall(_LANDLOCK_RESTRICT_SELF, self.rules["ruleset"], 0))
                call, header = self.rules["seccomp"], self.filters["child"].header
                listener = _checked(_syscall(call, _SET_MODE_FILTER, _NEW_LISTENER, header))
                self.handover[1].sendmsg([READY], [(*_DESCRIPTORS, struct.pack("i", listener))])
            os.closerange(3, 1 << 20)
            os.write(1, READY)
            getattr(sys.modules[module], function)(*arguments)
            os._exit(0)
        except BaseException as error:
            os.write(2, f"\n{type(error).__name__}: {error}".encode(errors="replace"))
        finally:
            os._exit(1)


class _Run:
    """One run, from the fork until the child exits or has to be ended."""

    def __init__(
        self, parent: Parent, child: int, limits: Limits, control: socket.socket | None
    ) -> None:
        self.parent, self.child, self.limits, self.control = parent, child, limits, control
        self.left = {"processes": limits.processes, "threads": MAX_THREADS, "files": MAX_FILES}
        self.listener = -1
        self.events = select.poll()
        self.events.register(parent.woken, select.POLLIN)
        self.events.register(parent.handover[0], select.POLLIN)
        if control:
            self.events.register(control, select.POLLIN)
            self._start_clocks(0.0)
        else:  # under a wrapper we get no messages, but we see it when the output is closed
            self.events.register(1, 0)
            self._start_clocks(0.0, limits.tasks)

    def _start_clocks(self, used: float, tasks: int = 1) -> None:
        self.allowed = used + tasks * self.limits.seconds
        self.deadline = time.monotonic() + tasks * self.limits.wall_seconds

    def _used(self) -> float:
        return time.clock_gettime(~self.child << 3 | 2)  # the id of its CPU clock

    def wait(self) -> str:
        """Wait until the child exits, and return "", or until it meets one of `ENDINGS`."""
        while True:
            for source, event in self.events.poll(_TICK):
                if source == self.parent.woken:
                    os.read(source, 4096)
                    if os.waitid(os.P_PID, self.child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                        return ""
                elif source == self.parent.handover[0].fileno():
                    (self.listener,) = socket.recv_fds(self.parent.handover[0], 1, 1)[1]
                    self.events.register(self.listener, select.POLLIN)
                elif source == self.listener:
                    if not event & select.POLLIN:
                        self.events.unregister(source)
                    elif spent := self._count():
                        return spent
                elif self.control and self.control.recv(256) == RESTART_CLOCKS:
                    self._start_clocks(self._used())
                else:
                    return "stopped"
            if self._used() > self.allowed:
                return "seconds"
            if time.monotonic() > self.deadline:
                return "wall_seconds"

    def _count(self) -> str:
        """Let a call that makes something go ahead, or name what there are too many of."""
        assert self.parent.rules
        with suppress(FileNotFoundError, InterruptedError):  # the caller has just been killed
            asked = fcntl.ioctl(self.listener, NOTIF_RECV, bytes(_NOTIFICATION.size))
            ticket, caller, call, flags = _NOTIFICATION.unpack(asked)
            kind: str = self.parent.rules["counted"][str(call)]
            if kind == "clones":
                kind = "threads" if flags & _CLONE_THREAD else "processes"
            if kind == "threads" and not self.left[kind]:  # those that have ended do not count
                self.left[kind] = max(0, MAX_THREADS - len(os.listdir(f"/proc/{caller}/task")))
            if not self.left[kind]:
                return kind
            fcntl.ioctl(self.listener, NOTIF_SEND, _RESPONSE.pack(ticket, _CONTINUE))
            self.left[kind] -= 1
        return ""

    def close(self) -> None:
        if self.listener >= 0:
            os.close(self.listener)
        elif select.select(self.parent.handover[:1], [], [], 0)[0]:
            self.parent.handover[0].recv(1)  # which drops the listener that came with it


def _kill_group(child: int) -> tuple[int, float]:
    """Kill the child and all that it started. Returns its exit status and their processor time."""
    os.kill(child, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    _, status, usage = os.wait4(child, 0)
    used = usage.ru_utime + usage.ru_stime
    with suppress(ChildProcessError):
        while usage := os.wait4(-child, 0)[2]:
            used += usage.ru_utime + usage.ru_stime
    code = os.waitstatus_to_exitcode(status)
    return 128 - code if code < 0 else min(code, 127), used


def _empty_folder() -> None:
    """Unlike `shutil.rmtree`, this gets into a folder that was made with no permissions."""
    for name in os.listdir():
        try:
            os.unlink(name)
        except IsADirectoryError:
            os.chmod(name, 0o700)
            os.chdir(name)
            _empty_folder()
            os.chdir("..")
            os.rmdir(name)


def _read(size: int) -> bytearray:
    data = bytearray()
    while len(data) < size and (more := os.read(0, size - len(data))):
        data += more
    return data


def _limit(kind: int, most: int) -> None:
    if not 0 <= resource.getrlimit(kind)[1] < most:  # the user's own limit may be lower
        resource.setrlimit(kind, (most, most))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
