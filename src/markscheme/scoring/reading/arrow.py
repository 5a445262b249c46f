"""Parquet, Arrow and Hugging Face data sets, whose golds may be stored as class numbers."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from markscheme.parsers.columns import plain_name
from markscheme.scoring.reading.files import File
from markscheme.scoring.reading.flat import restored
from markscheme.scoring.reading.records import Row
from markscheme.settings import require
from markscheme.types import SetupError


def parquet_rows(file: File, known_names: Collection[str]) -> Iterator[Row]:
    with file.open() as raw, require("pyarrow.parquet", "parquet").ParquetFile(raw) as table:
        yield from _batch_rows(table.iter_batches(1024), table.schema_arrow, known_names)


def arrow_rows(file: File, known_names: Collection[str]) -> Iterator[Row]:
    """As `save_to_disk` writes them."""
    with file.open() as raw, require("pyarrow.ipc", "parquet").open_stream(raw) as batches:
        yield from _batch_rows(batches, batches.schema, known_names)


def hub_rows(reference: str, known_names: Collection[str]) -> Iterator[Row]:
    name, *rest = reference.partition(":")[2].removeprefix("//").split(":")
    datasets = require("datasets", "datasets")
    try:
        splits = datasets.load_dataset(name, *rest[:-1], streaming=True)
    except Exception as error:
        raise SetupError(f"cannot load the data set {name}: {error}") from None
    if not (rest[-1] in splits if rest else len(splits) == 1):
        raise SetupError(f"end {reference} with one of its splits: :{', :'.join(splits)}")
    yield from dataset_rows(splits[rest[-1]] if rest else next(iter(splits.values())), known_names)


def dataset_rows(dataset: Any, known_names: Collection[str]) -> Iterator[Row]:
    """Pictures and sounds stay as they are stored, which is how Parquet gives them."""
    features = dataset.features or {}
    for name, feature in features.items():
        if getattr(feature, "decode", False) and type(feature).__name__ != "Json":
            dataset = dataset.cast_column(name, replace(feature, decode=False))
    classes = {name: getattr(feature, "names", None) for name, feature in features.items()}
    return _with_class_names(dataset, classes, known_names)


def _batch_rows(batches: Iterable[Any], schema: Any, known_names: Collection[str]) -> Iterator[Row]:
    stored = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = stored.get("info", {}).get("features", {})
    classes = {name: own.get("names") for name, own in features.items() if isinstance(own, dict)}
    rows = (restored(row) or row for batch in batches for row in batch.to_pylist())
    return _with_class_names(rows, classes, known_names)


def _with_class_names(
    rows: Iterable[Row], classes: Mapping[str, Any], known_names: Collection[str]
) -> Iterator[Row]:
    """A `ClassLabel` of -1 has no name, and stands for a hidden gold."""
    tables = {
        column: dict(enumerate(names))
        for column, names in classes.items()
        if plain_name(column) in known_names and isinstance(names, list)
        if names != list(map(str, range(len(names))))
    }
    for row in rows:
        yield row | {column: names.get(row[column]) for column, names in tables.items()}
