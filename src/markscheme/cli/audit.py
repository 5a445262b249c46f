"""markscheme audit"""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from markscheme.cli import options as o
from markscheme.cli.audit_report import print_report
from markscheme.cli.console import print_json, say, tidy_on_termination
from markscheme.types import SetupError

if TYPE_CHECKING:
    from markscheme.scoring.audit.files import AuditFiles


def audit(
    rubric: Annotated[
        str,
        typer.Argument(
            help=f"{o.RUBRIC_HELP} Or a training config, or a run's folder.", metavar="RUBRIC"
        ),
    ],
    files: Annotated[
        list[str] | None,
        typer.Argument(help=f"{o.FILES_HELP} Or a run's folder.", metavar="[FILE]..."),
    ] = None,
    sample: Annotated[
        int, typer.Option(min=1, help="How many problems of each route, and episodes, to try.")
    ] = 100,
    strict: o.Strict = None,
    gold: o.Gold = None,
    prompt: o.Prompt = None,
    response: o.Response = None,
    overrides: o.Overrides = None,
    judge: Annotated[
        str | None, typer.Option(help="A fitted judge, to put behind the rules.", metavar="DIR")
    ] = None,
    as_json: o.AsJson = False,
) -> None:
    """Try lazy policies on a rubric and your rows. Exits with 1 if laziness pays.

    Lazy moves are also tried on any responses that the rows hold.

    With a training config, its real tools are run. A run is searched for signs of hacking.

    The rubric is strict, as in training, unless it or --lenient says otherwise.
    """
    from markscheme.rewards.fitted_judge import FittedJudge
    from markscheme.rewards.judge_fallback import with_judge
    from markscheme.rewards.loading import PRESETS, load_rubric
    from markscheme.scoring.audit.files import AuditFiles
    from markscheme.scoring.audit.report import not_audited
    from markscheme.scoring.reading.columns import Columns
    from markscheme.scoring.training_run import is_run

    is_config, columns = _is_config(rubric), Columns(response, gold, prompt)
    if overrides and not is_config:
        raise SetupError(f"--set changes a training config, and {rubric} is none")
    if judge and (is_config or not files):
        raise SetupError(
            "--judge goes with a rubric and rows; a config names its judge in its rubric"
        )
    if columns.given and not files:
        raise SetupError(f"--{next(iter(columns.given))} names a column of FILE, and none is given")
    if rubric not in PRESETS and is_run(Path(rubric)):
        if files:
            raise SetupError(f"{rubric} is a run, so give it alone, or after its rubric or config")
        given = AuditFiles([rubric], columns, say)
        report = not_audited("the rubric: give it, or the training config, before the run")
    elif is_config:
        given = AuditFiles(files or [], columns, say)
        report = _audit_config(rubric, overrides or [], given, sample, strict)
    elif files:
        loaded = load_rubric(rubric).replace(**o.rubric_options(strict)).for_training()
        if judge:
            loaded = with_judge(loaded, FittedJudge(model=judge.removeprefix("hf:")))
        given = AuditFiles(files, columns, say)
        report = given.audit(loaded, sample)
    else:
        load_rubric(rubric)  # a run or a config that is misspelt shows here
        raise SetupError(f"give the rows to try {rubric} on, as FILE")
    report = given.with_findings(report)
    if as_json:
        print_json(report)
    else:
        print_report(report)
    raise typer.Exit(0 if report["passed"] else 1)


def _is_config(name: str) -> bool:
    from markscheme.settings import read_toml

    keys = read_toml(Path(name)).keys() if name.lower().endswith(".toml") else ()
    return "reward" not in keys and ("model" in keys or "data" in keys)


def _audit_config(
    path: str, overrides: list[str], given: "AuditFiles", sample: int, strict: bool | None
) -> dict[str, Any]:
    from markscheme.rl.audit import audit_task, task_for
    from markscheme.rl.config import load_config

    with tidy_on_termination(), closing(task_for(load_config(path, *overrides))) as task:
        if strict is not None:
            task.rubric = task.rubric.replace(strict=strict)
        return audit_task(task, given.recorded(task.rubric, needed=True), sample)
