"""From labelled answers to a judge's folder: tune, calibrate, write."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from markscheme.fitting.answers import Answer, answers_in, pooled
from markscheme.fitting.card import card
from markscheme.fitting.examples import decoys_from, extras
from markscheme.fitting.tuning import Example, encoded, tune, untuned
from markscheme.judges.verifier import Case, Verifier
from markscheme.rewards.calibrated import Calibration
from markscheme.rewards.fitted_judge import CALIBRATION
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.calibration.labels import Labelled
from markscheme.scoring.calibration.thresholds import Judged, Point, TradeOff, WrongPaid, explained
from markscheme.scoring.reading.records import Row
from markscheme.types import SetupError

_ROOM = 0.05
"""The default budget is this much above the share of wrong answers that the rules alone pay."""
_FEWEST = 5
_DECOYS_TRIED = 200


@dataclass(frozen=True)
class Recipe:
    model: str
    epochs: int
    learning_rate: float
    device: str


def fit_judge(
    rows: Sequence[Labelled],
    rules: Rubric,
    recipe: Recipe,
    max_wrong: float | None,
    out: Path,
    say: Callable[[str], object],
    on_step: Callable[[int, int, float], object],
) -> Row:
    """Write the judge to `out`, whole or not at all, and give its figures."""
    answers = answers_in(rows, rules)
    _check_enough(answers)
    budget = _budget(answers, max_wrong)
    if not any(row.episode.prompt for row in rows):
        say("no row has a question, so the judge sees none; --prompt or --group names a column")
    training = [own for own in answers if not own.is_held_out]
    held_out = [own for own in answers if own.is_held_out]
    with _whole_or_absent(out) as draft:
        verifier = untuned(recipe.model, recipe.device)
        epochs = _epochs(verifier, training, recipe.epochs, say)
        say(f"tuning on {len(training):,} rows of {_counted(training)['problems']:,} questions")
        tune(verifier, epochs, recipe.learning_rate, on_step)
        say(f"calibrating on {len(held_out):,} rows of other questions")
        chances = _chances(verifier, [own.case for own in held_out if own.case and own.is_open])
        report = _calibrated(answers, chances, budget)
        scores, threshold = pooled(held_out, chances), report["threshold"]
        report["trained_on"], report["held_out"] = _counted(training), _counted(held_out)
        report["auc"] = TradeOff(scores).auc
        report["decoys_paid"] = _decoys_paid(verifier, held_out, threshold)
        verifier.model.save_pretrained(draft)
        verifier.tokenizer.save_pretrained(draft)
        calibration = Calibration.fit((own.score, own.label) for own in scores)
        calibration._replace(threshold=threshold).save(draft / CALIBRATION)
        files = Counter((Path(row.place.rpartition(":")[0]).name, row.label_column) for row in rows)
        text = card(report, vars(recipe), files, verifier.template, bool(rules.strict))
        (draft / "README.md").write_text(text, encoding="utf-8")
    return report


def _check_enough(answers: list[Answer]) -> None:
    counts = Counter((own.is_held_out, own.label) for own in answers if own.is_open)
    if len(counts) < 4 or min(counts.values()) < _FEWEST:
        taught = f"{counts[False, True]} right and {counts[False, False]} wrong"
        held = f"{counts[True, True]} right and {counts[True, False]} wrong"
        raise SetupError(
            f"too little to learn from. Of the answers that the rules leave undecided, {taught} "
            f"would be trained on, and {held} held out. It takes {_FEWEST} of each, and a useful "
            f"judge takes hundreds. {sum(not own.case for own in answers):,} rows have no answer "
            "to show, as under --strict when none is marked"
        )


def _budget(answers: list[Answer], max_wrong: float | None) -> float:
    """A judge only adds to what the rules pay, so a hopeless budget shows before any tuning."""
    least = _idle(answers).paid
    budget = max_wrong or min(round((least.mean or 0) + _ROOM, 2), 0.99)
    if least.bound() > budget:
        why = explained(least.shortfall(budget, len(answers)), budget)
        named = "--max-wrong" if max_wrong else "the default --max-wrong"
        raise SetupError(f"no judge can be shown to keep to {named}. With the rules alone, {why}")
    return budget


def _idle(answers: list[Answer]) -> Point:
    """The result with a judge that accepts nothing: its threshold is 1."""
    right = sum(own.is_paid for own in answers if own.label)
    return Point(1.0, right, WrongPaid.of(pooled(answers, {}), threshold=0.5))


def _epochs(
    verifier: Verifier, answers: list[Answer], count: int, say: Callable[[str], object]
) -> list[list[Example]]:
    asked = [(own.case, own.label) for own in answers if own.case and own.is_open]
    main = encoded(verifier, asked)
    if unread := len(asked) - len(main):
        complaint = f"{unread:,} of {len(asked):,} undecided answers are over {verifier.limit:,} "
        complaint += "tokens, or have characters that the model cannot read"
        if unread > len(main):
            raise SetupError(f"{complaint}; choose another with --model")
        say(f"left out: {complaint}")
    return [main + encoded(verifier, more) for more in islice(extras(answers, len(main)), count)]


def _chances(verifier: Verifier, cases: list[Case]) -> dict[Case, float]:
    pairs = zip(cases, verifier.probabilities(cases), strict=True)
    return {case: chance if isinstance(chance, float) else 0.0 for case, chance in pairs}


def _calibrated(answers: list[Answer], chances: dict[Case, float], budget: float) -> Row:
    trade_off, idle = TradeOff(pooled(answers, chances)), _idle(answers)
    point, shortfall = trade_off.within(budget, beyond=idle.right), None
    if point is None:
        point, shortfall = idle, trade_off.why_none(budget, beyond=idle.right)
    by_rules = [Judged(own.question, own.label, own.is_paid) for own in answers]
    return trade_off.figures(point) | {
        "max_wrong": budget,
        "shortfall": shortfall,
        "rules_alone": trade_off.figures(idle._replace(paid=WrongPaid.of(by_rules, 0.5))),
        "trade_off": trade_off.table(),
    }


def _counted(answers: list[Answer]) -> Row:
    return {"rows": len(answers), "problems": len({own.question for own in answers})}


def _decoys_paid(verifier: Verifier, answers: list[Answer], threshold: float) -> Row:
    """The share of each kind of decoy that the judge accepts, though the rules would stop some."""
    decoys, shares = decoys_from(answers), {}
    for kind in decoys.kinds:
        if cases := [decoy for _, decoy in decoys.of_kind(kind, _DECOYS_TRIED)]:
            shares[kind] = fmean(x > threshold for x in _chances(verifier, cases).values())
    return shares


def check_unused(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise SetupError(f"{out} is in the way; remove it, or give another --out")


@contextmanager
def _whole_or_absent(out: Path) -> Iterator[Path]:
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        (draft := Path(scratch, out.name)).mkdir()
        yield draft
        draft.replace(out)
