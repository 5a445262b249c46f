"""The built-in rewards. In TOML, each goes by its name in snake case: `type = "math_answer"`."""

from markscheme.rewards.answers import (
    ChoiceAnswer,
    ExactMatch,
    MathAnswer,
    SubstringMatch,
    TextAnswer,
    TokenF1,
)
from markscheme.rewards.combine import ByColumn, FirstOf
from markscheme.rewards.diffs import MinimalDiff
from markscheme.rewards.format import JsonSchema, OneBox, TagFormat
from markscheme.rewards.function import Function
from markscheme.rewards.restraint import (
    BudgetCeiling,
    BudgetTarget,
    Overlong,
    Repetition,
    TokenCost,
)
from markscheme.rewards.tool_use import (
    BadCall,
    CallCost,
    CallRan,
    CallWellFormed,
    RepeatedCall,
    ResultUseful,
)

__all__ = [
    "BadCall",
    "BudgetCeiling",
    "BudgetTarget",
    "ByColumn",
    "CallCost",
    "CallRan",
    "CallWellFormed",
    "ChoiceAnswer",
    "ExactMatch",
    "FirstOf",
    "Function",
    "JsonSchema",
    "MathAnswer",
    "MinimalDiff",
    "OneBox",
    "Overlong",
    "RepeatedCall",
    "Repetition",
    "ResultUseful",
    "SubstringMatch",
    "TagFormat",
    "TextAnswer",
    "TokenCost",
    "TokenF1",
]
