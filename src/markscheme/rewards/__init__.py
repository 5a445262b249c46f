"""The built-in rewards. In TOML, each goes by its name in snake case: `type = "math_answer"`."""

from markscheme.judges.model import Model
from markscheme.lazy import pickle_by_name
from markscheme.rewards.answers import (
    ChoiceAnswer,
    ExactMatch,
    MathAnswer,
    SubstringMatch,
    TextAnswer,
    TokenF1,
)
from markscheme.rewards.base import Reward
from markscheme.rewards.calibrated import Calibrated
from markscheme.rewards.code import CodeAnswer
from markscheme.rewards.combine import ByColumn, FirstOf
from markscheme.rewards.diffs import MinimalDiff
from markscheme.rewards.expected_calls import Calls
from markscheme.rewards.fitted_judge import FittedJudge
from markscheme.rewards.format import JsonSchema, OneBox, TagFormat
from markscheme.rewards.function import Function
from markscheme.rewards.instructions import Instructions
from markscheme.rewards.judge_fallback import judge_usage
from markscheme.rewards.judged import ChecklistJudge, Criterion, ReferenceJudge, TurnJudge
from markscheme.rewards.judged_groups import GroupJudge, PairwiseJudge
from markscheme.rewards.kinds import ByKind
from markscheme.rewards.length import BudgetCeiling, BudgetTarget, Overlong, TokenCost
from markscheme.rewards.repetition import Repetition
from markscheme.rewards.reward_model import RewardModel
from markscheme.rewards.sql import SqlAnswer
from markscheme.rewards.tool_use import (
    BadCall,
    CallCost,
    CallRan,
    CallWellFormed,
    RepeatedCall,
    ResultUseful,
)
from markscheme.sandbox.box import Sandbox

__all__ = [
    "BadCall",
    "BudgetCeiling",
    "BudgetTarget",
    "ByColumn",
    "ByKind",
    "Calibrated",
    "CallCost",
    "CallRan",
    "CallWellFormed",
    "Calls",
    "ChecklistJudge",
    "ChoiceAnswer",
    "CodeAnswer",
    "Criterion",
    "ExactMatch",
    "FirstOf",
    "FittedJudge",
    "Function",
    "GroupJudge",
    "Instructions",
    "JsonSchema",
    "MathAnswer",
    "MinimalDiff",
    "Model",
    "OneBox",
    "Overlong",
    "PairwiseJudge",
    "ReferenceJudge",
    "RepeatedCall",
    "Repetition",
    "ResultUseful",
    "Reward",
    "RewardModel",
    "Sandbox",
    "SqlAnswer",
    "SubstringMatch",
    "TagFormat",
    "TextAnswer",
    "TokenCost",
    "TokenF1",
    "TurnJudge",
    "judge_usage",
]

pickle_by_name(__name__)
