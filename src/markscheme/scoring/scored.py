"""The `markscheme` object that a scored row carries: writing it, and reading it back."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from markscheme.scoring.reading.records import Row
from markscheme.scoring.reading.sources import find_sources
from markscheme.types import Marks, Score, SetupError

FORMAT_VERSION = 1
KEY = "markscheme"


def result_of(marks: Marks, group: str, detailed: bool) -> Row:
    """A row's status is its answer's. With no answer reward, it is "scored" or "abstained"."""
    scores = [*marks.scores.values(), *(s for each in marks.turn_scores.values() for s in each)]
    main, reward = marks.answer_score, marks.reward
    if main is None:
        main = next(
            (s for s in scores if s.value is None or s.failed), scores[0] if scores else Score(0)
        )
    plain = "abstained" if reward is None else "scored"
    result: Row = {
        "format": FORMAT_VERSION,
        "reward": reward,
        "status": plain if main.verdict is None else main.verdict.status.value,
        "answer": None if main.verdict is None else main.verdict.answer,
        "reason": main.reason,
        "by": main.by or None,
        "group": group,
    }
    if detailed or main.value is None or main.error:
        result["scores"] = {name: _score(score) for name, score in marks.scores.items()}
    if marks.turn_scores:
        result["turn_rewards"] = list(marks.turn_rewards)
        result["turn_scores"] = {k: list(map(_score, v)) for k, v in marks.turn_scores.items()}
    return result


def _score(score: Score) -> Row:
    return {"value": score.value, "reason": score.reason} | (
        {"failed": True} if score.failed else {}
    )


def counts_in_accuracy(result: Row) -> bool:
    """An undecided answer counts as not correct. A bad gold or an outage does not count."""
    return result["reward"] is not None and result["status"] not in ("scored", "bad_gold")


def read_scored(names: Iterable[str | os.PathLike[str]]) -> Iterator[tuple[Row, Row]]:
    """Each row of files that `score` wrote, in any of its formats, and that row's result."""
    for source in find_sources(names):
        for row in source.rows([KEY, f"{KEY}.reward"]):
            yield row, _stored_result(row.get(KEY), source.name)


def _stored_result(stored: Any, where: str) -> Row:
    try:
        result: Row = json.loads(stored) if isinstance(stored, str) else dict(stored)
        result |= json.loads(result.pop("details", None) or "{}")  # Parquet's irregular parts
        version = int(result["format"])
    except (TypeError, ValueError, KeyError, AttributeError):
        raise SetupError(
            f"{where} is not scored; run `markscheme score {where} --out ...`"
        ) from None
    if version > FORMAT_VERSION:
        raise SetupError(f"{where} was written by a later markscheme (format {version})")
    return result
