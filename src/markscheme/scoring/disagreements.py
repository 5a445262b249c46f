"""The rows on which a rubric and the labels differ, written as scored rows for `report` to show."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from markscheme.rewards.rubric import Rubric
from markscheme.scoring.calibration import Item
from markscheme.scoring.labels import Labelled
from markscheme.scoring.reading.records import Row
from markscheme.scoring.scored import KEY, result_of, write_reading
from markscheme.scoring.writing import convert


def write_disagreements(
    rows: Sequence[Labelled], items: Sequence[Item], rubric: Rubric, out: Path
) -> None:
    """Wrong answers that were paid come first, and of each kind the most confident."""
    ranked = sorted(items, key=lambda item: (item.label, item.score if item.label else -item.score))
    reading = write_reading(rubric.reading)
    convert(lambda: (_scored(rows[item.place], item, reading) for item in ranked), out)


def _scored(row: Labelled, item: Item, reading: Row) -> Row:
    result = result_of(item.marks, str(item.episode.group), len(item.marks.scores) > 1)
    if (result["status"] == "correct") != item.accepted and result["status"] != "scored":
        result["status"] = "correct" if item.accepted else "incorrect"
    result |= {"columns": row.columns.given, "label": item.label}
    if reading:
        result["reading"] = reading
    if row.sample is not None:
        result["sample"] = row.sample
    return {**row.row, KEY: result}
