"""Rules first, and a judge for what they leave undecided."""

from __future__ import annotations

from dataclasses import replace

from markscheme.judges.client import Usage, usage_of
from markscheme.judges.model import Model
from markscheme.rewards.base import Reward
from markscheme.rewards.combine import FirstOf
from markscheme.rewards.fitted_judge import FittedJudge
from markscheme.rewards.judged import ReferenceJudge
from markscheme.rewards.rubric import Rubric
from markscheme.types import SetupError


def with_judge(rubric: Rubric, judge: Model | FittedJudge) -> Rubric:
    """The rubric with a judge behind each of its answer rewards."""
    asked = judge if isinstance(judge, FittedJudge) else ReferenceJudge(model=judge)

    def back(reward: Reward) -> Reward:
        rules = replace(reward, weight=1.0, only_if="", scale_by="")
        strict = getattr(reward, "strict", None)
        own = replace(asked, strict=strict, aliases=reward.gold_is_aliases)
        return FirstOf(
            (rules, own), weight=reward.weight, only_if=reward.only_if, scale_by=reward.scale_by
        )

    backed = rubric.replace(*(reward.backed_up(back) for reward in rubric.given))
    if len(list(backed.walk())) == len(list(rubric.walk())):
        raise SetupError("the rubric has no math, choice or text answer for a judge to back up")
    return backed


def judge_usage(rubric: Rubric) -> dict[str, Usage]:
    """The calls, tokens and cost so far in this process, for each judge's model by its name."""
    totals: dict[str, Usage] = {}
    for model in rubric.models:
        total = totals.setdefault(model.name, Usage())
        for name, value in vars(usage_of(model)).items():
            vars(total)[name] += value
    return totals
