"""A model's reply, in the form in which it goes back with the next request."""

from __future__ import annotations

from typing import Any

REASONING = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")


def sent_back(message: dict[str, Any]) -> dict[str, Any]:
    """With its reasoning and whole tool calls, without which many servers refuse to go on."""
    kept = {"role": "assistant", "content": message.get("content")}
    # litellm moves the fields that it does not know.
    for source in (message.get("provider_specific_fields") or {}, message):
        kept |= {field: source[field] for field in REASONING if source.get(field) is not None}
    if calls := message.get("tool_calls"):
        kept["tool_calls"] = calls
    return kept
