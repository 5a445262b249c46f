"""Text as a list of words in one spelling, so that matches are of whole words only."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple

from markscheme.checkers.text.spelling import MONTHS, spelled, usual_spelling
from markscheme.parsers.answers.normal import normalised
from markscheme.parsers.languages import english
from markscheme.parsers.lexicon import SCALES, UNSPACED, is_unspaced
from markscheme.parsers.math.number_words import CARDINALS, read_number_words
from markscheme.parsers.math.units import unit_name

FUNCTION_WORDS = spelled(english.FUNCTION_WORDS)

_ARTICLES = spelled("a an the")
_LETTERED = spelled("vitamin type group class hepatitis plan grade letter series")
_KEYS = spelled("major minor flat sharp")
_RANKS = {"i": "1", "v": "5"}
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_UNDECOMPOSED = str.maketrans("øłđðı", "olddi") | str.maketrans({"æ": "ae", "œ": "oe"})
_ACCENTS = re.compile("[\u0300-\u036f.']")
_LETTER = rf"(?:[^\W\d_{UNSPACED}²³¹⁰-⁹¼-¾⅐-⅞]|[\u0300-\u036f\u0900-\u0dff])"
_TOKEN = re.compile(
    rf"""(?P<date>\b\d{{4}}-(?:0[1-9]|1[0-2])-[0-3]\d\b)
      | (?P<number>(?:(?<![^\s(])-)?
          (?:(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?|(?<![^\s(-])\.\d+))
        (?:(?:st|nd|rd|th)\b|:00(?=\ ?[apAP]\.?[mM])|(?P<decade>'?s\b))?
      | (?P<country>\b(?:U\.?(?:S(?:\.?A)?|K)|[Uu]sa|[Uu]k)\b(?!\.S))
      | (?:[A-Z]\.){{2,}} | [ap]\.m\. | [{UNSPACED}&%≠¼-¾⅐-⅞] | [²³¹⁰-⁹]+
      | (?:(?<=\b[A-Za-z])|(?<=\b[Aa][Bb])|(?<=[A-Za-z]\d))(?:[+\#♯♭]+(?!\w)|-(?=\.?$))
      # A capital after two small letters starts a word, as where a space was lost.
      | {_LETTER}(?:(?!(?<=[a-z]{{2}})(?<!Mac)[A-Z][a-z])(?:(?<!\b[ld])')?{_LETTER})*""",
    re.VERBOSE,
)


class Word(NamedTuple):
    text: str
    capital: bool
    gap: str
    """The punctuation and spaces before it."""
    start: int
    end: int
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
    """Case, accents, articles, plurals and the spelling of numbers and units make no difference."""
    if not text.isascii():
        text = normalised(text).translate(_SUBSCRIPTS)
    found: list[Word] = []
    for match in _TOKEN.finditer(text):
        gap = text[found[-1].end if found else 0 : match.start()]
        for spelling in _spellings(match, found[-1] if found else None, gap):
            found.append(Word(spelling, match[0][0].isupper(), gap, *match.span()))
            gap = " "
    return _without_articles([w._replace(text=usual_spelling(w.text)) for w in _with_digits(found)])


def _spellings(match: re.Match[str], last: Word | None, gap: str) -> Iterator[str]:
    written = match[0]
    if match["date"]:
        year, month, day = map(int, written.split("-"))
        yield from (str(day), MONTHS[month - 1], str(year))
    elif match["country"]:
        yield from ("united", "kingdom" if "k" in written.lower() else "states")
    elif match["number"]:
        digits = _digits(Decimal(match["number"].replace(",", "")))
        if match["decade"]:
            digits += "s"
        if last and gap == "-" and len(written) == 2 and re.fullmatch(r"[12]\d{3}", last.text):
            digits = last.text[:2] + written  # 1962-64
        yield digits
    elif last and last.is_number and gap in ("", " ") and written != "in" and unit_name(written):
        yield str(unit_name(written))
    elif written.isascii():
        yield _ACCENTS.sub("", written.lower().removesuffix("'s"))
    elif written[0] in "²³¹⁰⁴⁵⁶⁷⁸⁹":
        yield from ("^", unicodedata.normalize("NFKC", written))
    elif written == "≠":
        yield "not"
    elif is_unspaced(written[0]):
        yield written
    else:  # normalising takes quadratic time on a long run of accents
        plain = unicodedata.normalize("NFKD", written[:256].casefold().removesuffix("'s"))
        yield _ACCENTS.sub("", plain.translate(_UNDECOMPOSED)) or written


def _digits(number: Decimal) -> str:
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _with_digits(found: list[Word]) -> list[Word]:
    """The words, with numbers in digits: "twenty-one", "3.5 million" and the V of "Henry V"."""
    result: list[Word] = []
    index = 0
    while index < len(found):
        word, used = found[index], 1
        if word.text in CARDINALS:
            ahead = takewhile(lambda w: w.gap in (" ", "-"), found[index + 1 : index + 16])
            run = re.sub(r" half-.*", "", word.text + "".join(w.gap + w.text for w in ahead))
            value, used = read_number_words(re.split("[ -]", run)) or (0, 1)  # not "half-brothers"
            digits = _digits(Decimal(value.numerator) / value.denominator)
            word = word._replace(text=digits, end=found[index + used - 1].end)
        elif word.text in SCALES and result and result[-1].is_number and word.gap in ("", " "):
            if re.fullmatch(r"[-\d.]{1,40}", result[-1].text):
                digits = _digits(Decimal(result[-1].text) * SCALES[word.text])
                word = result.pop()._replace(text=digits, end=word.end)
        elif word.text in SCALES and word.text.isascii():
            word = word._replace(text=str(SCALES[word.text]))
        elif word.text in _RANKS and result and word.gap == " ":  # Henry V, World War I
            name = result[-1]
            if name.text == "war" or (name.capital == word.capital and len(name.text) > 3):
                word = word._replace(text=_RANKS[word.text])
        result.append(word)
        index += used
    return result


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
    """Whether an "a", "an" or "the" is an article. The A of "vitamin A" or "A4" is not."""
    if index + 1 == len(found) or found[index + 1].gap.strip(" \"'*"):
        return False
    word, following = found[index : index + 2]
    if word.text != "a":
        return True
    if not following.gap or (following.text in _KEYS and (word.capital or len(found) == 2)):
        return False
    stands_out = word.capital and not following.capital and word.gap == " "
    return not index or not (stands_out or found[index - 1].text in _LETTERED)
