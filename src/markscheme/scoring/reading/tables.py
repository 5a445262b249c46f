"""CSV and TSV. Every cell stays text, so that 007 and 1/2 are never retyped."""

from __future__ import annotations

import contextlib
import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from markscheme.parsers.columns import plain_name
from markscheme.parsers.json_numbers import from_json
from markscheme.scoring.reading.decoding import open_text
from markscheme.scoring.reading.flat import KEY, restored
from markscheme.scoring.reading.records import Record, Row, RowError

_DELIMITERS = ",\t;|"
_MAX_TITLE_ROWS = 20
_OUR_COLUMNS = frozenset([KEY, "sample_count"])
"""Those of `score` and `filter`, in whose tables an apostrophe is a guard."""
_FORMULA = re.compile(r"'*\s*[-+=@\t\r＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")


def guarded(text: str) -> str:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def table_records(path: Path, known_names: Collection[str]) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)
    delimiter, title_rows = _find_header(path, known_names)
    with open_text(path) as file:
        reader = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True)
        header = [name.strip() for name in next(islice(reader, title_rows, None), [])]
        named = [plain_name(name) for name in header if name]
        if twice := next((name for name in named if named.count(name) > 1), None):
            raise ValueError(f"two columns are called {twice!r}")
        while True:
            line = reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                yield Record(line, RowError(f"bad quoting, up to line {reader.line_num}: {error}"))
                continue
            if "".join(cells).strip() and [cell.strip() for cell in cells] != header:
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


def _find_header(path: Path, known_names: Collection[str]) -> tuple[str, int]:
    """The delimiter and row that show the most known column names, or else the most columns."""
    candidates = []
    for delimiter in _DELIMITERS:
        with open_text(path) as file, contextlib.suppress(csv.Error):
            rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            for place, cells in enumerate(islice(rows, _MAX_TITLE_ROWS)):
                names = [plain_name(cell) for cell in cells if cell.strip()]
                known = len(set(names).intersection(known_names))
                candidates.append((known, len(names) > 1, -place, len(names), delimiter))
    if not candidates:
        return ",", 0
    _, _, negated_place, _, delimiter = max(candidates)
    return delimiter, -negated_place
