"""Labelled rows as a judge behind the rules meets them, split by question."""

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
from markscheme.rewards.fitted import FittedJudge
from markscheme.rewards.hybrid import with_judge
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.labels import Labelled, questions_of
from markscheme.scoring.thresholds import Judged
from markscheme.types import Episode, Marks, Status

_HELD_OUT = 0.35
"""The share of the questions that choose the threshold, and are not trained on."""


class Answer(NamedTuple):
    question: str
    label: bool
    is_held_out: bool
    is_paid: bool
    """By the rules."""
    case: Case | None
    """What a judge would be shown, if there is an answer to show."""
    is_open: bool
    """The rules left it undecided, so the judge would be asked."""


def answers_in(rows: Sequence[Labelled], rules: Rubric) -> list[Answer]:
    """Without those on which the rules abstain. A question's side is the same in every run."""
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
    judges = [reward for reward in backed.used_for(episode) if isinstance(reward, FittedJudge)]
    if judges and (score := marks.answer_score) and score.verdict is not None and not score.failed:
        with suppress(NoAnswerError, UnjudgeableError):
            case = judges[0].case(replace(episode, answer=score.verdict.answer))
            return case, score.verdict.status is Status.UNDECIDED
    return None, False


def pooled(answers: Sequence[Answer], chances: Mapping[Case, float]) -> list[Judged]:
    """The score of rules and judge on each answer, given the judge's on the open ones held out.

    Only those can say what the judge does, so each stands for its share of all the open answers
    with its label. The rules learn from no row, so every row says what they do, and that narrows
    the bound.
    """
    every = Counter(own.label for own in answers if own.is_open)
    held_out = Counter(own.label for own in answers if own.is_open and own.is_held_out)

    def judged(own: Answer) -> Judged:
        if not own.is_open or own.case is None:
            return Judged(own.question, own.label, float(own.is_paid))
        weight = every[own.label] / held_out[own.label] if own.is_held_out else 0.0
        return Judged(own.question, own.label, chances.get(own.case, 0.0), weight)

    return list(map(judged, answers))
