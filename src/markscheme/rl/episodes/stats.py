"""Sum up a batch of rollouts: what they earned, what the model did, and whether all failed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any, get_args

from markscheme.rewards.tally import Tally
from markscheme.rl.episodes.rollout import Rollout, Stop
from markscheme.scoring.reading.records import Row
from markscheme.scoring.scored import KEY, counts_in_accuracy


def summarize(rollouts: Sequence[Rollout], rows: Sequence[Row]) -> dict[str, float]:
    """The metrics to log. `rows` has each rollout's `as_row()`."""
    results, actions = [row[KEY] for row in rows], behaviour(rollouts)
    series: dict[str, Sequence[float]] = {
        "accuracy": [r["status"] == "correct" for r in results if counts_in_accuracy(r)],
        "reward": [r["reward"] for r in results if r["reward"] is not None],
        "abstained": [r["reward"] is None for r in results],
        "tokens": [rollout.episode.tokens or 0 for rollout in rollouts],
    }
    metrics = {name: fmean(values) for name, values in series.items() if values}
    for stop, count in actions.pop("stops").items():
        metrics[f"stop/{stop}"] = count / len(rollouts)
    metrics |= actions
    for name, counts in Tally(rollout.marks for rollout in rollouts).parts.items():
        if counts.mean is not None:
            metrics[f"reward/{name}"] = counts.mean
        metrics[f"failed/{name}"] = counts.failed / counts.episodes
    return metrics


def behaviour(rollouts: Sequence[Rollout]) -> dict[str, Any]:
    """What the model did, whatever it earned: means by episode, and a count of each stop reason."""
    stops = Counter(rollout.stop for rollout in rollouts)
    calls = [[c for turn in rollout.episode.turns for c in turn.calls] for rollout in rollouts]
    return {
        "tool_use": fmean(map(bool, calls)),
        "calls": fmean(map(len, calls)),
        "failed_calls": fmean(sum(c.failed or bool(c.problem) for c in own) for own in calls),
        "turns": fmean(len(rollout.episode.turns) for rollout in rollouts),
        "stops": {stop: stops[stop] for stop in get_args(Stop)},
    }


def total_failure(rollouts: Sequence[Rollout]) -> str:
    """A message for the user if the environment failed in every episode, and else ""."""
    if not all(rollout.episode.error for rollout in rollouts):
        return ""
    stops = " or an ".join(sorted({rollout.stop for rollout in rollouts}))
    return f"every episode ended in an {stops}: {rollouts[0].episode.error}"
