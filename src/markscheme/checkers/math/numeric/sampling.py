"""Compare expressions in variables by their values at fixed, seeded points."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from markscheme.checkers.math.numeric.evaluate import (
    NoCaseError,
    Point,
    Value,
    constant_value,
    evaluate,
)
from markscheme.checkers.math.numeric.exact import Budget, TooLargeError, UndefinedError
from markscheme.parsers.math.tree import (
    Apply,
    Node,
    Number,
    Rational,
    magnitude,
    operators,
    variables,
    walk,
)

_DENOMINATOR = 1009
_SAMPLE_PRECISION = 2048
_MIN_POINTS = 3
_MAX_CORNERS = 12

# Each family is a name, a range of sizes, and the signs: "+", "-", or a bit of the variable's rank.
_FAMILIES: tuple[tuple[str, float, float, str | int], ...] = (
    *[("positive", 0.05, 0.95, "+"), ("integer", 2, 12, "+"), ("positive", 1.1, 9, "+")] * 2,
    ("integer", 2, 12, "+"),
    *[("positive", 0.3, 3, "+"), ("positive", 20, 150, "+"), ("positive", 1e4, 1e6, "+")],
    *[("signed", 0.05, 0.95, "-"), ("signed", 1.1, 9, "-"), ("signed", 20, 150, "-")],
    *[("signed", 0.1, 9, bit) for bit in (0, 1, 2, 3, 4, 5)],
    ("signed", 1e4, 1e6, "-"),
)
_STEP_POINTS = (*range(1, 25), 59, 60, 61, 119, 1000, 2025, 10**9 + 7)
STEPPED = frozenset({"floor", "ceil", "mod", "gcd", "lcm"})
_CORNERED = frozenset({"abs", "sign", "max", "min", "cases", "sqrt"})
_COUNTED_FROM = {"factorial": 0, "factorial2": 0, "binom": 0, "sum": 2, "product": 2}
_RATIONAL = frozenset({"add", "mul", "run", "neg", "div", "call"})


class Sample(NamedTuple):
    family: str
    """"positive" for positive reals, "integer" for positive integers, otherwise "signed"."""
    values: list[Value]


class Samples(NamedTuple):
    taken: list[Sample]
    """The points at which every expression has a value; empty if these are too few to trust."""
    domains_differ: bool
    """At some point one expression is real or has a case, and another is not or has none."""


def sample(nodes: Sequence[Node], budget: Budget, settled: Callable[[Sample], bool]) -> Samples:
    """Evaluate all of `nodes` at the same points, until one more has `settled` the matter.

    Points outside the real domain are left out, so that sqrt(a) sqrt(b) equals sqrt(ab), unless
    hardly any others remain.
    """
    real: list[Sample] = []
    outside: list[Sample] = []
    domains_differ = False
    too_large = None
    enough = _MIN_POINTS if all(map(is_rational_function, nodes)) else None
    for family, point in _points(nodes, budget):
        try:
            values = evaluate(nodes, point, budget, _SAMPLE_PRECISION)
        except NoCaseError:
            domains_differ |= any(_has_case(node, point, budget) for node in nodes)
        except UndefinedError:
            continue
        except TooLargeError as error:
            too_large = error
        else:
            left = {value.left_the_reals for value in values}
            domains_differ |= len(left) > 1
            (outside if True in left else real).append(Sample(family, values))
            if True not in left and (settled(real[-1]) or len(real) == enough):
                break
    taken = real if len(real) >= 2 else real + outside
    if len(taken) < 2 and too_large:
        raise too_large
    return Samples(taken if len(taken) >= 2 else [], domains_differ)


def constant_of(node: Node, budget: Budget) -> Value | None:
    """The value of an expression if it is the same at every point, whatever its variables."""
    if not variables(node):
        return constant_value(node, budget)

    seen: list[Value] = []

    def varies(latest: Sample) -> bool:
        seen.extend(latest.values)
        return not seen[-1].equals(seen[0])

    values = [found.values[0] for found in sample([node], budget, varies).taken]
    return values[0] if values and all(map(values[0].equals, values)) else None


def is_rational_function(node: Node) -> bool:
    """Two such functions that agree at a few random points agree everywhere."""
    for part in walk(node):
        if isinstance(part, Apply) and part.op not in _RATIONAL and variables(part):
            exponent = part.args[-1]
            if not (part.op == "pow" and isinstance(exponent, Number) and exponent.value % 1 == 0):
                return False
    return True


def _has_case(node: Node, point: Point, budget: Budget) -> bool:
    try:
        evaluate([node], point, budget, _SAMPLE_PRECISION)
    except (UndefinedError, TooLargeError):
        return False
    return True


def _points(nodes: Sequence[Node], budget: Budget) -> Iterator[tuple[str, Point]]:
    names = sorted(set().union(*map(variables, nodes)))
    counts = set().union(*map(_counting_variables, nodes))
    for index, (family, *_) in enumerate(_FAMILIES):
        yield (
            family,
            {name: _coordinate(rank, index, name in counts) for rank, name in enumerate(names)},
        )
    used = operators(*nodes)
    if used & STEPPED or "cases" in used or "pow" in used:
        # Every residue of the usual moduli; past 24, only where a step can hide a difference.
        for n in _STEP_POINTS if used & STEPPED else range(1, 5):
            yield "integer", {name: n + rank * (n * n % 7) for rank, name in enumerate(names)}
    if used & _CORNERED:
        for corner in _corners(nodes, budget):
            for name in names[:3]:
                rest = {other: _coordinate(rank, 1) for rank, other in enumerate(names)}
                yield "signed", {**rest, name: corner}


def _counting_variables(node: Node) -> set[str]:
    """Those under a factorial or in the bounds of a sum, which can only be whole numbers."""
    counted = (
        operand
        for part in walk(node)
        if isinstance(part, Apply) and part.op in _COUNTED_FROM
        for operand in part.args[_COUNTED_FROM[part.op] :]
    )
    return set().union(*map(variables, counted))


def _corners(nodes: Sequence[Node], budget: Budget) -> list[Rational]:
    """Points on and beside the constants where a formula may change, as |x - 1000| does."""
    constants: dict[Rational, None] = {}
    for node in nodes:
        for part in walk(node):
            if isinstance(part, Apply) and part.op in _CORNERED and variables(part):
                inner = (
                    x for x in walk(part) if isinstance(x, Number | Apply) and not variables(x)
                )
                for constant in inner:
                    value = constant_value(constant, budget)
                    if value is not None and not value.error:
                        constants[magnitude(value.real)] = None
    nudge = Fraction(1, _DENOMINATOR)
    return [
        sign * constant + offset
        for constant in list(constants)[:_MAX_CORNERS]
        for sign in (1, -1)
        for offset in (0, sign * nudge, sign * (constant + 2))
    ]


@lru_cache(maxsize=4096)
def _coordinate(rank: int, index: int, whole: bool = False) -> Rational:
    family, low, high, signs = ("integer", 2, 24, "+") if whole else _FAMILIES[index]
    size = low + (high - low) * random.Random(rank * 1000 + index).random()
    if family == "integer":
        return int(size)
    negative = (rank >> signs // 2 ^ signs) & 1 if isinstance(signs, int) else signs == "-"
    return Fraction(int(size * _DENOMINATOR) * (-1 if negative else 1), _DENOMINATOR)
