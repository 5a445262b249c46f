"""From labelled rows to a judge's folder: split, tune, calibrate, write."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zlib import crc32

from markscheme.fitting.card import card
from markscheme.fitting.decoys import Decoys
from markscheme.fitting.tuning import Example, encoded, tune, untuned
from markscheme.judges.failures import UnjudgeableError
from markscheme.judges.verifier import Case, Verifier
from markscheme.parsers.replies import NoAnswerError
from markscheme.rewards.fitted import CALIBRATION, FittedJudge
from markscheme.rewards.hybrid import with_judge
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.calibration import calibrate_rubric
from markscheme.scoring.labels import Labelled, by_question
from markscheme.scoring.reading.records import Row
from markscheme.scoring.thresholds import explained, shortfall, wrong_paid
from markscheme.types import Marks, SetupError, Status

HELD_OUT = 0.35
"""The share of the questions that choose the threshold, and are not trained on."""
_DECIDED, _DECOYS = 0.3, 0.3
"""In each pass, for each answer that the rules left open: those that they decided, and decoys."""
_FEWEST = 10
_DECOYS_TRIED = 200


@dataclass(frozen=True)
class Recipe:
    model: str
    max_wrong: float | None
    epochs: int
    learning_rate: float
    device: str


class _Answer(NamedTuple):
    case: Case
    label: bool
    is_open: bool
    """The rules left it undecided, so it is of the sort that the judge will be asked about."""


def fit_judge(
    rows: Sequence[Labelled],
    rubric: Rubric,
    recipe: Recipe,
    out: Path,
    say: Callable[[str], object],
    on_step: Callable[[int, int, float], object],
) -> Row:
    """Write the judge to `out`, whole or not at all, and give its figures on held-out rows."""
    judge = FittedJudge(model=recipe.model, device=recipe.device)
    backed = with_judge(rubric, judge)
    training, held_out = split(rows)
    taught, checked = _marked(training, rubric), _marked(held_out, rubric)
    answers = list(_answers(taught, backed))
    _check_budget(checked, recipe.max_wrong, len(rows))
    _check_enough(answers, checked)
    with _whole_or_absent(out) as draft:
        verifier = untuned(recipe.model, recipe.device)
        epochs = _epochs(verifier, answers, recipe.epochs, say)
        say(f"tuning {recipe.model} on {len(training):,} rows; {len(held_out):,} are held out")
        tune(verifier, epochs, recipe.learning_rate, on_step)
        verifier.model.save_pretrained(draft)
        verifier.tokenizer.save_pretrained(draft)
        say(f"calibrating on {len(held_out):,} rows")
        report, calibration, _ = calibrate_rubric(
            with_judge(rubric, replace(judge, model=str(draft), threshold=0.5)),
            [row.episode for row in held_out],
            [row.label for row in held_out],
            threshold=0.5 if recipe.max_wrong is None else None,
            max_wrong=recipe.max_wrong,
        )
        threshold = 1.0 if report["shortfall"] else report["threshold"]
        calibration._replace(threshold=threshold).save(draft / CALIBRATION)
        report["decoys_paid"] = _decoys_paid(verifier, _answers(checked, backed), threshold)
        report["rules_alone"] = _rules_alone(checked)
        report["trained_on"] = {"rows": len(training), "problems": _questions(training)}
        files = [Path(row.place.rpartition(":")[0]).name for row in rows]
        text = card(report, vars(recipe), files, verifier.template, bool(rubric.strict))
        (draft / "README.md").write_text(text, encoding="utf-8")
    return report


def split(rows: Sequence[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """To train on, and held out. A question's side does not depend on the order of the rows."""
    rows = by_question(rows)
    groups = sorted({str(row.episode.group) for row in rows}, key=lambda x: (crc32(x.encode()), x))
    held = set(groups[: round(HELD_OUT * len(groups))])
    training = [row for row in rows if str(row.episode.group) not in held]
    return training, [row for row in rows if str(row.episode.group) in held]


