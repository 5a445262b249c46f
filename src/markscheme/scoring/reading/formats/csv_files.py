"""CSV and TSV. Every cell stays text, so that 007 and 1/2 are never retyped."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from markscheme.scoring.reading.columns import IDS
from markscheme.scoring.reading.formats.decimal_commas import (
    note_unclear_numbers,
    with_decimal_points,
)
from markscheme.scoring.reading.formats.files import File
from markscheme.scoring.reading.formats.grids import MAX_TITLE_ROWS, grid_records, header_of
from markscheme.scoring.reading.formats.totals import without_units_and_totals
from markscheme.scoring.reading.records import Note, Record, RowError

_DELIMITERS = ",\t;|"


def csv_records(file: File, known_names: Collection[str], note: Note) -> Iterator[Record]:
    """The delimiter is the one that gives the likeliest header."""
    csv.field_size_limit(2**31 - 1)
    header, delimiter = max(
        (header_of(_top_rows(file, each), known_names), each) for each in _DELIMITERS
    )
    with file.text() as text:
        reader = csv.reader(text, delimiter=delimiter, strict=True, skipinitialspace=True)
        records = grid_records(islice(_numbered_lines(reader), header.rows_above, None))
        columns = set(known_names).difference(IDS)
        if delimiter == ";":
            records = with_decimal_points(records, columns, note)
        yield from without_units_and_totals(note_unclear_numbers(records, columns, note), note)


def _top_rows(file: File, delimiter: str) -> Iterator[list[str]]:
    with file.text() as text, suppress(csv.Error):
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        yield from islice(reader, MAX_TITLE_ROWS)


def _numbered_lines(reader: Any) -> Iterator[tuple[int, list[str] | RowError]]:
    """Each row's cells, with the line on which it starts. Reading goes on after a broken row."""
    while True:
        line = reader.line_num + 1
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield line, RowError(f"bad quoting, up to line {reader.line_num}: {error}")
