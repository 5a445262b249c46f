"""Exact match and token F1 as the SQuAD evaluation defines them, for comparing with papers."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Sequence

from markscheme.lazy import sealed
from markscheme.parsers.literals import printed_strings
from markscheme.parsers.plain import plain_items

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


@sealed
def exact_match(answer: str, *, gold: str | Sequence[str]) -> float:
    """1 if the answer equals an alias, but for case, punctuation and articles."""
    return float(_tokens(answer) in _aliases(gold))


@sealed
def token_f1(answer: str, *, gold: str | Sequence[str]) -> float:
    """The best F1 between the answer's words and an alias's."""
    given = _tokens(answer)
    return max((_f1(given, alias) for alias in _aliases(gold)), default=0.0)


def _f1(given: list[str], alias: list[str]) -> float:
    shared = (Counter(given) & Counter(alias)).total()
    return 2 * shared / (len(given) + len(alias)) if given and alias else float(given == alias)


def _aliases(gold: str | Sequence[str]) -> list[list[str]]:
    if isinstance(gold, str):
        gold = printed_strings(gold) or [gold]
    return [_tokens(alias) for alias in plain_items(gold) if alias is not None]


def _tokens(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()
