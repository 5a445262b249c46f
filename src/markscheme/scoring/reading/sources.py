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
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

from markscheme.scoring.reading.folders import SUFFIXES, with_rows
from markscheme.scoring.reading.formats.arrow import hub_rows
from markscheme.scoring.reading.formats.dataframes import checked_table, frame_rows
from markscheme.scoring.reading.formats.detect import Reader, parts_of
from markscheme.scoring.reading.formats.files import File
from markscheme.scoring.reading.formats.totals import without_margins
from markscheme.scoring.reading.records import Note, Record, Row, RowError, numbered
from markscheme.scoring.reading.unfinished import check_finished
from markscheme.types import SetupError

STDIN = "<stdin>"
IN_MEMORY = "rows"
HUB = "hf:"
_SAMPLE = 200


@dataclass(frozen=True)
class Source:
    name: str
    path: Path | None
    """The file that holds it. None for a Hugging Face data set, or a table in memory."""
    identity: str
    """Changes when the content does."""
    read: Reader
    notes: dict[str, None] = field(default_factory=dict)
    """What the user should know of how it was read, each once."""

    def records(self, known_names: Collection[str] = ()) -> Iterator[Record]:
        """A file that breaks off ends in a record that says why."""
        line = 0
        if self.path:
            check_finished(self.path)
        try:
            for record in self.read(known_names, self.note):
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
        """For inputs in which one broken row spoils the whole."""
        for record in self.records(known_names):
            try:
                yield record.row()
            except RowError as error:
                raise SetupError(f"{self.name}:{record.line}: {error}") from None

    def note(self, text: str) -> None:
        self.notes[f"{self.name}: {text}"] = None


def first_rows(records: Iterator[Record], where: str) -> list[Row]:
    """The readable ones among the first records, from which the columns are found."""
    rows, problems = [], []
    for record in islice(records, _SAMPLE):
        try:
            rows.append(record.row())
        except RowError as error:
            problems.append(f"{where}:{record.line}: {error}")
    if not rows:
        raise SetupError(problems[0] if problems else f"{where}:1: there are no rows")
    return rows


def find_sources(given: Iterable[Any]) -> list[Source]:
    """Each is a name, or a table in memory."""
    sources: dict[str, Source] = {}
    for own in given:
        for source in _named(str(own)) if is_name(own) else [_in_memory(own)]:
            sources.setdefault(source.identity, source)
    return list(sources.values())


def is_name(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _in_memory(given: Any) -> Source:
    table = checked_table(given)

    def read(known_names: Collection[str], note: Note) -> Iterator[Record]:
        return without_margins(numbered(frame_rows(table, known_names, note)), note)

    return Source(IN_MEMORY, None, uuid.uuid4().hex, read)


def _named(name: str) -> list[Source]:
    if name == "-":
        return _spooled(STDIN, sys.stdin.buffer)
    if name.startswith(HUB) and not Path(name.removeprefix(HUB), "state.json").is_file():
        return [Source(name, None, name, lambda known, note: numbered(hub_rows(name, known, note)))]
    named = Path(name.removeprefix(HUB)).expanduser()
    globbed = map(Path, glob.iglob(str(named), recursive=True))  # noqa: PTH207 (it may be absolute)
    # A glob also catches what an unfinished run keeps beside its output.
    caught = (path for path in globbed if path.suffix not in (".resume", ".partial"))
    matches = [named] if named.exists() else sorted(caught)
    if not matches:
        raise SetupError(
            f"no such file: {name} (a Hugging Face data set is {HUB}NAME[:CONFIG]:SPLIT)"
        )
    sources = [own for path in matches for own in (_folder if path.is_dir() else _file)(path)]
    if not sources:
        raise SetupError(f"{name} holds no file that ends in {', '.join(SUFFIXES)}")
    return sources


def _folder(folder: Path) -> list[Source]:
    kept, others = with_rows(p.relative_to(folder) for p in folder.rglob("*") if p.is_file())
    sources = [source for path in kept for source in _file(folder / path)]
    _note_left_out(sources, str(folder), others)
    return sources


def _file(path: Path) -> list[Source]:
    if not path.is_file():  # a pipe can be read only once
        with path.open("rb") as pipe:
            return _spooled(str(path), pipe)
    status = path.stat()
    return _within(str(path), path, f"{path.resolve()} {status.st_size} {status.st_mtime_ns}")


def _spooled(name: str, stream: Iterable[bytes]) -> list[Source]:
    """A copy on disk, since a source is read once for its columns and once more for its rows."""
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile(prefix="markscheme-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        for line in stream:
            digest.update(line)
            copy.write(line)
    return _within(name, Path(copy.name), digest.hexdigest())


def _within(name: str, path: Path, identity: str) -> list[Source]:
    """One for a plain file, and one for each member of an archive or sheet of a workbook."""
    parts, others = parts_of(File.at(path))
    sources = [Source(name + inner, path, identity + inner, read) for inner, read in parts]
    _note_left_out(sources, name, others)
    return sources


def _note_left_out(sources: list[Source], where: str, others: Collection[PurePath | str]) -> None:
    if sources and others:
        listed = ", ".join(map(str, islice(others, 5))) + (" and more" if len(others) > 5 else "")
        sources[0].notes[f"{where}: not read as rows: {listed}"] = None
