"""Numbers that spreadsheets spell their own way, such as 2,5 and 1.200 between semicolons."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice

from markscheme.parsers.columns import USUAL, plain_name
from markscheme.scoring.reading.records import Note, Record, Row, RowError

_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3} ?%?")
"""In 1.200 or 1,200, the mark may start the decimals or part the thousands."""
_COMMA = re.compile(
    r"[-+]?(?:\d+,\d+(?:[eE][-+]?\d+)?|[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})) ?%?"
)
_POINT = re.compile(r"[-+]?(?:\d*\.\d+|[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,})) ?%?")
_LEDGER_NEGATIVE = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")
_TO_POINT = str.maketrans(",", ".", ".")
_NOT_GOLDS = frozenset(" ".join(USUAL["response"] + USUAL["prompt"]).split())
_SAMPLE_ROWS = 1000


def with_decimal_points(
    records: Iterator[Record], columns: Collection[str], note: Note
) -> Iterator[Record]:
    """Rewrite 2,5 as 2.5, in those of the `columns` that never use a decimal point."""
    rows, records = _peek(records)
    with_points = _columns_with(_POINT, rows)
    with_commas = _columns_with(_COMMA, rows)
    only_commas = with_commas - with_points

    def respelled(name: str, cell: object, row: Row) -> object:
        if not isinstance(cell, str) or name in with_points or plain_name(name) not in columns:
            return cell
        if _EITHER.fullmatch(cell):
            # It is settled only by a column of decimal commas that holds it: its own, or another
            # in the same row, as where a response repeats its gold.
            if all(row.get(column) != cell for column in only_commas):
                if plain_name(name) in _NOT_GOLDS or (with_points and not with_commas):
                    return cell
                raise RowError(
                    f"between semicolons, {cell} in {name!r} may have a decimal comma or a decimal "
                    "point. Save the table with commas between its cells"
                )
        elif not _COMMA.fullmatch(cell):
            return cell
        note(f"its cells are split by semicolons, so in {name!r} 2,5 is 2.5 and 1.200 is 1200")
        return cell.translate(_TO_POINT)

    for line, content in records:
        try:
            if isinstance(content, dict):
                content = {name: respelled(name, cell, content) for name, cell in content.items()}
        except RowError as error:
            content = error
        yield Record(line, content)


def note_unclear_numbers(
    records: Iterator[Record], columns: Collection[str], note: Note
) -> Iterator[Record]:
    """Warn of golds such as 2,5 and (3), but keep them: they may be two roots, and an option."""
    rows, records = _peek(records)
    with_commas = _columns_with(_COMMA, rows) - _columns_with(_POINT, rows)
    for names, doubt in (
        (with_commas, "2,5 is read as a list; for a decimal, write 2.5"),
        (
            _columns_with(_LEDGER_NEGATIVE, rows),
            "(3) or 3- is not read as negative; for that, write -3",
        ),
    ):
        for name in sorted(names):
            if plain_name(name) in columns and plain_name(name) not in _NOT_GOLDS:
                note(f"in {name!r}, a cell such as {doubt}")
    return records


def _peek(records: Iterator[Record]) -> tuple[list[Row], Iterator[Record]]:
    """The first rows, and all of the records, including those."""
    head = list(islice(records, _SAMPLE_ROWS))
    rows = [record.content for record in head if isinstance(record.content, dict)]
    return rows, chain(head, records)


def _columns_with(spelling: re.Pattern[str], rows: list[Row]) -> set[str]:
    """The columns in which some cell can only be a number of that spelling."""
    cells = ((name, cell) for row in rows for name, cell in row.items() if isinstance(cell, str))
    return {
        name for name, cell in cells if spelling.fullmatch(cell) and not _EITHER.fullmatch(cell)
    }
