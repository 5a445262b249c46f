"""Arithmetic on irrational and complex values, with mpmath.

Precision follows the spread of the sizes met on the way, so that sqrt(2) + 10^-100 is told from
sqrt(2). A result that cancels to within rounding noise becomes exactly zero.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import mpmath
from mpmath.libmp import to_rational

from markscheme.checkers.math.numeric.exact import (
    NotNumericError,
    TooLargeError,
    UndefinedError,
    size,
)
from markscheme.limits import MAX_PRECISION
from markscheme.parsers.math.tree import Rational

# mpmath keeps its precision and its cached constants in shared state. A private context leaves the
# user's settings alone, and the lock gives it to one thread at a time.
_mp = mpmath.MPContext()
LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release
    )

_GUARD_BITS = 48
_BASE_BITS = 192
_LOG2_E = 1.45  # rounded up: e^x has about this many times x bits
_RECIPROCALS = {"sec": "cos", "csc": "sin", "sech": "cosh", "csch": "sinh"}
_QUOTIENTS = {"tan": ("sin", "cos"), "cot": ("cos", "sin")}
_QUOTIENTS |= {"tanh": ("sinh", "cosh"), "coth": ("cosh", "sinh")}
_INVERSES = "asin acos atan acot asec acsc asinh acosh atanh acoth asech acsch"


class Inexact:
    """One pass over an expression at a fixed precision. Hold `LOCK` while using it."""

    def __init__(self, precision: int) -> None:
        _mp.prec = self.precision = precision
        self.spread = 0
        """The greatest distance from 1, in bits, of any value so far."""
        self.left_the_reals = False

    @property
    def needed_precision(self) -> int:
        return _BASE_BITS + 3 * self.spread

    @property
    def relative_error(self) -> Fraction:
        return Fraction(1, 1 << (self.precision - self.spread - _GUARD_BITS))

    def constant(self, name: str) -> Any:
        return +{"π": _mp.pi, "e": _mp.e, "i": _mp.j}[name]

    def apply(self, op: str, values: list[Any]) -> Any:
        if op not in _RULES:
            raise NotNumericError(f"{op} has no numeric value")
        operands = [self._lift(value) for value in values]
        try:
            result = _RULES[op](self, *operands)
        except (ZeroDivisionError, TypeError, ValueError) as error:
            if isinstance(error, TooLargeError):
                raise
            raise UndefinedError(f"{op} is undefined there") from None
        if isinstance(result, int):
            return result
        if not _mp.isfinite(result):
            raise UndefinedError(f"{op} is not finite there")
        if result.imag:
            self.left_the_reals |= not any(x.imag for x in operands)
            real, imag = (self.snap(part, result) for part in (result.real, result.imag))
            result = _mp.mpc(real, imag) if imag else real
        if not result:
            return 0
        self.widen(abs(_mp.mag(result)))
        return result if result.imag else result.real

    def parts(self, value: Any) -> tuple[Fraction, Fraction]:
        real, imag = (Fraction(*map(int, to_rational(x._mpf_))) for x in (value.real, value.imag))
        return real, imag

    def _lift(self, value: Rational | Any) -> Any:
        if isinstance(value, int | Fraction):
            self.widen(size(value))
            return _mp.mpf(value.numerator) / value.denominator
        return value

    def widen(self, bits: Any) -> None:
        """Record in `spread` a value this many bits from 1, or raise if it is too far."""
        if bits > (MAX_PRECISION - _BASE_BITS) // 3:
            raise TooLargeError(f"{MAX_PRECISION:,} bits of precision")
        self.spread = max(self.spread, int(bits))

    def snap(self, value: Any, scale: Any) -> Any:
        """Zero, if `value` is no more than the rounding noise on a number as large as `scale`."""
        noise = _mp.mag(scale) - self.precision + _GUARD_BITS + self.spread
        trusted = self.precision >= self.needed_precision
        return _mp.zero if trusted and _mp.mag(value) < noise else value

    def exp(self, x: Any) -> Any:
        self.widen(abs(x.real) * _LOG2_E)
        return _mp.exp(x)

    def log(self, x: Any) -> Any:
        return self.snap(_mp.ln(x), 1)

    def power(self, x: Any, y: Any) -> Any:
        if x:
            with _mp.workprec(53):
                log = _mp.ln(x if y.imag else abs(x))
                self.widen(abs(y * log) * _LOG2_E)
        return _mp.power(x, y)

    def root(self, x: Any, degree: Any) -> Any:
        if not x.imag and x < 0 and degree % 2 == 1:
            return -self.power(-x, 1 / degree)
        return self.power(x, 1 / degree)

    def sin_or_cos(self, name: str, x: Any) -> Any:
        """sin, cos, sinh or cosh, with exact zeros so that the poles of tan are noticed."""
        self.widen(abs(x.real if name.endswith("h") else x.imag) * _LOG2_E)
        return self.snap(getattr(_mp, name)(x), x)

    def gamma(self, x: Any) -> Any:
        self.widen(abs(x) * max(_mp.mag(x), 1) if x else 0)
        if self.precision > 2048:  # the cost of gamma grows far faster than that of the rest
            raise TooLargeError("2,048 bits of precision for the gamma function")
        return _mp.gamma(x)

    def floor(self, x: Any) -> int:
        if x.imag:
            raise ValueError("not real")
        nearest = _mp.nint(x)
        return int(_mp.floor(x) if self.snap(x - nearest, x) else nearest)


def _rules() -> dict[str, Callable[..., Any]]:
    rules: dict[str, Callable[..., Any]] = {
        "add": lambda m, x, y: m.snap(x + y, x),
        "mul": lambda m, x, y: x * y,
        "neg": lambda m, x: -x,
        "div": lambda m, x, y: x / y,
        "pow": Inexact.power,
        "root": Inexact.root,
        "sqrt": lambda m, x: _mp.sqrt(x),
        "exp": Inexact.exp,
        "ln": Inexact.log,
        "log": lambda m, x, base=None: m.log(x) if base is None else m.log(x) / m.log(base),
        "abs": lambda m, x: abs(x),
        "sign": lambda m, x: _mp.sign(x),
        "floor": Inexact.floor,
        "ceil": lambda m, x: -m.floor(-x),
        "max": lambda m, x, y: max(x, y),
        "min": lambda m, x, y: min(x, y),
        "mod": lambda m, x, y: m.snap(x - y * m.floor(x / y), x),
        "gamma": Inexact.gamma,
        "factorial": lambda m, x: m.gamma(x + 1),
        "binom": lambda m, n, k: m.gamma(n + 1) / (m.gamma(k + 1) * m.gamma(n - k + 1)),
    }
    for name in _RECIPROCALS.values():
        rules[name] = lambda m, x, name=name: m.sin_or_cos(name, x)
    for name, bottom in _RECIPROCALS.items():
        rules[name] = lambda m, x, bottom=bottom: 1 / m.sin_or_cos(bottom, x)
    for name, pair in _QUOTIENTS.items():
        rules[name] = lambda m, x, pair=pair: m.sin_or_cos(pair[0], x) / m.sin_or_cos(pair[1], x)
    for name in _INVERSES.split():
        rules[name] = lambda m, x, name=name: getattr(_mp, name)(x)
    return rules


_RULES = _rules()
