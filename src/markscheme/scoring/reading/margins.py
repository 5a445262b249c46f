"""The rows that people put around a table's data: units under the header, and totals below."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from markscheme.parsers.columns import is_blank
from markscheme.scoring.reading.records import Note, Record

_NUMBER = re.compile(r"[-+$€£]?\d[\d., /]*(?:[eE][-+]?\d+)? ?%?|#[A-Z/0]+!|=[A-Z]+\(.*")
_UNIT = re.compile(r"[^\d\s]{1,12}")
_BRACKETED = re.compile(r"\([a-z %/]{3,20}\)|\[[a-z %/]{3,20}\]")
_SUMMING = re.compile(
    r"(?:grand |sub-?)?totals?|totale|sum(?:me|ma)?|gesamt\w*|итого|[合总]计|合計"
    r"|average|avg|mean|overall|accuracy|moyenne|mittelwert|promedio|平均",
    re.IGNORECASE,
)


def without_margins(records: Iterator[Record], note: Note) -> Iterator[Record]:
    """Each row that is left out is noted, since a real one could look the same."""
    head = list(islice(records, 2))
    if len(head) == 2 and _names_units(*map(_cells, head)):
        note(f"row {head.pop(0).line} names units, and is left out")
    held: list[Record] = []
    labels = set[str]()  # such as "sum", where that is a kind of problem
    for number, record in enumerate(chain(head, records)):
        label, *others = [cell for cell in _cells(record) if not is_blank(cell)] or [""]
        is_summing = isinstance(label, str) and _SUMMING.fullmatch(label.strip(" :."))
        if is_summing and number and label not in labels and all(map(_is_number, others)):
            held.append(record)
            continue
        if is_summing:
            labels.add(label)
        yield from held
        held.clear()
        yield record
    for record in held:
        note(f"row {record.line} sums up the others, and is left out")


def _cells(record: Record) -> list[Any]:
    return list(record.content.values()) if isinstance(record.content, dict) else []


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float | str) and bool(_NUMBER.fullmatch(str(cell).strip()))


def _names_units(cells: list[Any], below: list[Any]) -> bool:
    """Words such as `cm` above numbers and nothing else, or `(text)` above anything."""
    filled = [(str(a), b) for a, b in zip(cells, below, strict=False) if not is_blank(a)]
    has_gap = len(filled) < len(cells)
    return bool(filled) and all(
        (_BRACKETED.fullmatch(cell) and not _BRACKETED.fullmatch(str(under)))
        or (has_gap and _UNIT.fullmatch(cell) and _is_number(under))
        for cell, under in filled
    )
