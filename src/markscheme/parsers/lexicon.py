"""What each word does to an answer beside it, merged from the tables in `languages/`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from markscheme.parsers import languages
from markscheme.parsers.languages import Role
from markscheme.parsers.languages.english import SHAPES

_NAMES = sorted((module.name for module in iter_modules(languages.__path__)), key="english".__eq__)
_TABLES = [import_module(f"{languages.__name__}.{name}") for name in _NAMES]
_LANGUAGES: list[dict[str, Role]] = [
    {word.replace("_", " "): role for role, words in table.WORDS.items() for word in words.split()}
    | dict.fromkeys(table.SCALES, "scale")
    for table in _TABLES
]

ROLES = {word: role for language in _LANGUAGES for word, role in language.items()}
SCALES: dict[str, int] = {word: n for table in _TABLES for word, n in table.SCALES.items()}
_SIZES = {word[0]: range(len(word), 0, -1) for word in sorted(ROLES, key=len) if not word.isascii()}

UNSPACED = "\u3040-\ud7af"
"""Scripts whose words, or whose endings, have no space between them, as a character class."""

_HARMLESS = {
    "plain",
    "counter",
    "article",
    "filler",
    "about",
    "preposition",
    "verb",
    "and",
    "times",
}
_HARMLESS |= {"answer", "question", "final", "right", "option", "belief", "aside", "asking"}


def qualifies(word: str) -> bool:
    """Whether a word may change or withdraw a value, and so cannot be skipped as what it counts."""
    if len(word) == 1 and word.isascii():  # more likely a variable or an element
        return False
    parts = segments(word) if is_unspaced(word[0]) else [word]
    return any(ROLES.get(part, "plain") not in _HARMLESS for part in parts)


def words_for(*roles: Role) -> list[str]:
    """The longest first, so that they can be tried in order."""
    return sorted((word for word, role in ROLES.items() if role in roles), key=len, reverse=True)


def in_known_language(words: Sequence[str], share: float = 0.4) -> bool:
    """Whether one table holds them all, or that share and more than one, which may be chance."""
    # A word of Chinese, Japanese or Korean is no chance, and stands for much unknown text.
    counts = [sum(1 + is_unspaced(w[0]) for w in words if w in table) for table in _LANGUAGES]
    counts[-1] += sum(word not in ROLES and bool(re.fullmatch(SHAPES, word)) for word in words)
    return max(counts) >= min(len(words), max(share * len(words), 2))


def is_unspaced(character: str) -> bool:
    return "\u3040" <= character <= "\ud7af"


def segments(run: str) -> list[str]:
    """Cut text without spaces into the longest words of the tables, and the stretches between."""
    pieces, start, at = [], 0, 0
    while at < len(run):
        size = next((n for n in _SIZES.get(run[at], ()) if run[at : at + n] in ROLES), 0)
        if size:
            pieces += [run[start:at], run[at : at + size]]
            start = at + size
        at += size or 1
    return [piece for piece in (*pieces, run[start:]) if piece]
