"""verifiers: `rewards.math.fn = "markscheme.integrations.verifiers:math_reward"`."""

from __future__ import annotations

from typing import Any

from markscheme.integrations.host import Host
from markscheme.rewards.loading import RubricSource
from markscheme.types import Episode, OutageError

__all__ = ["RewardFunction", "math_reward"]


class RewardFunction:
    """Turn rewards are merged, and the parts become the trace's metrics.

    An abstention raises, which fails that one rollout.
    """

    def __init__(self, rubric: RubricSource, gold_column: str | None = None) -> None:
        self.host, self.gold_column = Host(rubric), gold_column
        self.__name__ = "markscheme"

    async def __call__(self, task: Any, trace: Any) -> float:
        (marks,) = await self.host.ascore([self._episode(task.model_dump(), trace)])
        parts = {name: value for name, value in marks.parts.items() if value is not None}
        trace.record_metrics(parts)
        if marks.reward is None:
            raise OutageError(f"{', '.join(sorted(marks.parts.keys() - parts))} abstained")
        return marks.reward

    def _episode(self, row: dict[str, Any], trace: Any) -> Episode:
        """Worked examples in the prompt have the assistant's role too, but were not sampled."""
        branches = trace.branches
        nodes = branches[-1].nodes if branches else []
        start = next((n for n, node in enumerate(nodes) if node.sampled), len(nodes))
        messages = [node.message for node in nodes]
        return self.host.read(
            messages[start:],
            messages[:start],
            gold=self.host.gold_in(row, self.gold_column),
            columns=row,
            tokens=trace.num_output_tokens or None,
        )


math_reward = RewardFunction("math")
