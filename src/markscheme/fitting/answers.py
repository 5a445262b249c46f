"""Run the rules on labelled rows to see which need a judge, and hold some questions out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from zlib import crc32

from markscheme.judges.failures import UnjudgeableError
from markscheme.judges.verifier import Case
from markscheme.parsers.replies import NoAnswerError
from markscheme.rewards.fitted_judge import FittedJudge
from markscheme.rewards.judge_fallback import with_judge
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.calibration.labels import Labelled, questions_of
from markscheme.scoring.calibration.thresholds import Judged
from markscheme.types import Episode, Marks, Status

_HELD_OUT = 0.35
"""The share of the questions that choose the threshold, and are not trained on."""


class Answer(NamedTuple):
    question: str
    label: bool
    is_held_out: bool
    is_paid: bool
    """Whether the rules pay it."""
    case: Case | None
    """What a judge would be shown, if there is an answer to show."""
    is_open: bool
    """The rules left it undecided, so the judge would be asked."""


def answers_in(rows: Sequence[Labelled], rules: Rubric) -> list[Answer]:
    """Rows on which the rules abstain are dropped. A hash decides which questions are held out."""
    episodes, backed = [row.episode for row in rows], with_judge(rules, FittedJudge(model=""))
    questions = questions_of(episodes)
    ranked = sorted(set(questions), key=lambda question: (crc32(question.encode()), question))
    held_out, answers = set(ranked[: round(_HELD_OUT * len(ranked))]), []
    for row, question, marks in zip(rows, questions, rules.score_batch(episodes), strict=True):
        if marks.reward is not None:
            shown = _shown(row.episode, marks, backed)
            is_paid = marks.reward > 0.5
            answers.append(Answer(question, row.label, question in held_out, is_paid, *shown))
    return answers


def _shown(episode: Episode, marks: Marks, backed: Rubric) -> tuple[Case | None, bool]:
    """An `Answer`'s `case` and `is_open`. `backed` is the rules with a judge behind them."""
    judges = [reward for reward in backed.used_for(episode) if isinstance(reward, FittedJudge)]
    if judges and (score := marks.answer_score) and score.verdict is not None and not score.failed:
        with suppress(NoAnswerError, UnjudgeableError):
            case = judges[0].case(replace(episode, answer=score.verdict.answer))
            return case, score.verdict.status is Status.UNDECIDED
    return None, False


def pooled(answers: Sequence[Answer], chances: Mapping[Case, float]) -> list[Judged]:
    """Each answer's score under the rules and the judge together, with a weight.

    `chances` has the judge's probabilities. Only held-out answers are a fair test of it, so those
    are weighted up to stand for all open answers with their label, and the ones that it trained on
    get weight 0. The rules learn nothing, so every row counts for them, which narrows the bound.
    """
    every = Counter(own.label for own in answers if own.is_open)
    held_out = Counter(own.label for own in answers if own.is_open and own.is_held_out)

    def judged(own: Answer) -> Judged:
        if not own.is_open or own.case is None:
            return Judged(own.question, own.label, float(own.is_paid))
        weight = every[own.label] / held_out[own.label] if own.is_held_out else 0.0
        return Judged(own.question, own.label, chances.get(own.case, 0.0), weight)

    return list(map(judged, answers))
