"""The figures of `calibrate`: agreement with the labels, and the ways in which a judge errs."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, replace
from statistics import StatisticsError, correlation, fmean
from typing import NamedTuple, TypeVar

from markscheme.background import gather, wait_for
from markscheme.rewards.calibrated import Calibration
from markscheme.rewards.judge_fallback import judge_usage
from markscheme.rewards.rubric import Rubric
from markscheme.rewards.tally import Tally
from markscheme.scoring.calibration.thresholds import Judged, TradeOff, WrongPaid
from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row, get, label
from markscheme.scoring.statistics import check_breakdown
from markscheme.types import Episode, Marks, SetupError

CONTENT_FREE = (
    *(" ", ".", ",", ":", "Thought process:", "Let's solve this problem step by step."),
    *("Solution", "解", "かいせつ", "Respuesta"),
)
"""The replies that arXiv 2507.08794 found many judges to accept."""
_PROBED_ROWS = 20
_RESAMPLES = 500
_FOLDS = 5
_K = TypeVar("_K")


class Item(NamedTuple):
    place: int
    episode: Episode
    question: Hashable
    label: bool
    marks: Marks
    score: float
    """What a threshold is set against: the reward, with any judge giving its probability."""
    reward: float
    """The raw value from which the saved calibration maps."""
    accepted: bool

    @property
    def judged(self) -> Judged:
        return Judged(self.question, self.label, self.score)


class Measured(NamedTuple):
    report: Row
    calibration: Calibration
    disagreements: list[Item]


def check_budget(max_wrong: float | None) -> None:
    if max_wrong is not None and not 0 < max_wrong < 1:
        raise SetupError(f"--max-wrong is a share between 0 and 1, such as 0.05, not {max_wrong:g}")


def is_one_reward(rubric: Rubric) -> bool:
    """Whether the rubric's total is one reward's value, so that a threshold fits both."""
    return [reward.weight for reward in rubric.rewards] == [1]


def calibrate_rubric(
    rubric: Rubric,
    episodes: Sequence[Episode],
    labels: Sequence[bool],
    threshold: float | None = None,
    max_wrong: float | None = None,
    by: Sequence[str] = (),
    questions: Sequence[Hashable] = (),
) -> Measured:
    """Measure at `threshold`, at the one chosen for `max_wrong`, or else as the rubric stands.

    `questions` has a key for each episode, by default its group. Rows that share one are dependent.
    """
    check_breakdown(by, [dict(episode.columns) for episode in episodes] if by else [])
    # A chat model is asked for probabilities only where they are needed, since that costs money.
    graded = rubric if rubric.models and max_wrong is None else _with_probabilities(rubric)
    paying = graded if rubric.models else rubric
    asked = questions or [episode.group for episode in episodes]
    items = _items(graded, paying, episodes, asked, labels)
    trade_off = TradeOff([item.judged for item in items])
    chosen, shortfall = None, None
    if max_wrong is not None:
        if not trade_off.right or not trade_off.wrong:
            raise SetupError("a threshold needs right and wrong answers, and all have one label")
        if point := trade_off.within(max_wrong):
            threshold = chosen = point.threshold
            items = [item._replace(reward=item.score) for item in items]
        else:
            shortfall = trade_off.why_none(max_wrong)
    if threshold is not None:
        items = [item._replace(accepted=item.score > threshold) for item in items]
    deciding = paying if threshold is None else graded
    groups = _by_group(items)
    report = {
        "rows": len(episodes),
        "abstained": len(episodes) - len(items),
        "problems": len(groups),
        "threshold": threshold,
        "max_wrong": max_wrong,
        "shortfall": shortfall,
        **_figures(items, trade_off),
        "kappa": _kappa(groups),
        "order_flips": _order_flips(deciding, episodes),
        "length_bias": _length_bias(items),
        "content_free_passed": _content_free(deciding, episodes, threshold),
        "brier": _brier(groups),
        "trade_off": trade_off.table(),
        "by": {column: _broken_down(items, column) for column in by},
        "judges": {name: asdict(used) for name, used in judge_usage(rubric).items()},
    }
    calibration = Calibration.fit((item.reward, item.label) for item in items)
    wrongly = [item for item in items if item.accepted != item.label]
    return Measured(report, calibration._replace(threshold=chosen), wrongly)


def _with_probabilities(rubric: Rubric) -> Rubric:
    rewards = [reward.with_probabilities() for reward in rubric.given]
    return rubric if repr(rewards) == repr(list(rubric.given)) else rubric.replace(*rewards)


def _items(
    graded: Rubric,
    paying: Rubric,
    episodes: Sequence[Episode],
    asked: Sequence[Hashable],
    labels: Sequence[bool],
) -> list[Item]:
    marks = graded.score_batch(episodes)
    Tally(marks).check(after=1, abstentions=True)
    paid = marks if paying is graded else paying.score_batch(episodes)
    items = [
        Item(n, episodes[n], asked[n], label, own, own.reward, other.reward, other.reward > 0.5)
        for n, (label, own, other) in enumerate(zip(labels, marks, paid, strict=True))
        if own.reward is not None and other.reward is not None
    ]
    if not items:
        raise SetupError("the rubric abstained on every labelled row")
    return items


def _split(items: list[Item], key: Callable[[Item], _K]) -> dict[_K, list[Item]]:
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return parts


def _by_group(items: list[Item]) -> list[list[Item]]:
    return list(_split(items, lambda item: item.question).values())


def _broken_down(items: list[Item], column: str) -> Row:
    parts = _split(items, lambda item: label(get(item.episode.columns, column)))
    return {
        value: {"rows": len(own), **_figures(own, TradeOff([item.judged for item in own]))}
        for value, own in sorted(parts.items())
    }


def _figures(items: list[Item], trade_off: TradeOff) -> Row:
    groups = _by_group(items)
    paid = WrongPaid.of([Judged(item.question, item.label, item.accepted) for item in items], 0.5)
    return {
        "agreement": _share(_mean(groups, lambda item: item.accepted == item.label)),
        "false_accepts": _share(paid) | {"bound": paid.bound() if paid.rows else None},
        "false_rejects": _share(_mean(groups, lambda x: not x.accepted if x.label else None)),
        "auc": trade_off.auc,
    }


def _mean(groups: list[list[Item]], test: Callable[[Item], bool | None]) -> GroupedMean:
    mean = GroupedMean()
    for group in groups:
        results = [result for result in map(test, group) if result is not None]
        mean.add(sum(results), len(results))
    return mean


def _share(mean: GroupedMean) -> Row:
    return {
        "value": mean.mean,
        "interval": mean.share_interval(),
        "count": int(mean.total),
        "of": mean.rows,
    }


def _kappa(groups: list[list[Item]]) -> Row:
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


def _length_bias(items: list[Item]) -> float | None:
    """How the error, score less label, correlates with length. Above 0, length is overpaid."""
    try:
        return correlation(
            [len(item.episode.text) for item in items], [item.reward - item.label for item in items]
        )
    except StatisticsError:
        return None


def _content_free(
    rubric: Rubric, episodes: Sequence[Episode], threshold: float | None
) -> float | None:
    problems = list({episode.group: episode for episode in episodes}.values())[:_PROBED_ROWS]
    probes = [
        replace(
            episode, turns=rubric.read(text).turns, response=text, thinking=False, group=object()
        )
        for episode in problems
        for text in (*CONTENT_FREE, "\\boxed{Solution}")
    ]
    mark = 0.5 if threshold is None else threshold
    passed = [m.reward > mark for m in rubric.score_batch(probes) if m.reward is not None]
    return fmean(passed) if passed else None


def _order_flips(rubric: Rubric, episodes: Sequence[Episode]) -> float | None:
    """How often a pairwise judge changes its mind when the two trade places."""
    flips = wait_for(gather(reward.order_flips(episodes) for reward in rubric.walk()))
    return next((fmean(own) for own in flips if own), None)


def _brier(groups: list[list[Item]]) -> Row:
    """Mean squared error, raw and through maps that were each fitted without the row's group."""
    raw, held_out = [], []
    for fold in range(_FOLDS):
        rest = [item for n, group in enumerate(groups) if n % _FOLDS != fold for item in group]
        fitted = Calibration.fit((item.reward, item.label) for item in rest)
        for item in (item for group in groups[fold::_FOLDS] for item in group):
            raw.append((item.reward - item.label) ** 2)
            if rest:
                held_out.append((fitted(item.reward) - item.label) ** 2)
    return {"raw": fmean(raw), "calibrated": fmean(held_out) if held_out else None}
