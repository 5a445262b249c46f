"""Random models in the shapes of Qwen2.5, with a tokenizer of bytes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast, Qwen2Config, logging

_FIELDS = (
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
    "vocab_size",
    "tie_word_embeddings",
)
SHAPES = {
    "tiny": (128, 128, 2, 2, 1, 320, True),
    "40M": (512, 1536, 8, 8, 2, 32000, True),
    "130M": (768, 2560, 12, 12, 4, 50000, True),
    "0.5B": (896, 4864, 24, 14, 2, 151936, True),
    "1.5B": (1536, 8960, 28, 12, 2, 151936, True),
    "7B": (3584, 18944, 28, 28, 4, 152064, False),
    "32B": (5120, 27648, 64, 40, 8, 152064, False),
}
_TEMPLATE = "{% for m in messages %}{{ m.content }}<|endoftext|>{% endfor %}"
_END = 256


def settings_of(size: str, **others: Any) -> Any:
    shape = dict(zip(_FIELDS, SHAPES[size], strict=True))
    spread = shape["hidden_size"] ** -0.5  # at which even the tiny one learns in a few steps
    return Qwen2Config(**shape, initializer_range=spread, eos_token_id=_END, **others)


def save_model(folder: Path, size: str, device: torch.device, **others: Any) -> str:
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    plain = Tokenizer(models.BPE({letter: n for n, letter in enumerate(alphabet)}, []))
    plain.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    plain.decoder = decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=plain, eos_token="<|endoftext|>")
    tokenizer.chat_template = _TEMPLATE
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    logging.disable_progress_bar()
    with device:
        model = AutoModelForCausalLM.from_config(settings_of(size, **others), dtype=torch.bfloat16)
    model.save_pretrained(folder)
    return str(folder)
