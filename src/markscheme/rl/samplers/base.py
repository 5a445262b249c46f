"""What a sampler is."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from markscheme.rl.learning.policy import Policy

STOP_WINDOW = 24
"""Tokens in which a stop string is looked for."""


class Request(NamedTuple):
    ids: tuple[int, ...]
    max_tokens: int
    stop: tuple[str, ...]
    seed: int


class Sample(NamedTuple):
    ids: list[int]
    """With the token that ended the turn or completed a stop string."""
    logprobs: list[float]
    """Under the very distribution that was sampled from."""
    finished: bool
    """False if `max_tokens` ran out first."""


class Sampler(Protocol):
    async def sample(self, request: Request) -> Sample: ...

    def update(self, policy: Policy) -> None:
        """Sample from the policy's present weights from now on. Every rank calls this."""

    def close(self) -> None: ...
