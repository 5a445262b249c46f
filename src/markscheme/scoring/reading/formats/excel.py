"""Excel's workbooks, with each cell as the text that it shows."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time
from itertools import islice
from typing import Any

from markscheme.scoring.reading.columns import KNOWN_NAMES
from markscheme.scoring.reading.formats.decimal_commas import note_unclear_numbers
from markscheme.scoring.reading.formats.files import File
from markscheme.scoring.reading.formats.grids import MAX_TITLE_ROWS, grid_records, header_of
from markscheme.scoring.reading.formats.totals import without_units_and_totals
from markscheme.scoring.reading.records import Note, Record

_DATES = "some cells are dates, and are read as such; Excel makes one of a typed 1/2"


def data_sheets(file: File) -> tuple[list[str], list[str]]:
    """The titles of the visible sheets that hold rows, and of those that hold something else."""
    known = {}
    with _opened(file) as book:
        for sheet in book.worksheets:
            top = _top_rows(sheet)
            if sheet.sheet_state == "visible" and any(map(any, top)):
                known[sheet.title] = header_of(top, KNOWN_NAMES).known_names
    if not known:
        raise ValueError("there are no rows")
    # A sheet of notes or figures may have one known name, such as "Answer", but hardly two.
    needed = min(2, max(known.values()))
    kept = [title for title in known if known[title] >= needed]
    return kept, [title for title in known if title not in kept]


def sheet_records(
    file: File, title: str, known_names: Collection[str], note: Note
) -> Iterator[Record]:
    with _opened(file) as book:
        header = header_of(_top_rows(book[title]), known_names)
        lines = islice(enumerate(_grid(book[title], note), 1), header.rows_above, None)
        records = note_unclear_numbers(grid_records(lines, pad=True), known_names, note)
        yield from without_units_and_totals(records, note)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    import openpyxl  # which is slow to import

    with file.open() as raw:
        with warnings.catch_warnings():  # of styles and extensions that it would not save again
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(raw, read_only=True, data_only=True)
        with closing(book):
            yield book


def _top_rows(sheet: Any) -> list[list[str]]:
    return list(islice(_grid(sheet, lambda note: None), MAX_TITLE_ROWS))


def _grid(sheet: Any, note: Note) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some writers state a size that would cut the sheet short
    for cells in sheet.iter_rows():
        if any(isinstance(cell.value, date) for cell in cells):
            note(_DATES)
        yield list(map(_shown, cells))


def _shown(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and cell.number_format.endswith("%"):
        return f"{100 * value:.15g}%"
    if isinstance(value, float):  # Excel keeps 15 digits
        return f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(unescape(str(value)))
