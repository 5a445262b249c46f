"""markscheme calibrate"""

import math
from pathlib import Path
from typing import Annotated

import typer

from markscheme.cli import options as o
from markscheme.cli.calibration_report import print_report
from markscheme.cli.console import print_json, say
from markscheme.types import SetupError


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
    from markscheme.rewards.calibrated import holds_threshold
    from markscheme.rewards.hybrid import with_judge
    from markscheme.rewards.loading import load_rubric
    from markscheme.scoring.calibration import calibrate_rubric, check_budget, is_one_reward
    from markscheme.scoring.disagreements import write_disagreements
    from markscheme.scoring.labels import LabelledFiles, questions_of
    from markscheme.scoring.reading.columns import Columns
    from markscheme.scoring.writing import check_format

    check_budget(max_wrong)
    source = context.get_parameter_source("threshold")
    given = threshold if source and source.name == "COMMANDLINE" else None
    if not math.isfinite(threshold):
        raise SetupError(f"--threshold must be a number, not {threshold}")
    if given is not None and max_wrong is not None:
        raise SetupError("--max-wrong chooses the threshold, so drop it or --threshold")
    loaded = load_rubric(rubric).replace(**o.rubric_options(strict))
    if model := o.judge_model(
        judge, judge_url, api_key_env=judge_key_env, price=judge_price, max_cost=max_cost
    ):
        loaded = with_judge(loaded, model)
    if save and max_wrong is not None and not is_one_reward(loaded):
        raise SetupError(
            "a threshold is saved for one reward, so give a rubric of one, of weight 1"
        )
    if save and max_wrong is None and holds_threshold(save):
        raise SetupError(f"{save} holds a threshold, which would be lost; give --max-wrong")
    inputs = LabelledFiles(files, Columns(response, gold, prompt, group), label, golds, id_column)
    if out:
        check_format(out)
    inputs.protect(save, out)
    rows = inputs.read(loaded, say)
    episodes, labels = [row.episode for row in rows], [row.label for row in rows]
    questions = () if group else questions_of(episodes, lambda episode: str(episode.gold))
    report, calibration, wrongly = calibrate_rubric(
        loaded, episodes, labels, given, max_wrong, by or (), questions
    )
    if save and report["shortfall"]:
        say(f"{save} was not written")
    elif save:
        calibration.save(save)
    if out:
        write_disagreements(rows, wrongly, out)
    if as_json:
        print_json(report)
    else:
        print_report(report)
    raise typer.Exit(1 if report["shortfall"] else 0)
