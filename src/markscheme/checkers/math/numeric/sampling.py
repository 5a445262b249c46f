"""Compare expressions in variables by their values at fixed, seeded points."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from markscheme.checkers.math.numeric.boundaries import (
    AT_ZERO,
    boundaries,
    constants,
    switching_parts,
)
from markscheme.checkers.math.numeric.evaluate import (
    NoCaseError,
    Point,
    Value,
    constant_value,
    evaluate,
)
from markscheme.checkers.math.numeric.exact import (
    Budget,
    NotNumericError,
    TooLargeError,
    UndefinedError,
)
from markscheme.parsers.math.tree import (
    Apply,
    Node,
    Number,
    Rational,
    Symbol,
    children,
    operators,
    variables,
    walk,
)

_DENOMINATOR = 1009
_SAMPLE_PRECISION = 2048
_MIN_POINTS = 3
_LARGE_COUNTS = (97, 211)
_MAX_GAPS_TRIED = 6
_MAX_PERIOD = 1000

# One row a point: its family, the range of its coordinates' sizes, and their signs. These are "+",
# "-", or a number that picks a mix of both (see `_coordinate`).
_FAMILIES: tuple[tuple[str, float, float, str | int], ...] = (
    *[("positive", 0.05, 0.95, "+"), ("integer", 2, 12, "+"), ("positive", 1.1, 9, "+")] * 2,
    ("integer", 2, 12, "+"),
    *[("positive", 0.3, 3, "+"), ("positive", 20, 150, "+"), ("positive", 1e4, 1e6, "+")],
    *[("signed", 0.05, 0.95, "-"), ("signed", 1.1, 9, "-"), ("signed", 20, 150, "-")],
    *[("signed", 0.1, 9, bit) for bit in (0, 1, 2, 3, 4, 5)],
    ("signed", 1e4, 1e6, "-"),
)
# For floors and remainders: every residue of the usual moduli, then some large values.
_STEP_POINTS = (*range(1, 25), 59, 60, 61, 119, 1000, 2025, 10**9 + 7)
STEPPED = frozenset({"floor", "ceil", "mod", "gcd", "lcm"})
# For each operator, the index of its first operand that must be an integer.
_COUNTED_FROM = {"factorial": 0, "factorial2": 0, "binom": 0, "sum": 2, "product": 2}
_RATIONAL = frozenset({"add", "mul", "run", "neg", "div", "call"})


class Sample(NamedTuple):
    family: str
    """"positive" for positive reals, "integer" for positive integers, otherwise "signed"."""
    values: list[Value]

    def agrees(self) -> bool:
        first, second = self.values
        return first.equals(second)


class Samples(NamedTuple):
    taken: list[Sample]
    """The points at which every expression has a value; empty if these are too few to trust."""
    domains_differ: bool
    """At some point one expression is real or has a case, and another is not or has none."""
    has_gaps: bool
    """One has no value on a recurring class of integers, such as the even ones, and another has."""
    untested: bool
    """Beside a boundary that they do not share, a value was too large to compute."""


def sample(nodes: Sequence[Node], budget: Budget, settled: Callable[[Sample], bool]) -> Samples:
    """Evaluate all of `nodes` at the same points, stopping early at a point that is `settled`.

    Points outside the real domain are left out, so that sqrt(a) sqrt(b) equals sqrt(ab), unless
    hardly any others remain.
    """
    real: list[Sample] = []
    outside: list[Sample] = []
    gaps: list[Point] = []
    domains_differ = untested = False
    too_large = None
    enough = _MIN_POINTS if all(map(is_rational_function, nodes)) else None
    for point, needed in _points(nodes, budget):
        try:
            values = evaluate(nodes, point, budget, _SAMPLE_PRECISION)
        except UndefinedError as error:
            if isinstance(error, NoCaseError):
                domains_differ |= _count_defined(nodes, point, budget) > 0
            if enough is None and _family(point) == "integer":
                gaps.append(point)
        except TooLargeError as error:
            too_large = error
            untested |= needed
        else:
            left = {value.left_the_reals for value in values}
            domains_differ |= len(left) > 1
            if True in left:
                outside.append(Sample(_family(point), values))
                continue
            real.append(Sample(_family(point), values))
            if (settled(real[-1]) or len(real) == enough) and len(real) > 1:
                break
    taken = real if len(real) >= 2 else real + outside
    if len(taken) < 2 and too_large:
        raise too_large
    has_gaps = any(_gap_recurs(nodes, point, budget) for point in gaps[:_MAX_GAPS_TRIED])
    return Samples(taken if len(taken) >= 2 else [], domains_differ, has_gaps, untested)


def fingerprint(node: Node, budget: Budget) -> object:
    """A key that equal expressions nearly always share: their rough value at one point."""
    if not isinstance(node, Apply | Number | Symbol):
        return tuple(fingerprint(child, budget) for child in children(node))
    point = {name: Fraction(sum(map(ord, name)) ** 2 % 997 + 50, 499) for name in variables(node)}
    try:
        (value,) = evaluate([node], point, budget, _SAMPLE_PRECISION)
        return f"{float(value.real):.9g} {float(value.imag):.9g}"
    except (UndefinedError, NotNumericError, TooLargeError, OverflowError):
        return None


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


def _family(point: Point) -> str:
    if any(x <= 0 for x in point.values()):
        return "signed"
    return "integer" if all(x.denominator == 1 for x in point.values()) else "positive"


def _count_defined(nodes: Sequence[Node], point: Point, budget: Budget) -> int:
    count = 0
    for node in nodes:
        with suppress(UndefinedError, TooLargeError):
            evaluate([node], point, budget, _SAMPLE_PRECISION)
            count += 1
    return count


def _gap_recurs(nodes: Sequence[Node], point: Point, budget: Budget) -> bool:
    """Whether one side is undefined at regular steps from `point`, as 1/(n mod 2) is at even n.

    A lone hole, as in (n^2 - 1)/(n - 1), does not recur, and nor does the end of a domain, as in
    n!/(n - k)!.
    """

    def defined(name: str, shift: Rational) -> int:
        return _count_defined(nodes, {**point, name: point[name] + shift}, budget)

    if not _count_defined(nodes, point, budget):
        return False
    sizes = (size for node in nodes for size in constants(node, budget))
    periods = {12, *(x for x in sizes if x.denominator == 1 and 4 < x <= _MAX_PERIOD)}
    return any(
        all(0 < defined(name, n * period) < len(nodes) for n in (1, 2))
        and any(defined(name, period + n) == len(nodes) for n in (1, 2, -1))
        for name in point
        for period in sorted(periods)
    )


def _points(nodes: Sequence[Node], budget: Budget) -> Iterator[tuple[Point, bool]]:
    """Each point, and whether the expressions cannot be called equal without trying it."""
    names = sorted(set().union(*map(variables, nodes)))
    counts = set().union(*map(_counting_variables, nodes))
    for index in range(len(_FAMILIES)):
        yield {name: _coordinate(n, index, name in counts) for n, name in enumerate(names)}, False
    used = operators(*nodes)
    integers: Sequence[int] = ()
    if used & STEPPED:
        integers = _STEP_POINTS
    elif "cases" in used or "pow" in used:  # such as (-1)^n
        integers = range(1, 7)
    for n in integers:
        yield {name: n + rank * (n * n % 7) for rank, name in enumerate(names)}, False
    small = {name: _coordinate(rank, 1) for rank, name in enumerate(names)}
    for size in _LARGE_COUNTS:
        for name in sorted(counts):
            yield {**small, name: size}, False
    yield from _beside_boundaries(nodes, small, counts, budget)


def _beside_boundaries(
    nodes: Sequence[Node], rest: Point, counts: set[str], budget: Budget
) -> Iterator[tuple[Point, bool]]:
    """Points on and between the boundaries of parts such as |x - 1000| and binom(n, 50)."""
    sides = [switching_parts(node) for node in nodes]
    # A root or an absolute value has a corner at most, but the rest can hide a whole term.
    hides = any(part.op not in AT_ZERO for parts in sides for part in parts)
    farthest: Rational = 0
    for name in rest:
        found = [boundaries(parts, name, rest, budget) for parts in sides]
        shared, every = set.intersection(*found), sorted(set().union(*found))
        for value, beside in _around(every, whole=name in counts):
            yield {**rest, name: value}, hides and beside not in shared
        farthest = max([farthest, *every])
    if len(rest) > 1 and farthest:
        yield {name: math.ceil(farthest) + size for name, size in rest.items()}, False


def _around(cuts: list[Rational], whole: bool) -> Iterator[tuple[Rational, Rational]]:
    """Values on, beside, between and beyond the sorted cuts, each with the cut that it is for."""
    values: dict[Rational, Rational] = {}
    for cut in cuts:
        if cut >= 0:
            values |= dict.fromkeys((math.floor(cut), math.floor(cut) + 1, math.ceil(cut) - 1), cut)
    if cuts and not whole:
        values |= {cut: cut for cut in cuts}
        edges = pairwise([2 * cuts[0] - 3, *cuts, 2 * cuts[-1] + 3])
        values |= {low + (high - low) * Fraction(3, 7): max(low, cuts[0]) for low, high in edges}
    return ((value, cut) for value, cut in values.items() if value > 0 or not whole)


def _counting_variables(node: Node) -> set[str]:
    """The variables under a factorial or in the bounds of a sum, which must be integers."""
    counted = (
        operand
        for part in walk(node)
        if isinstance(part, Apply) and part.op in _COUNTED_FROM
        for operand in part.args[_COUNTED_FROM[part.op] :]
    )
    return set().union(*map(variables, counted))


@lru_cache(maxsize=4096)
def _coordinate(rank: int, index: int, whole: bool = False) -> Rational:
    """The value of the `rank`-th variable at the point of row `index` of `_FAMILIES`."""
    import random  # slow to load, and only formulas need it

    family, low, high, signs = ("integer", 2, 24, "+") if whole else _FAMILIES[index]
    size = low + (high - low) * random.Random(rank * 1000 + index).random()
    if family == "integer":
        return int(size)
    if isinstance(signs, int):
        # One bit of the rank gives the sign, so any two of eight variables differ in some row.
        bit, flip = divmod(signs, 2)
        negative = (rank >> bit) % 2 != flip
    else:
        negative = signs == "-"
    return Fraction(int(size * _DENOMINATOR) * (-1 if negative else 1), _DENOMINATOR)
