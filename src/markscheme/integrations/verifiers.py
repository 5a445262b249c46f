"""verifiers: `rewards.math.fn = "markscheme.integrations.verifiers:math_reward"`."""

from __future__ import annotations

import inspect
from typing import Any

from markscheme.integrations.host import Host, gold_in
from markscheme.rewards.loading import RubricSource
from markscheme.types import OutageError

__all__ = ["RewardFunction", "math_reward"]


class RewardFunction:
    """Turn rewards are merged, and the parts become the trace's metrics.

    An abstention raises, which fails that one rollout and keeps it out of training.
    """

    def __init__(self, rubric: RubricSource, gold_column: str | None = None) -> None:
        self.host, self.gold_column = Host(rubric), gold_column
        self.__name__ = "markscheme"
        if mark := getattr(inspect, "markcoroutinefunction", None):
            mark(self)

    async def __call__(self, task: Any, trace: Any) -> float:
        row = task.model_dump()
        episode = self.host.rubric.read(
            trace.messages, gold=gold_in(row, self.gold_column), columns=row
        )
        (marks,) = await self.host.ascore([episode])
        trace.record_metrics(
            {name: value for name, value in marks.parts.items() if value is not None}
        )
        if marks.reward is None:
            raise OutageError(f"the rubric abstained: {marks.parts}")
        return marks.reward


math_reward = RewardFunction("math")
