"""Pack episodes into one row with no padding, in which a prefix that is worth sharing stands once.

The row is a prefix tree in depth-first order: each episode adds a branch of its new tokens.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

_WORTH_SHARING = 1 / 16
"""A prefix shorter than this share of an episode saves less than it costs to gather its keys."""


class Example(NamedTuple):
    """One episode's tokens, and what is known of those that are trained."""

    ids: list[int]
    loss_indices: list[int]
    """The indices in `ids` where the loss mask is 1. The lists below have one item for each."""
    advantages: list[float]
    sampler_logprobs: list[float]
    staleness: tuple[int, ...] = ()
    """How many updates the weights have had since each was sampled. If empty, none."""


class Branch(NamedTuple):
    new: int
    """Tokens that it adds to the row."""
    length: int
    """Tokens in its whole episode, with the prefix that it shares."""


@dataclass
class Pack:
    ids: torch.Tensor  # [length]
    positions: torch.Tensor  # [length]
    branches: list[Branch]
    paths: torch.Tensor | None  # indices in `ids` of each branch's episode; None if none shares
    rows: torch.Tensor  # [trained]: the index in `ids` whose output predicts each trained token
    targets: torch.Tensor  # [trained]
    advantages: torch.Tensor  # [trained]
    sampler_logprobs: torch.Tensor  # [trained]
    staleness: torch.Tensor  # [trained]
    lengths: torch.Tensor  # [trained]: how many tokens are trained in that token's episode


def common_length(a: Sequence[int], b: Sequence[int]) -> int:
    for n, (x, y) in enumerate(zip(a, b, strict=False)):
        if x != y:
            return n
    return min(len(a), len(b))


def micro_batches(examples: Sequence[Example], budget: int, share: bool) -> Iterator[list[Example]]:
    """Runs of examples that pack into at most `budget` tokens. A longer one goes alone."""
    batch: list[Example] = []
    size = 0
    for example in sorted(examples):  # by their ids, so that common prefixes come together
        inputs = _inputs(example)
        new = len(inputs) - (_shared(_inputs(batch[-1]), inputs) if batch and share else 0)
        if batch and size + new > budget:
            yield batch
            batch, size, new = [], 0, len(inputs)
        batch.append(example)
        size += new
    if batch:
        yield batch


def pack(examples: Sequence[Example], device: torch.device, share: bool = True) -> Pack:
    ids: list[int] = []
    positions: list[int] = []
    branches: list[Branch] = []
    paths: list[int] = []
    path: list[int] = []  # the indices in `ids` of the latest example's tokens
    rows: list[int] = []
    for example in examples:
        inputs = _inputs(example)
        shared = _shared([ids[index] for index in path], inputs) if share else 0
        path[shared:] = range(len(ids), len(ids) + len(inputs) - shared)
        ids += inputs[shared:]
        positions += range(shared, len(inputs))
        if shared < len(inputs):
            branches.append(Branch(len(inputs) - shared, len(inputs)))
            paths += path
        rows += [path[index - 1] for index in example.loss_indices]

    def tensor(values: Sequence[float], dtype: torch.dtype = torch.long) -> torch.Tensor:
        return torch.tensor(values, dtype=dtype, device=device)

    return Pack(
        tensor(ids),
        tensor(positions),
        branches,
        tensor(paths) if len(paths) > len(ids) else None,
        tensor(rows),
        tensor([e.ids[index] for e in examples for index in e.loss_indices]),
        tensor([x for e in examples for x in e.advantages], torch.float32),
        tensor([x for e in examples for x in e.sampler_logprobs], torch.float32),
        tensor([x for e in examples for x in e.staleness or [0] * len(e.loss_indices)]),
        tensor([len(e.loss_indices) for e in examples for _ in e.loss_indices]),
    )


def _shared(earlier: list[int], inputs: list[int]) -> int:
    common = common_length(earlier, inputs)
    return common if common >= _WORTH_SHARING * len(inputs) else 0


def _inputs(example: Example) -> list[int]:
    """Nothing from the last trained token on can affect the loss."""
    return example.ids[: example.loss_indices[-1]]
