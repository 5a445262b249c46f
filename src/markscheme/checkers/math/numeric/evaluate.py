"""Evaluate a tree: exactly if every step is rational, and otherwise with mpmath."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from markscheme.checkers.math.numeric import exact
from markscheme.checkers.math.numeric.exact import (
    Budget,
    NotNumericError,
    TooLargeError,
    UndefinedError,
)
from markscheme.limits import MAX_BITS, MAX_PRECISION, MAX_TERMS
from markscheme.parsers.math.show import brief
from markscheme.parsers.math.tree import (
    DEGREE,
    OTHERWISE,
    PERCENT,
    PI,
    Ambiguous,
    Apply,
    Listing,
    Node,
    Number,
    Quantity,
    Rational,
    Relation,
    Symbol,
    apply,
    magnitude,
    subtract,
)

if TYPE_CHECKING:
    from markscheme.checkers.math.numeric.inexact import Inexact

Point = Mapping[str, Rational]

_EXACT_TYPES = frozenset({int, Fraction})  # `isinstance` is slow for an abstract base class
_FIRST_PRECISION = 320
_MAX_SAMPLED_TERMS = 64  # a sum in a formula is computed again at every sample point
_FOLDED = {"add": "add", "mul": "mul", "run": "mul", "max": "max", "min": "min"}
_ORDER = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}
_ORDER |= {"=": operator.eq, "≠": operator.ne}


class Value(NamedTuple):
    real: Rational
    imag: Rational = 0
    error: Rational = 0
    """A bound on the rounding error in each part; 0 for an exact value."""
    left_the_reals: bool = False
    """Real operands gave a complex result on the way, as in the root of a negative number."""

    def equals(self, other: Value) -> bool:
        if not (self.error or other.error):
            return self.real == other.real and self.imag == other.imag
        slack = self.error + other.error
        return (
            magnitude(self.real - other.real) <= slack
            and magnitude(self.imag - other.imag) <= slack
        )

    def is_integer(self) -> bool:
        return self.equals(Value(round(self.real)))

    def near(self, other: Value, tolerance: Rational) -> bool:
        """Whether `other` is within a relative tolerance of this value."""
        distance = magnitude(self.real - other.real) + magnitude(self.imag - other.imag)
        return distance <= tolerance * (magnitude(self.real) + magnitude(self.imag))


class NoCaseError(UndefinedError):
    """None of the conditions of a piecewise form holds."""


class _IrrationalError(Exception):
    """The exact pass met a value that needs mpmath."""


def evaluate(
    nodes: Sequence[Node], point: Point, budget: Budget, max_precision: int = MAX_PRECISION
) -> list[Value]:
    """The values of `nodes`, all at one precision, which is enough to tell them apart."""
    try:
        walk = _Walk(point, budget, None)
        return [Value(walk.value(node)) for node in nodes]
    except _IrrationalError:
        pass
    # mpmath is slow to load, and most answers are rational.
    from markscheme.checkers.math.numeric.inexact import LOCK, Inexact

    precision = _FIRST_PRECISION
    with LOCK:
        while precision <= max_precision:
            inexact = Inexact(precision)
            try:
                results = [_Walk(point, budget, inexact).result(node) for node in nodes]
            except UndefinedError:  # perhaps only because rounding made a divisor zero
                if inexact.needed_precision <= precision:
                    raise
            if inexact.needed_precision <= precision:
                return [_value(result, left, inexact) for result, left in results]
            precision = inexact.needed_precision + 64
    raise TooLargeError(f"{max_precision:,} bits of precision")


def _value(result: Any, left_the_reals: bool, inexact: Inexact) -> Value:
    if isinstance(result, int | Fraction):
        return Value(result, 0, 0, left_the_reals)
    real, imag = inexact.parts(result)
    error = (magnitude(real) + magnitude(imag)) * inexact.relative_error
    return Value(real, imag, error, left_the_reals)


class _Walk:
    """One evaluation at one point. With no `inexact`, it stops at the first irrational value."""

    def __init__(self, point: Point, budget: Budget, inexact: Inexact | None) -> None:
        self.point, self.budget, self.inexact = point, budget, inexact

    def result(self, node: Node) -> tuple[Any, bool]:
        assert self.inexact is not None
        self.inexact.left_the_reals = False
        return self.value(node), self.inexact.left_the_reals

    def value(self, node: Node) -> Any:
        match node:
            case Number(value):
                return value
            case Apply(op, args):
                return self._application(op, args)
            case Symbol(name) if name in self.point:
                return self.point[name]
            case Symbol("π" | "e" | "i" as name):
                if self.inexact is None:
                    raise _IrrationalError
                return self.inexact.constant(name)
            case Quantity(unit) if unit == PERCENT:
                return self.value(apply("div", node.value, Number(100)))
            case Quantity(unit) if unit == DEGREE:
                return self.value(apply("mul", node.value, PI, Number(Fraction(1, 180))))
            case Ambiguous(readings):
                return self.value(next((r for r in readings if isinstance(r, Apply)), readings[0]))
        raise NotNumericError(f"{brief(node)} has no numeric value")

    def _application(self, op: str, args: tuple[Node, ...]) -> Any:
        if op in _FOLDED:
            total = self.value(args[0])
            for arg in args[1:]:
                total = self._step(_FOLDED[op], [total, self.value(arg)])
            return total
        if op == "cases":
            for value, condition in zip(args[::2], args[1::2], strict=True):
                if self._holds(condition):
                    return self.value(value)
            raise NoCaseError("no case applies")
        if op in ("sum", "product"):
            return self._series("add" if op == "sum" else "mul", *args)
        if op == "call":
            return self.value(_stand_in(*args))
        if op == "div" and (quotient := self._factorial_quotient(*args)) is not None:
            return quotient
        if op in ("integral", "limit"):
            raise NotNumericError(f"the {op} has no closed form")
        return self._step(op, [self.value(arg) for arg in args])

    def _factorial_quotient(self, top: Node, bottom: Node) -> Any:
        """m!/n! by the factors that do not cancel, since both may be too large to compute."""
        match top, bottom:
            case Apply("factorial", (Number(int(m)),)), Apply("factorial", (Number(int(n)),)):
                if min(m, n) >= 0 and magnitude(m - n) <= MAX_TERMS:
                    factors = map(Number, (1, *range(min(m, n) + 1, max(m, n) + 1)))
                    product = self.value(apply("mul", *factors))
                    return product if m >= n else Fraction(1, product)
        return None

    def _step(self, op: str, values: list[Any]) -> Any:
        if op in exact.RULES and _EXACT_TYPES.issuperset(map(type, values)):
            result = exact.RULES[op](*values)
            if result is not None:
                bits = max(map(exact.size, (result, *values)))
                if bits > MAX_BITS:
                    raise TooLargeError
                # Multiplying and reducing fractions costs about the square of their size.
                self.budget.spend(1 + (bits >> 10) ** 2 // 2 + (bits >> 10))
                return result
        if self.inexact is None:
            raise _IrrationalError
        weight = 4 if op in ("add", "mul", "neg", "div") else 40
        self.budget.spend(weight * (1 + (self.inexact.precision >> 10) ** 2))
        if op == "pow" and isinstance(values[1], Fraction) and values[1].denominator % 2 == 1:
            # An odd root of a negative number is real: (-2)^(1/3).
            base = self.inexact.apply("root", [values[0], values[1].denominator])
            return self.inexact.apply("pow", [base, values[1].numerator])
        return self.inexact.apply(op, values)

    def _series(self, op: str, body: Node, index: Node, lower: Node, upper: Node) -> Any:
        first, last = self.value(lower), self.value(upper)
        if not all(isinstance(x, int | Fraction) and x.denominator == 1 for x in (first, last)):
            raise UndefinedError("the bounds are not integers")
        if last < first - 1:
            raise UndefinedError("the bounds are reversed")
        if last - first >= (_MAX_SAMPLED_TERMS if self.point else MAX_TERMS):
            raise TooLargeError(f"{MAX_TERMS:,} terms")
        assert isinstance(index, Symbol)
        total: Any = 1 if op == "mul" else 0
        for k in range(int(first), int(last) + 1):
            term = _Walk({**self.point, index.name: k}, self.budget, self.inexact).value(body)
            total = self._step(op, [total, term])
        return total

    def _holds(self, condition: Node) -> bool:
        match condition:
            case Relation(signs, operands) if all(sign in _ORDER for sign in signs):
                gaps = map(self.value, map(subtract, operands, operands[1:]))
                return all(_ORDER[sign](gap.real, 0) for sign, gap in zip(signs, gaps, strict=True))
            case Listing("and" | "or" as joiner, parts):
                holding = map(self._holds, parts)
                return any(holding) if joiner == "or" else all(holding)
        if condition == OTHERWISE:
            return True
        raise NotNumericError(f"the condition {brief(condition)} cannot be tested")


def _stand_in(function: Node, *arguments: Node) -> Node:
    """An arbitrary formula to evaluate in place of a call such as f(x), since f is not defined.

    The letter f is sampled like a variable and sets the formula's shape, so f(x) differs from g(x).
    """
    total = function
    for argument in arguments:
        shifted = apply("add", apply("mul", total, Number(Fraction(37, 29))), argument)
        cube = apply("mul", shifted, shifted, shifted)
        total = apply("div", cube, apply("add", shifted, function))
    return total


def constant_value(node: Node, budget: Budget) -> Value | None:
    """The value of an expression with no variables, or None if it has none."""
    try:
        return evaluate([node], {}, budget)[0]
    except (NotNumericError, UndefinedError):
        return None
