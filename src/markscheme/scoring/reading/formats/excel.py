"""Excel's workbooks, with each cell as the text that it shows."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time
from itertools import islice
from typing import Any

from markscheme.scoring.reading.formats.decimal_commas import with_doubts_noted
from markscheme.scoring.reading.formats.files import File
from markscheme.scoring.reading.records import Note, Record
from markscheme.scoring.reading.tables import MAX_TITLE_ROWS, grid_records, header_of

_DATES = "some cells are dates, and are read as such; Excel makes one of a typed 1/2"


def sheets_of(file: File, known_names: Collection[str]) -> dict[str, int]:
    """Those that show and hold something, with how many known names each has in its header."""
    found = {}
    with _opened(file) as book:
        for sheet in book.worksheets:
            top = list(islice(_grid(sheet, str), MAX_TITLE_ROWS))
            if sheet.sheet_state == "visible" and any(map(any, top)):
                found[sheet.title] = header_of(top, known_names).known
    return found


def sheet_records(
    file: File, title: str, known_names: Collection[str], note: Note
) -> Iterator[Record]:
    with _opened(file) as book:
        header = header_of(_grid(book[title], str), known_names)
        rows = islice(enumerate(_grid(book[title], note), 1), header.place, None)
        yield from with_doubts_noted(grid_records(rows, is_padded=True), known_names, note)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    import openpyxl  # which is slow to import

    with file.open() as raw:
        with warnings.catch_warnings():  # of styles and extensions that it would not save again
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(raw, read_only=True, data_only=True)
        with closing(book):
            yield book


def _grid(sheet: Any, note: Callable[[str], object]) -> Iterator[list[str]]:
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
