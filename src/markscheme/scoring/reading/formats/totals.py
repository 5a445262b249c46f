"""The rows that people put around a table's data: units under the header, and totals below."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, starmap
from typing import Any

from markscheme.parsers.columns import is_blank
from markscheme.scoring.reading.records import Note, Record, Row

_NUMBER = re.compile(r"[-+$€£]?\d[\d., /]*(?:[eE][-+]?\d+)? ?%?|#[A-Z/0]+!|=[A-Z]+\(.*")
_UNIT = re.compile(r"[^\d\s]{1,12}")
_BRACKETED = re.compile(r"(?!.[ivx]+.$)(?:\([a-z %/]{3,20}\)|\[[a-z %/]{3,20}\])")
_SUMMING = re.compile(
    r"(?:(?:grand |sub-?)?totals?|totale|sum(?:me|ma)?|gesamt\w*|итого|[合总]计|合計"
    r"|average|avg|mean|median|std\.? ?dev|overall|accuracy|moyenne|mittelwert|promedio|平均)"
    r"(?: ?\(.{1,20}\))?",
    re.IGNORECASE,
)


def without_margins(records: Iterator[Record], note: Note) -> Iterator[Record]:
    """Each row that is left out is noted, since a real one could look the same."""
    head = list(islice(records, 2))
    if len(head) == 2 and _names_units(*map(_filled, head)):
        note(f"row {head.pop(0).line} names units, and is left out")
    above, held = _Above(), list[tuple[Record, bool]]()
    for record in chain(head, records):
        cells = _filled(record)
        is_total = above.is_summed_by(cells, after_total=bool(held))
        if is_total or (held and len(cells) == 1):  # a lone cell may be a footnote
            held.append((record, is_total))
            continue
        above.add(cells)
        yield from (own for own, _ in held)
        held.clear()
        yield record
    for record, is_total in held:
        if is_total:
            note(f"row {record.line} sums up the others, and is left out")
        else:
            yield record


class _Above:
    """The rows of data so far."""

    def __init__(self) -> None:
        self.sums: dict[str, float] = defaultdict(float)
        self.counts = Counter[str]()
        self.last: Row = {}
        self.labels = set[str]()
        """Such as "sum", where that is a kind of problem."""

    def add(self, cells: Row) -> None:
        self.last = cells
        if label := _label(cells):
            self.labels.add(label)
        for name, cell in cells.items():
            if (value := _value(cell)) is not None:
                self.sums[name] += value
                self.counts[name] += 1

    def is_summed_by(self, cells: Row, after_total: bool) -> bool:
        """It takes two of these: a label such as Total, an empty cell, and a true sum."""
        if not (self.last and cells):
            return False
        if not (label := _label(cells)):
            return next(iter(self.last)) not in cells and all(starmap(self._is_sum, cells.items()))
        _, *figures = cells.items()
        if label in self.labels or not all(_is_number(cell) for _, cell in figures):
            return False
        has_gap = not self.last.keys() <= cells.keys()
        return after_total or has_gap or any(self._is_sum(*x) or self._is_mean(*x) for x in figures)

    def _is_sum(self, name: str, cell: Any) -> bool:
        return self.counts[name] > 1 and _value(cell) == round(self.sums[name], 6) != 0

    def _is_mean(self, name: str, cell: Any) -> bool:
        total, count, value = self.sums[name], self.counts[name], _value(cell)
        return count > 1 and any(value == round(total / count, places) for places in range(1, 16))


def _filled(record: Record) -> Row:
    cells = record.content if isinstance(record.content, dict) else {}
    return {name: cell for name, cell in cells.items() if not is_blank(cell)}


def _label(cells: Row) -> str:
    first = next(iter(cells.values()), "")
    return first if isinstance(first, str) and _SUMMING.fullmatch(first.strip(" :.")) else ""


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float | str) and bool(_NUMBER.fullmatch(str(cell).strip()))


def _value(cell: Any) -> float | None:
    if _is_number(cell):
        with suppress(ValueError):
            return float(str(cell).replace(",", "."))
    return None


def _names_units(cells: Row, below: Row) -> bool:
    """Words such as `cm` above numbers and nothing else, or `(text)` above anything."""
    has_gap = not below.keys() <= cells.keys()
    return bool(cells) and all(
        (_BRACKETED.fullmatch(str(cell)) and not _BRACKETED.fullmatch(str(below.get(name))))
        or (has_gap and _UNIT.fullmatch(str(cell)) and _is_number(below.get(name)))
        for name, cell in cells.items()
    )
