"""Our tree as SymPy objects, built by constructor. No text is ever given to SymPy's parsers."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import sympy as sp

from markscheme.checkers.math.rewrite import signed_infinity, spread_signs
from markscheme.parsers.math import tree
from markscheme.parsers.math.show import brief
from markscheme.parsers.math.vocabulary import TRIGONOMETRIC

CONSTANTS = {"π": sp.pi, "e": sp.E, "i": sp.I, "∞": sp.oo, "otherwise": sp.true}
CONSTANTS |= {"ℝ": sp.Reals, "ℤ": sp.Integers, "ℕ": sp.Naturals, "ℚ": sp.Rationals}
CONSTANTS |= {"ℂ": sp.Complexes}

FUNCTIONS: dict[str, Any] = {
    **{name: getattr(sp, name) for name in TRIGONOMETRIC},
    **{"a" + name: getattr(sp, "a" + name) for name in TRIGONOMETRIC},
    **{name: getattr(sp, name) for name in ("exp", "floor", "sign", "gamma", "factorial")},
    "add": sp.Add,
    "mul": sp.Mul,
    "pow": sp.Pow,
    "ln": sp.log,
    "abs": sp.Abs,
    "ceil": sp.ceiling,
    "binom": sp.binomial,
    "factorial2": sp.factorial2,
    "max": sp.Max,
    "min": sp.Min,
    "mod": sp.Mod,
}
"""The operators that are one SymPy class each, and so translate in both directions."""

_SIDES = {0: "+-", 1: "+", -1: "-"}
_BUILDERS: dict[str, Callable[..., Any]] = {
    **FUNCTIONS,
    "run": sp.Mul,
    "neg": lambda x: -x,
    "div": lambda x, y: x / y,
    "ratio": lambda *terms: terms[0] / terms[1] if len(terms) == 2 else sp.Tuple(*terms),
    "sqrt": sp.sqrt,
    "root": lambda x, n: sp.real_root(x, n) if x.is_negative and n.is_odd else sp.root(x, n),
    "log": sp.log,
    "gcd": lambda *xs: reduce(sp.gcd, xs),
    "lcm": lambda *xs: reduce(sp.lcm, xs),
    "call": lambda f, *xs: sp.Function(f.name)(*xs),
    "cases": lambda *xs: sp.Piecewise(*zip(xs[::2], xs[1::2], strict=True)),
    "congruent": lambda x, residue, modulus: sp.Eq(sp.Mod(x - residue, modulus), 0),
    "sum": lambda body, *bounds: sp.Sum(body, bounds),
    "product": lambda body, *bounds: sp.Product(body, bounds),
    "integral": lambda body, *bounds: sp.Integral(body, bounds),
    "limit": lambda body, x, at, side: sp.Limit(body, x, at, _SIDES[int(side)]),
}
_SET_OPERATORS = {"union": sp.Union, "intersect": sp.Intersection, "minus": sp.Complement}
_RELATIONS = {"=": sp.Eq, "≈": sp.Eq, "≠": sp.Ne, "<": sp.Lt, "≤": sp.Le, ">": sp.Gt, "≥": sp.Ge}


def to_sympy(node: tree.Node) -> Any:
    return _build(spread_signs(node))


def _build(node: tree.Node) -> Any:
    match node:
        case tree.Number(value):
            return sp.Rational(value.numerator, value.denominator)
        case tree.Symbol(name) if name != "…":
            return CONSTANTS[name] if name in CONSTANTS else sp.Symbol(name)
        case tree.Numeral(digits, base) if "." not in digits:
            return sp.Integer(int(digits, base))
        case tree.Apply(op, parts) if op in _BUILDERS:
            return _BUILDERS[op](*map(_build, parts))
        case tree.Apply(op, parts) if op in _SET_OPERATORS:
            return _SET_OPERATORS[op](*map(_as_set, parts))
        case tree.Apply("such_that", (tree.Symbol() as member, condition)):
            return sp.ConditionSet(_build(member), _build(condition), sp.Reals)
        case tree.Brackets(ends, (low, high)) if ends in ("[]", "[)", "(]") or (
            signed_infinity(low) or signed_infinity(high)
        ):
            return _as_set(node)
        case tree.Brackets(_, items):
            return sp.Tuple(*map(_build, items))
        case tree.Listing(joiner, items):
            if joiner != "set" and all(isinstance(item, tree.Relation) for item in items):
                return (sp.Or if joiner == "or" else sp.And)(*map(_build, items))
            return sp.FiniteSet(*map(_build, items))
        case tree.Relation(("∈",), (member, collection)):
            return sp.Contains(_build(member), _as_set(collection))
        case tree.Relation(signs, operands) if set(signs) <= _RELATIONS.keys():
            links = zip(signs, pairwise(map(_build, operands)), strict=True)
            return sp.And(*(_RELATIONS[sign](*pair, evaluate=False) for sign, pair in links))
        case tree.Matrix(columns, cells):
            return sp.ImmutableMatrix(len(cells) // columns, columns, list(map(_build, cells)))
        case tree.Quantity(tree.PERCENT):
            return _build(node.value) * sp.Rational(1, 100)
        case tree.Quantity(tree.DEGREE):
            return _build(node.value) * sp.pi / 180
        case tree.Ambiguous(readings):
            return _build(
                next(x for x in readings if not isinstance(x, tree.Quantity | tree.Clock))
            )
    raise ValueError(f"{brief(node)} has no SymPy form")


def _as_set(node: tree.Node) -> Any:
    if isinstance(node, tree.Brackets) and len(node.args) == 2:
        return sp.Interval(*map(_build, node.args), node.ends[0] == "(", node.ends[1] == ")")
    return _build(node)
