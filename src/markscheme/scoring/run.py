"""Score the rows of JSONL files."""

from __future__ import annotations

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from markscheme.checkers.math.verify import verify_math

RESPONSES = ("response", "completion", "output", "generation", "prediction")
GOLDS = ("gold", "ground_truth", "answer", "solution", "target", "label")


def score_file(
    path: Path, response: str | None, gold: str | None, strict: bool
) -> Iterator[dict[str, Any] | str]:
    """Each row with its verdict, or a message that says why its line has none."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield _scored(json.loads(line), response, gold, strict)
            except (ValueError, TypeError) as error:
                yield f"{path}:{number}: {error}"


def _scored(row: Any, response: str | None, gold: str | None, strict: bool) -> dict[str, Any]:
    text, expected = _column(row, response, RESPONSES), _column(row, gold, GOLDS)
    verdict = verify_math(text, gold=expected, strict=strict)
    fields = ("reward", "status", "answer", "reason")
    return {**row, "markscheme": {name: getattr(verdict, name) for name in fields}}


def _column(row: Any, chosen: str | None, usual: tuple[str, ...]) -> Any:
    for name in (chosen,) if chosen else usual:
        if name in row:
            return row[name]
    raise ValueError(f"no column {chosen or usual[0]!r}")