def _questions(rows: Sequence[Labelled]) -> int:
    return len({row.episode.group for row in rows})


def _marked(rows: Sequence[Labelled], rubric: Rubric) -> list[tuple[Labelled, Marks]]:
    pairs = zip(rows, rubric.score_batch(row.episode for row in rows), strict=True)
    return [(row, marks) for row, marks in pairs if marks.reward is not None]


def _is_paid(marks: Marks) -> bool:
    return (marks.reward or 0) > 0.5


def _answers(marked: list[tuple[Labelled, Marks]], backed: Rubric) -> Iterator[_Answer]:
    """Each as the judge behind its rules would be shown it."""
    for row, marks in marked:
        judges = [own for own in backed.used_for(row.episode) if isinstance(own, FittedJudge)]
        score = marks.answer_score
        if judges and score and not score.failed and score.verdict is not None:
            with suppress(NoAnswerError, UnjudgeableError):
                case = judges[0].case(replace(row.episode, answer=score.verdict.answer))
                yield _Answer(case, row.label, score.verdict.status is Status.UNDECIDED)


def _check_budget(checked: list[tuple[Labelled, Marks]], most: float | None, rows: int) -> None:
    """A judge only adds to what the rules pay, so this is known before any tuning."""
    paid = wrong_paid((row.episode.group, _is_paid(m)) for row, m in checked if not row.label)
    if most is not None and paid.rows and paid.share_bound() > most:
        why = explained(shortfall(paid, most, rows), most)
        raise SetupError(f"no judge can keep to --max-wrong. With the rules alone, {why}")


def _check_enough(answers: list[_Answer], checked: list[tuple[Labelled, Marks]]) -> None:
    right, wrong = (sum(a.is_open and a.label == side for a in answers) for side in (True, False))
    if min(right, wrong) < _FEWEST or len({row.label for row, _ in checked}) < 2:
        raise SetupError(
            f"too little to learn from: the rules leave {right} right and {wrong} wrong answers "
            f"undecided in the training rows. It takes {_FEWEST} of each, and some of each in the "
            "held-out questions; a useful judge takes hundreds"
        )


def _epochs(
    verifier: Verifier, answers: list[_Answer], count: int, say: Callable[[str], object]
) -> list[list[Example]]:
    """Every open answer in each pass, with a new draw of decided ones and of decoys."""
    asked = [(own.case, own.label) for own in answers if own.is_open]
    decided = [(own.case, own.label) for own in answers if not own.is_open]
    main, rng = encoded(verifier, asked), random.Random(0)
    if unread := len(asked) - len(main):
        complaint = f"{unread:,} of {len(asked):,} undecided answers are over {verifier.limit:,} "
        complaint += "tokens, or have characters that the model cannot read"
        if unread > len(main):
            raise SetupError(f"{complaint}; choose another with --model")
        say(f"left out: {complaint}")
    decoys, epochs = Decoys(own.case for own in answers if own.label), []
    for _ in range(count):
        extra = rng.sample(decided, min(int(_DECIDED * len(main)), len(decided)))
        extra += [(case, False) for case in decoys.mixed(int(_DECOYS * len(main)))]
        epochs.append(main + encoded(verifier, extra))
    return epochs


def _decoys_paid(verifier: Verifier, answers: Iterator[_Answer], threshold: float) -> Row:
    """By the judge alone, on questions that it has not seen."""
    decoys, shares = Decoys((own.case for own in answers if own.label), seed=1), {}
    for kind in decoys.kinds:
        chances = verifier.probabilities(decoys.of_kind(kind, _DECOYS_TRIED))
        paid = [isinstance(chance, float) and chance > threshold for chance in chances]
        shares[kind] = fmean(paid) if paid else None
    return shares


def _rules_alone(checked: list[tuple[Labelled, Marks]]) -> Row:
    return {
        "agreement": fmean(_is_paid(marks) == row.label for row, marks in checked),
        "wrong_paid": fmean(_is_paid(marks) for row, marks in checked if not row.label),
    }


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
