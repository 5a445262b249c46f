"""Rules first, and a judge for what they leave undecided."""

from __future__ import annotations

from dataclasses import replace

from markscheme.judges.client import Usage, usage_of
from markscheme.judges.model import Model
from markscheme.rewards.answers import AnswerReward, TextAnswer
from markscheme.rewards.base import Reward
from markscheme.rewards.combine import ByColumn, FirstOf
from markscheme.rewards.judged import Judged, ReferenceJudge
from markscheme.rewards.rubric import Rubric
from markscheme.types import SetupError


def with_judge(rubric: Rubric, model: Model) -> Rubric:
    """The rubric with a reference judge behind each of its answer rewards."""
    backed = [_backed(reward, model) for reward in rubric.given]
    if backed == list(rubric.given):
        raise SetupError("the rubric has no math, choice or text answer for a judge to back up")
    return rubric.replace(*backed)


def _backed(reward: Reward, model: Model) -> Reward:
    if isinstance(reward, ByColumn):
        cases = {value: _backed(case, model) for value, case in reward.cases.items()}
        return replace(
            reward, cases=cases, default=reward.default and _backed(reward.default, model)
        )
    if not isinstance(reward, AnswerReward):
        return reward
    rules = replace(reward, weight=1.0, only_if="", scale_by="")
    judge = ReferenceJudge(
        model=model, strict=reward.strict, aliases=isinstance(reward, TextAnswer)
    )
    return FirstOf(
        (rules, judge), weight=reward.weight, only_if=reward.only_if, scale_by=reward.scale_by
    )


def judge_usage(rubric: Rubric) -> dict[str, Usage]:
    """The calls, tokens and cost of each of the rubric's judges, in this process so far."""
    models = {reward.judge.model for reward in rubric.walk() if isinstance(reward, Judged)}
    totals: dict[str, Usage] = {}
    for model in models:
        so_far = vars(totals.get(model.name, Usage()))
        totals[model.name] = Usage(**{k: v + so_far[k] for k, v in vars(usage_of(model)).items()})
    return totals
