"""JSON Lines, whole JSON documents, and Inspect's logs in either of their forms."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import IO, Any

from markscheme.parsers.columns import plain_name
from markscheme.parsers.json_numbers import DECODER
from markscheme.scoring.reading.formats.files import File
from markscheme.scoring.reading.records import Record, Row, RowError, as_row, numbered

_ATTACHMENT = "attachment://"
_BLOCK = 1 << 20
_OPENS_LIST = re.compile(r"\s*\[\s*[{\]]")
_OPENS_INDENTED = re.compile(r"\s*\{[ \t]*[\r\n]")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


class BrokenJsonError(ValueError):
    def __init__(self, error: json.JSONDecodeError, lines_before: int = 0) -> None:
        found = error.doc[error.pos : error.pos + 20]
        super().__init__(f"not valid JSON: {error.msg}" + (f", before {found!r}" if found else ""))
        self.lineno = lines_before + error.lineno


def json_records(file: File, named_lines: bool, known_names: Collection[str]) -> Iterator[Record]:
    with file.text() as text:
        lines = iter(lambda: text.readline(_BLOCK), "")
        opening = "".join(islice(filter(str.strip, lines), 2))
    # Looking for one kind of line end is several times as fast as looking for all.
    with file.text("\n" if "\n" in opening else "") as text:
        if _OPENS_LIST.match(opening):
            yield from numbered(_list_items(text))
        elif not _OPENS_INDENTED.match(opening) and (named_lines or _has_a_row_a_line(file)):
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
    """Indented objects may follow one another, as jq writes them."""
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
    def familiar(row: Row) -> int:
        return sum(plain_name(name) in known_names for name in row)

    def table_in(value: Any) -> list[Any]:
        if isinstance(value, list):
            is_table = value and isinstance(value[0], dict)
            return value if is_table and value[0].keys().isdisjoint(("role", "from")) else []
        rows = list(value.values()) if isinstance(value, dict) else []
        if not rows or not all(isinstance(row, dict) for row in rows):
            return []
        if len(rows) > 1 and all(key.isdigit() for row in rows for key in row):  # pandas, by column
            return [{name: cells.get(key) for name, cells in value.items()} for key in rows[0]]
        are_alike = len(rows) > 1 and all(row.keys() == rows[0].keys() for row in rows)
        if are_alike or 2 * sum(familiar(row) >= 2 for row in rows) > len(rows):
            return [{"id": key, **row} for key, row in value.items()]
        return []

    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if "eval" in document and "samples" in document:
        return list(map(_inspect_row, document["samples"] or ()))
    if rows := table_in(document):
        return rows
    # The rows may lie under a key, but a lone row may hold a list of objects too.
    tables = {key: rows for key, value in document.items() if (rows := table_in(value))}
    likely = {key: rows for key, rows in tables.items() if familiar(rows[0]) >= 2}
    is_row = familiar(document) >= 2
    if len(likely) > 1 and not is_row:
        raise ValueError(
            f"there are rows under {' and '.join(map(repr, likely))}; keep one of them"
        )
    listed = [rows for key, rows in tables.items() if isinstance(document[key], list)]
    found = list(likely.values()) or ([] if is_row else listed or list(tables.values()))
    return found[0] if len(found) == 1 else [document]


def inspect_records(samples: Iterable[bytes]) -> Iterator[Record]:
    return numbered(_inspect_row(DECODER.decode(sample.decode())) for sample in samples)


def _inspect_row(sample: Row) -> Row | RowError:
    """Without the event log, and with long texts put back where Inspect took them from."""
    if failure := as_row(sample).get("error"):
        return RowError(f"Inspect could not run this sample: {failure!s:.200}")
    attachments = sample.get("attachments") or {}

    def resolved(value: Any) -> Any:
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            return attachments.get(value.removeprefix(_ATTACHMENT), value)
        if isinstance(value, dict):
            return {key: resolved(item) for key, item in value.items()}
        return list(map(resolved, value)) if isinstance(value, list) else value

    dropped = ("events", "events_data", "attachments")
    return {key: resolved(value) for key, value in sample.items() if key not in dropped}
