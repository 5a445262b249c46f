"""Parquet, Arrow and Hugging Face data sets."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from ctypes import c_float
from dataclasses import replace
from typing import Any

from markscheme.scoring.reading.formats.class_labels import with_class_names
from markscheme.scoring.reading.formats.files import File
from markscheme.scoring.reading.formats.flattened import restored
from markscheme.scoring.reading.records import Note, Row
from markscheme.settings import require
from markscheme.types import SetupError


def parquet_rows(file: File, known_names: Collection[str], note: Note) -> Iterator[Row]:
    with file.open() as raw, require("pyarrow.parquet", "parquet").ParquetFile(raw) as table:
        yield from batch_rows(table.iter_batches(1024), table.schema_arrow, known_names, note)


def arrow_rows(file: File, known_names: Collection[str], note: Note) -> Iterator[Row]:
    """The rows of an Arrow stream, as `save_to_disk` writes one."""
    with file.open() as raw, require("pyarrow.ipc", "parquet").open_stream(raw) as batches:
        yield from batch_rows(batches, batches.schema, known_names, note)


def hub_rows(reference: str, known_names: Collection[str], note: Note) -> Iterator[Row]:
    """`reference` is `hf:NAME[:CONFIG]:SPLIT`. A data set with only one split needs no SPLIT."""
    name, *rest = reference.partition(":")[2].removeprefix("//").split(":")
    datasets = require("datasets", "datasets")
    try:
        splits = datasets.load_dataset(name, *rest[:-1], streaming=True)
    except Exception as error:
        raise SetupError(f"cannot load the data set {name}: {error}") from None
    if not rest and len(splits) == 1:
        rest = list(splits)
    if not rest or rest[-1] not in splits:
        raise SetupError(f"end {reference} with one of its splits: :{', :'.join(splits)}")
    yield from dataset_rows(splits[rest[-1]], known_names, note)


def dataset_rows(dataset: Any, known_names: Collection[str], note: Note) -> Iterator[Row]:
    """Images and audio are not decoded, so that the rows equal those of the data set's Parquet."""
    features = dataset.features or {}
    for name, feature in features.items():
        if getattr(feature, "decode", False) and type(feature).__name__ != "Json":
            dataset = dataset.cast_column(name, replace(feature, decode=False))
    classes = {name: getattr(feature, "names", None) for name, feature in features.items()}
    types = {name: getattr(feature, "dtype", None) for name, feature in features.items()}
    return with_class_names(with_short_floats(dataset, types), classes, known_names, note)


def batch_rows(
    batches: Iterable[Any], schema: Any, known_names: Collection[str], note: Note
) -> Iterator[Row]:
    stored = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = stored.get("info", {}).get("features", {})
    classes = {name: kind.get("names") for name, kind in features.items() if isinstance(kind, dict)}
    rows = (restored(row) or row for batch in batches for row in batch.to_pylist())
    types = dict(zip(schema.names, schema.types, strict=True))
    return with_class_names(with_short_floats(rows, types), classes, known_names, note)


def with_short_floats(rows: Iterable[Row], types: Mapping[str, Any]) -> Iterator[Row]:
    """Read a 32-bit float as its shortest decimal: 0.1, and not 0.10000000149011612."""
    narrow = [name for name, kind in types.items() if str(kind).lower() in ("float", "float32")]
    for row in rows:
        yield row | {name: _short(row[name]) for name in narrow if isinstance(row.get(name), float)}


def _short(number: float) -> float:
    for digits in range(6, 10):
        rounded = float(f"{number:.{digits}g}")
        if c_float(rounded).value == number:
            return rounded
    return number
