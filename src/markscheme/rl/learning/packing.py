"""Pack sequences into one row with no padding, in which each shared prefix stands once.

The row is a prefix tree in depth-first order, and a token attends only to its own ancestors.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch


class Example(NamedTuple):
    """One episode's tokens, and what is known of those that are trained."""

    ids: list[int]
    places: list[int]
    """Where in `ids` the trained tokens are. The lists below run alongside this one."""
    advantages: list[float]
    sampler_logprobs: list[float]


@dataclass
class Pack:
    ids: torch.Tensor  # [length]
    positions: torch.Tensor  # [length]
    ends: torch.Tensor | None  # [length]: where each token's descendants end; None for one sequence
    rows: torch.Tensor  # [trained]: the place whose output predicts each trained token
    targets: torch.Tensor  # [trained]
    advantages: torch.Tensor  # [trained]
    sampler_logprobs: torch.Tensor  # [trained]
    lengths: torch.Tensor  # [trained]: how many tokens are trained in that token's episode

    def attention_mask(self, dtype: torch.dtype) -> torch.Tensor | None:
        """[1, 1, length, length], to be added to the attention scores."""
        if self.ends is None:
            return None
        place = torch.arange(len(self.ids), device=self.ids.device)
        hidden = (place[None] > place[:, None]) | (self.ends[None] <= place[:, None])
        return torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, torch.finfo(dtype).min)[
            None, None
        ]


def common_length(a: Sequence[int], b: Sequence[int]) -> int:
    return next(
        (n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
    )


def micro_batches(examples: Sequence[Example], budget: int, share: bool) -> Iterator[list[Example]]:
    """Runs of examples that pack into at most `budget` tokens. A longer one goes alone."""
    batch: list[Example] = []
    size = 0
    for example in sorted(examples):
        new = len(_inputs(example)) - (
            common_length(_inputs(batch[-1]), _inputs(example)) if batch else 0
        )
        if batch and (size + new > budget or not share):
            yield batch
            batch, size, new = [], 0, len(_inputs(example))
        batch.append(example)
        size += new
    if batch:
        yield batch


def pack(examples: Sequence[Example], device: torch.device) -> Pack:
    ids: list[int] = []
    positions: list[int] = []
    ends: list[int] = []
    path: list[int] = []  # the places of the latest example's tokens
    rows: list[int] = []
    for example in examples:
        inputs = _inputs(example)
        shared = common_length([ids[place] for place in path], inputs)
        path[shared:] = range(len(ids), len(ids) + len(inputs) - shared)
        ids += inputs[shared:]
        positions += range(shared, len(inputs))
        ends += [0] * (len(inputs) - shared)
        for place in path:
            ends[place] = len(ids)
        rows += [path[place - 1] for place in example.places]

    def tensor(values: Sequence[float], dtype: torch.dtype = torch.long) -> torch.Tensor:
        return torch.tensor(values, dtype=dtype, device=device)

    return Pack(
        tensor(ids),
        tensor(positions),
        tensor(ends) if len(examples) > 1 else None,
        tensor(rows),
        tensor([e.ids[place] for e in examples for place in e.places]),
        tensor([x for e in examples for x in e.advantages], torch.float32),
        tensor([x for e in examples for x in e.sampler_logprobs], torch.float32),
        tensor([len(e.places) for e in examples for _ in e.places]),
    )


def _inputs(example: Example) -> list[int]:
    """Nothing from the last trained token on can affect the loss."""
    return example.ids[: example.places[-1]]
