"""Rewards for not using more words than the problem needs."""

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
    """A penalty between -1 and 0 that depends on how many tokens the model wrote."""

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
    """Minus `cost` for each token."""

    cost: Rate = 0.0001
    scale_by: str = "answer"
    """A bare cost teaches doing nothing, so by default only success is charged."""

    def penalty(self, tokens: int, episode: Episode) -> float:
        return self.cost * tokens


@settings
class BudgetTarget(LengthPenalty):
    """Minus `cost` for each token over or under the budget."""

    budget: Count | str = "budget"
    """A number of tokens, or the column that holds one."""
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
    """Added to the answer's reward r, it leaves r * clip(cost * (budget - tokens) + 0.5, 0, 1)."""

    scale_by: str = "answer"

    def penalty(self, tokens: int, episode: Episode) -> float:
        return 0.5 - self.cost * self.spare(tokens, episode)


@settings
class Overlong(LengthPenalty):
    """0 until `buffer` tokens short of the limit, then falling to -1 at it, as in DAPO."""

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
