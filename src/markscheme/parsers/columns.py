"""What columns are usually called. Files and hosts read this one table, and so pick one gold."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

# Names on one line are equally likely, so two of them in one file need a flag.
USUAL = {
    "response": (
        "response responses completion completions output outputs generation generations "
        "generated_text model_output model_response model_answer",
        "prediction predictions pred samples",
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


def plain_name(name: str) -> str:
    return name.strip().lower().replace(" ", "_").replace("-", "_")


def usual_values(row: Mapping[str, Any], role: str) -> list[dict[str, Any]]:
    """For each line of the role's names, those that the row has, with their values."""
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
