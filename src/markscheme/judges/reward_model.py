"""A local Hugging Face model with a classification head, as a scorer."""

from __future__ import annotations

import threading
from functools import cache
from typing import Any

from markscheme.judges.transport import UnjudgeableError
from markscheme.settings import require
from markscheme.types import SetupError

_LOCK = threading.Lock()


def probability_of(name: str, device: str, prompt: str, response: str) -> float:
    """The sigmoid of a single output, or else the probability of the last label."""
    torch = require("torch", "train")
    with _LOCK, torch.inference_mode():
        tokenizer, model = _load(name, device)
        if tokenizer.chat_template:
            chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": response}]
            inputs = tokenizer.apply_chat_template(chat, return_dict=True, return_tensors="pt")
        else:
            pair = (prompt, response) if prompt else (response,)
            inputs = tokenizer(*pair, return_tensors="pt", split_special_tokens=True)
        limit = min(
            tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", 1 << 30)
        )
        if inputs["input_ids"].shape[1] > limit:  # what is cut off could not be marked down
            raise UnjudgeableError(f"longer than the reward model's {limit:,} tokens")
        try:
            (logits,) = model(**inputs.to(model.device)).logits.float()
        except torch.OutOfMemoryError:  # a long response can cause it, so it must not abstain
            raise UnjudgeableError("the reward model ran out of memory") from None
    return float(logits.sigmoid() if len(logits) == 1 else logits.softmax(0)[-1])


@cache
def _load(name: str, device: str) -> tuple[Any, Any]:
    transformers = require("transformers", "train")
    try:
        model, loaded = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, output_loading_info=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model.to(device).eval()
    except (OSError, ValueError, RuntimeError, AssertionError) as error:  # torch asserts on devices
        raise SetupError(f"cannot load the reward model {name}: {error}") from None
    if loaded["missing_keys"]:
        raise SetupError(f"{name} has no trained classification head, so its scores would be noise")
    return tokenizer, model
