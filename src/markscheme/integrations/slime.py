"""slime: `--custom-rm-path markscheme.integrations.slime.math_reward`."""

from __future__ import annotations

from typing import Any

from markscheme.integrations.host import Host
from markscheme.rewards.loading import RubricSource
from markscheme.types import Episode

__all__ = ["RewardFunction", "math_reward"]


class RewardFunction:
    """Takes one sample, or a group under `--group-rm`. Turn rewards are merged.

    An abstention scores 0. `sample.metadata["markscheme"]` has the parts and the reward, which
    there is None for an abstention.
    """

    def __init__(self, rubric: RubricSource) -> None:
        self.host = Host(rubric, whole_groups=True)

    async def __call__(self, args: Any, sample: Any, **_: Any) -> float | list[float]:
        if isinstance(sample, list):
            return await self._rewards(sample)
        self.host.refuse_comparing("without --group-rm, slime scores one episode at a time")
        return (await self._rewards([sample]))[0]

    async def _rewards(self, samples: list[Any]) -> list[float]:
        marks = await self.host.ascore(list(map(self._episode, samples)))
        for sample, each in zip(samples, marks, strict=True):
            if isinstance(getattr(sample, "metadata", None), dict):
                # A new dict, in case the samples of a group share one.
                logs = {"reward": each.reward, "parts": each.parts}
                sample.metadata = {**sample.metadata, "markscheme": logs}
        return [each.reward or 0.0 for each in marks]

    def _episode(self, sample: Any) -> Episode:
        row = getattr(sample, "metadata", None) or {}
        return self.host.read(sample.response, sample.prompt, gold=sample.label, columns=row)


math_reward = RewardFunction("math")
