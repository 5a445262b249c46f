"""One spelling for each word, whatever its number, abbreviation or side of the Atlantic."""

from __future__ import annotations

import re
from functools import lru_cache

from markscheme.parsers.languages import english

MONTHS = english.MONTHS.split()

_USUAL = {word: str(rank) for rank, word in enumerate(english.ORDINALS.split(), 1)}
_USUAL |= {month[:3]: month for month in MONTHS}
_USUAL |= {x: row.split("/")[0] for row in english.SPELLINGS.split() for x in row.split("/")[1:]}
_MAX_WORD = 40


@lru_cache(maxsize=1 << 14)
def usual_spelling(word: str) -> str:
    """Takes a word in lower case. The result is for comparing, and need not be a word."""
    if word in _USUAL or len(word) > _MAX_WORD:
        return _USUAL.get(word, word)
    for pattern, replacement in english.RESPELLINGS:
        word = re.sub(pattern, replacement, word)
    return word


def spelled(text: str) -> frozenset[str]:
    """A table of words, each as `usual_spelling` gives it."""
    return frozenset(map(usual_spelling, text.split()))
