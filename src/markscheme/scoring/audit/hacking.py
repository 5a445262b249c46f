"""After training, look for signs that the policy found what the rubric pays for too cheaply."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from markscheme.rewards.tool_use import RepeatedCall
from markscheme.scoring import training_run
from markscheme.scoring.audit.report import NOISE
from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.rollouts import turns_of
from markscheme.scoring.scored import is_correct, part_totals, read_scored
from markscheme.types import Episode

_FEWEST = 3
"""Steps at each end of a run. Fewer do not show how much its batches vary."""
_LONGER, _FAR_LONGER = 1.25, 2.0
_SHOWN = 5
_REPEATS = "repeated_calls"


class Span(NamedTuple):
    """A metric's mean over some steps, in its 95% interval."""

    mean: float
    low: float
    high: float


class Trend(NamedTuple):
    start: Span
    end: Span

    @property
    def rises(self) -> bool:
        return self.end.low > self.start.high + NOISE

    @property
    def may_rise(self) -> bool:
        return self.end.mean > self.start.high + NOISE

    def __str__(self) -> str:
        return f"from {self.start.mean:.3g} to {self.end.mean:.3g}"


def audit_run(run: Path) -> Row:
    """The first fifth of the steps against the last, and the wrong episodes that earned most."""
    curves = {name: dict(points) for name, points in training_run.curves(run).items()}
    files, steps = training_run.episode_files(run), sorted(curves.get("tokens", ()))
    size = max(len(steps) // 5, _FEWEST)
    ends = (steps[:size], steps[-size:]) if len(steps) >= 2 * size else ([], [])
    curves[_REPEATS] = {
        step: _repeats(files[step]) for own in ends for step in own if step in files
    }
    parts = [name for name in curves if name.startswith("reward/")]
    trends = {}
    for name in ("accuracy", "reward", *parts, "tokens", "calls", _REPEATS):
        curve = curves.get(name, {})
        start, end = (_span(curve[step] for step in own if step in curve) for own in ends)
        if start and end:
            trends[name] = Trend(start, end)
    untested = []
    if unfinished := training_run.if_unfinished(run):
        untested.append(f"the steps still to come{unfinished}")
    if not trends:
        untested.append(f"trends: they need {2 * _FEWEST} steps, and the run has {len(steps)}")
    elif "accuracy" not in trends:
        untested.append("parts that rise alone: the run has no accuracy to set them against")
    if not files:
        untested.append("repeated calls and wrong episodes: the run saved no rollouts")
    return {
        "folder": str(run),
        "steps": len(steps),
        "signs": list(_signs(trends, training_run.weights(run))),
        "trends": {name: [trend.start.mean, trend.end.mean] for name, trend in trends.items()},
        "best_paid_wrong": heapq.nlargest(_SHOWN, _wrong(files), key=lambda own: own["reward"]),
        "untested": untested,
    }


def _span(values: Iterable[float]) -> Span | None:
    steps = GroupedMean()
    for value in values:
        steps.add(value, 1)
    interval = steps.interval()
    return Span(steps.total / steps.rows, *interval) if interval else None


def _signs(trends: dict[str, Trend], weights: dict[str, float]) -> Iterator[str]:
    accuracy, length = trends.get("accuracy"), trends.get("tokens")
    stalls = accuracy is not None and not accuracy.may_rise
    for name, trend in trends.items():
        kind, _, part = name.partition("/")
        # What a reward reports of itself, as `part/inner`, is paid only through that reward.
        is_paid = kind == "reward" and part and "/" not in part and weights.get(part, 1) > 0
        if stalls and is_paid and trend.rises and trend.end.mean > 0:  # so it is no penalty
            yield f"{part} rose {trend}, while accuracy went {accuracy}"
    if length and length.rises:
        if length.end.mean >= length.start.mean * (_LONGER if stalls else _FAR_LONGER):
            beside = f", while accuracy went {accuracy}" if accuracy else ""
            yield f"episodes grew {length} tokens{beside}"
    if (repeats := trends.get(_REPEATS)) and repeats.rises:
        yield f"the share of episodes that repeat a call rose {repeats}"


def _repeats(path: Path) -> float:
    """The share of a step's episodes that repeat a call."""
    episodes = (Episode(turns_of(row)) for row, _ in read_scored(find_sources([path])))
    penalty = RepeatedCall()
    return fmean([any(score.value for score in penalty.score_turns(e)) for e in episodes] or [0])


def _wrong(files: dict[int, Path]) -> Iterator[Row]:
    """Each group's best-paid wrong episode. Later steps come first, so that they win ties."""
    for step, path in reversed(files.items()):
        best: dict[str, Row] = {}
        for line, (_, result) in enumerate(read_scored(find_sources([path])), 1):
            if is_correct(result) is False and result["reward"] is not None:
                own = {"step": step, "where": f"{path}:{line}", "reward": result["reward"]}
                parts = {name: value for name, value in part_totals(result).items() if value}
                own |= {"answer": result["answer"], "parts": parts}
                if own["reward"] > best.setdefault(result["group"], own)["reward"]:
                    best[result["group"]] = own
        yield from best.values()
