"""Pack episodes into one row with no padding, in which a prefix that is worth sharing stands once.

The row is a prefix tree in depth-first order: each episode adds a branch of its new tokens.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

_WORTH_SHARING = 1 / 16
"""Of an episode. A shorter prefix saves less than it costs to gather the keys again."""


class Example(NamedTuple):
    """One episode's tokens, and what is known of those that are trained."""

    ids: list[int]
    places: list[int]
    """Where in `ids` the trained tokens are. The lists below run alongside this one."""
    advantages: list[float]
    sampler_logprobs: list[float]
    staleness: tuple[int, ...] = ()
    """How many updates the weights have had since each was sampled. If empty, none."""


class Branch(NamedTuple):
    new: int
    """Tokens that it adds to the row."""
    length: int
    """With the prefix that it shares."""


@dataclass
class Pack:
    ids: torch.Tensor  # [length]
    positions: torch.Tensor  # [length]
    branches: list[Branch]
    paths: torch.Tensor | None  # the places of each branch's whole episode; None if none shares
    rows: torch.Tensor  # [trained]: the place whose output predicts each trained token
    targets: torch.Tensor  # [trained]
    advantages: torch.Tensor  # [trained]
    sampler_logprobs: torch.Tensor  # [trained]
    staleness: torch.Tensor  # [trained]
    lengths: torch.Tensor  # [trained]: how many tokens are trained in that token's episode


def common_length(a: Sequence[int], b: Sequence[int]) -> int:
    return next(
        (n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
    )


def micro_batches(examples: Sequence[Example], budget: int, share: bool) -> Iterator[list[Example]]:
    """Runs of examples that pack into at most `budget` tokens. A longer one goes alone."""
    batch: list[Example] = []
    size = 0
    for example in sorted(examples):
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
    path: list[int] = []  # the places of the latest example's tokens
    rows: list[int] = []
    for example in examples:
        inputs = _inputs(example)
        shared = _shared([ids[place] for place in path], inputs) if share else 0
        path[shared:] = range(len(ids), len(ids) + len(inputs) - shared)
        ids += inputs[shared:]
        positions += range(shared, len(inputs))
        if shared < len(inputs):
            branches.append(Branch(len(inputs) - shared, len(inputs)))
            paths += path
        rows += [path[place - 1] for place in example.places]

    def tensor(values: Sequence[float], dtype: torch.dtype = torch.long) -> torch.Tensor:
        return torch.tensor(values, dtype=dtype, device=device)

    return Pack(
        tensor(ids),
        tensor(positions),
        branches,
        tensor(paths) if len(paths) > len(ids) else None,
        tensor(rows),
        tensor([e.ids[place] for e in examples for place in e.places]),
        tensor([x for e in examples for x in e.advantages], torch.float32),
        tensor([x for e in examples for x in e.sampler_logprobs], torch.float32),
        tensor([x for e in examples for x in e.staleness or [0] * len(e.places)]),
        tensor([len(e.places) for e in examples for _ in e.places]),
    )


def _shared(earlier: list[int], inputs: list[int]) -> int:
    common = common_length(earlier, inputs)
    return common if common >= _WORTH_SHARING * len(inputs) else 0


def _inputs(example: Example) -> list[int]:
    """Nothing from the last trained token on can affect the loss."""
    return example.ids[: example.places[-1]]
