"""markscheme eval"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from markscheme.cli import options as o
from markscheme.cli.console import print_table, say, tidy_on_termination
from markscheme.cli.score import exit_status, print_summary


def eval_model(
    config: o.ConfigFile,
    model: Annotated[
        str | None, typer.Option(help="A model, checkpoint or run, in place of the config's.")
    ] = None,
    url: Annotated[
        str | None, typer.Option(help="Ask this OpenAI-compatible server, and load nothing.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write the scored episodes.")] = None,
    key_env: o.KeyEnv = None,
    overrides: o.Overrides = None,
    as_json: o.AsJson = False,
) -> None:
    """Run a config's environment and rubric on its held-out data, with no learning."""
    from markscheme import rl
    from markscheme.judges.model import Model
    from markscheme.scoring.training_run import if_unfinished, saved_checkpoints
    from markscheme.settings import build

    loaded = rl.load_config(config, *overrides or ())
    if model:
        loaded = replace(
            loaded, model=str(Path(model).resolve()) if Path(model).is_dir() else model
        )
    hosted, run = None, Path(loaded.model_source)
    if url:
        terms = {"name": model or loaded.model, "url": url, "cache": False, "api_key_env": key_env}
        hosted = build(Model, terms, "--url")
    elif checkpoints := saved_checkpoints(run):
        say(f"the run's last checkpoint is {checkpoints[-1]}{if_unfinished(run)}")
    with tidy_on_termination():
        summary = rl.evaluate(loaded, hosted, out)
    print_summary(summary, as_json)
    if not as_json:
        _print_behaviour(summary["episodes"])
    raise typer.Exit(exit_status(summary))


def _print_behaviour(did: dict[str, Any]) -> None:
    rows = [("used a tool", f"{did['tool_use']:.1%}")]
    rows += [
        (f"mean {n.replace('_', ' ')}", f"{did[n]:.2f}") for n in ("calls", "failed_calls", "turns")
    ]
    rows += [(f"stopped by {stop}", f"{count:,}") for stop, count in did["stops"].items() if count]
    print_table(rows, ["episodes", ""])
