"""Two constants that are not equal may still be one value, rounded."""

from __future__ import annotations

from fractions import Fraction

from markscheme.checkers.finding import Finding, differ, same, unsure
from markscheme.checkers.math.numeric.evaluate import Value
from markscheme.parsers.math.show import brief
from markscheme.parsers.math.tree import Node, Number, children, magnitude

_CONVINCING_DIGITS = 6
NEAR = Fraction(1, 100)
_MAX_ROUNDED = 10**40
_FLOAT_DIGITS = 15
_FLOAT_STEP = Fraction(1, 10**6)
_FLOAT_NOISE = Fraction(1, 10**13)


def has_decimal(node: Node) -> bool:
    return bool(node.step) if isinstance(node, Number) else any(map(has_decimal, children(node)))


def terminates(value: Value) -> bool:
    """Whether a decimal can give this value exactly, as it can 5/4 but not 4/3."""
    bottom = value.real.denominator
    return not (value.error or value.imag) and pow(10, bottom.bit_length(), bottom) == 0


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
    if rel_tol is None and _is_rounded_to_whole(gold, answer, expected, given):
        return unsure("one side may be the other, rounded to a whole number")
    if not (has_decimal(gold) or has_decimal(answer)):
        return wrong
    gold_decimal, answer_decimal = _as_decimal(gold), _as_decimal(answer)
    for decimal in (gold_decimal, answer_decimal):
        if decimal and decimal.digits >= _FLOAT_DIGITS and expected.near(given, _FLOAT_NOISE):
            if decimal is gold_decimal or decimal.step <= _FLOAT_STEP:
                return same("equal but for floating-point noise")
    gold_is_integer = not gold_decimal and expected.is_integer()
    if answer_decimal and rounds_to(answer_decimal, expected) and not gold_is_integer:
        if answer_decimal.digits >= _CONVINCING_DIGITS:
            return same(f"rightly rounded to {answer_decimal.digits} significant digits")
    if gold_decimal and rounds_to(gold_decimal, given):
        precise = gold_decimal.digits >= 3 and gold_decimal.step <= NEAR
        if gold_decimal.digits >= _CONVINCING_DIGITS or (precise and not terminates(given)):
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


def _is_rounded_to_whole(gold: Node, answer: Node, expected: Value, given: Value) -> bool:
    """Whether one side is the other rounded to an integer: 62 for 62.3, or 63 for 20π.

    Against a decimal gold, 1200 for 1234.5 counts too. Otherwise the two must be within 1%.
    """
    if expected.real.denominator == given.real.denominator == 1 and not has_decimal(gold):
        return False
    if has_decimal(gold):
        return magnitude(expected.real) > 1 and _is_whole_rounding(answer, expected)
    if has_decimal(answer):
        return _is_whole_rounding(gold, given, zeros=False) and expected.near(given, NEAR)
    return _is_whole_rounding(answer, expected, zeros=False) and expected.near(given, NEAR)


def _is_whole_rounding(node: Node, value: Value, zeros: bool = True) -> bool:
    """Whether `node` is an integer that `value` rounds to.

    With `zeros`, trailing zeros after the first two digits need not be significant.
    """
    if not isinstance(node, Number) or node.step or not node.value or node.value % 1:
        return False
    step, size = 1, magnitude(node.value)
    while zeros and node.value % (10 * step) == 0 and 100 * step <= min(size, _MAX_ROUNDED):
        step *= 10
    return rounds_to(Number(node.value, step), value)


def _as_decimal(node: Node) -> Number | None:
    return node if isinstance(node, Number) and node.step else None
