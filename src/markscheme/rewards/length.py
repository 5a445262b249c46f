"""Penalties for the number of tokens that the model wrote."""

from __future__ import annotations

import math
import warnings
from contextlib import suppress
from typing import Annotated, ClassVar

from pydantic import Field

from markscheme.rewards.base import Reward
from markscheme.settings import settings
from markscheme.types import Episode, OutageError, Score

Count = Annotated[int, Field(gt=0)]
Rate = Annotated[float, Field(gt=0)]

_BYTES_PER_TOKEN = 4


@settings
class LengthPenalty(Reward):
    """A penalty from -1 to 0. Where the tokens are not known, it counts one for every 4 bytes."""

    bounds: ClassVar[tuple[float, float]] = (-1.0, 0.0)

    def penalty(self, tokens: int, episode: Episode) -> float:
        raise NotImplementedError

    def score(self, episode: Episode) -> Score:
        tokens, reason = episode.tokens, f"{episode.tokens} tokens"
        if tokens is None:
            tokens = len(episode.text.encode(errors="replace")) // _BYTES_PER_TOKEN
            reason = f"about {tokens} tokens, judged by length"
        return Score(0.0 - min(max(self.penalty(tokens, episode), 0.0), 1.0), reason)


@settings
class TokenCost(LengthPenalty):
    """A penalty of `cost` for each token, from 0 down to -1.

    By default it is scaled by the reward called "answer", so that only success is charged: a bare
    cost teaches the model to do nothing.

    >>> Rubric(MathAnswer(), TokenCost(cost=0.001)).score("4", gold=4, tokens=250).reward
    0.75
    """

    cost: Rate = 0.0001
    scale_by: str = "answer"

    def penalty(self, tokens: int, episode: Episode) -> float:
        return self.cost * tokens


@settings
class BudgetTarget(LengthPenalty):
    """A penalty of `cost` for each token over or under the `budget`, from 0 down to -1.

    `budget` is a number of tokens, or the column that holds one. A row without it abstains.
    """

    budget: Count | str = "budget"
    cost: Rate = 0.0003

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return (self.budget,) if isinstance(self.budget, str) else ()

    def spare(self, tokens: int, episode: Episode) -> float:
        budget = episode.columns.get(self.budget) if isinstance(self.budget, str) else self.budget
        with suppress(TypeError, ValueError):
            if math.isfinite(allowed := float(budget)):  # type: ignore[arg-type]
                return allowed - tokens
        raise OutageError(f"the row has no number in a {self.budget!r} column")

    def penalty(self, tokens: int, episode: Episode) -> float:
        return self.cost * abs(self.spare(tokens, episode))


@settings
class BudgetCeiling(BudgetTarget):
    """A penalty from -1 to 0 that takes more of the answer's reward as more tokens are used.

    Of an answer's reward r it leaves r * clip(cost * (budget - tokens) + 0.5, 0, 1), which is half
    at the budget. `budget` is a number of tokens, or the column that holds one.

    >>> Rubric(MathAnswer(), BudgetCeiling(budget=1000)).score("4", gold=4, tokens=1000).reward
    0.5
    """

    scale_by: str = "answer"

    def penalty(self, tokens: int, episode: Episode) -> float:
        return 0.5 - self.cost * self.spare(tokens, episode)


@settings
class Overlong(LengthPenalty):
    """DAPO's penalty: 0 up to `limit - buffer` tokens, then falling linearly to -1 at `limit`.

    >>> Rubric(Overlong(limit=1000, buffer=200)).score("...", tokens=900).reward
    -0.5
    """

    limit: Count
    buffer: Count = 512

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.buffer > self.limit:
            warnings.warn(
                f"{self.name}: the buffer of {self.buffer} tokens is longer than the limit of "
                f"{self.limit}, so every reply is fined; set a shorter buffer",
                stacklevel=2,
            )

    def penalty(self, tokens: int, episode: Episode) -> float:
        buffer = min(self.buffer, self.limit)
        return (tokens - self.limit + buffer) / buffer
