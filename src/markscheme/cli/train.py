"""markscheme train"""

from pathlib import Path
from typing import Annotated

import typer
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from markscheme.cli import options as o
from markscheme.cli.console import err, say, tidy_on_termination

_SHOWN = "reward", "accuracy", "tool_use", "entropy", "sampler_gap", "eval/reward", "eval/accuracy"


def train(
    config: o.ConfigFile,
    out: Annotated[Path, typer.Option(help="The run's folder. One with a checkpoint is resumed.")],
    overrides: o.Overrides = None,
) -> None:
    """Train a model with multi-turn GRPO. For several devices, start it with torchrun."""
    from markscheme import rl
    from markscheme.settings import require

    loaded = rl.load_config(config, *overrides or ())
    for module in ("torch", "transformers", "httpx"):
        require(module, "train")
    columns = "step", MofNCompleteColumn(), BarColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        bar = progress.add_task("", total=loaded.learning.steps)

        def show(step: int, metrics: dict[str, float]) -> None:
            progress.update(bar, completed=step)
            shown = [f"{name} {metrics[name]:.3g}" for name in _SHOWN if name in metrics]
            if shown:
                say("  ".join([f"step {step}", *shown]))

        with tidy_on_termination():
            checkpoint = rl.train(loaded, out, show)
        if checkpoint:
            say(f"the last checkpoint is {checkpoint}")
