"""Parquet, Arrow and Hugging Face data sets."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from ctypes import c_float
from dataclasses import replace
from typing import Any

from markscheme.scoring.reading.classes import with_class_names
from markscheme.scoring.reading.flat import restored
from markscheme.scoring.reading.formats.files import File
from markscheme.scoring.reading.records import Note, Row
from markscheme.settings import require
from markscheme.types import SetupError


def parquet_rows(file: File, known_names: Collection[str], note: Note) -> Iterator[Row]:
    with file.open() as raw, require("pyarrow.parquet", "parquet").ParquetFile(raw) as table:
        yield from batch_rows(table.iter_batches(1024), table.schema_arrow, known_names, note)


def arrow_rows(file: File, known_names: Collection[str], note: Note) -> Iterator[Row]:
    """As `save_to_disk` writes them."""
    with file.open() as raw, require("pyarrow.ipc", "parquet").open_stream(raw) as batches:
        yield from batch_rows(batches, batches.schema, known_names, note)


def hub_rows(reference: str, known_names: Collection[str], note: Note) -> Iterator[Row]:
    name, *rest = reference.partition(":")[2].removeprefix("//").split(":")
    datasets = require("datasets", "datasets")
    try:
        splits = datasets.load_dataset(name, *rest[:-1], streaming=True)
    except Exception as error:
        raise SetupError(f"cannot load the data set {name}: {error}") from None
    if not (rest[-1] in splits if rest else len(splits) == 1):
        raise SetupError(f"end {reference} with one of its splits: :{', :'.join(splits)}")
    split = splits[rest[-1]] if rest else next(iter(splits.values()))
    yield from dataset_rows(split, known_names, note)


def dataset_rows(dataset: Any, known_names: Collection[str], note: Note) -> Iterator[Row]:
    """Pictures and sounds stay as they are stored, which is how Parquet gives them."""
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
    classes = {name: own.get("names") for name, own in features.items() if isinstance(own, dict)}
    rows = (restored(row) or row for batch in batches for row in batch.to_pylist())
    types = dict(zip(schema.names, schema.types, strict=True))
    return with_class_names(with_short_floats(rows, types), classes, known_names, note)


def with_short_floats(rows: Iterable[Row], types: Mapping[str, Any]) -> Iterator[Row]:
    """Widened from 32 bits, 0.1 would be 0.10000000149011612."""
    narrow = [name for name, own in types.items() if str(own).lower() in ("float", "float32")]
    for row in rows:
        yield row | {name: _short(row[name]) for name in narrow if isinstance(row.get(name), float)}


def _short(number: float) -> float:
    spellings = (float(f"{number:.{digits}g}") for digits in range(6, 10))
    return next((own for own in spellings if c_float(own).value == number), number)
