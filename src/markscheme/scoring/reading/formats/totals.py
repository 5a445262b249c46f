"""Leave out the rows that people add to a table: units under the header, and totals at the end."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from markscheme.parsers.columns import is_blank
from markscheme.scoring.reading.records import Note, Record, Row

_NUMBER = re.compile(r"[-+$€£]?\d[\d., /]*(?:[eE][-+]?\d+)? ?%?|#[A-Z/0]+!|=[A-Z]+\(.*")
_UNIT = re.compile(r"[^\d\s]{1,12}")
_BRACKETED = re.compile(r"(?!.[ivx]+.$)(?:\([a-z %/]{3,20}\)|\[[a-z %/]{3,20}\])")
"""Such as `(text)`, but not an option such as `(iii)`."""
_TOTAL_LABEL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|totale|sum(?:me|ma)?|gesamt\w*|итого|[合总]计|合計"
    r"|average|avg|mean|median|std\.? ?dev|overall|accuracy|moyenne|mittelwert|promedio|平均)"
    r"(?: ?\(.{1,20}\))?",
    re.IGNORECASE,
)


def without_units_and_totals(records: Iterator[Record], note: Note) -> Iterator[Record]:
    """Each row that is left out is noted, since a real one could look the same."""
    head = list(islice(records, 2))
    if len(head) == 2 and _names_units(_filled(head[0]), _filled(head[1])):
        note(f"row {head[0].line} names units, and is left out")
        del head[0]
    above = _RowsAbove()
    # What looks like a total is held back. If more data follows, it was data too.
    held: list[tuple[Record, bool]] = []
    for record in chain(head, records):
        cells = _filled(record)
        is_total = above.is_total(cells, follows_total=bool(held))
        if is_total or (held and len(cells) == 1):  # a lone cell may be a footnote
            held.append((record, is_total))
            continue
        above.add(cells)
        yield from (earlier for earlier, _ in held)
        held.clear()
        yield record
    for record, is_total in held:
        if is_total:
            note(f"row {record.line} sums up the others, and is left out")
        else:
            yield record


class _RowsAbove:
    """What is needed of the data so far to tell whether a row is its total."""

    def __init__(self) -> None:
        self.sums: dict[str, float] = defaultdict(float)
        self.counts = Counter[str]()
        self.last: Row = {}
        self.labels = set[str]()
        """Labels that rows of data have had: "sum" may be a kind of problem."""

    def add(self, cells: Row) -> None:
        self.last = cells
        if label := _total_label(cells):
            self.labels.add(label)
        for name, cell in cells.items():
            if (value := _value(cell)) is not None:
                self.sums[name] += value
                self.counts[name] += 1

    def is_total(self, cells: Row, follows_total: bool) -> bool:
        """A total has two of these: a label such as "Total", an empty cell, and a true sum."""
        if not (self.last and cells):
            return False
        label = _total_label(cells)
        if not label:
            first_column = next(iter(self.last))
            if first_column in cells:
                return False
            return all(self._is_sum(name, cell) for name, cell in cells.items())
        _, *figures = cells.items()
        if label in self.labels or not all(_is_number(cell) for _, cell in figures):
            return False
        if follows_total or _has_gap(cells, self.last):
            return True
        return any(self._is_sum(name, cell) or self._is_mean(name, cell) for name, cell in figures)

    def _is_sum(self, name: str, cell: Any) -> bool:
        total = round(self.sums[name], 6)
        return self.counts[name] > 1 and total != 0 and _value(cell) == total

    def _is_mean(self, name: str, cell: Any) -> bool:
        total, count, value = self.sums[name], self.counts[name], _value(cell)
        return count > 1 and any(value == round(total / count, places) for places in range(1, 16))


def _filled(record: Record) -> Row:
    cells = record.content if isinstance(record.content, dict) else {}
    return {name: cell for name, cell in cells.items() if not is_blank(cell)}


def _has_gap(cells: Row, neighbour: Row) -> bool:
    """Whether a column is empty here and filled in the neighbouring row."""
    return not neighbour.keys() <= cells.keys()


def _total_label(cells: Row) -> str:
    """The first filled cell, if it is a word such as "Total"."""
    first = next(iter(cells.values()), "")
    return first if isinstance(first, str) and _TOTAL_LABEL.fullmatch(first.strip(" :.")) else ""


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float | str) and bool(_NUMBER.fullmatch(str(cell).strip()))


def _value(cell: Any) -> float | None:
    if _is_number(cell):
        with suppress(ValueError):
            return float(str(cell).replace(",", "."))
    return None


def _names_units(cells: Row, below: Row) -> bool:
    """Whether every filled cell is a unit: `(text)` above anything, or `cm` above a number."""
    for name, cell in cells.items():
        if _BRACKETED.fullmatch(str(cell)) and not _BRACKETED.fullmatch(str(below.get(name))):
            continue
        # A bare word could be a real answer, so some other cell must be empty.
        if _has_gap(cells, below) and _UNIT.fullmatch(str(cell)) and _is_number(below.get(name)):
            continue
        return False
    return bool(cells)
