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
from pathlib import Path
from typing import NamedTuple

from markscheme.scoring.reading.decoding import open_text
from markscheme.scoring.reading.documents import BadZipFile, inspect_records, json_records
from markscheme.scoring.reading.records import Record, Row, RowError
from markscheme.scoring.reading.tables import table_records
from markscheme.settings import require
from markscheme.types import SetupError

_HUB = "hf:"
_LINES = (".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv")
_SUFFIXES = (*_LINES, *_TABLES, ".json", ".parquet", ".eval")


class Source(NamedTuple):
    name: str
    path: Path | None
    """None for a Hugging Face data set."""
    identity: str
    """Changes when the content does."""

    def records(self, known_names: Collection[str] = ()) -> Iterator[Record]:
        """A file that breaks off ends in a record that says why."""
        line = 0
        try:
            for record in (
                _hub_records(self.name) if self.path is None else _records(self.path, known_names)
            ):
                line = record.line
                yield record
        except SetupError:
            raise
        except (
            OSError,
            EOFError,
            ValueError,
            RecursionError,
            zlib.error,
            BadZipFile,
        ) as error:
            line = getattr(error, "lineno", line + 1)
            yield Record(line, RowError(f"cannot read on from here: {error}"))

    def rows(self, known_names: Collection[str] = ()) -> Iterator[Row]:
        """For inputs in which one broken row spoils the whole."""
        for record in self.records(known_names):
            try:
                yield record.row()
            except RowError as error:
                raise SetupError(f"{self.name}:{record.line}: {error}") from None


def find_sources(names: Iterable[str | os.PathLike[str]]) -> list[Source]:
    sources: dict[str, Source] = {}
    for name in map(str, names):
        if name == "-":
            found = [_standard_input()]
        elif name.startswith(_HUB):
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
    paths: list[Path] = []
    for match in matches:
        inside = (p for p in sorted(match.rglob("*")) if _suffix(p) in _SUFFIXES and p.is_file())
        visible = (
            p for p in inside if not any(x.startswith(".") for x in p.relative_to(match).parts)
        )
        paths += visible if match.is_dir() else [match]
    if not paths and matches:
        raise SetupError(f"{name} holds no file that ends in {', '.join(_SUFFIXES)}")
    if not paths:
        raise SetupError(
            f"no such file: {name} (a Hugging Face data set is {_HUB}NAME[:CONFIG]:SPLIT)"
        )
    return paths


def _file(path: Path) -> Source:
    if not path.is_file():  # a pipe can be read only once
        with path.open("rb") as pipe:
            return _spooled(str(path), pipe)
    status = path.stat()
    return Source(str(path), path, f"{path.resolve()} {status.st_size} {status.st_mtime_ns}")


def _standard_input() -> Source:
    return _spooled("<stdin>", sys.stdin.buffer)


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
        batches = require("pyarrow.parquet", "parquet").ParquetFile(path).iter_batches(1024)
        return _numbered(row for batch in batches for row in batch.to_pylist())
    if magic == b"PK\x03\x04":
        return inspect_records(path)
    with open_text(path) as text:
        opening = text.read(4096).lstrip()[:1]
    suffix = _suffix(path)
    if suffix in (*_LINES, ".json") or (suffix not in _TABLES and opening in ("{", "[")):
        return json_records(path, by_name_is_lines=suffix in _LINES)
    return table_records(path, known_names)


def _hub_records(reference: str) -> Iterator[Record]:
    name, *rest = reference.removeprefix(_HUB).removeprefix("//").split(":")
    datasets = require("datasets", "datasets")
    try:
        splits = datasets.load_dataset(name, *rest[:-1], streaming=True)
    except Exception as error:
        raise SetupError(f"cannot load the data set {name}: {error}") from None
    if not (rest[-1] in splits if rest else len(splits) == 1):
        raise SetupError(f"end {reference} with one of its splits: :{', :'.join(splits)}")
    return _numbered(splits[rest[-1]] if rest else next(iter(splits.values())))


def _numbered(rows: Iterable[Row]) -> Iterator[Record]:
    return (Record(number, row) for number, row in enumerate(rows, 1))
