"""markscheme calibrate"""

from pathlib import Path
from typing import Annotated

import typer

from markscheme.cli import options as o
from markscheme.cli.console import figure, print_json, print_table, say, usage_rows


def calibrate(
    rubric: o.RubricArgument,
    files: o.Files,
    label: Annotated[
        str | None, typer.Option(help="The labels' column. By default, correct or label.")
    ] = None,
    threshold: Annotated[float, typer.Option(help="A reward above this accepts.")] = 0.5,
    save: Annotated[
        Path | None, typer.Option(help="Write the fitted map, for a `calibrated` reward.")
    ] = None,
    strict: o.Strict = None,
    response: o.Response = None,
    gold: o.Gold = None,
    prompt: o.Prompt = None,
    group: o.Group = None,
    judge: o.Judge = None,
    judge_url: o.JudgeUrl = None,
    judge_key_env: o.KeyEnv = None,
    judge_price: o.JudgePrice = None,
    max_cost: o.MaxCost = None,
    as_json: o.AsJson = False,
) -> None:
    """Measure a rubric or a judge against labelled rows."""
    from markscheme.rewards.hybrid import with_judge
    from markscheme.rewards.loading import load_rubric
    from markscheme.scoring.calibration import calibrate_rubric, labelled
    from markscheme.scoring.reading.columns import Columns
    from markscheme.scoring.reading.inputs import needs_of, read_all
    from markscheme.scoring.reading.sources import find_sources
    from markscheme.scoring.writing import protect

    loaded = load_rubric(rubric).replace(**o.rubric_options(strict))
    if model := o.judge_model(
        judge, judge_url, api_key_env=judge_key_env, price=judge_price, max_cost=max_cost
    ):
        loaded = with_judge(loaded, model)
    if save:
        protect(find_sources(name for name in files if name != "-"), save)
    episodes = read_all(
        find_sources(files), Columns(response, gold, prompt, group), needs_of(loaded), loaded, say
    )
    report, fitted = calibrate_rubric(loaded, *labelled(episodes, label), threshold)
    if save:
        fitted.save(save)
    if as_json:
        print_json(report)
        return
    shares = [
        (name.replace("_", " "), report[name])
        for name in ("agreement", "false_accepts", "false_rejects")
    ]
    print_table(
        [
            ("labelled rows", f"{report['rows']:,}"),
            ("abstained", f"{report['abstained']:,}"),
            *[
                (n, f"{figure(s['value'], s['interval'], '.1%')}  {s['count']}/{s['of']}")
                for n, s in shares
            ],
            ("kappa", figure(report["kappa"]["value"], report["kappa"]["interval"])),
            ("order flips", figure(report["order_flips"], form=".1%")),
            ("length bias", figure(report["length_bias"], form="+.3f")),
            ("content-free passed", figure(report["content_free_passed"], form=".1%")),
            ("Brier score, raw", figure(report["brier"]["raw"])),
            ("calibrated, held out", figure(report["brier"]["calibrated"])),
            *usage_rows(report["judges"]),
        ]
    )
