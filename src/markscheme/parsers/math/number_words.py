"""Numbers in words, from "twelve" to "two and three quarters" and 二十八."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from fractions import Fraction

from markscheme.parsers.lexicon import SCALES
from markscheme.parsers.math.tree import Rational

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_PARTS = "third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"

CARDINALS = {word: value for value, word in enumerate(_SMALL.split())}
CARDINALS |= {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)}
_DENOMINATORS = {word: value for value, word in enumerate(_PARTS.split(), start=3)}
_DENOMINATORS |= {"quarter": 4, "sixteenth": 16, "twentieth": 20, "hundredth": 100}
_DENOMINATORS |= {"thousandth": 1000}
_DENOMINATORS |= {word + "s": value for word, value in _DENOMINATORS.items()}
_DENOMINATORS |= {"half": 2, "halves": 2}
NUMBER_WORDS = frozenset({*CARDINALS, *SCALES, *(word + "s" for word in (*SCALES, "ten"))})
NUMBER_WORDS |= {word for word in _DENOMINATORS if word.endswith("s")} - {"quarters"}

_CHINESE_DIGITS = "零一二三四五六七八九"
_CHINESE = re.compile("(?:(D)百(?=.十|$))?(?:(D)?(十))?(D)?".replace("D", f"[{_CHINESE_DIGITS}]"))


def read_number_words(words: Sequence[str]) -> tuple[Rational, int] | None:
    """The number that these lower-case words start with, and how many words it takes."""
    value, used = _whole(words)
    if not used:
        return None
    rest = words[used:]
    if rest and rest[0] in _DENOMINATORS:
        return Fraction(value, _DENOMINATORS[rest[0]]), used + 1
    if len(rest) > 2 and rest[0] == "and" and rest[2] in _DENOMINATORS:
        top = 1 if rest[1] == "a" else CARDINALS.get(rest[1])
        if top:
            scales = [SCALES[word] for word in rest[3:4] if word in SCALES]
            mixed = value + Fraction(top, _DENOMINATORS[rest[2]])
            return mixed * math.prod(scales), used + 3 + len(scales)
    if rest and rest[0] == "point":
        places = 0
        while places + 1 < len(rest) and CARDINALS.get(rest[places + 1], 10) < 10:
            places += 1
            value = 10 * value + CARDINALS[rest[places]]
        if places:
            return Fraction(value, 10**places), used + places + 1
    return value, used


def read_chinese_number(text: str) -> Rational | None:
    """A whole number below a thousand, or a fraction of two such: 八分之三."""
    bottom, of, top = text.partition("分之")
    if of:
        parts = read_chinese_number(top), read_chinese_number(bottom)
        return Fraction(parts[0], parts[1]) if parts[0] and parts[1] else None
    if not text or not (match := _CHINESE.fullmatch(text)):
        return None
    hundreds, tens, ten, ones = match.groups()
    digits = (hundreds or "零", tens or ("一" if ten else "零"), ones or "零")
    return int("".join(str(_CHINESE_DIGITS.index(digit)) for digit in digits))


def _whole(words: Sequence[str]) -> tuple[int, int]:
    total = group = used = 0
    room = 100  # the next cardinal must be below this: "twenty one", but not "one twenty"
    for index, word in enumerate(words):
        if CARDINALS.get(word, room) < room:
            group += CARDINALS[word]
            room = 10 if CARDINALS[word] >= 20 else 0
        elif word == "hundred" and 0 < group < 100:
            group, room = group * 100, 100
        elif word in SCALES and group:
            total, group, room = total + group * SCALES[word], 0, 100
        elif word == "and" and room == 100 and used:
            continue
        else:
            break
        used = index + 1
    return total + group, used
