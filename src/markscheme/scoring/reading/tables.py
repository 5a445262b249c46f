"""CSV and TSV. Every cell stays text, so that 007 and 1/2 are never retyped."""

from __future__ import annotations

import contextlib
import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from markscheme.parsers.columns import plain_name
from markscheme.parsers.json_numbers import from_json
from markscheme.scoring.reading.columns import IDS
from markscheme.scoring.reading.flat import KEY, restored
from markscheme.scoring.reading.formats.decimal_commas import with_decimal_points, with_doubts_noted
from markscheme.scoring.reading.formats.files import File
from markscheme.scoring.reading.records import Note, Record, Row, RowError

_DELIMITERS = ",\t;|"
MAX_TITLE_ROWS = 20
_OUR_COLUMNS = frozenset([KEY, "sample_count"])
"""Those of `score` and `filter`, in whose tables an apostrophe is a guard."""
_FORMULA = re.compile(r"'*\s*[-+=@\t\r＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")


def guarded(text: str) -> str:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


class Header(NamedTuple):
    """The fields are in the order in which they make a row likelier to be the header."""

    known: int = -1
    has_several: bool = False
    negated_place: int = 0
    width: int = 0

    @property
    def place(self) -> int:
        return -self.negated_place


def header_of(rows: Iterable[list[str]], known_names: Collection[str]) -> Header:
    """The row that shows the most known column names, or else the first of several columns."""
    best = Header()
    with contextlib.suppress(csv.Error):
        for place, cells in enumerate(islice(rows, MAX_TITLE_ROWS)):
            names = [plain_name(cell) for cell in cells if cell.strip()]
            known = len(set(names).intersection(known_names))
            best = max(best, Header(known, len(names) > 1, -place, len(names)))
    return best


def table_records(file: File, known_names: Collection[str], note: Note) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)
    header, delimiter = max((_header(file, own, known_names), own) for own in _DELIMITERS)
    with file.text() as text:
        reader = csv.reader(text, delimiter=delimiter, strict=True, skipinitialspace=True)
        records = grid_records(islice(_lines(reader), header.place, None))
        columns = set(known_names).difference(IDS)
        if delimiter == ";":
            records = with_decimal_points(records, columns, note)
        yield from with_doubts_noted(records, columns, note)


def _header(file: File, delimiter: str, known_names: Collection[str]) -> Header:
    with file.text() as text:
        return header_of(csv.reader(text, delimiter=delimiter, skipinitialspace=True), known_names)


def _lines(reader: Any) -> Iterator[tuple[int, list[str] | RowError]]:
    while True:
        line = reader.line_num + 1
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield line, RowError(f"bad quoting, up to line {reader.line_num}: {error}")


def grid_records(
    lines: Iterator[tuple[int, list[str] | RowError]], is_padded: bool = False
) -> Iterator[Record]:
    """The first line is the header. With `is_padded`, a short line ends in empty cells."""
    _, names = next(lines, (0, list[str]()))
    if isinstance(names, RowError):
        raise names
    header = [name.strip() for name in names]
    named = [plain_name(name) for name in header if name]
    if twice := next((name for name in named if named.count(name) > 1), None):
        raise ValueError(f"two columns are called {twice!r}")
    for line, cells in lines:
        if isinstance(cells, RowError):
            yield Record(line, cells)
        elif "".join(cells).strip() and [cell.strip() for cell in cells] != header:
            if is_padded:
                header += [""] * (len(cells) - len(header))
                cells += [""] * (len(header) - len(cells))
            yield Record(line, _row(header, cells))


def _row(header: list[str], cells: list[str]) -> Row | RowError:
    if "".join(cells[len(header) :]).strip():
        return RowError(f"{len(cells)} cells under {len(header)} headings; is a quote missing?")
    if not _OUR_COLUMNS.isdisjoint(header):
        header, cells = list(map(_unguarded, header)), list(map(_unguarded, cells))
    pairs = enumerate(zip(header, cells, strict=False), 1)
    row = {name or f"column_{n}": cell for n, (name, cell) in pairs if name or cell}
    return restored(row) or {name: _listed(cell) for name, cell in row.items()}


def _listed(cell: str) -> Any:
    """Aliases and messages can only be stored in a cell as JSON."""
    if cell.startswith(('["', '[{"')):
        with contextlib.suppress(ValueError, RecursionError):
            return from_json(cell)
    return cell
