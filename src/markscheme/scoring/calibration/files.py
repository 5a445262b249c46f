"""Calibrate a rubric on labelled rows, and write what was asked for."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from markscheme.rewards.calibrated import holds_threshold
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.calibration.labels import Labelled, LabelledFiles, questions_of
from markscheme.scoring.calibration.measure import (
    Item,
    calibrate_rubric,
    check_budget,
    is_one_reward,
)
from markscheme.scoring.reading.records import Row
from markscheme.scoring.scored import KEY, result_of, write_reading
from markscheme.scoring.writing import check_format, convert
from markscheme.types import SetupError


def calibrate_files(
    inputs: LabelledFiles,
    rubric: Rubric,
    say: Callable[[str], object],
    threshold: float | None,
    max_wrong: float | None,
    by: Sequence[str],
    save: Path | None,
    out: Path | None,
) -> Row:
    check_budget(max_wrong)
    if threshold is not None and math.isnan(threshold):
        raise SetupError(f"--threshold must be a number, not {threshold}")
    if threshold is not None and max_wrong is not None:
        raise SetupError("--max-wrong chooses the threshold, so drop it or --threshold")
    if save and max_wrong is not None and not is_one_reward(rubric):
        raise SetupError(
            "a threshold is saved for one reward, so give a rubric of one, of weight 1"
        )
    if save and max_wrong is None and holds_threshold(save):
        raise SetupError(f"{save} holds a threshold, which would be lost; give --max-wrong")
    if out:
        check_format(out)
    inputs.protect(save, out)
    rows = inputs.read(rubric, say)
    episodes, labels = [row.episode for row in rows], [row.label for row in rows]
    questions = () if inputs.columns.group else questions_of(episodes, lambda own: str(own.gold))
    report, calibration, wrongly = calibrate_rubric(
        rubric, episodes, labels, threshold, max_wrong, by, questions
    )
    if save and report["shortfall"]:
        say(f"{save} was not written")
    elif save:
        calibration.save(save)
    if out:
        _write_disagreements(rows, wrongly, rubric, out)
    return report


def _write_disagreements(
    rows: Sequence[Labelled], items: Sequence[Item], rubric: Rubric, out: Path
) -> None:
    """Write the rows on which the rubric and the labels differ, as scored rows for `report`.

    Wrong answers that were paid come first, and within each kind the most confident.
    """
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
