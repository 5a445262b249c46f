"""The worker process: it limits itself, then answers requests until its parent's pipe closes."""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from markscheme.limits import WORKER_BYTES

TASKS = {
    "closed_form": "markscheme.checkers.math.symbolic.calculus",
    "to_sympy": "markscheme.checkers.math.symbolic.translate",
    "math_verify": "markscheme.checkers.math.symbolic.peer",
    "run_query": "markscheme.checkers.sql.queries",
    "difference": "markscheme.checkers.sql.queries",
}
"""Each task's function, and the module that holds it. A worker imports only what it is asked."""


def serve() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library's stray print must not land among the replies
    with contextlib.suppress(ImportError, ValueError, OSError):  # not on Windows or macOS
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (WORKER_BYTES, WORKER_BYTES))
    reply = pickle.dumps(("done", None))
    while True:
        replies.write(reply)
        replies.flush()
        try:
            task, arguments, seconds = pickle.load(requests)
        except EOFError:
            return
        reply = _attempt(task, arguments, seconds)


def _attempt(task: str, arguments: tuple[Any, ...] | None, seconds: float) -> bytes:
    """Run a task, or with no arguments only import it."""
    try:
        function: Callable[..., Any] = getattr(import_module(TASKS[task]), task)
        _end_process_after(seconds)
        return pickle.dumps(("done", None if arguments is None else function(*arguments)))
    except MemoryError:
        return pickle.dumps(("exhausted", None))
    except Exception as error:
        return pickle.dumps(("refused", str(error) or type(error).__name__))
    finally:
        _end_process_after(0)


def _end_process_after(seconds: float) -> None:
    """Limit processor time; 0 lifts the limit. It holds inside C code, and with no parent."""
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)
