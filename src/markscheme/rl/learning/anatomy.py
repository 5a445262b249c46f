"""The parts of a transformers model, whatever its family calls them."""

from __future__ import annotations

from typing import Any

import torch
from transformers import Conv1D, PreTrainedModel


def base_of(model: Any) -> Any:
    """The model within its adapter's wrapper, if it has one."""
    return model if isinstance(model, PreTrainedModel) else model.get_base_model()


def decoder_of(model: Any) -> Any:
    """The module from token ids to hidden states, without the head or any encoder of images."""
    embedding = model.get_input_embeddings()
    models = (module for module in model.modules() if isinstance(module, PreTrainedModel))
    return [inner for inner in models if embedding in inner.modules()][-1]


def layers_of(model: Any) -> list[Any]:
    stacks = (m for m in decoder_of(model).modules() if isinstance(m, torch.nn.ModuleList))
    largest = max(stacks, key=size_of)
    return list(largest)


def text_weights(model: Any) -> set[torch.nn.Parameter]:
    return {*decoder_of(model).parameters(), *model.get_output_embeddings().parameters()}


def lora_targets(model: Any) -> dict[str, Any]:
    """The decoder's linear layers, by name, less those whose adapter vLLM cannot apply."""
    decoder, left_out = decoder_of(model), {"router", "gate"}
    if decoder.config.model_type == "llama4_text":  # it reorders their rows, but not an adapter's
        left_out |= {"q_proj", "k_proj"}
    inside = set(decoder.modules())
    # Where Gemma 4's keys are also its values, vLLM 0.33 adapts only the keys.
    inside -= {m.k_proj for m in inside if hasattr(m, "k_proj") and not getattr(m, "v_proj", True)}
    return {
        name: module
        for name, module in model.named_modules()
        if module in inside
        and isinstance(module, torch.nn.Linear | Conv1D)
        and left_out.isdisjoint(name.split("."))
    }


def size_of(module: torch.nn.Module) -> int:
    return sum(weight.numel() for weight in module.parameters())
