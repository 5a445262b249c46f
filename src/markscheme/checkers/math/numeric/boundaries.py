"""Find where a formula switches rule, as |x - 1000| does at 1000. Random points would miss it."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, pairwise

from markscheme.checkers.math.numeric.evaluate import Point, evaluate
from markscheme.checkers.math.numeric.exact import (
    Budget,
    NotNumericError,
    TooLargeError,
    UndefinedError,
)
from markscheme.parsers.math.tree import (
    ONE,
    Apply,
    Node,
    Number,
    Rational,
    Relation,
    children,
    magnitude,
    subtract,
    variables,
    walk,
)

AT_ZERO = frozenset({"abs", "sign", "sqrt", "root", "factorial", "factorial2"})
_BETWEEN_OPERANDS = frozenset({"max", "min", "binom", "mod", "gcd", "lcm"})
_SWITCHING = AT_ZERO | _BETWEEN_OPERANDS | {"floor", "ceil", "sum", "product", "cases"}
_MAX_CONSTANTS = 12
_MAX_OPERANDS = 6
_MAX_SECANTS = 16
_FINEST = 10**9
_PRECISION = 1024


def switching_parts(node: Node) -> list[Apply]:
    """The parts that follow one rule on one side of a boundary, and another beyond it."""
    return [x for x in walk(node) if isinstance(x, Apply) and x.op in _SWITCHING and variables(x)]


def boundaries(parts: list[Apply], name: str, rest: Point, budget: Budget) -> set[Rational]:
    """The values of one variable at which a part may switch, with the others as in `rest`."""
    found: set[Rational] = set()
    for part in dict.fromkeys(parts):
        if name not in variables(part):
            continue
        found.update(size * sign for size in constants(part, budget) for sign in (1, -1))
        for gap in _zero_at_boundary(part):
            roots = (_root(gap, name, rest, start, budget) for start in (1, -2))
            found.update(root for root in roots if root is not None)
    return found


def constants(node: Node, budget: Budget) -> list[Rational]:
    """The absolute values of the constant subexpressions: 5 and π/2 in x/5 - π/2."""
    sizes: dict[Rational, None] = {}
    stack = [node]
    while stack and len(sizes) < _MAX_CONSTANTS:
        part = stack.pop()
        if variables(part):
            stack += children(part)
        elif isinstance(part, Number):
            sizes[magnitude(part.value)] = None
        elif (value := _value(part, {}, budget)) is not None:
            sizes[_tidy(magnitude(value))] = None
    return list(sizes)


def _zero_at_boundary(part: Apply) -> Iterator[Node]:
    """Expressions that pass through zero where `part` switches."""
    if part.op in ("sqrt", "root"):  # a corner here is a double root, which is slow to find
        return
    if part.op in AT_ZERO:
        yield part.args[0]
    elif part.op in _BETWEEN_OPERANDS:
        yield from (subtract(*pair) for pair in combinations(part.args[:_MAX_OPERANDS], 2))
    elif part.op in ("floor", "ceil"):
        yield from (part.args[0], subtract(part.args[0], ONE))
    elif part.op == "cases":
        tests = (x for case in part.args[1::2] for x in walk(case) if isinstance(x, Relation))
        yield from (subtract(*pair) for test in tests for pair in pairwise(test.args))
    else:
        yield subtract(*part.args[2:])


def _root(gap: Node, name: str, rest: Point, start: int, budget: Budget) -> Rational | None:
    """A zero of `gap`, by the secant method, which finds that of a line in one step."""
    x: Rational = start + 1
    before: Rational = start
    height_before = _value(gap, {**rest, name: before}, budget)
    for _ in range(_MAX_SECANTS):
        height = _value(gap, {**rest, name: x}, budget)
        if height == 0 or x == before:
            return x
        if height is None or height_before is None or height == height_before:
            return None
        step = Fraction(height * (x - before), height - height_before)
        before, height_before, x = x, height, _tidy(x - step)
    return None


def _value(node: Node, point: Point, budget: Budget) -> Rational | None:
    try:
        return evaluate([node], point, budget, _PRECISION)[0].real
    except (UndefinedError, NotNumericError, TooLargeError):
        return None


def _tidy(x: Rational) -> Rational:
    return Fraction(x).limit_denominator(_FINEST)
