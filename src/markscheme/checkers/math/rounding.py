"""Two constants that are not equal may still be one value, rounded."""

from __future__ import annotations

from fractions import Fraction

from markscheme.checkers.finding import Finding, differ, same, unsure
from markscheme.checkers.math.numeric.evaluate import Value
from markscheme.parsers.math.show import brief
from markscheme.parsers.math.tree import Node, Number, magnitude, walk

CONVINCING_DIGITS = 6
NEAR = Fraction(1, 100)
_FLOAT_DIGITS = 15
_FLOAT_STEP = Fraction(1, 10**6)
_FLOAT_NOISE = Fraction(1, 10**13)


def has_decimal(node: Node) -> bool:
    return any(isinstance(part, Number) and part.step for part in walk(node))


def rounds_to(decimal: Number, value: Value) -> bool:
    return not value.imag and 2 * magnitude(value.real - decimal.value) <= decimal.step


def is_cut_from(decimal: Number, value: Value) -> bool:
    """Whether the decimal is `value` rounded or truncated."""
    cut = 0 <= magnitude(value.real) - magnitude(decimal.value) < decimal.step
    return rounds_to(decimal, value) or (cut and not value.imag and value.real * decimal.value > 0)


def compare_unequal(
    gold: Node, answer: Node, expected: Value, given: Value, rel_tol: Fraction | None
) -> Finding:
    """The verdict on two constants whose exact values differ."""
    wrong = differ(f"{brief(answer)} is not {brief(gold)}")
    if not (has_decimal(gold) or has_decimal(answer)):
        return wrong
    gold_decimal, answer_decimal = _as_decimal(gold), _as_decimal(answer)
    for decimal in (gold_decimal, answer_decimal):
        if decimal and decimal.digits >= _FLOAT_DIGITS and expected.near(given, _FLOAT_NOISE):
            if decimal is gold_decimal or decimal.step <= _FLOAT_STEP:
                return same("equal but for floating-point noise")
    gold_is_integer = not gold_decimal and expected.equals(Value(round(expected.real)))
    if answer_decimal and rounds_to(answer_decimal, expected) and not gold_is_integer:
        if answer_decimal.digits >= CONVINCING_DIGITS:
            return same(f"rightly rounded to {answer_decimal.digits} significant digits")
    if gold_decimal and rounds_to(gold_decimal, given):
        precise = gold_decimal.digits >= 3 and gold_decimal.step <= NEAR
        if gold_decimal.digits >= CONVINCING_DIGITS or (precise and not answer_decimal):
            return same(f"the answer rounds to the gold, {brief(gold)}")
    if rel_tol is not None:
        return same("within the relative tolerance") if expected.near(given, rel_tol) else wrong

    if answer_decimal and is_cut_from(answer_decimal, expected):
        return unsure("rounded; only the question says whether this precision will do")
    if gold_decimal and is_cut_from(gold_decimal, given):
        return unsure("the answer rounds to the gold, which may itself be exact")
    if answer_decimal and not has_decimal(gold):
        return wrong  # wrong at its own precision
    return unsure("within 1% of the gold; rel_tol decides") if expected.near(given, NEAR) else wrong


def _as_decimal(node: Node) -> Number | None:
    return node if isinstance(node, Number) and node.step else None
