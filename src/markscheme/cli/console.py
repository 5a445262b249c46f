"""What the commands share: printing, progress, and ending with a message."""

from __future__ import annotations

import functools
import json
import re
import signal
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NoReturn

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn
from rich.table import Table

from markscheme.types import OutageError, SetupError

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MAX_ROWS = 500


def printable(text: object) -> str:
    """Escape control characters, and any that the terminal's encoding lacks."""
    safe = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))
    return safe.encode(out.encoding, "backslashreplace").decode(out.encoding)


def say(message: object) -> None:
    err.print(printable(message))


def print_json(value: object) -> None:
    print(json.dumps(value, default=str))


def print_table(rows: Iterable[Sequence[object]], headers: Sequence[str] = ()) -> None:
    table = Table(*map(printable, headers), box=None, show_header=bool(headers), pad_edge=False)
    rows = iter(rows)
    for row in islice(rows, _MAX_ROWS):
        table.add_row(*map(printable, row))
    for column in table.columns:
        column.overflow = "fold"
    if headers:
        out.print()
    out.print(table)
    if more := sum(1 for _ in rows):
        out.print(f"and {more:,} more, which --json lists")


def figure(value: float | None, interval: Sequence[float] | None = None, form: str = ".3f") -> str:
    """A number, and its 95% interval if it has one."""
    if value is None:
        return "-"
    if not interval:
        return f"{value:{form}}"
    return f"{value:{form}}  ({interval[0]:{form}} to {interval[1]:{form}})"


def usage_rows(judges: dict[str, dict[str, Any]]) -> list[tuple[str, str]]:
    line = "{calls:,} calls, {cached:,} cached, "
    line += "{input_tokens:,} + {output_tokens:,} tokens, cost {cost:.4f}"
    return [(name, line.format(**used)) for name, used in judges.items()]


@contextmanager
def counting(noun: str) -> Iterator[Callable[[int], None]]:
    columns = SpinnerColumn(), f"{{task.completed:,.0f}} {noun}", TimeElapsedColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        task = progress.add_task("", total=None)
        yield functools.partial(progress.advance, task)


@contextmanager
def tidy_on_termination() -> Iterator[None]:
    """A scheduler's SIGTERM closes environments and servers, as Ctrl-C does."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def fail(message: object) -> NoReturn:
    err.print(printable(f"error: {message}"), style="red")
    raise typer.Exit(2)


def without_traceback(command: Callable[..., None]) -> Callable[..., None]:
    """A mistake of the user's, or a fault of their machine, ends in one message."""

    @functools.wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            command(**arguments)
        except BrokenPipeError:
            raise
        except (SetupError, OutageError, OSError, sqlite3.OperationalError) as error:
            fail(error)

    return guarded
