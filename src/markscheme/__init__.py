"""Rewards for language models that can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markscheme.checkers.math.verify import to_sympy, verify_math
    from markscheme.checkers.text.metrics import exact_match, token_f1
    from markscheme.checkers.text.verify import verify_text
    from markscheme.parsers.transcripts.episode import read_episode
    from markscheme.parsers.transcripts.formats import ToolTags
    from markscheme.rewards.loading import load_rubric
    from markscheme.rewards.rubric import Rubric
    from markscheme.types import (
        Episode,
        Marks,
        OutageError,
        Score,
        SetupError,
        Status,
        ToolCall,
        Turn,
        Verdict,
    )

__all__ = [
    "Episode",
    "Marks",
    "OutageError",
    "Rubric",
    "Score",
    "SetupError",
    "Status",
    "ToolCall",
    "ToolTags",
    "Turn",
    "Verdict",
    "exact_match",
    "load_rubric",
    "read_episode",
    "to_sympy",
    "token_f1",
    "verify_math",
    "verify_text",
]

# Each name is imported on first use, so that nobody waits for a layer that they do not need.
_HOMES = (
    "types",
    "checkers.math.verify",
    "checkers.text.verify",
    "checkers.text.metrics",
    "parsers.transcripts.episode",
    "rewards.loading",
)


def __getattr__(name: str) -> object:
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"{__name__}.{home}"), name):
                globals()[name] = getattr(module, name)
                return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
