"""Read a Hugging Face `ClassLabel`, which is stored as a number, by the name that models give."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from markscheme.parsers.columns import is_filled, plain_name, usual_values
from markscheme.scoring.reading.records import SAMPLE_ROWS, Note, Row


class ClassName(str):
    """A class's name that keeps its number too, for a column of labels that means 0 and 1."""

    number: int


def with_class_names(
    rows: Iterator[Row], classes: Mapping[str, Any], known_names: Collection[str], note: Note
) -> Iterator[Row]:
    """`classes` gives each `ClassLabel` column's names. A hidden gold, -1, becomes None."""
    head = list(islice(rows, SAMPLE_ROWS))
    classes = {column: names for column, names in classes.items() if isinstance(names, list)}
    by_number = {}
    for column, names in classes.items():
        if plain_name(column) in known_names and not _numbers_are_meant(names, head, classes):
            by_number[column] = {number: _named(name, number) for number, name in enumerate(names)}
            note(f"the classes in {column!r} are read by their names, not their numbers")
    for row in chain(head, rows):
        yield row | {column: names.get(row[column]) for column, names in by_number.items()}


def _named(text: str, number: int) -> ClassName:
    name = ClassName(text)
    name.number = number
    return name


def _numbers_are_meant(names: list[str], rows: list[Row], classes: Collection[str]) -> bool:
    """Whether the responses are the classes' numbers, or a number says which option is right."""
    numbers = list(map(str, range(len(names))))
    if names == numbers:
        return True
    responses = [cell for row in rows for cell in _responses(row, classes)]
    if not all(map(str.isdecimal, names)):
        return bool(responses) and set(map(str, responses)).issubset(numbers)
    has_options = any(plain_name(name) in ("choices", "options") for row in rows for name in row)
    return has_options or {type(cell) for cell in responses} == {int}


def _responses(row: Row, classes: Collection[str]) -> list[Any]:
    others = {name: cell for name, cell in row.items() if name not in classes and is_filled(cell)}
    for found in usual_values(others, "response"):
        if found:
            return list(found.values())
    return []
