"""Tables in memory. Each library's is recognised by its attributes, so that none is imported."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from markscheme.parsers.plain import plain
from markscheme.scoring.reading.formats.arrow import batch_rows, dataset_rows, with_short_floats
from markscheme.scoring.reading.formats.totals import without_units_and_totals
from markscheme.scoring.reading.records import Note, Record, numbered
from markscheme.types import SetupError

_WANTED = "a list of dicts, a pandas or Polars DataFrame, or a Dataset"


def checked_table(table: Any) -> Any:
    """The table in a form that can be read more than once. Raises if it is no table."""
    if isinstance(table, Mapping):
        keys = ", ".join(map(str, table))
        raise SetupError(
            f"the rows must be {_WANTED}, not a {type(table).__name__} of {keys:.200}. "
            "Pick a split, put a lone row in a list, or make a DataFrame of columns"
        )
    if hasattr(type(table), "collect"):  # a Polars LazyFrame
        return table.collect()
    if hasattr(type(table), "iloc") and table.ndim == 2:  # pandas
        return _with_index(table)
    if isinstance(table, Iterator):
        return list(table)
    if not (isinstance(table, Iterable) or _is_arrow(table) or hasattr(table, "features")):
        raise SetupError(f"the rows must be {_WANTED}, not {type(table).__name__}")
    return table


def table_records(table: Any, known_names: Collection[str], note: Note) -> Iterator[Record]:
    return without_units_and_totals(numbered(_rows(table, known_names, note)), note)


def _rows(table: Any, known_names: Collection[str], note: Note) -> Iterator[Any]:
    kind = type(table)
    if hasattr(kind, "iloc"):  # pandas
        rows = plain(table)
    elif hasattr(kind, "iter_rows"):  # Polars
        rows = with_short_floats(table.iter_rows(named=True), table.schema)
    elif hasattr(kind, "cast_column"):  # a Hugging Face data set
        rows = dataset_rows(table.with_format(None), known_names, note)
    elif _is_arrow(table):
        rows = batch_rows([table], table.schema, known_names, note)
    else:
        rows = table
    for row in rows:
        row = plain(dict(row) if isinstance(row, Mapping) else row)
        yield {str(name): cell for name, cell in row.items()} if isinstance(row, dict) else row


def _is_arrow(table: Any) -> bool:
    return hasattr(type(table), "to_pylist") and hasattr(type(table), "schema")


def _with_index(frame: Any) -> Any:
    """An index that has a name, such as the ids, is a column too."""
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise SetupError(f"two columns are called {twice!r}")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame
