"""Attention over a pack, one branch at a time, so that no pair of unrelated tokens is computed.

A branch's queries meet the keys of its own episode. That is causal attention aligned to the lower
right, which flash attention computes with no mask. Outside `packed`, the model attends as usual.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

from markscheme.rl.learning.packing import Branch, Pack

_STOCK = "sdpa", "eager"
_pack: ContextVar[Pack | None] = ContextVar("pack", default=None)


def install(decoder: Any) -> bool:
    """Switch the decoder to our attention. False if it cannot be, as with a recurrent layer."""
    stock = decoder.config._attn_implementation
    kinds = set(getattr(decoder.config, "layer_types", None) or ())
    if not (
        kinds <= {"full_attention", "sliding_attention", "chunked_attention"}
        and stock in _STOCK
        and decoder.is_backend_compatible()
    ):
        return False
    decoder.set_attn_implementation(f"packed_{stock}")
    return True


@contextmanager
def packed(pack: Pack) -> Iterator[None]:
    token = _pack.set(pack)
    try:
        yield
    finally:
        _pack.reset(token)


class _Masks:
    """Goes to the layers in place of a mask. A branch has None where it is plainly causal."""

    def __init__(self, pack: Pack, masks: list[torch.Tensor | None]) -> None:
        self.pack, self.masks = pack, masks

    def __getitem__(self, index: tuple[slice, ...]) -> _Masks:
        """Gemma 4 cuts its mask to the rows that are asked for, which are all of them."""
        if any(part not in (slice(None), slice(0, None)) for part in index):
            raise TypeError("a pack's masks cannot be cut")
        return self


def _make_masks(stock: str, **options: Any) -> Any:
    """The model calls this for each kind of layer, with the rule for who sees whom."""
    if (pack := _pack.get()) is None:
        return AttentionMaskInterface()[stock](**options)
    # A branch needs a mask only if it is longer than the layer's window, or attention is eager.
    window = options.get("local_size") or sys.maxsize
    if stock == "eager":
        window = 0
    mask = partial(_mask, options["mask_function"], options["dtype"], pack.ids.device)
    return _Masks(pack, [mask(own) if own.length > window else None for own in pack.branches])


def _mask(
    sees: Callable[..., torch.Tensor], dtype: torch.dtype, device: torch.device, branch: Branch
) -> torch.Tensor:
    """[1, 1, new, length], to be added to the scores."""
    index = torch.arange(branch.length, device=device)
    seen = sees(index[:1], index[:1], index[-branch.new :, None], index[None])  # batch, head, q, k
    return torch.where(seen, 0, torch.finfo(dtype).min).to(dtype)[None, None]


def _attend(
    stock: str,
    module: torch.nn.Module,
    query: torch.Tensor,  # [1, heads, length, width]
    key: torch.Tensor,  # [1, fewer heads, length, width]
    value: torch.Tensor,
    attention_mask: Any,
    **options: Any,
) -> Any:
    if stock == "eager":  # each family has its own, with such extras as sinks and soft caps
        attend = sys.modules[type(module).__module__].eager_attention_forward
    else:
        attend = AttentionInterface()[stock]
    if not isinstance(attention_mask, _Masks):
        return attend(module, query, key, value, attention_mask, **options)
    pack, outputs = attention_mask.pack, []
    query, key = query.to(value.dtype), key.to(value.dtype)  # under autocast, RoPE gives float32
    if pack.paths is not None:
        key, value = key.index_select(2, pack.paths), value.index_select(2, pack.paths)
    new, lengths = zip(*pack.branches, strict=True)
    parts = query.split(new, 2), key.split(lengths, 2), value.split(lengths, 2)
    for q, k, v, mask in zip(*parts, attention_mask.masks, strict=True):
        if mask is None:
            outputs.append(_causal(q, k, v, options.get("scaling")).transpose(1, 2))
        else:
            outputs.append(attend(module, q, k, v, mask, **options)[0])
    return torch.cat(outputs, 1), None


def _causal(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, scale: float | None) -> torch.Tensor:
    has_flash = not q.is_cuda or (q.dtype != torch.float32 and q.shape[3] == v.shape[3] <= 256)
    if not has_flash:  # the other kernel that stores no scores needs a key for every head
        k, v = (own.repeat_interleave(q.shape[1] // own.shape[1], 1) for own in (k, v))
    attend = partial(scaled_dot_product_attention, scale=scale, enable_gqa=has_flash)
    if q.shape[2] == k.shape[2]:
        return attend(q, k, v, is_causal=True)
    return attend(q, k, v, causal_lower_right(q.shape[2], k.shape[2]))


for _name in _STOCK:
    AttentionInterface.register(f"packed_{_name}", partial(_attend, _name))
    AttentionMaskInterface.register(f"packed_{_name}", partial(_make_masks, _name))
