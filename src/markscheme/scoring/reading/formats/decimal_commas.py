"""Numbers that spreadsheets spell their own way, such as 2,5 and 1.200 between semicolons."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice

from markscheme.parsers.columns import USUAL, plain_name
from markscheme.scoring.reading.records import Note, Record, Row, RowError

_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3} ?%?")
_COMMA = re.compile(
    r"[-+]?(?:\d+,\d+(?:[eE][-+]?\d+)?|[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})) ?%?"
)
_POINT = re.compile(r"[-+]?(?:\d*\.\d+|[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,})) ?%?")
_OWED = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")
_TO_POINT = str.maketrans(",", ".", ".")
_NOT_GOLDS = frozenset(" ".join(USUAL["response"] + USUAL["prompt"]).split())
_SAMPLE = 1000


def with_decimal_points(
    records: Iterator[Record], columns: Collection[str], note: Note
) -> Iterator[Record]:
    """Respell the cells that are one number, in the `columns` that never use a decimal point."""
    head = list(islice(records, _SAMPLE))
    rows = [record.content for record in head if isinstance(record.content, dict)]
    pointed, with_commas = _columns_with(_POINT, rows), _columns_with(_COMMA, rows)

    def respelled(name: str, cell: object, row: Row) -> object:
        if not isinstance(cell, str) or name in pointed or plain_name(name) not in columns:
            return cell
        if not (_COMMA.fullmatch(cell) or _EITHER.fullmatch(cell)):
            return cell
        # Either reading would do, so its own column must show which, or the cell that it repeats.
        if _EITHER.fullmatch(cell) and all(row.get(own) != cell for own in with_commas - pointed):
            if plain_name(name) in _NOT_GOLDS or (pointed and not with_commas):
                return cell
            raise RowError(
                f"between semicolons, {cell} in {name!r} may have a decimal comma or a decimal "
                "point. Save the table with commas between its cells"
            )
        note(f"its cells are split by semicolons, so in {name!r} 2,5 is 2.5 and 1.200 is 1200")
        return cell.translate(_TO_POINT)

    for line, content in chain(head, records):
        try:
            if isinstance(content, dict):
                content = {name: respelled(name, cell, content) for name, cell in content.items()}
        except RowError as error:
            content = error
        yield Record(line, content)


def with_doubts_noted(
    records: Iterator[Record], columns: Collection[str], note: Note
) -> Iterator[Record]:
    """Elsewhere 2,5 is as likely two roots, and (3) an option, so these stay as they are."""
    head = list(islice(records, _SAMPLE))
    rows = [record.content for record in head if isinstance(record.content, dict)]
    with_commas = _columns_with(_COMMA, rows) - _columns_with(_POINT, rows)
    for names, doubt in (
        (with_commas, "2,5 is read as a list; for a decimal, write 2.5"),
        (_columns_with(_OWED, rows), "(3) or 3- is not read as negative; for that, write -3"),
    ):
        for name in sorted(names):
            if plain_name(name) in columns and plain_name(name) not in _NOT_GOLDS:
                note(f"in {name!r}, a cell such as {doubt}")
    return chain(head, records)


def _columns_with(spelling: re.Pattern[str], rows: list[Row]) -> set[str]:
    cells = ((name, cell) for row in rows for name, cell in row.items() if isinstance(cell, str))
    return {
        name for name, cell in cells if spelling.fullmatch(cell) and not _EITHER.fullmatch(cell)
    }
