"""What a run logs: the metrics of a batch, and the files and services that they go to."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from markscheme.drafts import draft_of
from markscheme.parsers.json_numbers import to_json
from markscheme.rewards.tally import Tally
from markscheme.rl.config import Logging
from markscheme.rl.rollout import Rollout, Stop
from markscheme.scoring.reading.records import Row
from markscheme.scoring.scored import KEY, counts_in_accuracy
from markscheme.scoring.training_run import last_step, step_file
from markscheme.settings import require
from markscheme.types import SetupError

FORMAT_VERSION = 1
_OPENING = b'{"format": '


def summarize(rollouts: Sequence[Rollout], rows: Sequence[Row]) -> dict[str, float]:
    results, did = [row[KEY] for row in rows], behaviour(rollouts)
    series: dict[str, Sequence[float]] = {
        "accuracy": [r["status"] == "correct" for r in results if counts_in_accuracy(r)],
        "reward": [r["reward"] for r in results if r["reward"] is not None],
        "abstained": [r["reward"] is None for r in results],
        "tokens": [rollout.episode.tokens or 0 for rollout in rollouts],
    }
    metrics = {name: fmean(values) for name, values in series.items() if values}
    metrics |= {f"stop/{stop}": count / len(rollouts) for stop, count in did.pop("stops").items()}
    metrics |= did
    for name, counts in Tally(rollout.marks for rollout in rollouts).parts.items():
        metrics |= {} if counts.mean is None else {f"reward/{name}": counts.mean}
        metrics[f"failed/{name}"] = counts.failed / counts.episodes
    return metrics


def behaviour(rollouts: Sequence[Rollout]) -> dict[str, Any]:
    """What the model did, whatever it earned: means by episode, and a count of each stop reason."""
    stops = Counter(rollout.stop for rollout in rollouts)
    calls = [[c for turn in rollout.episode.turns for c in turn.calls] for rollout in rollouts]
    return {
        "tool_use": fmean(map(bool, calls)),
        "calls": fmean(map(len, calls)),
        "failed_calls": fmean(sum(c.failed or bool(c.problem) for c in own) for own in calls),
        "turns": fmean(len(rollout.episode.turns) for rollout in rollouts),
        "stops": {stop: stops[stop] for stop in get_args(Stop)},
    }


def breakdown(rollouts: Sequence[Rollout]) -> str:
    """What to tell the user if the environment failed in every episode."""
    if not all(rollout.episode.error for rollout in rollouts):
        return ""
    stops = " or an ".join(sorted({rollout.stop for rollout in rollouts}))
    return f"every episode ended in an {stops}: {rollouts[0].episode.error}"


def check_unused(out: Path, settings: Logging) -> None:
    """With no checkpoint the log starts afresh, which may cost no more than a first few steps."""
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
        for name, value in metrics.items() if self.board else ():
            self.board.add_scalar(name, value, step)
        if self.wandb:
            self.wandb.log(metrics, step=step)

    def save_rollouts(self, folder: str, step: int, rows: Sequence[Row]) -> None:
        if self.settings.save_rollouts:
            lines = "".join(f"{to_json(row)}\n" for row in rows)
            with draft_of(step_file(self.out / folder, step)) as draft:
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
    """Those whose `key` is `first_step` or later, and a last one that was left half written."""
    kept = 0
    with suppress(FileNotFoundError, ValueError):
        for line in path.read_bytes().splitlines(keepends=True):
            kept += len(line) if json.loads(line)[key] < first_step else 0
    with path.open("ab") as file:
        file.truncate(kept)
