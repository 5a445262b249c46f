"""Before any row is scored: each file's columns, and the rubric that it gets."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from markscheme.judges.model import Model
from markscheme.rewards.fitted_judge import FittedJudge
from markscheme.rewards.judge_fallback import with_judge
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.reading.columns import Columns
from markscheme.scoring.reading.golds import Golds
from markscheme.scoring.reading.inputs import Input, needs_of
from markscheme.scoring.reading.sources import Source
from markscheme.scoring.rollouts import saved_episode
from markscheme.scoring.survey import Plan, choose_rubric
from markscheme.types import SetupError


def plan_files(
    sources: Sequence[Source],
    columns: Columns,
    golds: Golds | None,
    rubric: Rubric | None,
    is_auto: bool,
) -> tuple[list[Plan], list[str]]:
    """A plan for each file that can be scored, and a message for each that cannot."""

    def opened(source: Source, rubric: Rubric | None) -> Input:
        return Input(source, columns, needs_of(rubric), rubric, golds)

    plans, problems = [], []
    for source in sources:
        try:
            if rubric is None or is_auto:
                plans.append(choose_rubric(partial(opened, source), always_sorts=is_auto))
            else:
                plans.append(Plan(opened(source, rubric), rubric))
        except SetupError as error:
            problems.append(str(error))
    if not plans:
        raise SetupError("\n".join(dict.fromkeys(problems)) or "no files were given")
    return plans, problems


def with_options(
    plan: Plan,
    options: Mapping[str, Any],
    judge: Model | FittedJudge | None,
    say: Callable[[str], object],
) -> Plan:
    """Apply the user's options and judge to the plan's rubric, and check that it can run here."""
    table, rubric = plan.table, plan.rubric.replace(**options)
    say(table.describe() + (f", rubric = {plan.chosen}" if plan.chosen else ""))
    saved = saved_episode(table.sample[0])
    if rubric.strict is None and saved and saved.get("strict"):
        say(f"{table.source.name}: marked strictly, as in training")
        rubric = rubric.for_training()
    if judge:
        rubric = with_judge(rubric, judge)
    for note in table.check(rubric):
        say(note)
    return plan._replace(rubric=rubric)
