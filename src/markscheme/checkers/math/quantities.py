"""Compare values that carry a unit or a label, ratios, times of day and other bases."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from markscheme.checkers.finding import (
    Finding,
    at_most_unsure,
    best,
    differ,
    every,
    never_refuted,
    same,
    unsure,
)
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.conversion import conversion
from markscheme.checkers.math.numeric.evaluate import constant_value
from markscheme.checkers.math.rewrite import is_plain_number
from markscheme.parsers.math.numerals import literal, scaled
from markscheme.parsers.math.show import brief, show_unit
from markscheme.parsers.math.tree import (
    DEGREE,
    PERCENT,
    PI,
    ZERO,
    Apply,
    Clock,
    Node,
    Number,
    Numeral,
    Quantity,
    Rational,
    Unit,
    apply,
    operators,
    without_unit,
)

_RADIAN: Unit = (("radian", 1),)
_IN_RADIANS = frozenset({"mul", "div", "neg"})
_HOMONYMS = (
    {"degree", "degree_Celsius"},
    {"degree", "degree_Fahrenheit"},
    {"coulomb", "degree_Celsius"},
    {"farad", "degree_Fahrenheit"},
    {"pound", "sterling"},
    {"ton", "tonne"},
)
_ELEMENTS = frozenset({"coulomb", "farad", "henry", "kelvin", "newton", "volt", "watt"})
"""The units whose symbol is also that of a chemical element."""


def compare_quantities(gold: Node, answer: Node, context: Context) -> Finding:
    if not (isinstance(gold, Quantity) and isinstance(answer, Quantity)):
        return best(_one_sided(gold, answer, context))
    if gold.unit == answer.unit:
        finding = context.compare(gold.value, answer.value)
    elif not (gold.unit and answer.unit):
        finding = context.compare(gold.value, answer.value)
        counted = gold.label if not gold.unit else answer.label
        if "unit" not in counted:
            return unsure(f'"{counted}" is not a unit that converts')
    elif _may_be_one_unit(gold.unit, answer.unit) and context.compare(gold.value, answer.value):
        return unsure(f"{show_unit(answer.unit)} may or may not mean {show_unit(gold.unit)}")
    elif (converted := _in_unit(answer, gold.unit)) is None:
        return differ(f"{show_unit(answer.unit)} does not convert to {show_unit(gold.unit)}")
    else:
        finding = context.compare(gold.value, converted)
        if finding:
            finding = same(f"equal once converted to {show_unit(gold.unit)}")
        elif finding.refuted and _by_the_calendar(gold, converted, answer.unit, context):
            return unsure("months and years differ in length")
    if gold.label != answer.label and _is_rate(gold) != _is_rate(answer):
        return at_most_unsure(finding, "one unit is divided by another that is not known")
    if gold.label and answer.label and not _same_label(gold.label, answer.label):
        return at_most_unsure(finding, f'"{answer.label}" may or may not be "{gold.label}"')
    return finding


def _may_be_one_unit(first: Unit, second: Unit) -> bool:
    """25 degrees may be 25 °C, and the C of 5 g C is more likely carbon than a coulomb."""
    apart = {name for name, _ in set(first) ^ set(second)}
    amount = any(name.endswith(("gram", "mole")) for name, _ in set(first) & set(second))
    return apart in _HOMONYMS or (amount and len(apart) == 1 and apart <= _ELEMENTS)


def _by_the_calendar(gold: Quantity, converted: Node, unit: Unit, context: Context) -> bool:
    """Whether the values differ only as 365 days do from a mean year, or 30 from a month."""
    names = {name for name, _ in gold.unit + unit}
    if not (names & {"month", "year"} and names - {"month", "year"}):
        return False
    expected, given = (constant_value(node, context.budget) for node in (gold.value, converted))
    return expected is not None and given is not None and expected.near(given, Fraction(1, 10))


def _is_rate(quantity: Quantity) -> bool:
    """MeV/c is not MeV, though $5/person may as well be $5."""
    return quantity.label.startswith("/") and quantity.unit != (("dollar", 1),)


def _same_label(first: str, second: str) -> bool:
    one, other = ({word.removesuffix("s") for word in label.split()} for label in (first, second))
    return one <= other or other <= one


def _one_sided(gold: Node, answer: Node, context: Context) -> Iterator[Finding]:
    """A unit on one side only is taken as understood; 50% is also 0.5, and 30° also π/6."""
    yield context.compare(without_unit(gold), without_unit(answer))
    # Strict marking takes π/3 for 60°, but not arccos(1/2), which leaves the work undone.
    undone = context.strict and is_plain_number(gold) and not operators(answer) <= _IN_RADIANS
    if not undone and any(getattr(x, "unit", ()) in (PERCENT, DEGREE) for x in (gold, answer)):
        yield context.compare(_as_pure_number(gold), _as_pure_number(answer))


def _as_pure_number(node: Node) -> Node:
    if isinstance(node, Quantity) and node.unit == PERCENT:
        return _times(node.value, Fraction(1, 100))
    if isinstance(node, Quantity) and node.unit == DEGREE:
        return apply("mul", _times(node.value, Fraction(1, 180)), PI)
    return without_unit(node)


def _times(node: Node, factor: Rational) -> Node:
    match node:
        case Number():
            return scaled(node, factor)
        case Apply("div", (Number() as top, bottom)):
            return apply("div", scaled(top, factor), bottom)
    return apply("mul", node, Number(factor))


def _in_unit(quantity: Quantity, unit: Unit) -> Node | None:
    if quantity.unit == unit:
        return quantity.value
    if (quantity.unit, unit) == (DEGREE, _RADIAN):
        return _as_pure_number(quantity)
    if (quantity.unit, unit) == (_RADIAN, DEGREE):
        return apply("div", _times(quantity.value, 180), PI)
    if (found := conversion(quantity.unit, unit)) is None:
        return None
    factor, offset = found
    value = _times(quantity.value, factor)
    if isinstance(value, Number):
        return Number(value.value + offset, value.step, value.digits)
    return apply("add", value, Number(offset)) if offset else value


def compare_compounds(gold: Node, answer: Node, context: Context) -> Finding:
    """2 h 15 min against another sum of quantities, one quantity or a bare number."""
    expected, given = _total(gold), _total(answer)
    if expected is None or given is None:
        return unsure("the parts of the quantity do not add up")
    if isinstance(expected, Quantity) and isinstance(given, Quantity):
        return context.compare(expected, given)
    return unsure("a quantity in several units against a value in none")


def _total(node: Node) -> Node | None:
    if not (isinstance(node, Apply) and node.op == "compound"):
        return node
    parts = [part for part in node.args if isinstance(part, Quantity) and part.unit]
    values = [_in_unit(part, parts[0].unit) for part in parts]
    numbers = [value.value for value in values if isinstance(value, Number)]
    if len(numbers) != len(node.args) or min(numbers) < 0:
        return None
    return Quantity(parts[0].unit, "", (Number(sum(numbers)),))


def compare_ratios(gold: Node, answer: Node, context: Context) -> Finding:
    """Ratios are equal up to scale, and a : b is also the number a/b."""
    expected, given = _proportions(gold), _proportions(answer)
    if len(expected) != len(given):
        return differ("the ratios have different numbers of terms")
    return every(map(context.compare, expected, given), "the same ratio")


def _proportions(node: Node) -> list[Node]:
    if not (isinstance(node, Apply) and node.op == "ratio"):
        return [node]
    last = node.args[-1]
    if last == ZERO:
        return list(node.args)
    return [term if last == Number(1) else apply("div", term, last) for term in node.args[:-1]]


def compare_clocks(gold: Node, answer: Node, context: Context) -> Finding:
    if not (isinstance(gold, Clock) and isinstance(answer, Clock)):
        clock, other = (gold, answer) if isinstance(gold, Clock) else (answer, gold)
        assert isinstance(clock, Clock)
        if clock.half and not clock.minute and other == Number(clock.hour):
            return same("the same hour")
        return unsure("a time of day against another kind of value")
    if (gold.hour - answer.hour) % 12 or gold.minute != answer.minute:
        return differ(f"{brief(answer)} is not {brief(gold)}")
    halves = {_half_of_day(gold), _half_of_day(answer)}
    if halves == {"am", "pm"}:
        return differ("one time is a.m. and the other p.m.")
    if "" in halves and gold.hour != answer.hour:
        return unsure("the same time only if the 12-hour one is in the right half of the day")
    return same("the same time")


def _half_of_day(clock: Clock) -> str:
    if clock.half:
        return clock.half
    if clock.hour in (0, 24):
        return "am"
    return "pm" if clock.hour > 12 else ""


def compare_numerals(gold: Node, answer: Node, context: Context) -> Finding:
    """1011 matches 1011_2, but 11 is undecided, since the question may ask for a conversion."""
    if isinstance(gold, Numeral) and isinstance(answer, Numeral):
        if gold.base != answer.base and _numeral_value(gold) == _numeral_value(answer):
            return unsure("the same number in another base")
        return differ(f"{brief(answer)} is not {brief(gold)}")
    numeral, other = (gold, answer) if isinstance(gold, Numeral) else (answer, gold)
    assert isinstance(numeral, Numeral)
    if not numeral.digits.replace(".", "").isdigit():
        return unsure("digits in another base")
    if context.compare(literal(numeral.digits), other):
        return same("the same digits, with the base on one side only")
    finding = context.compare(Number(_numeral_value(numeral)), other)
    if not isinstance(other, Number):
        return never_refuted(at_most_unsure(finding, "another base"), "digits in another base")
    return at_most_unsure(finding, "the same number in another base")


def _numeral_value(numeral: Numeral) -> Rational:
    whole, _, places = numeral.digits.partition(".")
    return Fraction(int(whole + places or "0", numeral.base), numeral.base ** len(places))
