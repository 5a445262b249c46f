"""slime: `--custom-rm-path markscheme.integrations.slime.math_reward`."""

from __future__ import annotations

from typing import Any

from markscheme.integrations.host import Host
from markscheme.rewards.loading import RubricSource
from markscheme.types import Episode

__all__ = ["RewardFunction", "math_reward"]


class RewardFunction:
    """Takes one sample, or a group under `--group-rm`. Turn rewards are merged.

    An abstention scores 0. The parts go to `sample.metadata["markscheme"]`, where it is None.
    """

    def __init__(self, rubric: RubricSource) -> None:
        self.host = Host(rubric, whole_groups=True)

    async def __call__(self, args: Any, sample: Any, **_: Any) -> float | list[float]:
        samples = sample if isinstance(sample, list) else [sample]
        marks = await self.host.ascore(list(map(self._episode, samples)))
        for own, each in zip(samples, marks, strict=True):
            if isinstance(getattr(own, "metadata", None), dict):
                own.metadata["markscheme"] = {"reward": each.reward, "parts": each.parts}
        rewards = [each.reward or 0.0 for each in marks]
        return rewards if isinstance(sample, list) else rewards[0]

    def _episode(self, sample: Any) -> Episode:
        row = getattr(sample, "metadata", None) or {}
        return self.host.rubric.read(
            sample.response, prompt=sample.prompt, gold=sample.label, columns=row
        )


math_reward = RewardFunction("math")
