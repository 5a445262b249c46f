"""JSON Lines, whole JSON documents, and Inspect's logs in either of their forms."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from markscheme.scoring.reading.decoding import open_text
from markscheme.scoring.reading.records import Record, Row, RowError, as_row

if sys.version_info >= (3, 14):
    import zipfile
else:  # Inspect compresses with Zstandard
    from backports.zstd import zipfile

BadZipFile = zipfile.BadZipFile
_ATTACHMENT = "attachment://"


def json_records(path: Path, by_name_is_lines: bool) -> Iterator[Record]:
    with open_text(path) as file:
        head = [line.strip() for line in islice(filter(str.strip, file), 2)]
    if not head:
        return
    opens_document = head[0].startswith("[") and (len(head) == 1 or not _parses(head[0]))
    if (
        opens_document
        or head[0] == "{"
        or not (by_name_is_lines or (head[1:] and _parses(head[0])))
    ):
        yield from _document_records(path)
        return
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if text := line.strip("\ufeff \t\r\n\x1a"):
                yield Record(number, text)


def _parses(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _document_records(path: Path) -> Iterator[Record]:
    """Here a record's number is its place in the list, not a line."""
    with open_text(path) as file:
        text = file.read().strip()
    values, position, decoder = [], 0, json.JSONDecoder(parse_float=_float_or_text)
    while position < len(text):  # indented objects may follow one another
        value, position = decoder.raw_decode(text, position)
        values.append(value)
        while text[position : position + 1].isspace():
            position += 1
    for number, item in enumerate(_rows_of(values[0]) if len(values) == 1 else values, 1):
        try:
            yield Record(number, as_row(item))
        except RowError as error:
            yield Record(number, error)


def _float_or_text(written: str) -> float | str:
    """A number that a float would respell, such as 1e5 or 2.50, stays as it was written."""
    return float(written) if repr(float(written)) == written else written


def _rows_of(document: Any) -> list[Any]:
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
    tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    tables = [table for table in tables if not {"role", "from"} & table[0].keys()]
    return tables[0] if len(tables) == 1 else [document]


def inspect_records(path: Path) -> Iterator[Record]:
    with zipfile.ZipFile(path) as archive:
        names = {name for name in archive.namelist() if name.startswith("samples/")}
        if not names:
            raise ValueError("a zip file with no Inspect samples; save a workbook as CSV")
        for number, name in enumerate(sorted(names, key=lambda name: (len(name), name)), 1):
            yield Record(number, _inspect_row(json.loads(archive.read(name))))


def _inspect_row(sample: Row) -> Row:
    """Without the event log, and with long texts put back where Inspect took them from."""
    attachments = sample.get("attachments") or {}

    def resolved(value: Any) -> Any:
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            return attachments.get(value.removeprefix(_ATTACHMENT), value)
        if isinstance(value, dict):
            return {key: resolved(item) for key, item in value.items()}
        return list(map(resolved, value)) if isinstance(value, list) else value

    dropped = ("events", "events_data", "attachments")
    return {key: resolved(value) for key, value in sample.items() if key not in dropped}
