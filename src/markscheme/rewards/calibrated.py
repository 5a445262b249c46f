"""Map a reward's raw scores to the probability that the answer is right, or to accept or reject."""

from __future__ import annotations

import json
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from markscheme.atomic_files import atomic_write
from markscheme.rewards.base import Reward, Scores
from markscheme.rewards.columns import scored
from markscheme.rewards.combine import Combination, FirstOf, Member
from markscheme.settings import settings
from markscheme.types import Episode, Score, SetupError, Status

FORMAT_VERSION = 2
"""Format 2 adds a threshold. A map without one is written as format 1."""


class Calibration(NamedTuple):
    """A piecewise linear map through the points `(raw[i], calibrated[i])`, and any threshold."""

    raw: list[float]
    calibrated: list[float]
    threshold: float | None = None
    """A raw score above it is accepted."""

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
        stored: dict[str, object] = {"format": 1}
        if self.threshold is not None:
            stored = {"format": 2, "threshold": self.threshold}
        stored |= {"raw": self.raw, "calibrated": self.calibrated}
        with atomic_write(path) as draft:
            draft.write_text(json.dumps(stored, indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> Calibration:
        try:
            stored = json.loads(path.read_bytes())
            if (version := stored["format"]) > FORMAT_VERSION:
                raise ValueError(f"it was written by a later markscheme (format {version})")
            raw, calibrated = stored["raw"], stored["calibrated"]
            threshold = stored["threshold"] if version == 2 else None
            if version == 2 and not math.isfinite(stored["threshold"]):
                raise ValueError("its threshold is not a score")
            if not raw or len(raw) != len(calibrated) or raw != sorted(set(raw)):
                raise ValueError("its points are not a map")
            if not all(map(math.isfinite, raw)) or not all(0 <= x <= 1 for x in calibrated):
                raise ValueError("its points are not scores and probabilities")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SetupError(f"cannot read the calibration {path}: {error}") from None
        return cls(raw, calibrated, threshold)


def holds_threshold(path: Path) -> bool:
    try:
        return path.is_file() and Calibration.load(path).threshold is not None
    except SetupError:
        return False


@settings
class Calibrated(Combination):
    """Another reward's value, passed through the file that `markscheme calibrate --save` wrote.

    It pays the fitted probability that the answer is right, from 0 to 1. If the file has a
    threshold, which `--max-wrong` chooses, it pays 1 above that and 0 otherwise.

        Calibrated(ReferenceJudge(model="gpt-4o-mini"), "calibration.json")
    """

    reward: Member = field(kw_only=False)
    calibration: Path = field(kw_only=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.map(0.0)  # report a bad file now

    def __getstate__(self) -> dict[str, Any]:
        """The map travels with a pickle, since another machine may not have the file."""
        return super().__getstate__() | {"map": self.map}

    @cached_property
    def map(self) -> Calibration:
        return Calibration.load(self.calibration)

    @cached_property
    def _raw(self) -> Reward:
        return self.reward if self.map.threshold is None else self.reward.with_probabilities()

    @property
    def members(self) -> Sequence[Reward]:
        return [self.reward]

    def mapped(self, change: Callable[[Reward], Reward]) -> Reward:
        return replace(self, reward=change(self.reward))

    def with_probabilities(self) -> Reward:
        if self.map.threshold is None:
            return self
        shared = {own.name: getattr(self, own.name) for own in fields(Reward)}
        return FirstOf((self.reward.with_probabilities(),), **shared)

    @property
    def made_with(self) -> str:
        """Part of a run's fingerprint, so that it does not resume under another threshold."""
        return "" if self.map.threshold is None else repr(self.map.threshold)

    @property
    def worst(self) -> float:
        return min(self.reward.worst, 0.0)

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        results = await scored(self._raw, episodes, in_loop)
        return [tuple(map(self._mapped, scores)) for scores in results]

    def _mapped(self, score: Score) -> Score:
        if score.value is None or score.failed:
            return score
        if self.map.threshold is not None:
            if score.by == "rules" and score.value == 0:  # even a threshold below 0 cannot pay it
                return score
            return _decided(score, score.value > self.map.threshold)
        return replace(score, value=self.map(score.value), pass_mark=0.5)


def _decided(score: Score, accepted: bool) -> Score:
    """1 or 0 in place of a graded value, with a verdict to match."""
    verdict = score.verdict
    if verdict is not None and bool(verdict) != accepted:
        verdict = replace(verdict, status=Status.CORRECT if accepted else Status.INCORRECT)
    side = "above" if accepted else "not above"
    reason = f"{score.reason} ({score.value:.6g}, {side} the calibrated threshold)"
    return replace(score, value=float(accepted), reason=reason, verdict=verdict, pass_mark=0.5)
