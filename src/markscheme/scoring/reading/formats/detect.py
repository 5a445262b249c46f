"""Which reader a file needs. Names mislead, so its content decides wherever it can."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import PurePath
from typing import Any, TypeAlias

from markscheme.scoring.reading.columns import KNOWN_NAMES
from markscheme.scoring.reading.folders import SUFFIXES, with_rows
from markscheme.scoring.reading.formats.arrow import arrow_rows, parquet_rows
from markscheme.scoring.reading.formats.excel import sheet_records, sheets_of
from markscheme.scoring.reading.formats.files import File, suffix_of
from markscheme.scoring.reading.formats.json_files import inspect_records, json_records
from markscheme.scoring.reading.formats.totals import without_margins
from markscheme.scoring.reading.records import Note, Record, numbered
from markscheme.scoring.reading.tables import table_records

if sys.version_info >= (3, 14):
    from zipfile import ZipFile
else:  # Inspect compresses with Zstandard
    from backports.zstd.zipfile import ZipFile

Reader: TypeAlias = Callable[[Collection[str], Note], Iterator[Record]]
"""It is given the names that columns are likely to have."""
Parts: TypeAlias = tuple[list[tuple[str, Reader]], list[Any]]
"""What to add to the file's name and how to read that part; and the parts that are left out."""

_LINES = (".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv")
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "this is an old or encrypted Office file; save it as .xlsx or CSV",
    b"7z\xbc\xaf": "7z archives are not read; unpack it first",
}


def parts_of(file: File, in_archive: bool = False) -> Parts:
    try:
        if file.starts_with(b"PK\x03\x04"):
            return _zipped(file, in_archive)
    except Exception as error:  # it shows when this file is read, and spoils no other
        return [("", partial(_broken, error))], []
    return [("", partial(_records, file))], []


def _broken(error: Exception, known_names: Collection[str], note: Note) -> Iterator[Record]:
    raise error


def _zipped(file: File, in_archive: bool) -> Parts:
    with file.open() as raw, ZipFile(raw) as archive:
        names = archive.namelist()
    if "xl/workbook.xml" in names:
        return _workbook(file)
    samples = [name for name in names if name.startswith("samples/")]
    if file.suffix == ".eval" or any(PurePath(name).match("*_epoch_*.json") for name in samples):
        return [("", partial(_inspect_log, file, samples))], []
    if in_archive:
        raise ValueError("this is an archive in an archive; unpack it first")
    return _archive(file)


def _workbook(file: File) -> Parts:
    sheets = sheets_of(file, KNOWN_NAMES)
    if not sheets:
        raise ValueError("there are no rows")
    # A sheet of notes or figures may have one known name, such as "Answer", but hardly two.
    least = min(2, max(sheets.values()))
    kept = [title for title, known in sheets.items() if known >= least]
    parts: list[tuple[str, Reader]] = [
        (f"/{title}" if len(kept) > 1 else "", partial(_sheet, file, title)) for title in kept
    ]
    return parts, [title for title in sheets if title not in kept]


def _archive(file: File) -> Parts:
    archive = ZipFile(raw := file.open())
    weakref.finalize(archive, raw.close)
    members = {PurePath(own.filename): own for own in archive.infolist() if not own.is_dir()}
    kept, others = with_rows(members)
    if not kept:
        raise ValueError(f"it holds no file that ends in {', '.join(SUFFIXES)} or .xlsx")
    parts = []
    for path in kept:
        if PurePath(f"{path}.resume") in members:
            raise ValueError(f"{path} was unfinished when it was packed")
        member = File(suffix_of(path), partial(archive.open, members[path]))
        parts += [(f"/{path.as_posix()}{inner}", read) for inner, read in parts_of(member, True)[0]]
    return parts, others


def _inspect_log(
    file: File, samples: list[str], known_names: Collection[str], note: Note
) -> Iterator[Record]:
    with file.open() as raw, ZipFile(raw) as archive:
        in_order = sorted(set(samples), key=lambda name: (len(name), name))
        yield from inspect_records(map(archive.read, in_order))


def _sheet(file: File, title: str, known_names: Collection[str], note: Note) -> Iterator[Record]:
    return without_margins(sheet_records(file, title, known_names, note), note)


def _records(file: File, known_names: Collection[str], note: Note) -> Iterator[Record]:
    if file.starts_with(b"PAR1"):
        return numbered(parquet_rows(file, known_names, note))
    if file.suffix == ".arrow":
        return numbered(arrow_rows(file, known_names, note))
    for magic, why in _REFUSED.items():
        if file.starts_with(magic):
            raise ValueError(why)
    if not file.encoding.startswith(("ascii", "utf")):
        note(f"it has bytes that are not valid UTF-8, so all of it is read as {file.encoding}")
    with file.text() as text:
        opening = text.read(4096).lstrip()[:1]
    is_named = file.suffix in (*_LINES, ".json")
    if is_named or (file.suffix not in _TABLES and opening in ("{", "[")):
        return json_records(file, file.suffix in _LINES, known_names)
    return without_margins(table_records(file, known_names, note), note)
