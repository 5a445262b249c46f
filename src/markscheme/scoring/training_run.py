"""Read the folder that the trainer writes."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from markscheme.scoring.reading.records import Row

_NOT_METRICS = ("step", "format")


def is_run(path: Path) -> bool:
    """Other programs write a `metrics.jsonl` too, beside their rows."""
    if not (path / "metrics.jsonl").is_file():
        return False
    others = {own.name for own in path.iterdir() if own.suffix != ".html"} - {"metrics.jsonl"}
    return not others or not others.isdisjoint(("run.jsonl", "rollouts", "eval", "checkpoints"))


def curves(run: Path) -> dict[str, list[tuple[int, float]]]:
    """Each metric's steps and values."""
    found = defaultdict(list)
    for logged in _lines(run / "metrics.jsonl", "step"):
        for name, value in logged.items():
            if isinstance(value, int | float) and name not in _NOT_METRICS and math.isfinite(value):
                found[name].append((logged["step"], value))
    return found


def weights(run: Path) -> dict[str, float]:
    """Of the rubric's parts, if the run recorded them."""
    path = run / "run.jsonl"
    return dict(next(_lines(path, "weights"), {}).get("weights", {})) if path.exists() else {}


def episode_files(run: Path) -> dict[int, Path]:
    """By step: those trained on, or else the held-out ones.

    A step is logged after its file is written, so one that is not logged may be half written.
    """
    steps = [logged["step"] for logged in _lines(run / "metrics.jsonl", "step")]
    for folder in ("rollouts", "eval"):
        paths = {step: run / folder / f"step-{step:06}.jsonl" for step in steps}
        if saved := {step: path for step, path in paths.items() if path.exists()}:
            return saved
    return {}


def _lines(path: Path, key: str) -> Iterator[Row]:
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):  # such as a half-written last line
            if isinstance(logged := json.loads(line), dict) and key in logged:
                yield logged
