"""What the commands share: printing, and ending with a message."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NoReturn

import typer
from rich.console import Console
from rich.table import Table

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: object) -> str:
    """Model text must not drive the terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def print_table(rows: Iterable[Sequence[object]], headers: Sequence[str] = ()) -> None:
    table = Table(*headers, box=None, show_header=bool(headers), pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    for column in table.columns:
        column.overflow = "fold"
    out.print(table)


def fail(message: object) -> NoReturn:
    err.print(printable(f"error: {message}"), style="red")
    raise typer.Exit(2)
