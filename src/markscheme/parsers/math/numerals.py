"""Numbers as written: decimals, repeating decimals, mixed numbers, other bases and times."""

from __future__ import annotations

import re
from fractions import Fraction

from markscheme.limits import MAX_BITS, LimitError
from markscheme.parsers.lexicon import SCALES
from markscheme.parsers.math.cursor import Cursor, UnreadableError
from markscheme.parsers.math.tree import Clock, Node, Number, Numeral, Rational, magnitude
from markscheme.parsers.math.vocabulary import words

_REPEATS = re.compile(r"([0-9]{0,8}?)(?:([0-9])\2{2,}|([0-9]{2,12}?)\3+)")
_ENDS_LITERAL = words("stop } ) ] , + - * / ^ = sqrt")
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th")
_CLOSERS = {"{": "}", "(": ")"}
_MIXED_FORMS = (
    ("frac", "{", "number", "}", "{", "number", "}"),
    ("frac", "number", "number"),
    ("frac", "number", "{", "number", "}"),
    ("number", "/", "number"),
)


def literal(text: str) -> Number:
    """The number that digits, with an optional point and exponent, stand for."""
    if text.isdigit():
        return Number(int(text))
    mantissa, _, exponent = text.lower().partition("e")
    whole, point, places = mantissa.partition(".")
    if not (whole + places).isdigit():
        raise UnreadableError(f"did not expect {text[:20]!r}")
    step = Fraction(1, 10 ** len(places))
    digits = len((whole + places).lstrip("0"))
    value = Fraction(int(whole + places), step.denominator)
    number = Number(value, step, digits) if point and places else Number(value)
    return times_power_of_ten(number, int(exponent)) if exponent else number


def times_power_of_ten(number: Number, exponent: int) -> Number:
    if abs(exponent) * 10 > MAX_BITS * 3:  # a decimal digit is about 10/3 bits
        raise LimitError(f"a number is larger than the limit of {MAX_BITS:,} bits")
    return scaled(number, Fraction(10) ** exponent)


def scaled(number: Number, factor: Rational) -> Number:
    return Number(number.value * factor, number.step * magnitude(factor), number.digits)


def read_number(cursor: Cursor) -> Node:
    """A number, with whatever after it belongs to the same literal."""
    if cursor.peek().kind in _ENDS_LITERAL:
        return literal(cursor.take().text)
    if found := _in_base(cursor) or _time_of_day(cursor):
        return found
    text = cursor.take().text
    if "." in text and "e" not in text.lower() and (repeating := _repeating(cursor, text)):
        return repeating
    number = literal(text)
    if text.isdigit():
        number = _mixed(cursor, number)
        _skip_ordinal_ending(cursor)
    while cursor.kind == "word" and cursor.token.text.lower() in SCALES:
        number = scaled(number, SCALES[cursor.take().text.lower()])
    return number


def _mixed(cursor: Cursor, whole: Number) -> Number:
    """`whole` plus the proper fraction that follows it, if one does: 4 3/4."""
    if cursor.looking_at("frac", "number") and len(cursor.peek().text) == 2:
        cursor.index += 1
        cursor.split_first_character()
        cursor.index -= 1
    if cursor.kind not in ("frac", "number"):
        return whole
    for form in _MIXED_FORMS:
        if cursor.looking_at(*form) and cursor.peek(len(form)).kind != "^":
            parts = [cursor.peek(n).text for n, kind in enumerate(form) if kind == "number"]
            if all(part.isdigit() for part in parts) and int(parts[0]) < int(parts[1]):
                cursor.index += len(form)
                return Number(whole.value + Fraction(int(parts[0]), int(parts[1])))
    return whole


