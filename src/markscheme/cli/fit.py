"""markscheme fit"""

from pathlib import Path
from statistics import fmean
from time import monotonic
from typing import Annotated, Any

import typer

from markscheme.cli import options as o
from markscheme.cli.calibration_report import print_trade_off
from markscheme.cli.console import print_json, print_table, say, tidy_on_termination
from markscheme.types import SetupError

_SECONDS_BETWEEN_LINES = 15


def fit(
    files: o.Files,
    out: Annotated[Path, typer.Option(help="A new folder for the judge.", metavar="DIR")],
    model: Annotated[
        str, typer.Option(help="The Hugging Face encoder to tune.", metavar="NAME")
    ] = "cross-encoder/ms-marco-MiniLM-L6-v2",
    max_wrong: o.MaxWrong = None,
    label: o.Label = None,
    rubric: Annotated[
        str, typer.Option(help=f"The rules that it will stand behind. {o.RUBRIC_HELP}")
    ] = "qa",
    strict: o.Strict = None,
    response: o.Response = None,
    gold: o.Gold = None,
    prompt: o.Prompt = None,
    group: o.Group = None,
    golds: o.Golds = None,
    id_column: o.IdColumn = None,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the rows.")] = 2,
    learning_rate: Annotated[float, typer.Option(min=0, help="AdamW's, at its peak.")] = 6e-5,
    device: Annotated[str, typer.Option(help="Such as cpu or cuda.")] = "cpu",
    as_json: o.AsJson = False,
) -> None:
    """Fit a small local judge to labelled rows, for --judge DIR.

    With no --max-wrong, the budget is 5 points above what the rules alone pay.

    Exits with 1 if no threshold keeps to the budget.
    """
    from markscheme.fitting.card import threshold_in_words
    from markscheme.fitting.run import Recipe, check_unused, fit_judge
    from markscheme.rewards.loading import load_rubric
    from markscheme.scoring.calibration.labels import LabelledFiles
    from markscheme.scoring.calibration.measure import check_budget, is_one_reward
    from markscheme.scoring.reading.columns import Columns

    check_budget(max_wrong)
    check_unused(out)
    rules = load_rubric(rubric).replace(**o.rubric_options(strict))
    if not is_one_reward(rules) or rules.models or rules.loads_model:
        raise SetupError("--rubric must hold only the rules for the answer, with a weight of 1")
    inputs = LabelledFiles(files, Columns(response, gold, prompt, group), label, golds, id_column)
    recipe = Recipe(model, epochs, learning_rate, device)
    with tidy_on_termination():
        rows = inputs.read(rules, say)
        report = fit_judge(rows, rules, recipe, max_wrong, out, say, _Progress().step)
    if as_json:
        print_json(report)
    else:
        _print_report(report)
    say(f"wrote {out}. {threshold_in_words(report)}")
    raise typer.Exit(1 if report["shortfall"] else 0)


def _print_report(report: dict[str, Any]) -> None:
    from markscheme.scoring.calibration.thresholds import FIGURES

    alone = report["rules_alone"]
    rows = [(name, f"{alone[key]:.1%}", f"{report[key]:.1%}") for key, name in FIGURES.items()]
    print_table([*rows, ("AUC", "", f"{report['auc']:.3f}")], ["", "rules alone", "with the judge"])
    print_trade_off(report["trade_off"], report["threshold"])
    decoys = [(kind, f"{paid:.1%}") for kind, paid in report["decoys_paid"].items()]
    print_table(decoys, ["made-up wrong answer", "paid by the judge"])


class _Progress:
    """Plain lines, so that a log shows them too."""

    def __init__(self) -> None:
        self.losses: list[float] = []
        self.started = self.said = 0.0

    def step(self, done: int, steps: int, loss: float) -> None:
        now = monotonic()
        if done == 1:
            self.started = self.said = now
        self.losses.append(loss)
        if done == steps or now - self.said >= _SECONDS_BETWEEN_LINES:
            left = (now - self.started) * (steps - done) / max(done - 1, 1)
            say(f"step {done:,} of {steps:,}, loss {fmean(self.losses):.3f}, {left:.0f} s left")
            self.said, self.losses = now, []
