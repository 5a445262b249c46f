"""The settings and state that all rules share during one comparison."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

from markscheme.checkers.finding import Finding
from markscheme.checkers.math.numeric.exact import Budget
from markscheme.parsers.math.tree import Node


@dataclass(frozen=True, slots=True)
class Context:
    dispatch: Callable[[Node, Node, Context], Finding]
    """`compare.dispatch`, passed in because the rules that it imports call back into it."""
    strict: bool = False
    rel_tol: Fraction | None = None
    budget: Budget = field(default_factory=Budget)
    closed_forms: dict[Node, Node | None] = field(default_factory=dict)
    """SymPy's result for each integral, limit or infinite sum so far."""

    def compare(self, gold: Node, answer: Node) -> Finding:
        """Compare two parts, whatever their forms."""
        self.budget.spend(10)
        return self.dispatch(gold, answer, self)
