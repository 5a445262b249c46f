"""What instructions count: words, sentences and paragraphs. Each takes time linear in the text."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeAlias

from markscheme.lazy import regex
from markscheme.parsers.visible import visible

Rule: TypeAlias = Callable[..., object]
"""`rule(reply, **arguments)` is true if the reply keeps the instruction."""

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


def words(text: str) -> list[str]:
    """The words as a person counts them: "don't" and "well-known" are one each (up to 4 parts)."""
    return _WORD.findall(text)


def lower_words(text: str) -> list[str]:
    return words(text.lower().replace("’", "'"))


def has_content(text: str) -> bool:
    """Whether it has a number or at least two letters. Invisible characters do not count."""
    letters = (letter[0] for letter in _LETTER.finditer(text) if visible(letter[0]))
    return next(letters, "").isdigit() or any(letters)


def occurrences(text: str, phrase: str, endings: bool = False) -> int:
    """How often the phrase occurs as whole words, in any letter case.

    With `endings`, a plural or another tense counts too.
    """
    pattern = re.escape(phrase.lower())
    if _is_spaced(phrase[0]):  # a lookbehind at the start would make the search much slower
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


def loose_sentences(text: str) -> list[str]:
    """The text, cut after each mark that ends a sentence. The "1." of a list counts as one."""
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
    """Stricter: it also cuts where a policy might hide a sentence's end, as in "rains.It"."""
    pieces = (piece for part in _HIDDEN_END.split(text) for piece in loose_sentences(part))
    return [piece for piece in pieces if any(map(str.isalpha, piece))]


def divided(text: str, divider: str) -> list[str]:
    """The parts between dividers, or none if two dividers have nothing between them."""
    parts = [part.strip() for part in text.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else []


def paragraphs(text: str) -> list[str]:
    """The parts between blank lines."""
    return [part.strip() for part in re.split(r"\n[ \t\r]*\n", text) if part.strip()]
