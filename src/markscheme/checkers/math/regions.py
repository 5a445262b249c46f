"""Sets of real numbers, whether written as intervals, unions, inequalities or set-builders."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from markscheme.checkers.finding import Finding, at_most_unsure, differ, every, same
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.matching import match_unordered
from markscheme.checkers.math.names import is_name
from markscheme.checkers.math.numeric.evaluate import evaluate
from markscheme.checkers.math.numeric.exact import Budget, NotNumericError, UndefinedError
from markscheme.checkers.math.rewrite import signed_infinity
from markscheme.parsers.math.tree import (
    INFINITY,
    REALS,
    Apply,
    Brackets,
    Listing,
    Node,
    Quantity,
    Relation,
    Symbol,
    apply,
    variables,
)

_MINUS_INFINITY = apply("neg", INFINITY)
_INWARD = {"(": 1, "[": 0, "]": 0, ")": -1}  # an open end leaves out its own cut
FLIPPED = {"<": ">", "≤": "≥", ">": "<", "≥": "≤", "=": "=", "≠": "≠"}

Pieces = list[Brackets]
"""Intervals; a single point is a closed interval with equal ends."""


class Region(NamedTuple):
    pieces: Pieces
    subject: Node | None = None
    """What is said to lie in the set, where the notation names it."""


class _NoRegionError(Exception):
    """The tree is not a set of reals that can be put in order."""


def names_a_region(node: Node) -> bool:
    """Whether this can only be a set. (1, 2) can be a point, so it needs the other side to say."""
    match node:
        case Apply("union" | "intersect" | "minus" | "such_that") | Symbol("ℝ"):
            return True
        case Relation(signs):
            return not set(signs) <= {"=", "≈"}
        case Brackets(ends, (low, high)):
            return ends in ("[)", "(]") or bool(signed_infinity(low) or signed_infinity(high))
        case Listing(joiner, items):
            return joiner != "set" and any(map(names_a_region, items))
    return False


def compare_regions(gold: Node, answer: Node, context: Context) -> Finding | None:
    """None where either side is not a set of reals."""
    try:
        expected, given = (_region(node, context.budget) for node in (gold, answer))
    except _NoRegionError:
        return None

    def compare_pieces(first: Node, second: Node) -> Finding:
        assert isinstance(first, Brackets)
        assert isinstance(second, Brackets)
        if first.ends != second.ends:
            return differ("an end is open on one side and closed on the other")
        return every(map(context.compare, first.args, second.args), "the same interval")

    if len(expected.pieces) != len(given.pieces):
        return differ("the sets are made of different intervals")
    finding = match_unordered(expected.pieces, given.pieces, context, compare_pieces)
    if expected.subject and given.subject and expected.subject != given.subject:
        return at_most_unsure(finding, "the same range, but for another variable")
    return same("the same set of numbers") if finding else finding


def _region(node: Node, budget: Budget) -> Region:
    match node:
        case Brackets("()" | "[]" | "[)" | "(]" as ends, (low, high)):
            return Region([_interval(ends, low, high)])
        case Symbol() if node == REALS:
            return Region([_interval("()", _MINUS_INFINITY, INFINITY)])
        case Listing("set", items) if not any(isinstance(x, Brackets | Relation) for x in items):
            return Region(_union([_interval("[]", x, x) for x in items], budget))
        case Relation(("=",), (name, value)) if _names_a_set(name, value):
            inner = _region(value, budget)
            variable = isinstance(name, Symbol) and name.name.islower()
            return Region(inner.pieces, name if variable else inner.subject)
        case Relation():
            return _solution_set(node, budget)
        case Apply("such_that", (member, condition)):
            inner = _region(condition, budget)
            if isinstance(member, Relation) and member.args[1:] == (REALS,):  # x ∈ ℝ
                member = member.args[0]
            if inner.subject == member:
                return Region(inner.pieces)
        case Apply("add", (whole, Apply("neg", (Listing("set") as removed,)))):
            return _region(apply("minus", whole, removed), budget)
        case Apply("union" | "intersect" | "minus" as op, parts):
            return _combined(op, [_region(part, budget) for part in parts], budget)
        case Listing("or", parts) if not all(map(_excludes, parts)):  # x ≠ ±1 means neither
            return _combined("union", [_region(part, budget) for part in parts], budget)
        case Listing("," | "and" | "or", parts):
            return _listed([_region(part, budget) for part in parts], budget)
    raise _NoRegionError


def _names_a_set(name: Node, value: Node) -> bool:
    """S = (2, 5), or "Domain: x > 2"; not the point (x, y) = (2, 5)."""
    is_set = isinstance(value, Brackets | Listing) or names_a_region(value)
    return is_set and is_name(name) and not isinstance(name, Brackets)


def _excludes(node: Node) -> bool:
    return isinstance(node, Relation) and node.signs == ("≠",)


def _listed(regions: list[Region], budget: Budget) -> Region:
    """Conditions in a list hold together, unless they cannot: x < 1, x > 5 means either."""
    if all(region.subject for region in regions):
        common = _combined("intersect", regions, budget)
        if common.pieces:
            return common
    union = _combined("union", regions, budget)
    if len(union.pieces) < sum(len(region.pieces) for region in regions):
        raise _NoRegionError
    return union


def _interval(ends: str, low: Node, high: Node) -> Brackets:
    opener = "(" if signed_infinity(low) else ends[0]
    closer = ")" if signed_infinity(high) else ends[1]
    return Brackets(opener + closer, (low, high))


def _solution_set(relation: Relation, budget: Budget) -> Region:
    signs, operands = relation.signs, relation.args
    if signs in (("∈",), ("∉",)):
        pieces = _region(operands[1], budget).pieces
        return Region(pieces if signs == ("∈",) else _complement(pieces, budget), operands[0])
    if not set(signs) <= FLIPPED.keys() or len(signs) > 2:
        raise _NoRegionError
    subject_on_right = len(signs) == 1 and not _is_subject(operands[0], operands[1])
    if subject_on_right or (len(signs) == 2 and signs[0] in ">≥"):
        signs, operands = tuple(FLIPPED[sign] for sign in reversed(signs)), operands[::-1]
    match signs, operands:
        case ("<" | "≤" as first, "<" | "≤" as second), (low, Symbol() as subject, high):
            ends = ("(" if first == "<" else "[") + (")" if second == "<" else "]")
            return Region([_interval(ends, low, high)], subject)
        case (sign,), (subject, bound) if _is_subject(subject, bound):
            below = _interval("(]" if sign == "≤" else "()", _MINUS_INFINITY, bound)
            above = _interval("[)" if sign == "≥" else "()", bound, INFINITY)
            sides = {"<": [below], "≤": [below], ">": [above], "≥": [above], "≠": [below, above]}
            return Region(sides.get(sign) or [_interval("[]", bound, bound)], subject)
    raise _NoRegionError


def _is_subject(node: Node, bound: Node) -> bool:
    named = isinstance(node, Symbol) and bool(variables(node))
    return named and not isinstance(bound, Brackets) and not variables(node) & variables(bound)


def _combined(op: str, regions: list[Region], budget: Budget) -> Region:
    subjects = {region.subject for region in regions} - {None}
    if len(subjects) > 1:
        raise _NoRegionError
    subject = subjects.pop() if subjects else None
    if op == "union":
        return Region(_union([p for region in regions for p in region.pieces], budget), subject)
    sets = [region.pieces for region in regions]
    if op == "intersect":
        return Region(_sweep(sets, all, budget), subject)
    return Region(_sweep(sets, lambda inside: inside[0] and not inside[1], budget), subject)


def _union(pieces: Pieces, budget: Budget) -> Pieces:
    if len(pieces) < 2 or any(map(variables, pieces)):
        return pieces  # ends in variables have no order, so these are matched as written
    return _sweep([pieces], any, budget)


def _complement(pieces: Pieces, budget: Budget) -> Pieces:
    return _sweep([pieces], lambda inside: not inside[0], budget)


def _sweep(sets: list[Pieces], keep: Callable[[list[bool]], bool], budget: Budget) -> Pieces:
    """Combine sets of intervals. `keep` is told which of the sets hold a point.

    The line is cut at every finite end. The cuts are numbered 1, 3, 5, ... and the gaps around them
    0, 2, 4, ... Each run of cuts and gaps that `keep` accepts becomes one interval.
    """
    ends = [end for pieces in sets for piece in pieces for end in piece.args]
    cuts, places = _order([end for end in ends if not signed_infinity(end)], budget)
    last = 2 * len(cuts)
    budget.spend(last * len(ends))

    def place(end: Node, bracket: str) -> int:
        if sign := signed_infinity(end):
            return last if sign > 0 else 0
        return places[end] + _INWARD[bracket]

    spans = [[tuple(map(place, piece.args, piece.ends)) for piece in pieces] for pieces in sets]
    if any(low > high for group in spans for low, high in group):
        raise _NoRegionError
    kept = [keep([any(a <= n <= b for a, b in group) for group in spans]) for n in range(last + 1)]
    edges = [_MINUS_INFINITY, *cuts, INFINITY]
    intervals = []
    for is_kept, run in groupby(range(last + 1), key=kept.__getitem__):
        if is_kept:
            numbers = list(run)
            start, stop = numbers[0], numbers[-1]
            opener = "[" if start % 2 else "("
            closer = "]" if stop % 2 else ")"
            low, high = edges[(start + 1) // 2], edges[stop // 2 + 1]
            intervals.append(Brackets(opener + closer, (low, high)))
    return intervals


def _order(ends: Sequence[Node], budget: Budget) -> tuple[list[Node], dict[Node, int]]:
    """The distinct ends from left to right, and the place of each end among the cuts."""
    if len({end.unit for end in ends if isinstance(end, Quantity)}) > 1:
        raise _NoRegionError
    try:
        values = evaluate(ends, {}, budget)
    except (NotNumericError, UndefinedError):
        raise _NoRegionError from None
    if any(value.imag for value in values):
        raise _NoRegionError
    cuts: list[Node] = []
    places: dict[Node, int] = {}
    previous = None
    for value, end in sorted(zip(values, ends, strict=True), key=lambda pair: pair[0].real):
        if previous is None or not value.equals(previous):
            cuts.append(end)
        places[end], previous = 2 * len(cuts) - 1, value
    return cuts, places
