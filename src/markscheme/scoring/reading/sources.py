"""From what the user names (files, folders, globs, standard input, a data set) to records."""

from __future__ import annotations

import atexit
import glob
import hashlib
import os
import sys
import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from markscheme.scoring.reading.decoding import open_text
from markscheme.scoring.reading.documents import BadZipFile, inspect_records, json_records
from markscheme.scoring.reading.flat import restored
from markscheme.scoring.reading.records import Record, Row, RowError
from markscheme.scoring.reading.tables import table_records
from markscheme.scoring.reading.unfinished import check_finished
from markscheme.settings import require
from markscheme.types import SetupError

STDIN = "<stdin>"
HUB = "hf:"
_LINES = (".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv")
_SUFFIXES = (*_LINES, *_TABLES, ".json", ".parquet", ".eval")
_SAMPLE = 200
_UNREADABLE = (OSError, EOFError, ValueError, RecursionError, zlib.error, BadZipFile)


class Source(NamedTuple):
    name: str
    path: Path | None
    """None for a Hugging Face data set."""
    identity: str
    """Changes when the content does."""

    def records(self, known_names: Collection[str] = ()) -> Iterator[Record]:
        """A file that breaks off ends in a record that says why."""
        line = 0
        if self.path:
            check_finished(self.path)
        try:
            records = _records(self.path, known_names) if self.path else _hub_records(self.name)
            for record in records:
                line = record.line
                yield record
        except SetupError:
            raise
        except _UNREADABLE as error:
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


def find_sources(names: Iterable[str | os.PathLike[str]]) -> list[Source]:
    sources: dict[str, Source] = {}
    for name in map(str, names):
        if name == "-":
            found = [_spooled(STDIN, sys.stdin.buffer)]
        elif name.startswith(HUB):
            found = [Source(name, None, name)]
        else:
            found = list(map(_file, _paths(name)))
        for source in found:
            sources.setdefault(source.identity, source)
    return list(sources.values())


def _paths(name: str) -> list[Path]:
    named = Path(name).expanduser()
    globbed = glob.iglob(str(named), recursive=True)  # noqa: PTH207 (it may be absolute)
    matches = [named] if named.exists() else sorted(map(Path, globbed))
    paths = [path for match in matches for path in (_inside(match) if match.is_dir() else [match])]
    if not named.exists():  # a glob also catches what an unfinished run keeps beside its output
        paths = [path for path in paths if path.suffix not in (".resume", ".partial")]
    if not paths and matches:
        raise SetupError(f"{name} holds no file that ends in {', '.join(_SUFFIXES)}")
    if not paths:
        raise SetupError(
            f"no such file: {name} (a Hugging Face data set is {HUB}NAME[:CONFIG]:SPLIT)"
        )
    return paths


def _inside(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if _suffix(path) in _SUFFIXES and path.is_file() and not hidden:
            yield path


def _file(path: Path) -> Source:
    if not path.is_file():  # a pipe can be read only once
        with path.open("rb") as pipe:
            return _spooled(str(path), pipe)
    status = path.stat()
    return Source(str(path), path, f"{path.resolve()} {status.st_size} {status.st_mtime_ns}")


def _spooled(name: str, stream: Iterable[bytes]) -> Source:
    """A copy on disk, since a source is read once for its columns and once more for its rows."""
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile(prefix="markscheme-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        for line in stream:
            digest.update(line)
            copy.write(line)
    return Source(name, Path(copy.name), digest.hexdigest())


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _records(path: Path, known_names: Collection[str]) -> Iterator[Record]:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return _numbered(_parquet_rows(path))
    if magic == b"PK\x03\x04":
        return inspect_records(path)
    with open_text(path) as text:
        opening = text.read(4096).lstrip()[:1]
    suffix = _suffix(path)
    if suffix in (*_LINES, ".json") or (suffix not in _TABLES and opening in ("{", "[")):
        return json_records(path, suffix in _LINES, known_names)
    return table_records(path, known_names)


def _parquet_rows(path: Path) -> Iterator[Row]:
    with require("pyarrow.parquet", "parquet").ParquetFile(path) as file:
        for batch in file.iter_batches(1024):
            yield from (restored(row) or row for row in batch.to_pylist())


def _hub_records(reference: str) -> Iterator[Record]:
    name, *rest = reference.removeprefix(HUB).removeprefix("//").split(":")
    datasets = require("datasets", "datasets")
    try:
        splits = datasets.load_dataset(name, *rest[:-1], streaming=True)
    except Exception as error:
        raise SetupError(f"cannot load the data set {name}: {error}") from None
    if not (rest[-1] in splits if rest else len(splits) == 1):
        raise SetupError(f"end {reference} with one of its splits: :{', :'.join(splits)}")
    try:
        yield from _numbered(splits[rest[-1]] if rest else next(iter(splits.values())))
    except Exception as error:  # the library and its transports have no common error
        raise ValueError(f"{type(error).__name__}: {error}") from None


def _numbered(rows: Iterable[Row]) -> Iterator[Record]:
    return (Record(number, row) for number, row in enumerate(rows, 1))
