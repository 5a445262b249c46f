"""What follows a value: its unit of measure, or words that name the thing counted."""

from __future__ import annotations

from collections import Counter

from markscheme.parsers.lexicon import qualifies
from markscheme.parsers.math.cursor import Cursor
from markscheme.parsers.math.number_words import NUMBER_WORDS
from markscheme.parsers.math.tree import DEGREE, Node, Quantity, Unit
from markscheme.parsers.math.units import (
    POWERS_AFTER,
    POWERS_BEFORE,
    TEMPERATURES,
    TWO_WORD_STARTS,
    unit_name,
)
from markscheme.parsers.math.vocabulary import words

_SPELLS_UNIT = ("word", "letters", "symbol", "function")
_NEVER_UNIT = words("stop , = ) ] }")
_IN_CONSTANTS = words("number - * times / ^ ( ) { } frac sqrt")
_SUFFIXES = ("Ω", "Hg")
_RARE_SYMBOLS = words("B D G S t")  # byte, debye, gauss, siemens, tonne
_MAX_CONSTANT = 24
_MAX_LABEL_WORDS = 5
_ENDS_LABEL = words("for with without mod base up least most root power") | NUMBER_WORDS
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
    if cursor.kind in _NEVER_UNIT:
        return value
    start = cursor.index
    if cursor.accept("("):
        measured = read_measure(cursor, value) if cursor.kind == "word" else value
        if measured is not value and cursor.accept(")"):
            return measured
        cursor.index = start
        return value
    unit: Unit = ()
    inner_label = ""
    if isinstance(value, Quantity):
        unit, inner_label, value = value.unit, value.label, value.value
        if unit == DEGREE and cursor.token.text in TEMPERATURES:
            unit = ((TEMPERATURES[cursor.take().text], 1),)
    more = ((cursor.take().text, 1),) if cursor.kind == "currency" else read_unit(cursor)
    if more != unit:  # "$5 dollars" says it twice
        unit = tuple(sorted(unit + more))
    label = _label(cursor, after_unit=bool(more))
    if more and not label:
        label = _bracketed_label(cursor)
    label = f"{inner_label} {label}".strip()
    return Quantity(unit, label, (value,)) if unit or label else value


def bare_unit_place(cursor: Cursor) -> int | None:
    """The index of the `m` in `9.8 m`: letters after the constant here that may spell a unit."""
    for place in range(cursor.index, cursor.index + _MAX_CONSTANT):
        kind, text, _ = cursor.tokens[place]
        if kind not in _IN_CONSTANTS and text != "π":
            if text == "μ" and place > cursor.index:
                return place if unit_name(text + cursor.tokens[place + 1].text) else None
            if kind != "letters" or place == cursor.index:
                return None
            return place if unit_name(text) or cursor.tokens[place + 1].text == "Ω" else None
    return None


def at_substance(cursor: Cursor) -> bool:
    """At the HCl, CO_2 or H_2O that follows an amount."""
    kind, text, spaced = cursor.token
    diatomic = text in "HNO" and cursor.peek().kind == "_" and cursor.peek(2).text == "2"
    return kind == "letters" and spaced and text[0].isupper() and (len(text) > 1 or diatomic)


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
            hyphen = cursor.looking_at("-", "word") and not cursor.token.spaced  # foot-pound
            if hyphen or cursor.kind in ("*", "times"):
                cursor.take()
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
        if cursor.token.text in TEMPERATURES:
            return Powers([TEMPERATURES[cursor.take().text]])
        return Powers(["degree"])
    power = POWERS_BEFORE.get(cursor.token.text.lower(), 1)
    if power > 1:
        cursor.take()
        cursor.accept(".")
    if cursor.kind not in _SPELLS_UNIT:
        return None
    spelling = cursor.take().text
    if spelling in TWO_WORD_STARTS:
        cursor.accept("-")
    if cursor.kind in _SPELLS_UNIT and (
        spelling in TWO_WORD_STARTS or cursor.token.text in _SUFFIXES
    ):
        spelling += cursor.take().text
    name = unit_name(spelling)
    if name is None or cursor.kind == "_":  # the H of H_2O is no henry
        return None
    if spelling == "in" and cursor.kind == "word":  # "5 in total"
        return None
    above, _, below = name.partition("/")
    powers = Powers(dict.fromkeys(above.split("*"), power))
    if below:
        powers[below] = -power
    return powers


def _exponent(cursor: Cursor) -> int:
    if cursor.token.text in POWERS_AFTER:
        return POWERS_AFTER[cursor.take().text]
    if cursor.kind != "^":
        return 1
    for form in _POWER_FORMS:
        digits = cursor.peek(form.index("number")).text
        if cursor.looking_at(*form) and digits.isdigit() and len(digits) == 1:
            cursor.index += len(form)
            return -int(digits) if "-" in form else int(digits)
    return 1


def _label(cursor: Cursor, after_unit: bool) -> str:
    """Words that name a thing, or a unit that is not in our tables: photons/cm^2, mol H_2O."""
    label: list[str] = []
    while len(label) < _MAX_LABEL_WORDS:
        start, started = cursor.index, bool(label or after_unit)
        joins = cursor.kind in ("/", "*") or (cursor.kind == "-" and not cursor.token.spaced)
        joiner = cursor.take().text if started and joins else ""
        if not _at_label_word(cursor, bool(label), after_unit, joiner):
            cursor.index = start
            break
        label.append(joiner.strip("-*") + _label_word(cursor, in_unit=started))
    return " ".join(label)


def _label_word(cursor: Cursor, in_unit: bool) -> str:
    """One word, with its subscript or power. A lone `apples^2` is no unit, and is not read."""
    text = cursor.take().text
    word = text.lower()
    if word in POWERS_BEFORE:
        cursor.accept(".")
    if text.isupper() and cursor.looking_at("_", "number"):
        cursor.take()
        word += cursor.take().text
    power = _exponent(cursor) if in_unit or word in ("unit", "units") else 1
    return word if power == 1 or not in_unit else f"{word}^{power}"


def _bracketed_label(cursor: Cursor) -> str:
    """The remark in `4 N (attractive)`."""
    start = cursor.index
    if cursor.accept("(") and (label := _label(cursor, after_unit=False)) and cursor.accept(")"):
        return label
    cursor.index = start
    return ""


def _at_label_word(cursor: Cursor, after_word: bool, after_unit: bool, joiner: str) -> bool:
    kind, text, spaced = cursor.token
    if text.lower() in _ENDS_LABEL or qualifies(text.lower()):
        return False
    if kind == "letters":  # after a word, short runs are words too: "5 big dogs", "MeV/c"
        if joiner:
            return (joiner, text) == ("/", "c")
        after_count = after_word and cursor.peek(-1).kind == "number"  # the O of H_2O
        if after_unit and (at_substance(cursor) or (after_count and text[0].isupper())):
            return True
        return spaced and ((after_word and text not in ("x", "y", "n")) or _sayable(text))
    lone_letter = len(text) == 1 and text.isascii() and not (after_word or after_unit)
    return kind == "word" and (not lone_letter or text in _RARE_SYMBOLS)


def _sayable(letters: str) -> bool:
    """Three letters that look like a word, such as "dog", rather than a product."""
    return len(letters) == 3 and letters.islower() and letters[1] in "aeiou"
