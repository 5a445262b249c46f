"""Write rows as JSON Lines, CSV or Parquet. The file appears whole or not at all."""

from __future__ import annotations

import csv
import gzip
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from markscheme.scoring.reading.records import Row
from markscheme.scoring.reading.sources import Source
from markscheme.scoring.reading.tables import guarded
from markscheme.scoring.scored import KEY
from markscheme.settings import require
from markscheme.types import SetupError

Rows: TypeAlias = Callable[[], Iterator[Row]]
"""Called once to learn the columns, and again to write them."""

_HEADLINE = ("reward", "status", "answer", "reason", "by")
_BATCH = 2048


def check_format(out: Path) -> bool:
    """Whether `out` is anything but plain JSON Lines. A missing extra shows now, not at the end."""
    if out.is_dir():
        raise SetupError(f"{out} is a folder; give a file's name")
    if out.suffix.lower() not in _WRITERS or (out.suffix == ".gz" and ".jsonl" not in out.suffixes):
        raise SetupError(
            f"{out}: the name must end in .jsonl, .jsonl.gz, .json, .csv, .tsv or .parquet"
        )
    if out.suffix == ".parquet":
        require("pyarrow", "parquet")
    return out.suffix != ".jsonl"


def protect(sources: Iterable[Source], out: Path) -> None:
    for source in sources:
        if source.path and out.exists() and source.path.samefile(out):
            raise SetupError(f"{out} is also an input, and would be overwritten")


def convert(rows: Rows, out: Path) -> None:
    check_format(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    draft = out.with_name(f".{out.name}")
    try:
        _WRITERS[out.suffix.lower()](rows, draft)
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)


def _as_text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text.encode(errors="backslashreplace").decode()


def _write_lines(rows: Rows, path: Path) -> None:
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8") as file:
        file.writelines(f"{_as_text(row)}\n" for row in rows())


def _write_json(rows: Rows, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        file.writelines(f"{',' if n else ''}\n{_as_text(row)}" for n, row in enumerate(rows()))
        file.write("\n]\n")


def _write_table(rows: Rows, path: Path) -> None:
    def flattened(row: Row) -> Row:
        result = row.pop(KEY, None)
        return (
            row | {f"{KEY}.{name}": result.get(name) for name in _HEADLINE} | {KEY: result}
            if result
            else row
        )

    names = list(dict.fromkeys(name for row in rows() for name in flattened(row)))
    # The mark at the start is how Excel knows that this is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(
            file, delimiter="\t" if path.suffix == ".tsv" else ",", quoting=csv.QUOTE_ALL
        )
        writer.writerow(map(guarded, names))
        for row in map(flattened, rows()):
            writer.writerow(
                "" if row.get(name) is None else guarded(_as_text(row[name])) for name in names
            )


def _write_parquet(rows: Rows, path: Path) -> None:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    types: dict[str, set[Any]] = {}
    for batch in _batches(rows):
        for name in dict.fromkeys(name for row in batch for name in row):
            types.setdefault(name, set()).add(_arrow_type(arrow, [row.get(name) for row in batch]))
    # A column of mixed types is stored as text, rather than have any value retyped.
    kept = {name: found - {arrow.null()} for name, found in types.items()}
    native = {name: own.pop() for name, own in kept.items() if len(own) == 1 and None not in own}
    if KEY in types:
        texts = [(name, arrow.string()) for name in (*_HEADLINE[1:], "group", "details")]
        native[KEY] = arrow.struct([("format", arrow.int64()), ("reward", arrow.float64()), *texts])
    schema = arrow.schema([(name, native.get(name, arrow.string())) for name in types])
    with parquet.ParquetWriter(path, schema) as writer:
        for batch in _batches(rows):
            fitted = [
                {k: v if k in native or v is None else _as_text(v) for k, v in row.items()}
                for row in batch
            ]
            writer.write_table(arrow.Table.from_pylist(fitted, schema))


def _batches(rows: Rows) -> Iterator[list[Row]]:
    remaining = rows()
    while batch := list(islice(remaining, _BATCH)):
        for result in (row[KEY] for row in batch if KEY in row):
            irregular = [key for key in result if key not in (*_HEADLINE, "format", "group")]
            result["details"] = json.dumps({key: result.pop(key) for key in irregular})
            result |= {
                key: _as_text(value) for key, value in result.items() if isinstance(value, str)
            }
        yield batch


def _arrow_type(arrow: Any, values: list[Any]) -> Any:
    """None if Parquet cannot hold these values as they are."""
    if len({type(value) for value in values if value is not None}) > 1:
        return None
    try:
        found = arrow.array(values).type
    except (arrow.ArrowException, OverflowError, UnicodeError):
        return None
    return None if "struct<>" in str(found) else found


_WRITERS = {
    ".jsonl": _write_lines,
    ".gz": _write_lines,
    ".json": _write_json,
    ".parquet": _write_parquet,
}
_WRITERS |= {".csv": _write_table, ".tsv": _write_table}