def _skip_ordinal_ending(cursor: Cursor) -> None:
    for form in (("letters",), ("word",), ("^", "word"), ("^", "{", "word", "}")):
        ending = cursor.peek(len(form) // 2)
        if ending.text in _ORDINAL_ENDINGS and cursor.looking_at(*form):
            cursor.index += len(form)
            return


def _repeating(cursor: Cursor, text: str) -> Number | None:
    r"""The decimal `text` with the repeating digits after it: 0.1\overline{6}, 0.1(6), 0.1666..."""
    whole, _, fixed = text.partition(".")
    alone = cursor.index == 1 and cursor.peek(3).kind == "stop" and not cursor.token.spaced
    if cursor.kind == "bar" or (cursor.looking_at("(", "number", ")") and (alone or not fixed)):
        cursor.accept("bar")
        period = _digits(cursor)
    elif cursor.accept("dot"):  # dots stand over the first and last digits of the period
        period = _digits(cursor)
        if cursor.looking_at("number", "dot"):
            period += _digits(cursor)
        if cursor.accept("dot"):
            period += _digits(cursor)
    elif cursor.token.text == "…":
        cursor.take()
        if not (match := _REPEATS.fullmatch(fixed)):
            return literal(text)
        fixed, period = match[1], match[2] or match[3]
    else:
        return None
    tail = Fraction(int(period), 10 ** len(period) - 1)
    return Number((int(whole + fixed or "0") + tail) / 10 ** len(fixed))


def _digits(cursor: Cursor) -> str:
    closer = None
    if cursor.kind in _CLOSERS:
        closer = _CLOSERS[cursor.take().kind]
    text = cursor.expect("number").text
    if not text.isdigit():
        raise cursor.unexpected()
    if closer:
        cursor.expect(closer)
    return text


def _in_base(cursor: Cursor) -> Node | None:
    """1011_2, 2A_{16}, 617 (base 8) or 617 in base 8."""
    start = cursor.index
    digits = cursor.take().text
    while cursor.kind in ("number", "letters") and not cursor.token.spaced:
        if cursor.kind == "letters" and not (cursor.token.text.isupper() and _names_hex(cursor)):
            break
        digits += cursor.take().text
    if (base := read_base(cursor)) is None:
        cursor.index = start
        return None
    return numeral(digits, base)


def _names_hex(cursor: Cursor) -> bool:
    """Whether a subscript above ten follows, so that 2A_{16} is a numeral and 2A_1 a product."""
    ahead = [token.text for token in cursor.tokens[cursor.index : cursor.index + 12]]
    if "_" not in ahead:
        return False
    after = [text for text in ahead[ahead.index("_") + 1 :] if text != "{"]
    return bool(after) and after[0] in ("12", "16")


def read_base(cursor: Cursor) -> int | None:
    """The base written after some digits, if one is."""
    start = cursor.index
    subscript = cursor.accept("_")
    closers = [end for sign, end in _CLOSERS.items() if cursor.accept(sign)]
    cursor.accept_word("in")
    named = cursor.accept_word("base")
    if (subscript or named) and cursor.kind in ("number", "spelled"):
        base = cursor.take().text
        if base.isdigit() and all(cursor.accept(end) for end in reversed(closers)):
            return int(base)
    cursor.index = start
    return None


def numeral(digits: str, base: int) -> Node:
    if not 2 <= base <= 36 or any(d != "." and int(d, 36) >= base for d in digits if d.isalnum()):
        raise UnreadableError(f"{digits[:20]} is not a numeral in base {base}")
    return Numeral(digits.upper().lstrip("0") or "0", base)


def clock_at(cursor: Cursor) -> Clock | None:
    """The time that the next three tokens spell, such as 9:05. The cursor does not move."""
    if not cursor.looking_at("number", ":", "number") or cursor.peek(3).kind == ":":
        return None
    hour, minute = cursor.token.text, cursor.peek(2).text
    if not ((hour + minute).isdigit() and len(hour) <= 2 and len(minute) == 2):
        return None
    return Clock(int(hour), int(minute)) if int(hour) <= 24 and int(minute) < 60 else None


def _time_of_day(cursor: Cursor) -> Clock | None:
    """A time that cannot be a ratio: it has a.m. or p.m., or a leading zero."""
    clock, length = clock_at(cursor), 3
    padded = cursor.token.text[0] == "0" or cursor.peek(2).text[0] == "0"
    if clock is None:
        if not (cursor.token.text.isdigit() and 1 <= int(cursor.token.text[:3]) <= 12):
            return None
        clock, length, padded = Clock(int(cursor.token.text), 0), 1, False
    after = cursor.peek(length)
    if after.kind == "pm":  # the sign ±
        return None
    if after.text in ("am", "pm") and (after.kind == "word" or after.spaced or length > 1):
        cursor.index += length + 1
        return clock._replace(half=after.text)
    if not padded:
        return None
    cursor.index += length
    return clock
