"""Look for many tokens at once in long text that seldom holds any."""

from __future__ import annotations

import re
from collections.abc import Iterable


def any_of(tokens: Iterable[str]) -> str:
    """A pattern for the longest of `tokens` that matches."""
    return "|".join(map(re.escape, sorted(set(tokens), key=lambda token: (-len(token), token))))


class Needles:
    """Finds which of many tokens are in a text.

    It first looks for one rare character of each, which is far faster than looking for the token.
    """

    def __init__(self, tokens: Iterable[str]) -> None:
        tokens = list(tokens)
        self._tags = re.compile(any_of(token for token in tokens if token[0] == "<"))
        self._others = [(_rare_sign(token), token) for token in tokens if token[0] != "<"]

    def found_in(self, text: str) -> set[str]:
        found = {token for sign, token in self._others if sign in text and token in text}
        if "<" in text:
            found.update(self._tags.findall(text))
        return found


def _rare_sign(token: str) -> str:
    """A character of the token that mathematics seldom has, unlike `[`, `_` and `=`."""
    return next((sign for sign in '`"LA' if sign in token), token[0])
