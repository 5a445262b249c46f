"""From what the user names (files, folders, globs, standard input, a table) to records."""

from __future__ import annotations

import atexit
import glob
import hashlib
import os
import sys
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

from markscheme.scoring.reading.folders import SUFFIXES, data_files
from markscheme.scoring.reading.formats.arrow import hub_rows
from markscheme.scoring.reading.formats.dataframes import checked_table, table_records
from markscheme.scoring.reading.formats.detect import Reader, contents_of
from markscheme.scoring.reading.formats.files import File
from markscheme.scoring.reading.records import SAMPLE_ROWS, Record, Row, RowError, numbered
from markscheme.scoring.reading.unfinished import check_finished
from markscheme.types import SetupError

STDIN = "<stdin>"
IN_MEMORY = "rows"
HUB = "hf:"


@dataclass(frozen=True)
class Source:
    """One table of rows, which can be read again and again: a file, a sheet, a data set."""

    name: str
    path: Path | None
    """The file that holds it. None for a Hugging Face data set, or a table in memory."""
    identity: str
    """Changes when the content does."""
    read: Reader
    notes: dict[str, None] = field(default_factory=dict)
    """What the user should know of how it was read. The keys are an ordered set."""

    def records(self, known_names: Collection[str] = ()) -> Iterator[Record]:
        """If the file cannot be read to its end, the last record is an error that says why."""
        line = 0
        if self.path:
            check_finished(self.path)
        try:
            for record in self.read(known_names, self._note):
                line = record.line
                yield record
        except SetupError:
            raise
        except Exception as error:  # the formats' libraries have no common error
            line = getattr(error, "lineno", line + 1)
            yield Record(line, RowError(f"cannot read on from here: {error}"))

    def sample(self, known_names: Collection[str] = ()) -> list[Row]:
        return first_rows(self.records(known_names), self.name)

    def rows(self, known_names: Collection[str] = ()) -> Iterator[Row]:
        """Every row, for a caller that cannot skip a broken one: that raises `SetupError`."""
        for record in self.records(known_names):
            try:
                yield record.row()
            except RowError as error:
                raise SetupError(f"{self.name}:{record.line}: {error}") from None

    def _note(self, text: str) -> None:
        self.notes[f"{self.name}: {text}"] = None


def first_rows(records: Iterator[Record], where: str) -> list[Row]:
    """The readable ones among the first records, from which the columns are found."""
    rows, problems = [], []
    for record in islice(records, SAMPLE_ROWS):
        try:
            rows.append(record.row())
        except RowError as error:
            problems.append(f"{where}:{record.line}: {error}")
    if not rows:
        raise SetupError(problems[0] if problems else f"{where}:1: there are no rows")
    return rows


def find_sources(given: Iterable[Any]) -> list[Source]:
    """The sources in each name (of a file, folder, glob or data set) or table, each once."""
    sources: dict[str, Source] = {}
    for item in given:
        found = _named(str(item)) if is_name(item) else [_in_memory(item)]
        for source in found:
            sources.setdefault(source.identity, source)
    return list(sources.values())


def is_name(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _in_memory(given: Any) -> Source:
    return Source(IN_MEMORY, None, uuid.uuid4().hex, partial(table_records, checked_table(given)))


def _named(name: str) -> list[Source]:
    if name == "-":
        return _spooled(STDIN, sys.stdin.buffer)
    # A folder that has a state.json is from `save_to_disk`, and is read as any other folder.
    if name.startswith(HUB) and not Path(name.removeprefix(HUB), "state.json").is_file():
        return [Source(name, None, name, lambda known, note: numbered(hub_rows(name, known, note)))]
    matches = _matches(Path(name.removeprefix(HUB)).expanduser())
    if not matches:
        raise SetupError(
            f"no such file: {name} (a Hugging Face data set is {HUB}NAME[:CONFIG]:SPLIT)"
        )
    sources = []
    for path in matches:
        sources += _folder(path) if path.is_dir() else _file(path)
    if not sources:
        raise SetupError(f"{name} holds no file that ends in {', '.join(SUFFIXES)}")
    return sources


def _matches(path_or_glob: Path) -> list[Path]:
    if path_or_glob.exists():
        return [path_or_glob]
    found = glob.iglob(str(path_or_glob), recursive=True)  # noqa: PTH207 (it may be absolute)
    # A glob also catches the files that an unfinished run keeps beside its output.
    return sorted(path for path in map(Path, found) if path.suffix not in (".resume", ".partial"))


def _folder(folder: Path) -> list[Source]:
    kept, left_out = data_files(p.relative_to(folder) for p in folder.rglob("*") if p.is_file())
    sources = [source for path in kept for source in _file(folder / path)]
    _note_left_out(sources, str(folder), left_out)
    return sources


def _file(path: Path) -> list[Source]:
    if not path.is_file():  # a pipe can be read only once
        with path.open("rb") as pipe:
            return _spooled(str(path), pipe)
    status = path.stat()
    return _sources_in(str(path), path, f"{path.resolve()} {status.st_size} {status.st_mtime_ns}")


def _spooled(name: str, stream: Iterable[bytes]) -> list[Source]:
    """Copy a stream to disk, since a source is read once for its columns and again for its rows."""
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile(prefix="markscheme-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        for line in stream:
            digest.update(line)
            copy.write(line)
    return _sources_in(name, Path(copy.name), digest.hexdigest())


def _sources_in(name: str, path: Path, identity: str) -> list[Source]:
    """One for a plain file, and one for each member of an archive or sheet of a workbook."""
    readers, left_out = contents_of(File.at(path))
    sources = [Source(name + part, path, identity + part, read) for part, read in readers.items()]
    _note_left_out(sources, name, left_out)
    return sources


def _note_left_out(sources: list[Source], where: str, names: Collection[PurePath | str]) -> None:
    if sources and names:
        listed = ", ".join(map(str, islice(names, 5)))
        if len(names) > 5:
            listed += " and more"
        sources[0].notes[f"{where}: not read as rows: {listed}"] = None
