"""Arithmetic tools on our own reader, so that a model's text is never run as code."""

from __future__ import annotations

from decimal import Context, Decimal

from markscheme.checkers.math.numeric.evaluate import evaluate
from markscheme.checkers.math.numeric.exact import Budget
from markscheme.checkers.math.verify import verify_math
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import Rational
from markscheme.types import Status

_DIGITS = Context(prec=12)
_MAX_EXACT = 10**60
_WORDS = {Status.CORRECT: "equal", Status.INCORRECT: "not equal"}


def calculator(expression: str) -> str:
    """Work out an arithmetic expression, such as 17 * 23 or sqrt(2) / 3."""
    (value,) = evaluate([read_math(expression)], {}, Budget())
    real = value.real
    if value.imag:
        return f"{_decimal(real)} + {_decimal(value.imag)}i".replace("+ -", "- ")
    if value.error or max(abs(real.numerator), real.denominator) > _MAX_EXACT:
        return _decimal(real)
    if 10**8 % real.denominator == 0:  # it has at most eight decimal places
        return f"{Context(prec=80).divide(Decimal(real.numerator), Decimal(real.denominator)):f}"
    return f"{real} ≈ {_decimal(real)}"


def math_equal(first: str, second: str) -> str:
    """Say whether two mathematical answers, in LaTeX or plain text, are equal."""
    verdict = verify_math(f"<answer>{second}</answer>", gold=first)
    return f"{_WORDS.get(verdict.status, 'cannot tell')}: {verdict.reason}"


def _decimal(x: Rational) -> str:
    rounded = _DIGITS.divide(Decimal(x.numerator), Decimal(x.denominator)).normalize(_DIGITS)
    return f"{rounded:f}" if -6 < rounded.adjusted() < 12 else f"{rounded:e}"
