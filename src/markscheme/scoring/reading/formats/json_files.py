"""JSON Lines, and JSON documents with the rows somewhere in them."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import IO, Any

from markscheme.parsers.columns import plain_name
from markscheme.parsers.json_numbers import DECODER
from markscheme.scoring.reading.formats.files import File
from markscheme.scoring.reading.formats.inspect_logs import sample_row
from markscheme.scoring.reading.records import Record, Row, numbered

_BLOCK = 1 << 20
_OPENS_LIST = re.compile(r"\s*\[\s*[{\]]")
_OPENS_INDENTED = re.compile(r"\s*\{[ \t]*[\r\n]")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


class BrokenJsonError(ValueError):
    def __init__(self, error: json.JSONDecodeError, lines_before: int = 0) -> None:
        found = error.doc[error.pos : error.pos + 20]
        super().__init__(f"not valid JSON: {error.msg}" + (f", before {found!r}" if found else ""))
        self.lineno = lines_before + error.lineno


def json_records(file: File, named_jsonl: bool, known_names: Collection[str]) -> Iterator[Record]:
    """The content decides how the file is read. Its name counts only where that is unclear."""
    with file.text() as text:
        lines = iter(lambda: text.readline(_BLOCK), "")
        opening = "".join(islice(filter(str.strip, lines), 2))
    # Looking for one kind of line end is several times as fast as looking for all.
    with file.text("\n" if "\n" in opening else "") as text:
        if _OPENS_LIST.match(opening):
            yield from numbered(_list_items(text))
        elif not _OPENS_INDENTED.match(opening) and (named_jsonl or _has_a_row_a_line(file)):
            for number, line in enumerate(text, 1):
                if content := line.strip("\ufeff \t\r\n\x1a"):
                    yield Record(number, content)
        else:
            values = list(_values(text.read()))
            yield from numbered(_rows_of(values[0], known_names) if len(values) == 1 else values)


def _has_a_row_a_line(file: File) -> bool:
    with file.text() as text:
        lines = filter(str.strip, text)
        first, second = next(lines, ""), next(lines, "")
    return bool(second) and (_is_object(first) or _is_object(second))


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _list_items(file: IO[str]) -> Iterator[Any]:
    """The items of a top-level list, or of several in a row, without holding them all."""
    text, position, lines_dropped, inside = "", 0, 0, False
    while True:
        position = _after_gap(text, position)
        if text.startswith("]" if inside else "[", position):
            position, inside = position + 1, not inside
            continue
        try:
            item, position = DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            # The item may only be cut off by the block's end. Doubling keeps the retries linear.
            if more := file.read(max(_BLOCK, len(text) - position)):
                lines_dropped += text.count("\n", 0, position)
                text, position = text[position:] + more, 0
            elif inside or position < len(text):
                raise BrokenJsonError(error, lines_dropped) from None
            else:
                return
        else:
            yield item


def _values(text: str) -> Iterator[Any]:
    """Each top-level value. Several indented objects may follow one another, as jq writes them."""
    position = 0
    while (position := _after_gap(text, position)) < len(text):
        try:
            value, position = DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise BrokenJsonError(error) from None
        yield value


def _after_gap(text: str, position: int) -> int:
    gap = _BETWEEN_ITEMS.match(text, position)
    return gap.end() if gap else position


def _rows_of(document: Any, known_names: Collection[str]) -> list[Any]:
    """The rows in a document: it may be a table, hold one under a key, or be a single row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if "eval" in document and "samples" in document:  # an Inspect log
        return list(map(sample_row, document["samples"] or ()))
    if rows := _as_table(document, known_names):
        return rows
    tables = {key: _as_table(value, known_names) for key, value in document.items()}
    tables = {key: rows for key, rows in tables.items() if rows}
    keys = [key for key, rows in tables.items() if _looks_like_row(rows[0], known_names)]
    # A single row may hold lists of objects too, such as its steps.
    if not _looks_like_row(document, known_names):
        if len(keys) > 1:
            named = " and ".join(map(repr, keys))
            raise ValueError(f"there are rows under {named}; keep one of them")
        if not keys:
            keys = [key for key in tables if isinstance(document[key], list)] or list(tables)
    return tables[keys[0]] if len(keys) == 1 else [document]


def _as_table(value: Any, known_names: Collection[str]) -> list[Any]:
    """The rows of a list of objects, of objects by id, or of pandas' layout by column; else []."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        is_conversation = "role" in value[0] or "from" in value[0]
        return [] if is_conversation else value
    if not isinstance(value, dict) or not all(isinstance(item, dict) for item in value.values()):
        return []
    items = list(value.values())
    if len(items) > 1 and all(key.isdigit() for item in items for key in item):
        return [{name: cells.get(key) for name, cells in value.items()} for key in items[0]]
    are_alike = len(items) > 1 and all(item.keys() == items[0].keys() for item in items)
    if are_alike or sum(_looks_like_row(item, known_names) for item in items) > len(items) / 2:
        return [{"id": key, **row} for key, row in value.items()]
    return []


def _looks_like_row(value: Row, known_names: Collection[str]) -> bool:
    return sum(plain_name(name) in known_names for name in value) >= 2
