"""Work out integrals, limits and infinite sums, and hand the result back as our own tree."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import sympy as sp

from markscheme.checkers.math.symbolic.estimates import is_contradicted
from markscheme.checkers.math.symbolic.translate import CONSTANTS, FUNCTIONS, to_sympy
from markscheme.parsers.math.numerals import literal, scaled
from markscheme.parsers.math.tree import INFINITY, Apply, Node, Number, Symbol, apply, walk

_OPERATORS = {function: name for name, function in FUNCTIONS.items()}
_NAMES = {value: name for name, value in CONSTANTS.items()}
_CALCULUS = (sp.Limit, sp.Integral, sp.Sum, sp.Product)
_DIGITS = 25


def closed_form(node: Node) -> Node | None:
    try:
        expression = to_sympy(node)
        real = {x: sp.Symbol(x.name, real=True) for x in expression.atoms(sp.Symbol)}
        solved = expression.xreplace(real).replace(lambda x: isinstance(x, _CALCULUS), _solve)
        result = _to_tree(solved)
    except MemoryError:
        raise
    except Exception:  # SymPy has no one exception for "cannot"
        return None
    indefinite = any(
        isinstance(x, Apply) and x.op == "integral" and len(x.args) == 2 for x in walk(node)
    )
    return apply("add", result, Symbol("C")) if indefinite else result


def _solve(problem: Any) -> Any:
    result = problem.doit()
    if is_contradicted(problem, result):
        raise ValueError("a numeric estimate contradicts SymPy")
    return result


def _to_tree(expression: Any) -> Node:
    if expression.is_Rational:
        return Number(Fraction(int(expression.p), int(expression.q)))
    if expression.is_Symbol:
        return Symbol(expression.name)
    if expression == -sp.oo:
        return apply("neg", INFINITY)
    if expression in _NAMES:
        return Symbol(_NAMES[expression])
    if expression.func in _OPERATORS:
        return apply(_OPERATORS[expression.func], *map(_to_tree, expression.args))
    # A special function, or an integral with no closed form: its digits will do.
    value = expression.evalf(_DIGITS, strict=True)
    if not value.is_Float:
        raise ValueError("no closed form")
    return scaled(literal(str(abs(value))), -1 if value < 0 else 1)
