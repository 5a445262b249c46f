"""What instructions count: words, sentences and paragraphs. Each takes time linear in the text."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from markscheme.lazy import regex
from markscheme.parsers.visible import visible

Rule: TypeAlias = Callable[..., object]
"""`rule(reply, **arguments)` is true if the reply keeps the instruction."""

# A rule's annotations say how its arguments are read from a row.
Relation: TypeAlias = Callable[[int, int], bool]
Text: TypeAlias = str
"""Never blank."""
Verbatim: TypeAlias = str
"""With its white space."""
Texts: TypeAlias = Sequence[str]
Words: TypeAlias = str
"""Text with a word in it."""
Language: TypeAlias = str
"""An ISO 639-1 code that the detector knows."""

RELATIONS: dict[str, Relation] = {
    "less than": operator.lt,
    "at most": operator.le,
    "exactly": operator.eq,
    "at least": operator.ge,
    "more than": operator.gt,
    "around": lambda count, target: abs(count - target) <= max(round(target / 10), 1),
}

# Scripts that leave no spaces, and the marks that `\w` would break a word at.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0e4e"
_SPACED = rf"[^\W_{_UNSPACED}]"
_LETTERS = f"{_SPACED}+(?:[{_MARKS}]+{_SPACED}*)*"
_WORD = regex(f"{_LETTERS}(?:['’-]{_LETTERS}){{0,3}}|[{_UNSPACED}]")
_LETTER = regex(r"[^\W_]")
_STOP = regex(r"""(?<![.!?])[.!?]+["'”’)\]}*]*(?=\s|$)|[。！？।]+""")
_ABBREVIATED = regex(
    r"(?i)(?<![\w.'’])(?:mrs?|ms|dr|prof|st|mt|jr|sr|vs|inc|ltd|co|[^\W\d_](?:\.[^\W\d_])*)\Z"
)
_HIDDEN_END = regex(
    r"(?<=[a-z]{2}[.!?])(?=[A-Z](?:[a-z]| ))|(?<=\w\.\.)\s|(?<=[a-z] I\.)\s|(?<=[a-z])\n\n(?=[A-Z])"
)
_LONGEST_ABBREVIATION = 8
_STRETCH, _STRETCHES = 100, 6
"""A long text's language is told from so many characters, at so many places."""


def words(text: str) -> list[str]:
    """As a person counts them: "don't" and "well-known" are one each, up to four parts."""
    return _WORD.findall(text)


def lower_words(text: str) -> list[str]:
    return words(text.lower().replace("’", "'"))


def has_content(text: str) -> bool:
    """A number, or more than one letter. Marks and what is drawn as nothing do not count."""
    letters = (letter[0] for letter in _LETTER.finditer(text) if visible(letter[0]))
    return next(letters, "").isdigit() or any(letters)


def occurrences(text: str, phrase: str, endings: bool = False) -> int:
    """As whole words, in any letter case. With `endings`, also in a plural or another tense."""
    pattern = re.escape(phrase.lower())
    if _is_spaced(phrase[0]):  # looking back from its end lets the search skip ahead
        pattern += f"(?<!{_SPACED}{pattern})"
    if _is_spaced(phrase[-1]):
        if endings:
            pattern += f"(?:{phrase[-1].lower()}?(?:ed|ing)|e?s|(?<=e)d|ly)?"
        pattern += f"(?!{_SPACED})"
    count = len(re.findall(pattern, text.lower()))
    if endings and phrase.endswith("y"):
        count += occurrences(text, f"{phrase[:-1]}ies") + occurrences(text, f"{phrase[:-1]}ied")
    return count


def _is_spaced(character: str) -> bool:
    return character.isalnum() and not re.match(f"[{_UNSPACED}\u0e00-\u0e7f]", character)


def stretches(text: str) -> list[str]:
    """The text, cut after each mark that ends a sentence. The "1." of a list is one too."""
    found, start = [], 0
    for stop in _STOP.finditer(text):
        at = stop.start()
        if stop[0].startswith(".."):
            continue
        if stop[0] == "." and _ABBREVIATED.search(text, max(at - _LONGEST_ABBREVIATION, 0), at):
            continue
        found.append(text[start : stop.end()])
        start = stop.end()
    return [piece.strip() for piece in (*found, text[start:]) if piece.strip()]


def sentences(text: str) -> list[str]:
    """Also cut where a policy might hide a sentence's end from `stretches`."""
    pieces = (piece for part in _HIDDEN_END.split(text) for piece in stretches(part))
    return [piece for piece in pieces if any(map(str.isalpha, piece))]


def divided(text: str, divider: str) -> list[str]:
    """The parts between dividers, or none if two dividers have nothing between them."""
    parts = [part.strip() for part in text.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else []


def paragraphs(text: str) -> list[str]:
    """Between blank lines."""
    return [part.strip() for part in re.split(r"\n[ \t\r]*\n", text) if part.strip()]


def language_of(text: str) -> str | None:
    """Its ISO 639-1 code, or None if it has no letters to tell by."""
    from langdetect import LangDetectException

    detector = _detectors().create()
    if (step := len(text) // _STRETCHES) > _STRETCH:
        text = " ".join(text[n * step : n * step + _STRETCH] for n in range(_STRETCHES))
    detector.append(text)
    try:
        return str(detector.detect()).partition("-")[0]
    except LangDetectException:
        return None


@cache
def known_languages() -> set[str]:
    return {code.partition("-")[0] for code in _detectors().get_lang_list()}


@cache
def _detectors() -> Any:
    """Our own, since detection is random and langdetect's shared factory has no seed."""
    from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_json_profile(
        [path.read_bytes() for path in sorted(Path(PROFILES_DIRECTORY).iterdir())]
    )
    factory.set_seed(0)
    return factory
