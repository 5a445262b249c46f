"""Text as a list of words in one spelling, so that matches are of whole words only."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from markscheme.parsers.math.number_words import CARDINALS, SCALES, read_number_words
from markscheme.parsers.math.vocabulary import spellings, words

MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_ORDINALS = [
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    "sixth",
    "seventh",
    "eighth",
    "ninth",
    "tenth",
    "eleventh",
    "twelfth",
    "thirteenth",
    "fourteenth",
    "fifteenth",
    "sixteenth",
    "seventeenth",
    "eighteenth",
    "nineteenth",
    "twentieth",
]
_SYNONYMS = {word: str(rank) for rank, word in enumerate(_ORDINALS, 1)}
_SYNONYMS |= {month[:3]: month for month in MONTHS} | {"sept": "september"}
_SYNONYMS |= spellings(
    {
        "and": "&",
        "percent": "% pct",
        "saint": "st",
        "mount": "mt",
        "doctor": "dr",
        "junior": "jr",
        "senior": "sr",
        "bc": "bce",
        "ad": "ce",
        "kilometer": "km kilometre kilometres",
        "meter": "metre metres",
        "foot": "ft feet",
        "pound": "lb lbs",
        "versus": "vs",
        "2": "ii",
        "3": "iii",
        "4": "iv",
        "6": "vi",
        "7": "vii",
        "8": "viii",
    }
)
_ARTICLES = words("a an the")
_UNDECOMPOSED = str.maketrans(
    {"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "ð": "d", "ı": "i", "’": "'", "−": "-"}
    | {"æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b")
_LOST_SPACE = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_COUNTRIES = {"US": "United States", "UK": "United Kingdom"}
_COUNTRY = re.compile(r"\bU\.?(?:S(?:\.?A)?|K)\b")
_TOKEN = re.compile(
    r"(?P<number>(?:(?<![^\s(])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?)"
    r"(?:(?:st|nd|rd|th)\b|(?P<decade>'?s\b))?"
    r"|(?P<initials>(?:[A-Z]\.){2,}|[ap]\.m\.)"
    r"|(?P<word>[\u3040-\u30ff\u4e00-\u9fff]|(?<=\b[A-Z])[+#]+(?!\w)|[&%]"
    r"|(?:[^\W\d_\u3040-\u30ff\u4e00-\u9fff]|[\u0900-\u0dff])+(?:'[^\W\d_]+)*)"
)


class Word(NamedTuple):
    text: str
    capital: bool
    gap: str
    """The punctuation and spaces before it."""

    @property
    def is_number(self) -> bool:
        return self.text[-1].isdigit()


def split_words(text: str) -> list[Word]:
    """Case, accents, articles, plurals and the spelling of numbers make no difference."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.translate(_UNDECOMPOSED)))
    text = _ISO_DATE.sub(lambda m: f"{m[3]} {MONTHS[int(m[2]) - 1]} {m[1]}", text)
    text = _LOST_SPACE.sub(
        " ", _COUNTRY.sub(lambda m: _COUNTRIES[m[0][:3].replace(".", "")[:2]], text)
    )
    found, end = [], 0
    for match in _TOKEN.finditer(text):
        if match["number"]:
            spelling = _digits(Decimal(match["number"].replace(",", "")))
            spelling += "s" if match["decade"] else ""
        else:
            spelling = match[0].casefold().replace(".", "").removesuffix("'s").replace("'", "")
        found.append(Word(spelling, match[0][0].isupper(), text[end : match.start()]))
        end = match.end()
    return _without_articles([_stemmed(word) for word in _with_digits(found)])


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
        result.append(word)
        index += used
    return result


def _stemmed(word: Word) -> Word:
    text = _SYNONYMS.get(word.text, word.text)
    if len(text) > 3 and text[-1] == "s" and text[-2] not in "siu0":
        text = text[:-3] + "y" if text.endswith("ies") and len(text) > 5 else text[:-1]
    return word if text is word.text else word._replace(text=text)


def _without_articles(found: list[Word]) -> list[Word]:
    """The A of "vitamin A" is no article."""
    kept, gap = [], ""
    for index, word in enumerate(found):
        last = index + 1 == len(found) or found[index + 1].gap.strip(" \"'*“") != ""
        if (
            word.text in _ARTICLES
            and not last
            and not (word.text == "a" and word.capital and index)
        ):
            gap += word.gap
        else:
            kept.append(word._replace(gap=gap + word.gap) if gap else word)
            gap = ""
    return kept
