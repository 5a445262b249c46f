"""Write rows as JSON Lines, CSV or Parquet. The file appears whole or not at all."""

from __future__ import annotations

import csv
import gzip
import json
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from markscheme.atomic_files import atomic_write
from markscheme.parsers.json_numbers import holds_spelled, to_json
from markscheme.scoring.reading.formats.flattened import DETAILS, HEADLINE, JSON_CELLS, KEY
from markscheme.scoring.reading.formats.formula_guard import guarded
from markscheme.scoring.reading.records import Row, encodable
from markscheme.scoring.reading.sources import HUB, STDIN, Source
from markscheme.scoring.reading.unfinished import partial_file, resume_file
from markscheme.scoring.training_run import protect_runs
from markscheme.settings import require
from markscheme.types import SetupError

Rows: TypeAlias = Callable[[], Iterator[Row]]
"""Called once to learn the columns, and again to write them."""

_BATCH = 2048


def check_format(out: Path) -> bool:
    """Refuse an `out` that cannot be written, before any work. True unless it is plain JSONL."""
    if out.is_dir():
        raise SetupError(f"{out} is a folder; give a file's name")
    suffix = out.suffix.lower()
    if suffix not in _WRITERS or (suffix == ".gz" and not out.stem.lower().endswith(".jsonl")):
        raise SetupError(
            f"{out}: the name must end in .jsonl, .jsonl.gz, .json, .csv, .tsv or .parquet"
        )
    if suffix == ".parquet":
        require("pyarrow", "parquet")
    return suffix != ".jsonl"


def protect(sources: Iterable[Source], out: Path, resumes: bool = False) -> None:
    """An output may replace no input, no training run's own file, and no unfinished output."""
    ours = (out, partial_file(out), resume_file(out)) if out.name else ()
    written = [path for path in ours if path.exists()]
    for source in sources:
        for path in written:
            if _is_read_by(source, path):
                raise SetupError(f"{path} is also an input, and would be overwritten")
    protect_runs(out)
    if not resumes and resume_file(out).exists():
        raise SetupError(f"{out} is the unfinished output of `score`; give another --out")


def _is_read_by(source: Source, path: Path) -> bool:
    if source.path is None and not source.name.startswith(HUB):
        return False
    if source.path is None:  # a data set may be a local folder
        folder = Path(source.name.removeprefix(HUB).partition(":")[0])
        return path.resolve().is_relative_to(folder.resolve())
    if source.name == STDIN:
        with suppress(OSError):  # it may be no file at all
            return os.path.samestat(os.fstat(sys.stdin.fileno()), path.stat())
    return source.path.samefile(path)


def convert(rows: Rows, out: Path) -> None:
    check_format(out)
    with atomic_write(out) as draft:
        _WRITERS[out.suffix.lower()](rows, draft)


def _as_text(value: Any) -> str:
    return encodable(value if isinstance(value, str) else to_json(value))


def _write_lines(rows: Rows, path: Path) -> None:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "wt", encoding="utf-8") as file:
        file.writelines(f"{_as_text(row)}\n" for row in rows())


def _write_json(rows: Rows, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        file.writelines(f"{',' if n else ''}\n{_as_text(row)}" for n, row in enumerate(rows()))
        file.write("\n]\n")


def _write_table(rows: Rows, path: Path) -> None:
    names = list(dict.fromkeys(name for row in rows() for name in _for_table(row)))
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    # The mark at the start is how Excel knows that this is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL)
        writer.writerow(map(_cell, names))
        for row in map(_for_table, rows()):
            writer.writerow(_cell(row.get(name)) for name in names)


def _for_table(row: Row) -> Row:
    if KEY not in row:
        return row
    result, cells = row[KEY], {name: cell for name, cell in row.items() if name != KEY}
    encoded = [name for name, cell in cells.items() if not isinstance(cell, str)]
    headline = {f"{KEY}.{name}": result.get(name) for name in HEADLINE}
    return cells | headline | {KEY: result | {JSON_CELLS: encoded}}


def _cell(value: Any) -> str:
    """Many readers of CSV stop at a NUL."""
    return "" if value is None else guarded(_as_text(value).replace("\0", r"\x00"))


def _write_parquet(rows: Rows, path: Path) -> None:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    types: dict[str, set[Any]] = {}
    for batch in _batches(rows):
        for name in dict.fromkeys(name for row in batch for name in row):
            values = [] if name == KEY else [row.get(name) for row in batch]
            types.setdefault(name, set()).add(_arrow_type(arrow, values))
    # A column of mixed types is stored as text, rather than have any value retyped.
    kept = {name: found - {arrow.null()} for name, found in types.items()}
    native = {name: own.pop() for name, own in kept.items() if len(own) == 1 and None not in own}
    if KEY in types:
        texts = [(name, arrow.string()) for name in (*HEADLINE[1:], "group", DETAILS)]
        native[KEY] = arrow.struct([("format", arrow.int64()), ("reward", arrow.float64()), *texts])
    schema = arrow.schema([(name, native.get(name, arrow.string())) for name in types])
    with parquet.ParquetWriter(path, schema) as writer:
        for batch in _batches(rows):
            fitted = [_for_parquet(row, native) for row in batch]
            writer.write_table(arrow.Table.from_pylist(fitted, schema))


def _batches(rows: Rows) -> Iterator[list[Row]]:
    remaining = rows()
    while batch := list(islice(remaining, _BATCH)):
        yield batch


def _arrow_type(arrow: Any, values: list[Any]) -> Any:
    """None if Parquet cannot hold these values as they are."""
    if len({type(value) for value in values if value is not None}) > 1 or holds_spelled(values):
        return None
    try:
        found = arrow.array(values).type
    except (arrow.ArrowException, OverflowError, UnicodeError):
        return None
    return None if "struct<>" in str(found) else found


def _for_parquet(row: Row, native: Collection[str]) -> Row:
    as_text = [name for name, cell in row.items() if name not in native and cell is not None]
    fitted: Row = row | {name: _as_text(row[name]) for name in as_text}
    if KEY in row:
        details = row[KEY] | {JSON_CELLS: [n for n in as_text if not isinstance(row[n], str)]}
        regular = {key: details.pop(key, None) for key in ("format", *HEADLINE, "group")}
        regular[DETAILS] = json.dumps(details)
        fitted[KEY] = {k: _as_text(v) if isinstance(v, str) else v for k, v in regular.items()}
    return fitted


_WRITERS = {
    ".jsonl": _write_lines,
    ".gz": _write_lines,
    ".json": _write_json,
    ".csv": _write_table,
    ".tsv": _write_table,
    ".parquet": _write_parquet,
}
