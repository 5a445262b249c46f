"""The usual names of columns, shared by files and hosts so that both pick the same gold."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from markscheme.parsers.literals import read_literal

# Names on one line are equally likely, so two of them in one file need a flag.
USUAL = {
    "response": (
        "response responses completion completions output outputs generation generations "
        "generated_text model_output model_outputs model_response model_answer",
        "prediction predictions pred predict predicted_answer samples",
        "messages conversations transcript trajectory traj",
    ),
    "gold": (
        "gold golds gold_answer golden_answers ground_truth gt gts expected_answer expected "
        "correct_answer reference reference_answer references target reward_model.ground_truth",
        "answer answers final_answer solution answerkey",
        "label",
    ),
    "prompt": ("prompt", "question", "problem", "input", "query", "instruction"),
    "group": ("group", "group_id", "problem_id", "question_id", "doc_id"),
}


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    return name.strip().lower().replace(" ", "_").replace("-", "_")


def usual_values(row: Mapping[str, Any], role: str) -> list[dict[str, Any]]:
    """The row's columns that have a usual name for the role: a dict for each line of `USUAL`."""
    cells = {plain_name(str(name)): value for name, value in row.items()}
    lines = []
    for line in USUAL[role]:
        found = {}
        for name in line.split():
            head, _, inner = name.partition(".")
            if head in cells and not inner:
                found[name] = cells[head]
            elif isinstance(cells.get(head), Mapping) and inner in cells[head]:
                found[name] = cells[head][inner]
        lines.append(found)
    return lines


def is_blank(value: Any) -> bool:
    if isinstance(value, float):  # an empty cell, as pandas reads it
        return math.isnan(value)
    return value is None or (isinstance(value, str) and not value.strip())


def is_filled(value: Any) -> bool:
    """Neither blank nor `[]` or `{}`, which mixed tables have in cells that do not apply."""
    return not is_blank(value) and not (isinstance(value, list | dict) and not value)


def cells_of(row: Mapping[str, Any]) -> dict[str, Any]:
    """The filled cells, under their plain names."""
    return {plain_name(str(name)): value for name, value in row.items() if not is_blank(value)}


def unpacked(cell: Any) -> Any:
    """The list or dict in a cell that holds an array, JSON or a printed one; or else the cell."""
    if isinstance(cell, str):
        if cell.lstrip().startswith(("[", "{")) and (value := _from_text(cell)) is not None:
            return value
        return cell
    if hasattr(cell, "tolist"):
        return cell.tolist()
    return list(cell) if isinstance(cell, tuple) else cell


@lru_cache(maxsize=32)
def _from_text(text: str) -> Any:
    for read in (json.loads, read_literal):
        with suppress(ValueError, RecursionError):
            return read(text)
    return None
