"""Jobs for a sandbox: run Python as its own interpreter would, build a program, or run one."""

from __future__ import annotations

import atexit
import gc
import linecache
import marshal
import os
import sys
import threading
import traceback
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NoReturn

FILE = "main.py"


def run_python(source: str, names: Mapping[str, Any] = {}, echo: bool = False) -> NoReturn:
    """Run `source` as the main module. With `echo`, a last expression prints, as in a notebook."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(names, __file__=FILE)
    linecache.cache[FILE] = (len(source), None, source.splitlines(keepends=True), FILE)
    if echo:  # what it has printed is then seen even if it is killed
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    status = 0
    try:
        parts = _in_parts(source) if echo else [compile(source, FILE, "exec", dont_inherit=True)]
        for part in parts:
            exec(part, vars(main))
    except SystemExit as leaving:
        status = leaving.code % 256 if isinstance(leaving.code, int) else int(bool(leaving.code))
        if isinstance(leaving.code, str):
            print(leaving.code, file=sys.stderr)
    except BaseException as error:
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals is globals():
            trace = trace.tb_next
        traceback.print_exception(type(error), error, trace, limit=-8)
        status = 1
    # Do what the interpreter does at its exit, except for tearing down every module, which is slow.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    _flush()
    sys.stderr = None  # what still runs would complain of the missing names
    vars(main).clear()  # which flushes the files that were left open
    gc.collect()
    _flush()
    os._exit(status)


def _in_parts(source: str) -> list[Any]:
    """Compile a last expression apart from the rest, in the mode that prints its value."""
    import ast

    try:
        body = ast.parse(source, FILE).body
    except SyntaxError as error:
        raise error.with_traceback(None) from None
    last = [body.pop()] if body and isinstance(body[-1], ast.Expr) else []
    trees: dict[str, Any] = {"exec": ast.Module(body, []), "single": ast.Interactive(last)}
    return [compile(tree, FILE, mode, dont_inherit=True) for mode, tree in trees.items()]


def _flush() -> None:
    for stream in (sys.stdout, sys.__stdout__, sys.stderr):
        if stream and not getattr(stream, "closed", False):
            stream.flush()


def build(command: tuple[str, ...], file: str, source: bytes) -> None:
    """Run `command`, if any, on the source. The output is the folder's files, for `run_built`."""
    import subprocess
    from pathlib import Path

    Path(file).write_bytes(source)
    if command and (status := subprocess.run(command, stdout=2).returncode):
        os._exit(status)
    made = {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    sys.stdout.buffer.write(marshal.dumps(made))
    sys.stdout.flush()


def run_built(command: tuple[str, ...], built: bytes) -> NoReturn:
    """Restore `build`'s files and run `command`. They are all executable, as chmod is refused."""
    for name, content in marshal.loads(built).items():
        with os.fdopen(os.open(name, os.O_WRONLY | os.O_CREAT, 0o700), "wb") as file:
            file.write(content)
    os.execvp(command[0], command)
