"""The sandbox's settings, the check of what isolation this machine has, and `start`."""

from __future__ import annotations

import logging
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from markscheme.settings import settings
from markscheme.types import OutageError, SetupError

if TYPE_CHECKING:
    from markscheme.sandbox.process import Process

_Positive = Annotated[float, Field(gt=0, le=1e6)]
_MIB = 1 << 20
_TOOLCHAIN = ("/bin", "/usr/bin", "/usr/local/bin", "/usr/libexec", "/usr/include")


@settings
class Sandbox:
    """The limits on a program, and how it is isolated."""

    seconds: _Positive = 6
    """Processor time, which a busy machine does not stretch."""
    wall_seconds: _Positive | None = None
    """For a program that sleeps or hangs. By default, five times `seconds` and at least 10."""
    memory_mb: Annotated[int, Field(ge=64, le=1 << 30)] = 2048
    """Address space, for each process."""
    file_mb: _Positive = 16
    output_mb: _Positive = 16
    processes: Annotated[int, Field(ge=0, le=1024)] = 8
    """How many processes it may start in all."""
    readable: tuple[str, ...] = ()
    """Files and folders that it may read and run, beside Python and the system's libraries."""
    wrapper: tuple[str, ...] = ()
    """A command, such as bubblewrap's, to isolate each run in place of Landlock and seccomp."""
    allow_unconfined: bool = False
    """Where Landlock or seccomp is missing, run programs anyway, with all the user's rights."""


def with_toolchain(box: Sandbox, program: str) -> Sandbox:
    """A copy of `box` that may also run `program` and the system's compilers."""
    paths = (*_TOOLCHAIN, shutil.which(program) or "")
    found = (path for path in paths if Path(path).is_absolute() and Path(path).exists())
    return replace(box, readable=(*box.readable, *found))


def in_force(box: Sandbox) -> str:
    """A sentence on what isolates programs here. Raises `SetupError` if none may be run."""
    if sys.platform != "linux":
        raise SetupError("programs are run on Linux only; use a container or `markscheme serve`")
    for path in box.readable:
        if not Path(path).is_absolute() or not Path(path).exists():
            raise SetupError(f"sandbox.readable: {path!r} is not the full path of anything")
    isolation, trouble = _probe(box.wrapper, confined=not box.wrapper)
    if not trouble:
        return isolation
    if box.wrapper:
        raise SetupError(f"sandbox.wrapper could not run {sys.executable}: {trouble}")
    if not box.allow_unconfined:
        raise SetupError(
            f"programs cannot be isolated here ({trouble}). That takes Linux 5.13 with Landlock, "
            "and libseccomp. Give a sandbox.wrapper such as bubblewrap, or set "
            "sandbox.allow_unconfined = true to let them do all that you can"
        )
    isolation, trouble = _probe((), confined=False)
    if trouble:
        raise SetupError(f"programs cannot be run here: {trouble}")
    return isolation


@cache
def _probe(wrapper: tuple[str, ...], confined: bool) -> tuple[str, str]:
    """Run a trial program. Returns the isolation in words and "", or "" and what went wrong."""
    from markscheme.sandbox import programs, rules

    words = f"programs are isolated by {wrapper[0]}" if wrapper else "programs are NOT isolated"
    try:
        if confined:
            words = f"programs are isolated by {rules.described()}"
        box, source = Sandbox(wrapper=wrapper), "print(6 * 7)"
        with _start(box, confined, programs.run_python, (source,), stdin=b"") as process:
            ending = process.wait()
    except (OSError, RuntimeError, OutageError) as error:
        return "", str(error)
    if ending.fault or ending.output != b"42\n":
        return "", f"a trial program {ending.fault or f'printed {ending.output!r:.100}'}"
    level = logging.INFO if wrapper or confined else logging.WARNING
    logging.getLogger("markscheme.sandbox").log(level, words)
    return words, ""


def start(
    box: Sandbox, function: Callable[..., object], *arguments: Any, **options: Any
) -> Process:
    """Call `function(*arguments)` in a sandboxed child of a parent that has imported its module.

    Args:
        arguments: Whatever `marshal` can write.
        stdin: All of its input, as a file. Without it, the input is what `Process.send` is given.
        tasks: How many pieces of work it will do, each with the whole time limit. Call
            `Process.restart_clocks` between them.
        imports: More modules for the parent to import, if they are installed.
    """
    in_force(box)
    confined = not box.wrapper and not _probe((), confined=True)[1]
    return _start(box, confined, function, arguments, **options)


def _start(
    box: Sandbox,
    confined: bool,
    function: Callable[..., object],
    arguments: tuple[Any, ...],
    stdin: bytes | None = None,
    tasks: int = 1,
    imports: tuple[str, ...] = (),
) -> Process:
    from markscheme.sandbox.launch import ParentKind
    from markscheme.sandbox.parent import Limits
    from markscheme.sandbox.process import Process

    wall = box.wall_seconds or max(5 * box.seconds, 10)
    sizes = box.memory_mb * _MIB, int(box.file_mb * _MIB)
    return Process(
        (function.__module__, function.__name__, arguments, stdin),
        ParentKind((function.__module__, *imports), confined, box.readable),
        Limits(box.seconds, wall, tasks, *sizes, box.processes),
        box.wrapper,
        int(box.output_mb * _MIB),
    )
