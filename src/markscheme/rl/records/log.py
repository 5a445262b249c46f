"""Write a run's metrics and rollouts: to its output folder, TensorBoard and Weights & Biases."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from markscheme.atomic_files import atomic_write
from markscheme.parsers.json_numbers import to_json
from markscheme.rl.config import Logging
from markscheme.scoring.reading.records import Row
from markscheme.scoring.training_run import last_step, step_file
from markscheme.settings import require
from markscheme.types import SetupError

FORMAT_VERSION = 1
_OPENING = b'{"format": '


def check_unused(out: Path, settings: Logging) -> None:
    """A run with no checkpoint overwrites the log, so refuse one that holds anything of value."""
    path, opening = out / "metrics.jsonl", b""
    with suppress(FileNotFoundError), path.open("rb") as file:
        opening = file.read(len(_OPENING))
    if not _OPENING.startswith(opening):
        raise SetupError(f"{path} is another program's, and would be overwritten; use a new --out")
    if (step := last_step(out)) > settings.checkpoint_every:
        raise SetupError(
            f"{out} holds {step} steps of a run, and no checkpoint to go on from; use a new --out"
        )


class Log:
    """Whatever an earlier attempt logged from `first_step` on is dropped, as it is done again."""

    def __init__(self, out: Path, settings: Logging, first_step: int) -> None:
        self.out, self.settings, self.path = out, settings, out / "metrics.jsonl"
        self.first_step = first_step
        _drop_lines(self.path, "step", first_step)
        for path in out.glob(f"*/step-{'[0-9]' * 6}.jsonl"):
            is_ours = path.parent.name in ("rollouts", "eval")
            if is_ours and int(path.stem.removeprefix("step-")) >= first_step:
                path.unlink()
        self.board: Any = None
        self.wandb: Any = None
        if settings.tensorboard:
            require("tensorboard", "tensorboard")
            writer = require("torch.utils.tensorboard", "tensorboard").SummaryWriter
            self.board = writer(out / "tensorboard", purge_step=first_step)
        if settings.wandb:
            self.wandb = require("wandb", "wandb").init(
                project=settings.wandb, group=out.name, dir=out
            )

    def save_record(self, record: Row) -> None:
        """One line for each start that took a step, since a resumed run may have new settings."""
        path = self.out / "run.jsonl"
        _drop_lines(path, "first_step", self.first_step)
        _add_line(path, {"first_step": self.first_step, **record})

    def write(self, step: int, metrics: dict[str, float]) -> None:
        _add_line(self.path, {"step": step, **metrics})
        if self.board:
            for name, value in metrics.items():
                self.board.add_scalar(name, value, step)
        if self.wandb:
            self.wandb.log(metrics, step=step)

    def save_rollouts(self, folder: str, step: int, rows: Sequence[Row]) -> None:
        if self.settings.save_rollouts:
            lines = "".join(f"{to_json(row)}\n" for row in rows)
            with atomic_write(step_file(self.out / folder, step)) as draft:
                draft.write_text(lines, "utf-8", errors="backslashreplace")

    def close(self) -> None:
        if self.board:
            self.board.close()
        if self.wandb:
            self.wandb.finish()


def _add_line(path: Path, line: Row) -> None:
    with path.open("a") as file:
        file.write(json.dumps({"format": FORMAT_VERSION, **line}) + "\n")


def _drop_lines(path: Path, key: str, first_step: int) -> None:
    """Cut off the lines whose `key` is `first_step` or more, and a half-written last line."""
    kept = 0
    with suppress(FileNotFoundError, ValueError):
        for line in path.read_bytes().splitlines(keepends=True):
            if json.loads(line)[key] < first_step:
                kept += len(line)
    with path.open("ab") as file:
        file.truncate(kept)
