"""Notice a server that drops part of a long prompt and answers all the same, as Ollama does."""

from __future__ import annotations

import re
import zlib
from typing import Any

from markscheme.parsers.transcripts.messages import text_of

_WINDOWS = tuple(2**n for n in range(9, 21))
_NEAR = 8
"""Tokens by which a cut prompt may differ from the window."""
_LONG, _IMPOSSIBLE_SHARE = 2_048, 0.6
_CACHED = ("cache_read_input_tokens", "cache_creation_input_tokens", "prompt_cache_hit_tokens")
_SIGNS = r"!-/:-@\[-`{-~"
# Tokenizers split text at least this finely before they merge anything.
_PIECE = re.compile(rf"[{_SIGNS}]?[^\s0-9{_SIGNS}]+|[0-9]{{1,3}}|[{_SIGNS}]+")


def was_cut(messages: list[dict[str, Any]], usage: dict[str, Any]) -> bool:
    """Whether the server counted fewer tokens than any tokenizer would have made."""
    counted = usage.get("prompt_tokens")
    if not counted:
        return False
    # Some servers count what they had cached apart from the rest.
    cached = [usage.get(name) for name in _CACHED]
    cached.append((usage.get("prompt_tokens_details") or {}).get("cached_tokens"))
    read = counted + sum(filter(None, cached))
    at_window = any(abs(counted - window) <= _NEAR for window in _WINDOWS)
    believable = read if at_window else max(read / _IMPOSSIBLE_SHARE, _LONG)
    # Chat templates may drop the thinking from the model's own messages.
    text = "\n".join(text_of(m.get("content")) for m in messages if m.get("role") != "assistant")
    raw = text.encode(errors="replace")
    if len(raw) / 4 <= believable:
        return False
    # The second bound is for scripts without spaces: no token holds four compressed bytes.
    return max(len(_PIECE.findall(text)), len(zlib.compress(raw)) / 4) > believable
