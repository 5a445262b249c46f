"""markscheme calibrate"""

from pathlib import Path
from typing import Annotated

import typer

from markscheme.cli import options as o
from markscheme.cli.calibration_report import print_report
from markscheme.cli.console import print_json, say


def calibrate(
    context: typer.Context,
    rubric: o.RubricArgument,
    files: o.Files,
    label: o.Label = None,
    threshold: Annotated[
        float, typer.Option(help="A reward above this accepts. A fitted judge has its own.")
    ] = 0.5,
    max_wrong: o.MaxWrong = None,
    save: Annotated[
        Path | None,
        typer.Option(help="Write the map and any chosen threshold, for a `calibrated` reward."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Write the rows where it disagrees, as .jsonl, .csv or .parquet."),
    ] = None,
    by: o.By = None,
    strict: o.Strict = None,
    response: o.Response = None,
    gold: o.Gold = None,
    prompt: o.Prompt = None,
    group: o.Group = None,
    golds: o.Golds = None,
    id_column: o.IdColumn = None,
    judge: o.Judge = None,
    judge_url: o.JudgeUrl = None,
    judge_key_env: o.KeyEnv = None,
    judge_price: o.JudgePrice = None,
    max_cost: o.MaxCost = None,
    as_json: o.AsJson = False,
) -> None:
    """Measure a rubric or a judge against labelled rows, and choose its threshold.

    Exits with 1 if no threshold keeps to --max-wrong.
    """
    from markscheme.rewards.judge_fallback import with_judge
    from markscheme.rewards.loading import load_rubric
    from markscheme.scoring.calibration.files import calibrate_files
    from markscheme.scoring.calibration.labels import LabelledFiles
    from markscheme.scoring.reading.columns import Columns

    given = threshold if o.is_given(context, "threshold") else None
    loaded = load_rubric(rubric).replace(**o.rubric_options(strict))
    if model := o.judge_model(
        judge, judge_url, api_key_env=judge_key_env, price=judge_price, max_cost=max_cost
    ):
        loaded = with_judge(loaded, model)
    inputs = LabelledFiles(files, Columns(response, gold, prompt, group), label, golds, id_column)
    report = calibrate_files(inputs, loaded, say, given, max_wrong, by or (), save, out)
    if as_json:
        print_json(report)
    else:
        print_report(report)
    raise typer.Exit(1 if report["shortfall"] else 0)
