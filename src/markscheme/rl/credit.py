"""Credit assignment: from a group's rewards to one advantage for each turn."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Literal, TypeAlias, get_args

from markscheme.types import total

Method: TypeAlias = Literal["return_to_go", "outcome", "merged", "mt_grpo"]
Values: TypeAlias = Sequence[float | None]

_TOLERANCE = 1e-6
"""Values closer than this, relative to their size, differ only by float32 rounding."""


def turn_advantages(
    turn_rewards: Sequence[Values],
    outcomes: Values,
    method: Method = "return_to_go",
    normalize: bool = False,
    *,
    discount: float = 1.0,
) -> list[list[float]]:
    """One advantage for each turn of each rollout in a group.

    Args:
        turn_rewards: `turn_rewards[i][k]` is for turn k of rollout i. Lengths may differ.
        outcomes: Each rollout's episode reward.
        method: "return_to_go" sets what is earned from a turn on against the mean of the same
            among the other rollouts that reached that turn. "outcome" and "merged" give every turn
            the outcome, or the outcome plus all turn rewards, less the group's mean. "mt_grpo" adds
            up the z-scores of the rewards still to come.
        normalize: Divide by the group's standard deviation. "mt_grpo" always does.
        discount: For each turn of delay, in "return_to_go" and "mt_grpo".

    A None abstains: whatever depends on it leaves the baseline and gets no advantage. Where no
    other rollout reached a turn, "return_to_go" takes the mean of their outcomes as the baseline.
    A group of one has no advantages.
    """
    if method not in get_args(Method):
        raise ValueError(f"method must be one of {', '.join(get_args(Method))}, not {method!r}")
    if len(turn_rewards) != len(outcomes):
        raise ValueError(f"{len(turn_rewards)} lists of turn rewards, but {len(outcomes)} outcomes")
    if not 0 <= discount <= 1:
        raise ValueError(f"discount must be between 0 and 1, not {discount}")
    turns, outcomes = [_floats(rewards) for rewards in turn_rewards], _floats(outcomes)
    if method == "return_to_go":
        return _return_to_go(turns, outcomes, normalize, discount)
    if method == "mt_grpo":
        return _mt_grpo(turns, outcomes, discount)
    if method == "merged":
        outcomes = [total(outcome, *own) for outcome, own in zip(outcomes, turns, strict=True)]
    centred = _centred(outcomes, normalize)
    return [[value or 0.0] * len(own) for value, own in zip(centred, turns, strict=True)]


def _return_to_go(
    turns: Sequence[Values], outcomes: Values, normalize: bool, discount: float
) -> list[list[float]]:
    returns = [
        _returns(own, outcome, discount) for own, outcome in zip(turns, outcomes, strict=True)
    ]
    advantages: list[list[float]] = [[] for _ in turns]
    for k in range(max(map(len, turns), default=0)):
        column = _column(returns, k)
        for i in (i for i, own in enumerate(turns) if k < len(own)):
            # The baseline never depends on what rollout i does from turn k on.
            others = _known(column, without=i) or [
                discount * x for x in _known(outcomes, without=i)
            ]
            own = column[i]
            if own is None or not others or _is_flat([own, *others]):
                advantages[i].append(0.0)
            else:
                advantages[i].append(
                    (own - fmean(others)) / (stdev([own, *others]) if normalize else 1)
                )
    return advantages


def _mt_grpo(turns: Sequence[Values], outcomes: Values, discount: float) -> list[list[float]]:
    """The last turn's reward, which the paper does not have, counts with the outcome."""
    earlier = [own[:-1] for own in turns]
    longest = max(map(len, earlier), default=0)
    by_turn = [_centred(_column(earlier, k), normalize=True) for k in range(longest)]
    final = [total(outcome, *own[-1:]) for outcome, own in zip(outcomes, turns, strict=True)]
    advantages = []
    for i, outcome in enumerate(_centred(final, normalize=True)):
        scores = [by_turn[k][i] for k in range(len(earlier[i]))]
        sums = [*_returns(scores, outcome, discount), outcome]
        advantages.append([value or 0.0 for value in sums[: len(turns[i])]])
    return advantages


def _returns(rewards: Values, outcome: float | None, discount: float) -> Values:
    """What is earned from each turn on. The outcome comes after the last turn's reward."""
    returns: list[float | None] = []
    later = outcome
    for reward in reversed(rewards):
        later = None if reward is None or later is None else reward + discount * later
        returns.append(later)
    return returns[::-1]


def _centred(values: Values, normalize: bool) -> Values:
    known = _known(values)
    if _is_flat(known):
        return [None if value is None else 0.0 for value in values]
    mean, scale = fmean(known), stdev(known) if normalize else 1.0
    return [None if value is None else (value - mean) / scale for value in values]


def _column(rows: Sequence[Values], k: int) -> Values:
    return [row[k] if k < len(row) else None for row in rows]


def _known(values: Values, without: int = -1) -> list[float]:
    return [value for i, value in enumerate(values) if value is not None and i != without]


def _is_flat(values: Sequence[float]) -> bool:
    return not values or max(values) - min(values) <= _TOLERANCE * max(1e-6, *map(abs, values))


def _floats(values: Values) -> Values:
    floats = [None if value is None else float(value) for value in values]
    if not all(map(math.isfinite, _known(floats))):
        raise ValueError("a reward is not finite; use None to abstain")
    return floats
