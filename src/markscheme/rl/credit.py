"""Credit assignment: from a group's rewards to one advantage for each turn, or each token."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from statistics import fmean, stdev
from typing import Any, Literal, TypeAlias, get_args

from markscheme.types import total

Method: TypeAlias = Literal["return_to_go", "outcome", "merged", "mt_grpo"]
Values: TypeAlias = Sequence[float | None]

_TOLERANCE = 1e-6
"""Values closer than this, relative to 1 or their size, differ only by float32 rounding."""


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


def token_advantages(
    turn_rewards: Sequence[Values],
    outcomes: Values,
    masks: Sequence[Sequence[int]],
    method: Method = "return_to_go",
    normalize: bool = False,
    *,
    discount: float = 1.0,
) -> list[list[float]]:
    """`turn_advantages` for each token of each rollout in a group, in the shape of `masks`.

    Args:
        masks: `masks[i][t]` is 1 if the model wrote token t of rollout i, and 0 for a prompt, a
            tool's result or padding. Each run of 1s is one turn, and the other tokens get 0.
            Lists, arrays and tensors will do.

    A mask with no 1 at all, as trainers give an episode that they leave out of the loss, gets 0
    throughout. Its rewards still count in the others' baseline.
    """
    if len(masks) != len(turn_rewards):
        raise ValueError(f"{len(turn_rewards)} lists of turn rewards, but {len(masks)} masks")
    if not all(isinstance(own, Iterable) for own in (*masks, *turn_rewards)):
        raise ValueError("masks and turn_rewards each need one list for every rollout of the group")
    by_turn = turn_advantages(turn_rewards, outcomes, method, normalize, discount=discount)
    by_token = []
    for number, (advantages, mask) in enumerate(zip(by_turn, masks, strict=True)):
        spans = _runs_of_ones(mask, number)
        if spans and len(spans) != len(advantages):
            raise ValueError(
                f"rollout {number} has rewards for {len(advantages)} turns, but its mask has "
                f"{len(spans)} runs of 1s. Give one reward for each turn, 0 if it earned none, "
                "and mark only what stands between turns with 0"
            )
        by_token.append(over_tokens(advantages if spans else [], spans, len(mask)))
    return by_token


def over_tokens(
    advantages: Sequence[float], spans: Sequence[tuple[int, int]], length: int
) -> list[float]:
    """Each turn's advantage on the tokens of its span, and 0 on the rest."""
    tokens = [0.0] * length
    for advantage, (start, end) in zip(advantages, spans, strict=True):
        tokens[start:end] = [advantage] * (end - start)
    return tokens


def _runs_of_ones(mask: Any, number: int) -> list[tuple[int, int]]:
    spans, start = [], 0
    for value, run in groupby(mask.tolist() if hasattr(mask, "tolist") else mask):
        if value not in (0, 1):
            raise ValueError(f"the mask of rollout {number} holds {value!r:.40}, and not 0 or 1")
        end = start + len(list(run))
        if value:
            spans.append((start, end))
        start = end
    return spans


def _return_to_go(
    turns: Sequence[Values], outcomes: Values, normalize: bool, discount: float
) -> list[list[float]]:
    returns = [
        _returns(own, outcome, discount) for own, outcome in zip(turns, outcomes, strict=True)
    ]
    advantages: list[list[float]] = [[] for _ in turns]
    for k, reached in enumerate(_by_turn(turns)):
        known = _known([returns[i][k] for i in reached])
        mean, scale = _mean_and_scale(known, normalize)
        for i in reached:
            # The baseline never depends on what rollout i does from turn k on.
            if (own := returns[i][k]) is None:
                advantages[i].append(0.0)
            elif len(known) > 1:  # the factor makes the mean a leave-one-out mean
                advantages[i].append((own - mean) / scale * len(known) / (len(known) - 1) + 0.0)
            else:
                others = [discount * x for x in _known([*outcomes[:i], *outcomes[i + 1 :]])]
                _, alone = _mean_and_scale([own, *others], normalize)
                advantages[i].append((own - fmean(others or [own])) / alone + 0.0)
    return advantages


def _mt_grpo(turns: Sequence[Values], outcomes: Values, discount: float) -> list[list[float]]:
    """The last turn's reward, which the paper does not have, counts with the outcome."""
    final = [total(outcome, *own[-1:]) for outcome, own in zip(outcomes, turns, strict=True)]
    # A rollout that is left out must not move the others through its turn rewards.
    earlier = [() if end is None else own[:-1] for end, own in zip(final, turns, strict=True)]
    scores: list[list[float | None]] = [[] for _ in turns]
    for k, reached in enumerate(_by_turn(earlier)):
        centred = _centred([earlier[i][k] for i in reached], normalize=True)
        for i, score in zip(reached, centred, strict=True):
            scores[i].append(score)
    advantages = []
    for own, by_turn, outcome in zip(turns, scores, _centred(final, normalize=True), strict=True):
        if outcome is None or not own:
            advantages.append([0.0] * len(own))
        else:
            sums = [*_returns(by_turn, outcome, discount), outcome]
            advantages.append([value or 0.0 for value in sums])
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
    mean, scale = _mean_and_scale(_known(values), normalize)
    return [None if value is None else (value - mean) / scale + 0.0 for value in values]


def _mean_and_scale(values: Sequence[float], normalize: bool) -> tuple[float, float]:
    """For flat values the scale is infinite, so that dividing by it gives 0.

    That may be -0.0, which callers turn into 0.0 by adding 0.0.
    """
    if not values or max(values) - min(values) <= _TOLERANCE * max(1.0, *map(abs, values)):
        return max(values, default=0.0), math.inf
    return fmean(values), stdev(values) if normalize else 1.0


def _by_turn(rollouts: Sequence[Values]) -> list[list[int]]:
    """For each turn, the rollouts that reached it."""
    reached: list[list[int]] = [[] for _ in range(max(map(len, rollouts), default=0))]
    for i, own in enumerate(rollouts):
        for k in range(len(own)):
            reached[k].append(i)
    return reached


def _known(values: Values) -> list[float]:
    return [value for value in values if value is not None]


def _floats(values: Values) -> Values:
    floats = [None if value is None else float(value) for value in values]
    if not all(map(math.isfinite, _known(floats))):
        raise ValueError("a reward is not finite; use None to abstain")
    return floats
