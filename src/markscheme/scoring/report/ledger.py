"""A row's reward as a sum: one line for each score, with its value and its weight."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from markscheme.scoring.reading.records import Row


class Line(NamedTuple):
    name: str
    turn: int | None
    """None for a score of the whole episode."""
    weight: float
    score: Row

    @property
    def paid(self) -> float:
        return float(self.weight * (self.score["value"] or 0))


def ledger(result: Row, run_weights: Mapping[str, float]) -> list[Line]:
    """The turns' scores, then the episode's. A row that records no weights takes `run_weights`."""
    weights = result.get("weights", run_weights)
    lines = [
        Line(name, turn, weights.get(name, 1), score)
        for name, scores in result.get("turn_scores", {}).items()
        for turn, score in enumerate(scores)
    ]
    lines.sort(key=lambda line: line.turn or 0)
    if "scores" in result:
        scores = result["scores"].items()
        return lines + [Line(name, None, weights.get(name, 1), score) for name, score in scores]
    # A rubric of one reward writes no `scores`. Its value is the total less the turns' rewards.
    value = result["reward"]
    if value is not None:
        value -= sum(filter(None, result.get("turn_rewards", ())))
    if lines and result["status"] == "scored" and abs(value or 0) < 1e-9:
        return lines
    name = "outcome" if result["status"] in ("scored", "abstained") else "answer"
    return [*lines, Line(name, None, 1, {"value": value, "reason": result["reason"]})]


def paid_by_part(lines: list[Line]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for line in lines:
        sums[line.name] += line.paid
    return sums


def adds_up(lines: list[Line], reward: float) -> bool:
    """False for a row that was weighted, but does not record its weights."""
    return math.isclose(sum(line.paid for line in lines), reward, abs_tol=1e-9)
