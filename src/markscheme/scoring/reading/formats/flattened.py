"""Restore a scored row that was flattened for CSV or Parquet, which cannot hold all of JSON."""

from __future__ import annotations

import json
from contextlib import suppress

from markscheme.parsers.json_numbers import from_json
from markscheme.scoring.reading.records import Row

KEY = "markscheme"
HEADLINE = ("reward", "status", "answer", "reason", "by")
"""The parts of a result that get columns of their own."""
DETAILS = "details"
"""In Parquet, the rest of the result, as JSON."""
JSON_CELLS = "json_cells"
"""In a result, the names of its row's cells that are JSON and not plain text."""


def restored(row: Row) -> Row | None:
    """A row that `score` flattened, as it was before. None for any other row."""
    try:
        result = json.loads(row[KEY]) if isinstance(row[KEY], str) else dict(row[KEY])
        result |= json.loads(result.pop(DETAILS, "{}"))
        encoded = result.pop(JSON_CELLS, ())
    except (KeyError, TypeError, ValueError, AttributeError):
        return None
    whole = {name: cell for name, cell in row.items() if not name.startswith(f"{KEY}.")}
    for name in encoded:
        with suppress(KeyError, TypeError, ValueError):  # someone has edited the table
            whole[name] = from_json(whole[name]) if whole[name] else None
    return whole | {KEY: result}
