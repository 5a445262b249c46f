"""How well a rubric or a judge agrees with labels, and in which ways it errs."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, replace
from statistics import StatisticsError, correlation, fmean
from typing import NamedTuple

from markscheme.background import gather, wait_for
from markscheme.rewards.calibrated import Calibration
from markscheme.rewards.hybrid import judge_usage
from markscheme.rewards.rubric import Rubric
from markscheme.rewards.tally import Tally
from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row, get
from markscheme.types import Episode, SetupError

_LABELS = dict.fromkeys(["true", "yes", "1", "1.0", "correct", "a"], True)
_LABELS |= dict.fromkeys(["false", "no", "0", "0.0", "incorrect", "b"], False)
_CONTENT_FREE = (
    ":",
    "Thought process:",
    "Let's solve this problem step by step.",
    "Solution",
    "\\boxed{Solution}",
)
_PROBED_ROWS = 20
_RESAMPLES = 500
_FOLDS = 5


class _Item(NamedTuple):
    group: Hashable
    label: bool
    score: float
    accepted: bool
    length: int


def labelled(episodes: Sequence[Episode], column: str | None) -> tuple[list[Episode], list[bool]]:
    """The episodes that have a label, and those labels."""
    for name in [column] if column else ["correct", "is_correct", "label"]:
        pairs = [(episode, get(dict(episode.columns), name)) for episode in episodes]
        texts = [(e, str(label).strip().lower()) for e, label in pairs if label not in (None, "")]
        if odd := next((text for _, text in texts if text not in _LABELS), None):
            raise SetupError(f"the label {odd!r} in {name} is not true or false, 1 or 0, A or B")
        if texts:
            return [episode for episode, _ in texts], [_LABELS[text] for _, text in texts]
    raise SetupError(f"no row has a label in {column or 'correct or label'}; name it with --label")


def calibrate_rubric(
    rubric: Rubric, episodes: Sequence[Episode], labels: Sequence[bool], threshold: float = 0.5
) -> tuple[Row, Calibration]:
    """The report, and the map fitted to all rows. A reward above `threshold` accepts."""
    marks = rubric.score_batch(episodes)
    Tally(marks).check(after=1, abstentions=True)
    items = [
        _Item(episode.group, label, reward, reward > threshold, len(episode.text))
        for episode, label, reward in zip(episodes, labels, (m.reward for m in marks), strict=True)
        if reward is not None
    ]
    if not items:
        raise SetupError("the rubric abstained on every labelled row")
    by_group: dict[Hashable, list[_Item]] = defaultdict(list)
    for item in items:
        by_group[item.group].append(item)
    groups = list(by_group.values())
    report = {
        "rows": len(episodes),
        "abstained": len(episodes) - len(items),
        "agreement": _share(groups, lambda item: item.accepted == item.label),
        "kappa": _kappa(groups),
        "false_accepts": _share(groups, lambda item: None if item.label else item.accepted),
        "false_rejects": _share(groups, lambda item: not item.accepted if item.label else None),
        "order_flips": _order_flips(rubric, episodes),
        "length_bias": _length_bias(items),
        "content_free_passed": _content_free(rubric, episodes, threshold),
        "brier": _brier(groups),
        "judges": {name: asdict(used) for name, used in judge_usage(rubric).items()},
    }
    return report, Calibration.fit((item.score, item.label) for item in items)


def _share(groups: list[list[_Item]], test: Callable[[_Item], bool | None]) -> Row:
    mean = GroupedMean()
    for group in groups:
        results = [result for result in map(test, group) if result is not None]
        mean.add(sum(results), len(results))
    return {
        "value": mean.mean,
        "interval": mean.share_interval(),
        "count": int(mean.total),
        "of": mean.rows,
    }


def _kappa(groups: list[list[_Item]]) -> Row:
    """Cohen's, with an interval from resampling whole groups."""
    cells = ((True, True), (True, False), (False, True), (False, False))
    counted = (Counter((item.label, item.accepted) for item in group) for group in groups)
    tables = [[counts[cell] for cell in cells] for counts in counted]

    def kappa(chosen: list[list[int]]) -> float | None:
        a, b, c, d = map(sum, zip(*chosen, strict=True))
        chance = (a + b) * (b + d) + (a + c) * (c + d)
        return 2 * (a * d - b * c) / chance if chance else None

    rng = random.Random(0)
    draws = (kappa(rng.choices(tables, k=len(tables))) for _ in range(_RESAMPLES))
    ordered = sorted(draw for draw in draws if draw is not None)
    tail = len(ordered) // 40
    return {
        "value": kappa(tables),
        "interval": [ordered[tail], ordered[-1 - tail]] if ordered else None,
    }


def _length_bias(items: list[_Item]) -> float | None:
    """How the error, score less label, correlates with length. Above 0, length is overpaid."""
    try:
        return correlation(
            [item.length for item in items], [item.score - item.label for item in items]
        )
    except StatisticsError:
        return None


def _content_free(rubric: Rubric, episodes: Sequence[Episode], threshold: float) -> float | None:
    problems = list({episode.group: episode for episode in episodes}.values())[:_PROBED_ROWS]
    probes = [
        replace(
            episode, turns=rubric.read(text).turns, response=text, thinking=False, group=object()
        )
        for episode in problems
        for text in _CONTENT_FREE
    ]
    passed = [m.reward > threshold for m in rubric.score_batch(probes) if m.reward is not None]
    return fmean(passed) if passed else None


def _order_flips(rubric: Rubric, episodes: Sequence[Episode]) -> float | None:
    """How often a pairwise judge changes its mind when the two trade places."""
    flips = wait_for(gather(reward.order_flips(episodes) for reward in rubric.walk()))
    return next((fmean(own) for own in flips if own), None)


def _brier(groups: list[list[_Item]]) -> Row:
    """Mean squared error, raw and through maps that were each fitted without the row's group."""
    raw, held_out = [], []
    for fold in range(_FOLDS):
        rest = [item for n, group in enumerate(groups) if n % _FOLDS != fold for item in group]
        fitted = Calibration.fit((item.score, item.label) for item in rest)
        for item in (item for group in groups[fold::_FOLDS] for item in group):
            raw.append((item.score - item.label) ** 2)
            held_out += [(fitted(item.score) - item.label) ** 2] if rest else []
    return {"raw": fmean(raw), "calibrated": fmean(held_out) if held_out else None}
