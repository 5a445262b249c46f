"""Rewards for language models that can be trusted."""

from typing import TYPE_CHECKING

from markscheme.lazy import exports

if TYPE_CHECKING:
    from markscheme.checkers.math.verify import to_sympy, verify_math
    from markscheme.checkers.text.metrics import exact_match, token_f1
    from markscheme.checkers.text.verify import verify_text
    from markscheme.parsers.transcripts.episode import read_episode
    from markscheme.parsers.transcripts.formats import ToolTags
    from markscheme.rewards.base import Reward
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
    "Reward",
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

__getattr__ = exports(
    __name__,
    __all__,
    [
        "types",
        "checkers.math.verify",
        "checkers.text.verify",
        "checkers.text.metrics",
        "parsers.transcripts.formats",
        "parsers.transcripts.episode",
        "rewards.loading",
    ],
)
