"""A rising map from a reward's raw scores to the chance that a person would accept the answer."""

from __future__ import annotations

import json
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from markscheme.rewards.base import Reward, Scores
from markscheme.rewards.columns import scored
from markscheme.rewards.combine import Combination, Member
from markscheme.settings import settings
from markscheme.types import Episode, Score, SetupError

FORMAT_VERSION = 1


class Calibration(NamedTuple):
    raw: list[float]
    calibrated: list[float]

    @classmethod
    def fit(cls, pairs: Iterable[tuple[float, float]]) -> Calibration:
        """Isotonic regression of label on raw score, by pooling adjacent violators."""
        labels = defaultdict(list)
        for raw, label in pairs:
            labels[raw].append(label)
        pools: list[tuple[float, float, float, int]] = []  # lowest, highest, sum of labels, count
        for raw in sorted(labels):
            low, total, count = raw, sum(labels[raw]), len(labels[raw])
            while pools and pools[-1][2] / pools[-1][3] >= total / count:
                low, _, more, weight = pools.pop()
                total, count = total + more, count + weight
            pools.append((low, raw, total, count))
        points = {end: total / count for *ends, total, count in pools for end in ends}
        return cls(list(points), list(points.values()))

    def __call__(self, value: float) -> float:
        place = bisect_left(self.raw, value)
        if place in (0, len(self.raw)):
            return self.calibrated[min(place, len(self.raw) - 1)]
        left, right = self.raw[place - 1 : place + 1]
        low, high = self.calibrated[place - 1 : place + 1]
        return low + (high - low) * (value - left) / (right - left)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"format": FORMAT_VERSION, **self._asdict()}, indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> Calibration:
        try:
            stored = json.loads(path.read_bytes())
            version, raw, calibrated = stored["format"], stored["raw"], stored["calibrated"]
            if version > FORMAT_VERSION:
                raise ValueError(f"it was written by a later markscheme (format {version})")
            if not raw or len(raw) != len(calibrated) or raw != sorted(set(raw)):
                raise ValueError("its points are not a map")
            if not all(map(math.isfinite, raw)) or not all(0 <= x <= 1 for x in calibrated):
                raise ValueError("its points are not scores and probabilities")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SetupError(f"cannot read the calibration {path}: {error}") from None
        return cls(raw, calibrated)


@settings
class Calibrated(Combination):
    """A reward, through a map that `markscheme calibrate --save` has fitted."""

    reward: Member = field(kw_only=False)
    calibration: Path = field(kw_only=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.map(0.0)  # a bad file shows now, and the map travels with a pickle

    @cached_property
    def map(self) -> Calibration:
        return Calibration.load(self.calibration)

    @property
    def members(self) -> Sequence[Reward]:
        return [self.reward]

    def mapped(self, change: Callable[[Reward], Reward]) -> Reward:
        return replace(self, reward=change(self.reward))

    @property
    def worst(self) -> float:
        return min(self.reward.worst, 0.0)

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        results = await scored(self.reward, episodes, in_loop)
        return [tuple(map(self._mapped, scores)) for scores in results]

    def _mapped(self, score: Score) -> Score:
        if score.value is None or score.failed:
            return score
        return replace(score, value=self.map(score.value), pass_mark=0.5)
