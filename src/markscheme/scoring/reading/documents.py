"""JSON Lines, whole JSON documents, and Inspect's logs in either of their forms."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from markscheme.parsers.columns import plain_name
from markscheme.parsers.json_numbers import DECODER
from markscheme.scoring.reading.decoding import open_text
from markscheme.scoring.reading.records import Record, Row, RowError, as_row

if sys.version_info >= (3, 14):
    import zipfile
else:  # Inspect compresses with Zstandard
    from backports.zstd import zipfile

BadZipFile = zipfile.BadZipFile
_ATTACHMENT = "attachment://"
_BLOCK = 1 << 20
_OPENS_LIST = re.compile(r"\s*\[\s*[{\]]")
_OPENS_INDENTED = re.compile(r"\s*\{[ \t]*[\r\n]")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


class BrokenJsonError(ValueError):
    def __init__(self, message: str, lineno: int) -> None:
        super().__init__(f"not valid JSON: {message}")
        self.lineno = lineno


def json_records(path: Path, named_lines: bool, known_names: Collection[str]) -> Iterator[Record]:
    """Names mislead, so the content decides. In a document, a record's number is its place."""
    with open_text(path) as file:
        lines = iter(lambda: file.readline(_BLOCK), "")
        opening = "".join(islice(filter(str.strip, lines), 2))
    # Looking for one kind of line end is several times as fast as looking for all.
    with open_text(path, "\n" if "\n" in opening else "") as file:
        if _OPENS_LIST.match(opening):
            yield from _numbered(_list_items(file))
        elif not _OPENS_INDENTED.match(opening) and (named_lines or _has_a_row_a_line(path)):
            for number, line in enumerate(file, 1):
                if text := line.strip("\ufeff \t\r\n\x1a"):
                    yield Record(number, text)
        else:
            values = list(_values(file.read()))
            yield from _numbered(_rows_of(values[0], known_names) if len(values) == 1 else values)


def _has_a_row_a_line(path: Path) -> bool:
    with open_text(path) as file:
        lines = filter(str.strip, file)
        first, second = next(lines, ""), next(lines, "")
    return bool(second) and (_is_object(first) or _is_object(second))


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _numbered(items: Iterable[Any]) -> Iterator[Record]:
    for number, item in enumerate(items, 1):
        try:
            yield Record(number, item if isinstance(item, RowError) else as_row(item))
        except RowError as error:
            yield Record(number, error)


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
                raise BrokenJsonError(error.msg, lines_dropped + error.lineno) from None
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
            raise BrokenJsonError(error.msg, error.lineno) from None
        yield value


def _after_gap(text: str, position: int) -> int:
    gap = _BETWEEN_ITEMS.match(text, position)
    return gap.end() if gap else position


def _rows_of(document: Any, known_names: Collection[str]) -> list[Any]:
    def familiar(row: Row) -> int:
        return sum(plain_name(name) in known_names for name in row)

    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if "eval" in document and "samples" in document:
        return list(map(_inspect_row, document["samples"] or ()))
    values = list(document.values())
    if len(values) > 1 and all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for value in values for key in value):  # pandas, by column
            return [{name: cells.get(key) for name, cells in document.items()} for key in values[0]]
        if all(value.keys() == values[0].keys() for value in values):  # by id
            return [{"id": key, **value} for key, value in document.items()]
    # The rows may lie under a key, but a lone row may hold a list of objects too.
    tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    tables = [table for table in tables if not {"role", "from"} & table[0].keys()]
    if len(tables) == 1 and (familiar(document) < 2 or familiar(tables[0][0]) >= 2):
        return tables[0]
    return [document]


def inspect_records(path: Path) -> Iterator[Record]:
    with zipfile.ZipFile(path) as archive:
        names = {name for name in archive.namelist() if name.startswith("samples/")}
        if not names:
            raise ValueError("a zip file with no Inspect samples; save a workbook as CSV")
        for number, name in enumerate(sorted(names, key=lambda name: (len(name), name)), 1):
            yield Record(number, _inspect_row(DECODER.decode(archive.read(name).decode())))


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
