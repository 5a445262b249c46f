"""The immutable tree that answers and golds are read into.

Nodes are named tuples, which are quick to define, build and hash. They compare as tuples do, so
no two kinds of node may be able to hold the same fields.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

Rational: TypeAlias = int | Fraction
Unit: TypeAlias = tuple[tuple[str, int], ...]
"""Sorted pairs of a pint unit name and its power."""


class Number(NamedTuple):
    """A literal. A decimal may have been rounded, so it keeps the precision it was written to."""

    value: Rational
    step: Rational = 0
    """The place value of a decimal's last digit; 0 for an exact number."""
    digits: int = 0
    """A decimal's significant digits."""


class Symbol(NamedTuple):
    """A variable, or one of the named constants below."""

    name: str


class Numeral(NamedTuple):
    """Digits in a base other than ten."""

    digits: str
    base: int


class Clock(NamedTuple):
    """A time of day. `half` is "am", "pm", or empty where none was written."""

    hour: int
    minute: int
    half: str = ""


@dataclass(frozen=True, slots=True)
class Text:
    """Words, or notation that the grammar does not cover, in a normal spelling."""

    text: str
    problem: str = field(default="", compare=False)
    """Where reading it as mathematics stopped."""


class Apply(NamedTuple):
    """An operator or function and its operands.

    Besides arithmetic and the functions in the vocabulary, `op` may be:

    run                     letters written together: a product, or perhaps a name
    call                    (f, *arguments) for a function that is not defined
    pm, mp                  (x,) with either sign
    ratio                   its terms
    compound                quantities that add up: 2 hours 15 minutes
    cases                   (value, condition, value, condition, ...)
    given                   (value, condition): 2x for x > 0
    congruent               (x, residue, modulus)
    union, intersect, minus sets
    such_that               (member, condition)
    sum, product, integral  (body, variable, lower, upper); an integral's bounds are optional
    limit                   (body, variable, point, side), the side being -1, 0 or 1
    """

    op: str
    args: tuple[Node, ...]


class Brackets(NamedTuple):
    """Ordered items: a tuple, vector or interval. Only the other side can tell which."""

    ends: str
    """The two bracket characters, such as "[)"."""
    args: tuple[Node, ...]


class Listing(NamedTuple):
    """Items in no particular order."""

    joiner: Literal[",", "and", "or", "set"]
    args: tuple[Node, ...]


class Relation(NamedTuple):
    """A chain such as `a < b <= c`, with one sign between each two operands."""

    signs: tuple[str, ...]
    args: tuple[Node, ...]


class Matrix(NamedTuple):
    """Entries row by row."""

    columns: int
    args: tuple[Node, ...]


class Quantity(NamedTuple):
    """A value with a unit of measure, a label that says what is counted, or both."""

    unit: Unit
    label: str
    args: tuple[Node]

    @property
    def value(self) -> Node:
        return self.args[0]


class Declared(NamedTuple):
    """A value followed by what its letters stand for: "for some integer k"."""

    names: frozenset[str]
    domain: frozenset[str]
    """Words such as "integer" and "positive"."""
    args: tuple[Node]

    @property
    def value(self) -> Node:
        return self.args[0]


class Ambiguous(NamedTuple):
    """Readings of one text, likeliest first: `4 m` is a length or a product."""

    args: tuple[Node, ...]


Leaf: TypeAlias = Number | Symbol | Numeral | Clock | Text
Branch: TypeAlias = Apply | Brackets | Listing | Relation | Matrix | Quantity | Declared | Ambiguous
Node: TypeAlias = Leaf | Branch

PI, E, IMAGINARY, INFINITY = Symbol("π"), Symbol("e"), Symbol("i"), Symbol("∞")
ELLIPSIS, OTHERWISE, REALS = Symbol("…"), Symbol("otherwise"), Symbol("ℝ")
CONSTANTS = frozenset("πei∞…ℝℤℕℚℂ") | {OTHERWISE.name}
INTEGER_NAMES = frozenset("kmn")  # the letters that by custom stand for integers
BINDERS = frozenset({"sum", "product", "integral", "limit"})
ZERO, ONE = Number(0), Number(1)
DEGREE: Unit = (("degree", 1),)
PERCENT: Unit = (("percent", 1),)


def magnitude(x: Rational) -> Rational:
    """The same as `abs`, whose result mypy types as `object` for a union."""
    return -x if x < 0 else x


def apply(op: str, *args: Node) -> Apply:
    return Apply(op, args)


def subtract(left: Node, right: Node) -> Apply:
    return apply("add", left, apply("neg", right))


def without_unit(node: Node) -> Node:
    return node.value if isinstance(node, Quantity) else node


def children(node: Node) -> tuple[Node, ...]:
    return getattr(node, "args", ())


def walk(node: Node) -> Iterator[Node]:
    """Every node of the tree, parents first."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        stack += getattr(node, "args", ())[::-1]


def operators(*nodes: Node) -> set[str]:
    return {part.op for node in nodes for part in walk(node) if isinstance(part, Apply)}


def variables(node: Node) -> set[str]:
    """The names of the free variables."""
    if isinstance(node, Number):
        return set()
    if isinstance(node, Symbol):
        return set() if node.name in CONSTANTS else {node.name}
    if isinstance(node, Apply) and node.op in BINDERS and len(node.args) > 2:
        body, bound, *rest = map(variables, node.args)
        return (body - bound).union(*rest)
    names: set[str] = set()
    for child in children(node):
        names |= variables(child)
    return names


def map_children(node: Node, change: Callable[[Node], Node]) -> Node:
    if isinstance(node, Leaf):
        return node
    return node._replace(args=tuple(map(change, node.args)))  # type: ignore[arg-type]


def substitute(node: Node, values: Mapping[str, Node]) -> Node:
    if isinstance(node, Symbol):
        return values.get(node.name, node)
    return map_children(node, lambda child: substitute(child, values))
