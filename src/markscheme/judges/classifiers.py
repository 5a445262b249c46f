"""Load local Hugging Face models that have a classification head."""

from __future__ import annotations

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

from markscheme.settings import require
from markscheme.types import SetupError

RUNNING = threading.Lock()
"""Held while a model loads or runs. One call takes every core, and tokenizers keep state."""


def load_trained(name: str, device: str) -> tuple[Any, Any]:
    """The tokenizer and the model, shared until the model's folder is written again."""
    config = Path(name, "config.json")
    return _trained(name, device, config.stat().st_mtime_ns if config.is_file() else 0)


@lru_cache(maxsize=16)
def _trained(name: str, device: str, written: int) -> tuple[Any, Any]:
    """`written` serves only as part of the cache's key."""
    tokenizer, model, untrained = load(name, device)
    if untrained:
        raise SetupError(f"{name} has no trained classification head, so its scores would be noise")
    return tokenizer, model.eval()


def load(name: str, device: str, **options: Any) -> tuple[Any, Any, set[str]]:
    """The tokenizer, the model, and the names of the weights that the checkpoint lacks."""
    require("torch", "train")
    transformers = require("transformers", "train")
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise SetupError(f"cannot load a model, as there is no folder {name}")
    try:
        model, loaded = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, output_loading_info=True, **options
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model.to(device)
    except Exception as error:  # each library has its own, and torch asserts on devices
        raise SetupError(f"cannot load the model {name}: {error}") from None
    return tokenizer, model, set(loaded["missing_keys"])


def token_limit(tokenizer: Any, model: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", 1 << 30)
    return int(min(tokenizer.model_max_length, positions))
