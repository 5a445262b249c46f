"""Text as a list of words in one spelling, so that matches are of whole words only."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from markscheme.checkers.text.given_names import GIVEN_NAMES
from markscheme.checkers.text.spelling import MONTHS, spelled, usual_spelling
from markscheme.parsers.math.number_words import CARDINALS, SCALES, read_number_words

FUNCTION_WORDS = spelled(
    "of in on at to for from by with and or as is are was were be it its his her their your that "
    "this they he she between during about around approximately roughly circa c over"
)
LOST_SPACE = "\u00a0"
"""The gap between two words that had run together."""

_ARTICLES = spelled("a an the")
_LETTERED = spelled("vitamin type group class hepatitis plan grade letter series")
_KEYS = spelled("major minor flat sharp")
_ROUND = {"dozen": "12", "hundred": "100", "thousand": "1000", "million": "1000000"}
_RANKS = {"i": "1", "v": "5"}
_UNDECOMPOSED = str.maketrans(
    {"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "ð": "d", "ı": "i", "’": "'", "−": "-"}
    | {"æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "≠": " not "}
    | {raised: f"^{raised}" for raised in "¹²³⁴⁵⁶⁷⁸⁹⁰"}
    | {fraction: f" {fraction}" for fraction in "¼½¾⅓⅔"}
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b")
_RUN_TOGETHER = re.compile(r"(?<=[a-z]{2})(?<!Mac)(?=[A-Z][a-z])")
_COUNTRIES = {"US": "United States", "UK": "United Kingdom"}
_COUNTRY = re.compile(r"\b(?:U\.?(?:S(?:\.?A)?|K)|[Uu]sa|[Uu]k)\b(?!\.S)")
_TOKEN = re.compile(
    r"(?P<number>(?:(?<![^\s(])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?)"
    r"(?:(?:st|nd|rd|th)\b|(?P<decade>'?s\b))?"
    r"|(?P<initials>(?:[A-Z]\.){2,}|[ap]\.m\.)"
    r"|(?P<word>[\u3040-\u30ff\u4e00-\u9fff]|[&%]"
    r"|(?:(?<=\b[A-Za-z])|(?<=\b[Aa][Bb]))(?:[+#♯♭]+(?!\w)|-(?=\.?$))"
    r"|(?:[^\W\d_\u3040-\u30ff\u4e00-\u9fff]|[\u0900-\u0dff])+(?:'[^\W\d_]+)*)"
)


class Word(NamedTuple):
    text: str
    capital: bool
    gap: str
    """The punctuation and spaces before it."""
    article: bool = False
    """An article before it was dropped."""

    @property
    def is_number(self) -> bool:
        return self.text[-1].isdecimal()


class Match(NamedTuple):
    """The words of a text that say an alias."""

    start: int
    end: int
    how: str
    exact: bool = False
    """Another spelling of the whole alias, rather than a part or a rewording of it."""


def texts(phrase: Sequence[Word]) -> tuple[str, ...]:
    return tuple(word.text for word in phrase)


def split_words(text: str) -> list[Word]:
    """Case, accents, articles, plurals and the spelling of numbers make no difference."""
    if not text.isascii():
        text = _without_accents(text)
    text = _ISO_DATE.sub(lambda m: f"{m[3]} {MONTHS[int(m[2]) - 1]} {m[1]}", text)
    text = _COUNTRY.sub(lambda m: _COUNTRIES[m[0].upper().replace(".", "")[:2]], text)
    text = _RUN_TOGETHER.sub(LOST_SPACE, text)
    found, end = [], 0
    for match in _TOKEN.finditer(text):
        if match["number"]:
            spelling = _digits(Decimal(match["number"].replace(",", "")))
            spelling += "s" if match["decade"] else ""
        else:
            spelling = match[0].casefold().replace(".", "").removesuffix("'s").replace("'", "")
        found.append(Word(spelling, match[0][0].isupper(), text[end : match.start()]))
        end = match.end()
    respelled = [Word(usual_spelling(w.text), w.capital, w.gap) for w in _with_digits(found)]
    return _without_articles(respelled)


def _without_accents(text: str) -> str:
    """In pieces, since normalising takes quadratic time on a long run of accents."""
    text = text.translate(_UNDECOMPOSED)
    pieces = (unicodedata.normalize("NFKD", text[n : n + 64]) for n in range(0, len(text), 64))
    return _ACCENTS.sub("", "".join(pieces))


def _digits(number: Decimal) -> str:
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _with_digits(found: list[Word]) -> list[Word]:
    result: list[Word] = []
    index = 0
    while index < len(found):
        word, used = found[index], 1
        if word.text in CARDINALS:
            run = [word.text]
            for following in found[index + 1 : index + 16]:
                if following.gap not in (" ", "-"):
                    break
                run.append(following.text)
            value, used = read_number_words(run) or (0, 1)
            word = word._replace(text=_digits(Decimal(value.numerator) / value.denominator))
        elif word.text in SCALES and result and result[-1].is_number and word.gap == " ":
            amount = result.pop()
            word = amount._replace(text=_digits(Decimal(amount.text[:40]) * SCALES[word.text]))
        elif word.text in _ROUND and (not result or result[-1].text == "a"):
            word = word._replace(text=_ROUND[word.text])
        elif word.text in _RANKS and result and word.gap == " " and _is_ranked(result[-1]):
            word = word._replace(text=_RANKS[word.text])
        result.append(word)
        index += used
    return result


def _is_ranked(word: Word) -> bool:
    """As in Henry V and World War I."""
    return word.text == "war" or usual_spelling(word.text) in GIVEN_NAMES


def _without_articles(found: list[Word]) -> list[Word]:
    kept: list[Word] = []
    gaps: list[str] = []
    for index, word in enumerate(found):
        if word.text in _ARTICLES and _is_article(found, index):
            gaps.append(word.gap)
        else:
            gap = "".join([*gaps, word.gap])
            kept.append(word._replace(gap=gap, article=True) if gaps else word)
            gaps.clear()
    return kept


def _is_article(found: list[Word], index: int) -> bool:
    """The A of "vitamin A" or of "A minor" is none."""
    if index + 1 == len(found) or found[index + 1].gap.strip(" \"'*“" + LOST_SPACE):
        return False
    word, following = found[index : index + 2]
    if word.text != "a":
        return True
    if following.text in _KEYS and (word.capital or len(found) == 2):
        return False
    stands_out = word.capital and not following.capital and word.gap == " "
    return not index or not (stands_out or found[index - 1].text in _LETTERED)
