"""What follows a value: its unit of measure, or words that name the thing counted."""

from __future__ import annotations

from collections import Counter

from markscheme.parsers.math.cursor import Cursor
from markscheme.parsers.math.tree import DEGREE, Node, Quantity, Unit
from markscheme.parsers.math.units import POWERS_AFTER, POWERS_BEFORE, TEMPERATURES, unit_name
from markscheme.parsers.math.vocabulary import QUALIFYING_WORDS, words

_SPELLS_UNIT = ("word", "letters", "symbol", "function")
_MAX_LABEL_WORDS = 5
_ENDS_LABEL = words("to") | QUALIFYING_WORDS
_POWER_FORMS = (
    ("^", "number"),
    ("^", "-", "number"),
    ("^", "{", "number", "}"),
    ("^", "{", "-", "number", "}"),
    ("^", "(", "-", "number", ")"),
)
Powers = Counter[str]


def read_measure(cursor: Cursor, value: Node) -> Node:
    """`value` with the unit and label that follow it, if any do."""
    start = cursor.index
    if cursor.accept("("):
        measured = read_measure(cursor, value) if cursor.kind == "word" else value
        if measured is not value and cursor.accept(")"):
            return measured
        cursor.index = start
        return value
    unit: Unit = ()
    if isinstance(value, Quantity):
        unit, value = value.unit, value.value
        if unit == DEGREE and cursor.token.text in TEMPERATURES:
            unit = ((TEMPERATURES[cursor.take().text], 1),)
    more = read_unit(cursor)
    unit = unit if more == unit else tuple(sorted(unit + more))  # "$5 dollars" says it twice
    label = _label(cursor)
    return Quantity(unit, label, (value,)) if unit or label else value


def read_unit(cursor: Cursor) -> Unit:
    """The longest unit that starts here, such as kg m/s^2 or miles per hour."""
    powers = _quotient(cursor, 0)
    return tuple(sorted((name, power) for name, power in powers.items() if power))


def _quotient(cursor: Cursor, depth: int) -> Powers:
    powers, sign = Powers(), 1
    while True:
        start = cursor.index
        if cursor.accept("/") or cursor.accept_word("per"):
            sign = -1
        elif powers:
            _ = cursor.accept("*") or cursor.accept("times")
        factor = _factor(cursor, depth)
        if not factor:
            cursor.index = start
            return powers
        exponent = sign * _exponent(cursor)
        powers.update({name: power * exponent for name, power in factor.items()})


def _factor(cursor: Cursor, depth: int) -> Powers | None:
    if depth < 3 and cursor.kind in ("(", "{"):
        closer = ")" if cursor.take().kind == "(" else "}"
        inside = _quotient(cursor, depth + 1)
        return inside if cursor.accept(closer) else None
    if depth < 3 and cursor.accept("frac"):
        top, bottom = _factor(cursor, depth + 1), _factor(cursor, depth + 1)
        if not (top and bottom):
            return None
        top.subtract(bottom)
        return top
    if cursor.accept("°"):
        scale = TEMPERATURES.get(cursor.token.text)
        cursor.index += scale is not None
        return Powers([scale or "degree"])
    power = POWERS_BEFORE.get(cursor.token.text.lower(), 1)
    if power > 1:
        cursor.take()
        cursor.accept(".")
    if cursor.kind not in _SPELLS_UNIT:
        return None
    spelling = cursor.take().text
    if cursor.kind in _SPELLS_UNIT and (spelling == "μ" or cursor.token.text == "Ω"):
        spelling += cursor.take().text
    name = unit_name(spelling)
    if name is None or (spelling == "in" and cursor.kind == "word"):  # "5 in total"
        return None
    above, _, below = name.partition("/")
    return Powers({above: power, below: -power} if below else {above: power})


def _exponent(cursor: Cursor) -> int:
    if cursor.token.text in POWERS_AFTER:
        return POWERS_AFTER[cursor.take().text]
    for form in _POWER_FORMS if cursor.kind == "^" else ():
        digits = cursor.peek(form.index("number")).text
        if cursor.looking_at(*form) and digits.isdigit() and len(digits) == 1:
            cursor.index += len(form)
            return -int(digits) if "-" in form else int(digits)
    return 1


def _label(cursor: Cursor) -> str:
    label: list[str] = []
    while len(label) < _MAX_LABEL_WORDS:
        if label and cursor.kind in ("-", "/") and cursor.peek().kind == "word":
            cursor.take()
        kind, text, spaced = cursor.token
        # After a word, short runs of letters are words too: "5 big dogs", "3 apples a day".
        if kind != "word" and not (kind == "letters" and spaced and (label or _sayable(text))):
            break
        if text.lower() in _ENDS_LABEL or (len(text) == 1 and text.isascii() and not label):
            break
        label.append(cursor.take().text.lower())
        if label[-1] in POWERS_BEFORE:
            cursor.accept(".")
        if label[-1] in ("unit", "units"):
            _exponent(cursor)
    return " ".join(label)


def _sayable(letters: str) -> bool:
    return len(letters) == 3 and letters.islower() and letters[1] in "aeiou"
