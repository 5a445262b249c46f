"""Rows, the records that carry them with their line numbers, and paths to their fields."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from markscheme.parsers.columns import plain_name
from markscheme.parsers.json_numbers import from_json

Row: TypeAlias = dict[str, Any]
Note: TypeAlias = Callable[[str], object]
"""Tells the user something about how a file was read."""

SAMPLE_ROWS = 200
"""How many of a file's first rows are looked at to learn its columns."""


class RowError(ValueError):
    """One row cannot be used. The others still can."""


class Record(NamedTuple):
    line: int
    content: str | Row | RowError
    """Text is a line of JSON. It stays unparsed so that the worker processes share that work."""

    def row(self) -> Row:
        if isinstance(self.content, RowError):
            raise self.content
        if not isinstance(self.content, str):
            return self.content
        try:
            parsed = from_json(self.content)
        except (ValueError, RecursionError) as error:
            cause = f"{getattr(error, 'msg', error)}, in a line that begins {self.content[:20]!r}"
            raise RowError(f"not valid JSON: {cause}") from None
        return as_row(parsed)


def as_row(value: Any) -> Row:
    if not isinstance(value, dict):
        raise RowError(f"expected an object with columns, not {type(value).__name__}")
    return value


def numbered(items: Iterable[Any]) -> Iterator[Record]:
    """Records for a format that has no lines: the rows are counted from 1 instead."""
    for number, item in enumerate(items, 1):
        try:
            yield Record(number, item if isinstance(item, RowError) else as_row(item))
        except RowError as error:
            yield Record(number, error)


def label(value: Any) -> str:
    """An id or a category as text, so that 7, 7.0 and " 7" are equal, as are both forms of é."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, float) and value.is_integer():  # pandas makes floats of ids with gaps
        return str(int(value))
    return "" if value is None else str(value)


def encodable(text: str) -> str:
    """The text with each lone surrogate written as an escape, since UTF-8 cannot encode one."""
    return text.encode(errors="backslashreplace").decode()


def lookup(value: Any, path: str) -> Any:
    """The field at a path such as `doc.answer` or `choices.*.text`. Raises KeyError."""
    if isinstance(value, dict) and path in value:
        return value[path]
    head, _, rest = path.replace("[", ".").replace("]", "").partition(".")
    if isinstance(value, list) and head == "*":
        return [lookup(item, rest) if rest else item for item in value]
    is_index = head.removeprefix("-").isdecimal()
    if isinstance(value, list) and is_index and -len(value) <= int(head) < len(value):
        found = value[int(head)]
    elif isinstance(value, dict) and head in value:
        found = value[head]
    elif isinstance(value, dict):
        found = {plain_name(key): item for key, item in value.items()}[plain_name(head)]
    else:
        raise KeyError(path)
    return lookup(found, rest) if rest else found


def has(row: Mapping[str, Any], path: str) -> bool:
    try:
        lookup(row, path)
    except KeyError:
        return False
    return True


def get(row: Mapping[str, Any], path: str | None) -> Any:
    try:
        return lookup(row, path) if path else None
    except KeyError:
        return None


def with_only(value: Any, path: list[str], index: int) -> Any:
    """A copy of a row in which the list of samples at `path` holds only the one at `index`."""
    if not path or path[0] == "*":
        return value[index : index + 1]
    key = int(path[0]) if isinstance(value, list) else path[0]
    if isinstance(value, dict) and key not in value:
        return value
    copy = value.copy()
    copy[key] = with_only(value[key], path[1:], index)
    return copy
