"""Letters that name the options of a multiple-choice question."""

from __future__ import annotations

import re
from typing import NamedTuple

_STYLING = re.compile(r"\\(?:text(?:bf|rm|it|circled)?|math(?:rm|bf)|mbox)\s*\{([^{}]*)\}")
_SPACING = re.compile(r"\\[ ,;:!]|\\q?quad|~|\*\*|(?<!\\)\$|\\[()\[\]]")
_MAY_HOLD_LETTER = re.compile(r"[A-J]|(?<![a-z\\])[a-j](?![a-z])")
_PREFIX = r"(?:(?i:options?|choices?|letter|answer)\s*:?\s*)?"
_LETTER = rf"{_PREFIX}(?:\(\s*[A-Ja-j]\s*\)|\[[A-J]\]|[A-J]\)?)"
_SEVERAL = re.compile(rf"{_LETTER}(?:(?:[\s,;&、，和]|and\b)*{_LETTER})*\.?")
_WITH_TEXT = re.compile(
    rf"{_PREFIX}(?:\(\s*([A-J])\s*\)[.:]?|([A-J])(?:[.:)]|\s-\s))\s*(.+)", re.DOTALL
)
_LETTER_LAST = re.compile(rf"(.+?)\s+(?:\(\s*{_PREFIX}([A-J])\s*\))\.?", re.DOTALL)
_ANOTHER = re.compile(
    r"\([A-J]\)|(?:\b(?:or|and|maybe)|[,/或])\s*[A-J]\b(?!')|\s[A-J][.):](?:\s|$)"
    r"|(?:^|\b(?i:actually|pick|choose|option|rather|(?:answer|it) is),? )[A-J]\.?$"
    r"|\b[A-J] is (?:right|correct)"
)
_TAKEN_BACK = re.compile(
    r"(?:is (?:not|wrong|incorrect|false)|or|[-+*/=<>] )\b|(?:is )?(?:not|wrong|incorrect)\.?$"
)
_REJECTING = re.compile(r"\b(?:not|never|but|except|than|eliminate|out|reject)$|n't$")
_IN_PROSE = re.compile(
    r"\(([A-J])\)|\b([A-J]) is (?:the )?(?:correct|right|best|answer)"
    r"|(?:\b(?:[Oo]ption|[Cc]hoice|is|be|or|and|not|choose|pick|select)\s|[是为选])"
    r"[\s*$]*([A-J])(?![\w'])"
    r"|^[\s*]*([A-J])(?=[.,:)]|\*\*| (?:is|because|since|or|and)\b)"
)
_NEGATED = re.compile(
    r"\b(?:not|never|wrong|incorrect|false|eliminate|except|anything but)\b|n't|不"
)


class Options(NamedTuple):
    letters: str
    """In the order written."""
    text: str = ""
    """The value or wording given beside a single letter."""


def read_options(text: str) -> Options | None:
    """`(B)`, `A, C`, `ACD` or `(C) 48`. None for anything else, such as `A or B`."""
    if not _MAY_HOLD_LETTER.search(text):
        return None
    plain = _plain(text)
    if _SEVERAL.fullmatch(plain):
        letters = re.sub(r"(?i:options?|choices?|letter|answer)|and|[^A-Ja-j]", "", plain).upper()
        return Options(letters)
    if match := _WITH_TEXT.fullmatch(plain):
        letter, rest = match[1] or match[2], match[3]
    elif (match := _LETTER_LAST.fullmatch(plain)) and not _REJECTING.search(match[1]):
        letter, rest = match[2], match[1]
    else:
        return None
    rivals = {found[0] for found in _ANOTHER.finditer(rest) if letter not in found[0]}
    return None if rivals or _TAKEN_BACK.match(rest) else Options(letter, rest.strip())


def offers_several(text: str) -> bool:
    """Whether this is a hedge between options, such as `A or B`."""
    guesses = [read_options(part) for part in re.split(r"\bor\b|[或/=]", _plain(text))]
    return all(guesses) and len({guess.letters for guess in guesses if guess}) > 1


def options_named(sentence: str) -> str | None:
    """The options that a sentence picks, joined as it joins them. None if it rejects any."""
    plain = _plain(re.split(r"\b(?:because|since)\b|, not\b", sentence)[0])
    letters = dict.fromkeys(match[match.lastindex or 0] for match in _IN_PROSE.finditer(plain))
    if not letters or _NEGATED.search(plain):
        return None
    letters |= dict.fromkeys(re.findall(r"(?<![\w°] )\b[B-H]\b", plain))
    return (" or " if " or " in plain else ", ").join(letters)


def _plain(text: str) -> str:
    text = text.replace("（", "(").replace("）", ")")
    if re.match(r"""\[['"]?[A-J]['"]?[],]""", text):  # a list from Python or JSON
        text = re.sub(r"""[][ '"]""", "", text)
    if "\\" in text:
        text = _STYLING.sub(r"\1", _STYLING.sub(r"\1", text))
    return " ".join(_SPACING.sub(" ", text).split()).strip("。")
