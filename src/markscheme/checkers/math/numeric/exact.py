"""Arithmetic on rationals. Each rule estimates its result's size before computing it."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from markscheme.limits import MAX_BITS, MAX_STEPS, LimitError
from markscheme.parsers.math.tree import Rational


class UndefinedError(ArithmeticError):
    """The expression has no value here, as with a division by zero."""


class NotNumericError(ValueError):
    """The expression is not one that has a numeric value, or we cannot compute it."""


class TooLargeError(LimitError):
    """One value is too large to compute, though others may not be."""

    def __init__(self, limit: str = f"{MAX_BITS:,} bits") -> None:
        super().__init__(f"a number is past the limit of {limit}")


class Budget:
    """The arithmetic that one comparison may still do."""

    def __init__(self) -> None:
        self.left = MAX_STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise LimitError(f"needs more arithmetic than the limit of {MAX_STEPS:,} steps")


def size(x: Rational) -> int:
    """The bits in the longer of the numerator and the denominator."""
    return (abs(x.numerator) | x.denominator).bit_length()


def _check_size(bits: float) -> None:
    if bits > MAX_BITS:
        raise TooLargeError


def _divide(x: Rational, y: Rational) -> Rational:
    if not y:
        raise UndefinedError("a division by zero")
    return Fraction(x, y)


def _power(x: Rational, y: Rational) -> Rational | None:
    if not x and y <= 0:
        raise UndefinedError("zero to a power that is not positive")
    if y.denominator > 1:
        root = _root(x, y.denominator)
        return None if root is None else _power(root, y.numerator)
    if x in (0, 1, -1):
        return x if y.numerator % 2 else x * x
    if size(y) > 32:  # the estimate below could overflow a float
        raise TooLargeError
    _check_size(abs(y.numerator) * math.log2(max(abs(x.numerator), x.denominator)))
    power: Rational = (x if y >= 0 else Fraction(x)) ** y.numerator
    return power


def _root(x: Rational, degree: Rational) -> Rational | None:
    if degree.denominator > 1 or degree < 1 or (x < 0 and degree % 2 == 0):
        return None
    top, bottom = (_whole_root(abs(part), int(degree)) for part in (x.numerator, x.denominator))
    if top is None or bottom is None:
        return None
    return Fraction(-top if x < 0 else top, bottom)


def _whole_root(n: int, degree: int) -> int | None:
    if n < 2:
        return n
    if degree > n.bit_length() or (degree > 2 and n.bit_length() > 50):
        return None
    root = math.isqrt(n) if degree == 2 else round(n ** (1 / degree))
    return root if root**degree == n else None


def _factorial(x: Rational, stride: int = 1) -> Rational | None:
    if x.denominator > 1:
        return None
    if x <= -stride:
        raise UndefinedError("the factorial of a negative integer")
    n = int(x)
    _check_size(n)
    _check_size(math.lgamma(max(n, 0) + 1) / math.log(2) / stride)
    return math.factorial(n) if stride == 1 else math.prod(range(n, 0, -stride))


def _binomial(n: Rational, k: Rational) -> Rational | None:
    if k.denominator > 1:
        return None
    whole = n.denominator == 1 and n >= 0
    count = int(min(k, n - k) if whole else k)
    if count < 0:
        return 0
    _check_size(count * size(n))
    if whole:
        return math.comb(int(n), count)
    _check_size(count * count.bit_length())
    falling = math.prod(n.numerator - j * n.denominator for j in range(count))
    return Fraction(falling, n.denominator**count * math.factorial(count))


def _on_integers(function: Callable[..., int]) -> Callable[..., Rational]:
    def rule(*values: Rational) -> Rational:
        if any(x.denominator > 1 for x in values):
            raise UndefinedError("an integer function of a fraction")
        _check_size(sum(map(size, values)))
        return function(*map(int, values))

    return rule


RULES: dict[str, Callable[..., Rational | None]] = {
    "add": lambda x, y: x + y,
    "mul": lambda x, y: x * y,
    "neg": lambda x: -x,
    "div": _divide,
    "pow": _power,
    "sqrt": lambda x: _root(x, 2),
    "root": _root,
    "abs": abs,
    "sign": lambda x: (x > 0) - (x < 0),
    "floor": math.floor,
    "ceil": math.ceil,
    "max": max,
    "min": min,
    "mod": lambda x, y: x - y * math.floor(_divide(x, y)),
    "factorial": _factorial,
    "factorial2": lambda x: _factorial(x, 2),
    "gamma": lambda x: _factorial(x - 1),
    "binom": _binomial,
    "gcd": _on_integers(math.gcd),
    "lcm": _on_integers(math.lcm),
}
"""A rule gives None where the result is not rational."""
