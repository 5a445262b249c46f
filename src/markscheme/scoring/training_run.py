"""Read the folder that the trainer writes."""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from markscheme.scoring.reading.records import Row, get
from markscheme.scoring.reading.sources import Source, find_sources, is_name
from markscheme.types import SetupError

_NOT_METRICS = ("step", "format")
_EPISODE_FOLDERS = ("rollouts", "eval")
_OWN_FILE = re.compile(r"(metrics|run|(rollouts|eval)/step-\d+)\.jsonl|checkpoints/.+")


class Found(NamedTuple):
    sources: list[Source]
    notes: list[str]
    """Which steps were taken from each run, for the user."""


def find_scored(names: Iterable[Any], held_out: bool = False) -> Found:
    """`find_sources`, for names among which may be a run's folder, or its `rollouts` or `eval`.

    A run stands for all that it trained on or, with `held_out`, for its last evaluation.
    """
    files: list[Any] = []
    notes = []
    for name in names:
        folder = _episode_folder(name, "eval" if held_out else "rollouts")
        if folder is None:
            files.append(name)
            continue
        if not (saved := _logged_files(folder)):
            raise SetupError(f"{name} {_why_empty(folder)}")
        if held_out and is_run(Path(name).expanduser()):
            files.append(saved[max(saved)])
            taken = _last_evaluation(folder.parent, max(saved))
        else:
            files += saved.values()
            taken = f"the episodes of {_span(min(saved), max(saved))}"
        notes.append(f"{name}: {taken}{if_unfinished(folder.parent)}")
    return Found(find_sources(files), notes)


def if_unfinished(run: Path) -> str:
    """The end of a note about a run, if it has steps still to take."""
    starts = list(_lines(run / "run.jsonl", "settings"))
    planned = get(starts[-1], "settings.learning.steps") if starts else None
    if (done := last_step(run)) < (planned or 0):
        return f"; the run is unfinished, at step {done} of {planned}"
    return ""


def last_step(run: Path) -> int:
    return max((logged["step"] for logged in _lines(run / "metrics.jsonl", "step")), default=0)


def protect_runs(out: Path) -> None:
    """Refuse an `out` that is one of a training run's own files."""
    for path in (out.absolute(), out.resolve()):
        for folder in path.parents:
            if _OWN_FILE.fullmatch(path.relative_to(folder).as_posix()) and is_run(folder):
                raise SetupError(
                    f"{out} belongs to the training run in {folder}; give another --out"
                )


def is_run(path: Path) -> bool:
    """Whether our trainer wrote the folder. Other programs write a `metrics.jsonl` too."""
    if not (path / "metrics.jsonl").is_file():
        return False
    others = {own.name for own in path.iterdir() if own.suffix != ".html"} - {"metrics.jsonl"}
    if not others:
        return any(_lines(path / "metrics.jsonl", "step"))
    return not others.isdisjoint(("run.jsonl", "rollouts", "eval", "checkpoints"))


def curves(run: Path) -> dict[str, list[tuple[int, float]]]:
    """Each metric's steps and values."""
    found = defaultdict(list)
    for logged in _lines(run / "metrics.jsonl", "step"):
        for name, value in logged.items():
            if isinstance(value, int | float) and name not in _NOT_METRICS and math.isfinite(value):
                found[name].append((logged["step"], value))
    return found


def weights(run: Path) -> dict[str, float]:
    """The weight of each of the rubric's parts, if the run recorded them."""
    return dict(next(_lines(run / "run.jsonl", "weights"), {}).get("weights", {}))


def episode_files(run: Path) -> dict[int, Path]:
    """Each step's file of episodes: those trained on, or else the held-out ones."""
    return _logged_files(run / "rollouts") or _logged_files(run / "eval")


def run_and_files(path: Path) -> tuple[Path | None, list[Path]]:
    """The run that `path` is, or is the `rollouts` or `eval` of, and what there is to read."""
    if (folder := _episode_folder(path, "rollouts")) is None:
        return None, [path]
    saved = episode_files(path) if is_run(path) else _logged_files(folder)
    return folder.parent, list(saved.values())


def saved_checkpoints(run: Path) -> list[Path]:
    return sorted(run.glob("checkpoints/step-" + "[0-9]" * 6))


def step_file(folder: Path, step: int) -> Path:
    return folder / f"step-{step:06}.jsonl"


def _logged_files(folder: Path) -> dict[int, Path]:
    """A step is logged after its files are written, so one that is not logged is unfinished."""
    steps = (logged["step"] for logged in _lines(folder.parent / "metrics.jsonl", "step"))
    paths = {step: step_file(folder, step) for step in steps}
    return {step: path for step, path in paths.items() if path.exists()}


def _episode_folder(name: Any, default: str) -> Path | None:
    """The run's `rollouts` or `eval` that `name` stands for, if it does."""
    if not is_name(name) or not (path := Path(name).expanduser()).is_dir():
        return None
    if is_run(path):
        return path / default
    spellings = (path, path.resolve())
    return next((p for p in spellings if p.name in _EPISODE_FOLDERS and is_run(p.parent)), None)


def _evaluated_steps(run: Path) -> list[int]:
    lines = _lines(run / "metrics.jsonl", "step")
    return [logged["step"] for logged in lines if any(key.startswith("eval/") for key in logged)]


def _last_evaluation(run: Path, step: int) -> str:
    note = f"the held-out episodes of step {step}"
    if (latest := max(_evaluated_steps(run), default=step)) > step:
        return f"{note}, since those of step {latest} were not saved"
    return note if step else f"{note}, before any learning"


def _span(first: int, last: int) -> str:
    return f"step {first}" if first == last else f"steps {first} to {last}"


def _why_empty(folder: Path) -> str:
    run = folder.parent
    if not any(_lines(run / "metrics.jsonl", "step")):
        return "has no finished step yet"
    if folder.name == "rollouts":
        why = "has no training episodes: none has finished, or logging.save_rollouts was off"
        if _logged_files(run / "eval"):
            why += f". For its held-out ones, name {run / 'eval'}"
        return why
    why = "logging.save_rollouts was off" if _evaluated_steps(run) else "it had no data.eval"
    return (
        f"has no held-out episodes: {why}. "
        f"Make some with `markscheme eval CONFIG --model {run} --out FILE`"
    )


def _lines(path: Path, key: str) -> Iterator[Row]:
    if not path.exists():
        return
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):  # such as a half-written last line
            if isinstance(logged := json.loads(line), dict) and key in logged:
                yield logged
