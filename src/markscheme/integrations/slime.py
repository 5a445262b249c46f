"""slime: `--custom-rm-path markscheme.integrations.slime.math_reward`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from markscheme.integrations.host import Host
from markscheme.rewards.loading import RubricSource
from markscheme.types import Episode

__all__ = ["RewardFunction", "math_reward"]


class RewardFunction:
    """Takes one sample, or a group under `--group-rm`. Turn rewards are merged.

    An abstention scores 0. `sample.metadata["markscheme"]` gets the parts and the reward, with
    None for an abstention.
    """

    def __init__(self, rubric: RubricSource) -> None:
        self.host = Host(rubric, whole_groups=True, abstains=False)

    async def __call__(self, args: Any, sample: Any, **_: Any) -> Any:
        """The rewards come in the shape of the samples, which fan-out nests one list deeper."""
        if not (isinstance(sample, list) and getattr(args, "group_rm", True)):
            self.host.refuse_comparing("without --group-rm, slime scores one episode at a time")
        rewards = iter(await self._rewards(list(_flat(sample))))
        return _shaped(rewards, sample)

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


def _flat(samples: Any) -> Iterator[Any]:
    if isinstance(samples, list):
        for inner in samples:
            yield from _flat(inner)
    else:
        yield samples


def _shaped(rewards: Iterator[float], samples: Any) -> Any:
    if isinstance(samples, list):
        return [_shaped(rewards, inner) for inner in samples]
    return next(rewards)


math_reward = RewardFunction("math")
