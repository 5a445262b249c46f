"""Inspect AI: `Task(scorer=rubric_scorer())`. It measures, so it is lenient by default."""

from __future__ import annotations

from typing import Any

from inspect_ai.scorer import Score, mean, scorer, stderr

from markscheme.integrations.host import Host
from markscheme.rewards.loading import RubricSource

__all__ = ["rubric_scorer"]


@scorer(metrics=[mean(), stderr()], name="markscheme")  # type: ignore[untyped-decorator]
def rubric_scorer(rubric: RubricSource = "math") -> Any:
    """Turn rewards are merged, the parts are in the metadata, and an abstention is unscored."""
    return _Scorer(rubric)


class _Scorer:
    def __init__(self, rubric: RubricSource) -> None:
        self.host = Host(rubric, training=False)
        self.__name__ = "markscheme"

    def __reduce__(self) -> tuple[Any, ...]:
        """Inspect attaches metrics that do not pickle, so a copy is made afresh."""
        return rubric_scorer, (self.host.rubric,)

    async def __call__(self, state: Any, target: Any) -> Any:
        golds = list(target.target)
        row = {**(state.metadata or {}), "choices": [choice.value for choice in state.choices]}
        gold = golds[0] if len(golds) == 1 else golds
        (marks,) = await self.host.ascore(
            [self.host.rubric.read(state.messages, gold=gold, columns=row)]
        )
        main = marks.answer_score
        details = {"metadata": marks.parts, "explanation": main and main.reason}
        details["answer"] = main.verdict.answer if main and main.verdict is not None else None
        return (
            Score.unscored(**details)
            if marks.reward is None
            else Score(value=marks.reward, **details)
        )
