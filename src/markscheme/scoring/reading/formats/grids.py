"""From lines of cells to rows, for both CSV and Excel. Titles may stand above the header."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from markscheme.parsers.columns import plain_name
from markscheme.parsers.json_numbers import from_json
from markscheme.scoring.reading.formats.flattened import KEY, restored
from markscheme.scoring.reading.formats.formula_guard import unguarded
from markscheme.scoring.reading.records import Record, Row, RowError

MAX_TITLE_ROWS = 20
_OUR_COLUMNS = frozenset([KEY, "sample_count"])
"""A table with one of these was written by `score` or `filter`, so its formulas are guarded."""


class Header(NamedTuple):
    """A row that may be the header. Of two such tuples, the greater is the likelier."""

    known_names: int = -1
    has_several_names: bool = False
    negated_index: int = 0
    width: int = 0

    @property
    def rows_above(self) -> int:
        return -self.negated_index


def header_of(top_rows: Iterable[list[str]], known_names: Collection[str]) -> Header:
    """The row with the most known column names, or else the first that has several cells."""
    best = Header()
    for index, cells in enumerate(top_rows):
        names = [plain_name(cell) for cell in cells if cell.strip()]
        known = len(set(names).intersection(known_names))
        best = max(best, Header(known, len(names) > 1, -index, len(names)))
    return best


def grid_records(
    lines: Iterator[tuple[int, list[str] | RowError]], pad: bool = False
) -> Iterator[Record]:
    """The first line is the header. Blank lines and repeats of the header are skipped.

    With `pad`, a line or header that is too short is filled up with empty cells.
    """
    _, names = next(lines, (0, list[str]()))
    if isinstance(names, RowError):
        raise names
    header = [name.strip() for name in names]
    plain_names = [plain_name(name) for name in header if name]
    for name in plain_names:
        if plain_names.count(name) > 1:
            raise ValueError(f"two columns are called {name!r}")
    for line, cells in lines:
        if isinstance(cells, RowError):
            yield Record(line, cells)
        elif "".join(cells).strip() and [cell.strip() for cell in cells] != header:
            if pad:
                header += [""] * (len(cells) - len(header))
                cells += [""] * (len(header) - len(cells))
            yield Record(line, _row(header, cells))


def _row(header: list[str], cells: list[str]) -> Row | RowError:
    if "".join(cells[len(header) :]).strip():
        return RowError(f"{len(cells)} cells under {len(header)} headings; is a quote missing?")
    if not _OUR_COLUMNS.isdisjoint(header):
        header, cells = list(map(unguarded, header)), list(map(unguarded, cells))
    pairs = enumerate(zip(header, cells, strict=False), 1)
    row = {name or f"column_{n}": cell for n, (name, cell) in pairs if name or cell}
    return restored(row) or {name: _list_or_text(cell) for name, cell in row.items()}


def _list_or_text(cell: str) -> Any:
    """A list of aliases or of messages can be stored in a cell only as JSON."""
    if cell.startswith(('["', '[{"')):
        with suppress(ValueError, RecursionError):
            return from_json(cell)
    return cell
