"""Named values: the `x =` of `x = 5`, and whether two names mean the same thing."""

from __future__ import annotations

from typing import NamedTuple

from markscheme.parsers.math.tree import (
    DEGREE,
    Apply,
    Brackets,
    Node,
    Number,
    Quantity,
    Relation,
    Symbol,
    Text,
    substitute,
    variables,
)
from markscheme.parsers.math.vocabulary import TRIGONOMETRIC

_SQUARED_STATISTICS = ("σ", "χ")


class Named(NamedTuple):
    name: Node
    value: Node


def is_name(node: Node) -> bool:
    """Whether this labels a value (AB, f(x), dy/dx, cos θ) rather than constrains it (x + 2y)."""
    match node:
        case Symbol(name):
            return name in ("e", "i") or bool(variables(node))
        case Text() | Apply("run" | "call"):
            return True
        case Apply("limit" | "sum" | "integral"):
            return bool(variables(node))
        case Brackets(_, parts) | Apply("div" | "ratio" | "union" | "intersect", parts):
            return all(map(is_name, parts))
        case Apply("abs", (Apply("run") | Symbol() as inner,)):  # |AB| is a length, but |x| is not
            return not all(len(name) == 1 and name.islower() for name in variables(inner))
        case Apply("mul", factors):  # dθ, m∠A, pK_a
            return all(isinstance(x, Symbol) and is_name(x) for x in factors)
        case Quantity(unit) if unit == DEGREE:  # ΔH°
            return is_name(node.value)
        case Apply("pow", (Symbol(base), exponent)):
            inverse = base.isupper() and exponent in (Number(-1), Symbol("T"))
            return inverse or (base in _SQUARED_STATISTICS and exponent == Number(2))
        case Apply(op, (inner,)) if op in TRIGONOMETRIC:
            return is_name(inner)
    return False


def as_named(node: Node) -> Named | None:
    if not (isinstance(node, Relation) and node.signs in (("=",), ("≈",))):
        return None
    left, right = node.args
    if is_name(left) and not (isinstance(left, Symbol) and left.name in variables(right)):
        return Named(left, right)
    if isinstance(right, Symbol) and is_name(right) and not variables(left):
        return Named(right, left)
    return None


def value_of(node: Node) -> Node:
    named = as_named(node)
    return named.value if named else node


def is_change(node: Node) -> bool:
    """Two values of one quantity, added or subtracted: E_3 - E_1, x_1 + x_2 or f(b) - f(a)."""
    match node:
        case Apply("add", (first, Apply("neg", (second,)) | second)):
            return first != second and _quantity(first) == _quantity(second) is not None
    return False


def _quantity(node: Node) -> str | None:
    match node:
        case Symbol(name) if "_" in name:
            return name.partition("_")[0]
        case Apply("call", (Symbol(name), *_)):
            return name
    return None


def in_order_of(named: Named, like: Named) -> Named:
    """(q, p) = (7, 2) in the order of (p, q)."""
    match named, like.name:
        case Named(Brackets(_, names), Brackets(ends, values)), Brackets(_, wanted):
            if len(values) == len(names) == len(wanted) == len(set(names) & set(wanted)):
                by_name = dict(zip(names, values, strict=True))
                return Named(like.name, Brackets(ends, tuple(by_name[name] for name in wanted)))
    return named


def same_name(first: Node, second: Node) -> bool:
    """x is x_1 among several roots, and y is f(x)."""
    match first, second:
        case Symbol(one), Symbol(other) if "_" not in one or "_" not in other:
            return one.partition("_")[0] == other.partition("_")[0]
        case Apply("call", (function, *_)), Symbol() as symbol:
            return symbol in (function, Symbol("y"))
        case Symbol(), Apply("call"):
            return same_name(second, first)
    return first == second


def rebind(named: Named, like: Named) -> Named:
    """f(t) = 2t in the letters of f(x) = 2x."""
    own, wanted = _parameters(named.name), _parameters(like.name)
    if len(own) != len(wanted) or (set(wanted) - set(own)) & variables(named.value):
        return named
    letters = dict(zip(own, map(Symbol, wanted), strict=True))
    return Named(substitute(named.name, letters), substitute(named.value, letters))


def _parameters(name: Node) -> list[str]:
    if isinstance(name, Apply) and name.op == "call":
        return [part.name for part in name.args[1:] if isinstance(part, Symbol)]
    return []
