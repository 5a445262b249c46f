"""What a sampler is, and what brings it new weights."""

from __future__ import annotations

from typing import NamedTuple, Protocol

STOP_WINDOW = 24
"""How many of the latest tokens are searched for a stop string."""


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
    version: int = 0
    """The version of the weights that sampled it."""


class Sampler(Protocol):
    async def sample(self, request: Request) -> Sample: ...


class Transfer(Protocol):
    """Brings the sampler new weights. Every rank calls both methods."""

    def send(self) -> None:
        """Give the sampler the policy's present weights. No request is running meanwhile."""

    def check(self) -> None:
        """Raise if the sampler no longer has those that were sent last."""
