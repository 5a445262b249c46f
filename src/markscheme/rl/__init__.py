"""Credit assignment, which imports no torch, and the GRPO trainer."""

from typing import TYPE_CHECKING

from markscheme.lazy import exports
from markscheme.rl.credit import token_advantages, turn_advantages
from markscheme.rl.env import Env, Step, tool

if TYPE_CHECKING:
    from markscheme.rl.config import (
        Compute,
        Config,
        Data,
        Environment,
        Learning,
        Logging,
        Sampling,
        WarmUp,
        load_config,
    )
    from markscheme.rl.evaluation import evaluate
    from markscheme.rl.trainer import train

__all__ = [
    "Compute",
    "Config",
    "Data",
    "Env",
    "Environment",
    "Learning",
    "Logging",
    "Sampling",
    "Step",
    "WarmUp",
    "evaluate",
    "load_config",
    "token_advantages",
    "tool",
    "train",
    "turn_advantages",
]
__getattr__ = exports(__name__, __all__, ["config", "evaluation", "trainer"])
