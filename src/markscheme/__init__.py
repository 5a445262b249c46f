"""Rewards for language models that can be trusted."""

from markscheme.checkers.math.verify import to_sympy, verify_math
from markscheme.types import Status, Verdict

__all__ = ["Status", "Verdict", "to_sympy", "verify_math"]
