"""CSV and TSV. Every cell stays text, so that 007 and 1/2 are never retyped."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from statistics import fmean
from typing import Any

from markscheme.scoring.reading.columns import IDS
from markscheme.scoring.reading.formats.decimal_commas import (
    note_unclear_numbers,
    with_decimal_points,
)
from markscheme.scoring.reading.formats.files import File
from markscheme.scoring.reading.formats.grids import MAX_TITLE_ROWS, Header, grid_records, header_of
from markscheme.scoring.reading.formats.totals import without_units_and_totals
from markscheme.scoring.reading.records import Note, Record, RowError

_DELIMITERS = ",\t;|"


def csv_records(file: File, known_names: Collection[str], note: Note) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)
    *_, header, delimiter = max(_split_by(each, file, known_names) for each in _DELIMITERS)
    with file.text() as text:
        reader = csv.reader(text, delimiter=delimiter, strict=True, skipinitialspace=True)
        records = grid_records(islice(_numbered_lines(reader), header.rows_above, None))
        columns = set(known_names).difference(IDS)
        if delimiter == ";":
            records = with_decimal_points(records, columns, note)
        yield from without_units_and_totals(note_unclear_numbers(records, columns, note), note)


def _split_by(
    delimiter: str, file: File, known_names: Collection[str]
) -> tuple[int, float, Header, str]:
    """How well a delimiter suits: by the known names in its header, then by the rows that fit."""
    rows = list(_top_rows(file, delimiter))
    header, fitting = header_of(rows, known_names), 0.0
    if header.has_several_names:
        width = len(rows[header.rows_above])
        fitting = fmean(len(row) == width for row in rows if row)
    return header.known_names, fitting, header, delimiter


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
