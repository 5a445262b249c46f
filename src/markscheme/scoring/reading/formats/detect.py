"""Choose the reader for a file: by its content where that is possible, since names mislead."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import PurePath
from typing import NamedTuple, TypeAlias

from markscheme.scoring.reading.folders import SUFFIXES, data_files
from markscheme.scoring.reading.formats.arrow import arrow_rows, parquet_rows
from markscheme.scoring.reading.formats.csv_files import csv_records
from markscheme.scoring.reading.formats.excel import data_sheets, sheet_records
from markscheme.scoring.reading.formats.files import File, ZipFile, suffix_of
from markscheme.scoring.reading.formats.inspect_logs import eval_records, is_eval_log
from markscheme.scoring.reading.formats.json_files import json_records
from markscheme.scoring.reading.records import Note, Record, numbered

Reader: TypeAlias = Callable[[Collection[str], Note], Iterator[Record]]
"""`read(known_names, note)`. The known names are those that columns are likely to have, such as
"gold". They help a reader to find a table's header, or the rows in a JSON document."""

_JSON_LINES = (".jsonl", ".ndjson")
_CSV = (".csv", ".tsv")
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "this is an old or encrypted Office file; save it as .xlsx or CSV",
    b"7z\xbc\xaf": "7z archives are not read; unpack it first",
}


class Contents(NamedTuple):
    """The tables in a file. Only a workbook or an archive has more than one."""

    readers: dict[str, Reader]
    """By what to add to the file's name: "/Sheet2", or "" for the file as a whole."""
    left_out: Collection[PurePath | str] = ()


def contents_of(file: File, in_archive: bool = False) -> Contents:
    try:
        if file.starts_with(b"PK\x03\x04"):
            return _zip_contents(file, in_archive)
    except Exception as error:
        # It is raised when this file is read, so that other files are still scored.
        return Contents({"": partial(_raise, error)})
    return Contents({"": partial(_records, file)})


def _raise(error: Exception, known_names: Collection[str], note: Note) -> Iterator[Record]:
    raise error


def _records(file: File, known_names: Collection[str], note: Note) -> Iterator[Record]:
    if file.starts_with(b"PAR1"):
        return numbered(parquet_rows(file, known_names, note))
    if file.suffix == ".arrow":
        return numbered(arrow_rows(file, known_names, note))
    if file.suffix == ".toml" and not file.starts_with(b"{"):
        raise ValueError("TOML holds no rows. A rubric goes after --rubric, or first in `audit`")
    for magic, why in _REFUSED.items():
        if file.starts_with(magic):
            raise ValueError(why)
    if not file.encoding.startswith(("ascii", "utf")):
        note(f"it has bytes that are not valid UTF-8, so all of it is read as {file.encoding}")
    if _is_json(file):
        return json_records(file, file.suffix in _JSON_LINES, known_names)
    return csv_records(file, known_names, note)


def _is_json(file: File) -> bool:
    if file.suffix in (*_JSON_LINES, ".json"):
        return True
    if file.suffix in _CSV:
        return False
    with file.text() as text:
        return text.read(4096).lstrip().startswith(("{", "["))


def _zip_contents(file: File, in_archive: bool) -> Contents:
    """Excel's workbooks and Inspect's logs are zip files too."""
    with file.open() as raw, ZipFile(raw) as archive:
        members = archive.namelist()
    if "xl/workbook.xml" in members:
        return _workbook_contents(file)
    if is_eval_log(file, members):
        return Contents({"": lambda known_names, note: eval_records(file)})
    if in_archive:
        raise ValueError("this is an archive in an archive; unpack it first")
    return _archive_contents(file)


def _workbook_contents(file: File) -> Contents:
    titles, left_out = data_sheets(file)
    readers: dict[str, Reader] = {}
    for title in titles:
        readers[f"/{title}" if len(titles) > 1 else ""] = partial(sheet_records, file, title)
    return Contents(readers, left_out)


def _archive_contents(file: File) -> Contents:
    raw = file.open()
    archive = ZipFile(raw)
    weakref.finalize(archive, raw.close)  # it stays open for as long as a reader needs it
    members = {PurePath(info.filename): info for info in archive.infolist() if not info.is_dir()}
    paths, left_out = data_files(members)
    if not paths:
        raise ValueError(f"it holds no file that ends in {', '.join(SUFFIXES)} or .xlsx")
    readers = {}
    for path in paths:
        if PurePath(f"{path}.resume") in members:
            raise ValueError(f"{path} was unfinished when it was packed")
        member = File(suffix_of(path), partial(archive.open, members[path]))
        for part, read in contents_of(member, in_archive=True).readers.items():
            readers[f"/{path.as_posix()}{part}"] = read
    return Contents(readers, left_out)
