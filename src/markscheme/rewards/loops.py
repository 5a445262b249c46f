"""How much of a text the model had already written."""

from __future__ import annotations

from collections import defaultdict
from itertools import groupby, pairwise

from markscheme.lazy import regex
from markscheme.parsers.visible import visible

_UNSPACED = "\u3040-\u9fff"
_HAS_UNSPACED = regex(f"[{_UNSPACED}]")
_LONGEST_WORD = 80
_PIECE = regex(
    rf"[{_UNSPACED}]{{1,2}}\W?|(?:\\?[^\W\d{_UNSPACED}]{{1,12}}|\d{{1,8}})[^\w\\]{{0,4}}|.\W{{0,7}}"
)
"""About a word's worth of a text that has no spaces."""
_WORD = regex(rf"[^\w\\]*(?:[^\W\d_]{{2,}}|[{_UNSPACED}])\W*")
_RECENT = 64
"""A word is fresh if it is none of this many before it."""
_ROUNDS = 16
"""Fewer may be honest work that goes through its cases."""


def repeated_share(text: str, length: int) -> float:
    """The share of runs of `length` words that came earlier too."""
    words = _without_counters(_words(visible(text).lower()))
    if (runs := len(words) - length + 1) <= 0:
        return 0.0
    windows = zip(*(words[n:] for n in range(length)), strict=False)
    return 1 - len(set(map(hash, windows))) / runs


def _words(text: str) -> list[str]:
    words: list[str] = []
    for word in text.split():
        if len(word) > _LONGEST_WORD or (not word.isascii() and _HAS_UNSPACED.search(word)):
            words += _PIECE.findall(word)
        else:
            words.append(word)
    return words


def _without_counters(words: list[str]) -> list[str]:
    """A counter is the one fresh word in each round of a loop.

    A step of working or a row of a table has at least two: what went in, and what came out.
    """
    last_seen: dict[str, int] = {}
    fresh = []
    for place, word in enumerate(words):
        if place - last_seen.get(word, -_RECENT) >= _RECENT:
            fresh.append(place)
        last_seen[word] = place

    def between(pair: tuple[int, int]) -> tuple[str, ...]:
        start, end = pair
        return tuple("#" if word == words[start] else word for word in words[start + 1 : end])

    loops: dict[tuple[str, ...], list[tuple[int, int]]] = defaultdict(list)
    for stretch, group in groupby(pairwise(fresh), between):
        if len(rounds := list(group)) > 2:
            loops[stretch] += rounds
    result = list(words)
    for stretch, rounds in loops.items():
        if len(rounds) >= _ROUNDS and any(map(_WORD.fullmatch, stretch)):
            for start, end in rounds:
                result[start:end] = ["#", *stretch]
    return result
