"""The role of each word that bears on an answer, merged from the tables in `languages/`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from markscheme.parsers import languages
from markscheme.parsers.languages import Role
from markscheme.parsers.languages.english import SHAPES

# English comes last, so that it wins where two tables share a spelling.
_OTHERS = [module.name for module in iter_modules(languages.__path__) if module.name != "english"]
_TABLES = [import_module(f"{languages.__name__}.{name}") for name in (*_OTHERS, "english")]
_LANGUAGES: list[dict[str, Role]] = [
    {word.replace("_", " "): role for role, words in table.WORDS.items() for word in words.split()}
    | dict.fromkeys(table.SCALES, "scale")
    for table in _TABLES
]

ROLES = {word: role for language in _LANGUAGES for word, role in language.items()}
SCALES: dict[str, int] = {word: n for table in _TABLES for word, n in table.SCALES.items()}
_SIZES = {word[0]: range(len(word), 0, -1) for word in sorted(ROLES, key=len) if not word.isascii()}
"""For each first character, the lengths that a word may have, longest first."""

UNSPACED = "\u3040-\ud7af"
"""Scripts whose words, or whose endings, have no space between them, as a character class."""

_HARMLESS = {
    *("plain", "counter", "article", "filler", "about", "preposition", "verb", "and", "times"),
    *("answer", "question", "final", "right", "option", "belief", "aside", "asking"),
}


def qualifies(word: str) -> bool:
    """Whether a word may change or withdraw a value beside it, as "not" and "squared" do."""
    if len(word) == 1 and word.isascii():  # more likely a variable or an element
        return False
    parts = segments(word) if is_unspaced(word[0]) else [word]
    return any(ROLES.get(part, "plain") not in _HARMLESS for part in parts)


def words_for(*roles: Role) -> list[str]:
    """The words with any of these roles, longest first, so that they can be tried in order."""
    return sorted((word for word, role in ROLES.items() if role in roles), key=len, reverse=True)


def in_known_language(words: Sequence[str], share: float = 0.4) -> bool:
    """Whether one language's table holds all the words, or `share` of them and at least two.

    One word alone may be in a table by chance.
    """
    counts = []
    for table in _LANGUAGES:
        # A Chinese, Japanese or Korean word counts twice, since it cannot match by chance.
        counts.append(sum(2 if is_unspaced(word[0]) else 1 for word in words if word in table))
    # English, the last table, also gets the words that only look English.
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
