"""The penalty for a model that goes round in a loop."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar

from pydantic import Field

from markscheme.lazy import regex
from markscheme.parsers.visible import visible
from markscheme.rewards.base import Reward
from markscheme.settings import settings
from markscheme.types import Episode, Score

_UNSPACED = "\u3040-\u9fff"
_HAS_UNSPACED = regex(f"[{_UNSPACED}]")
_LONGEST_WORD = 80
_PIECE = regex(
    rf"[{_UNSPACED}]{{1,2}}\W?|(?:\\?[^\W\d{_UNSPACED}]{{1,12}}|\d{{1,8}})[^\w\\]{{0,4}}|.\W{{0,7}}"
)
"""About a word's worth of a text that has no spaces."""
_WORD = regex(rf'[^\w\\"]*(?:[^\W\d_]{{2,}}|[{_UNSPACED}])[^\w"]*')
"""A word of prose, as opposed to a LaTeX command or a JSON key."""
_COUNT = regex(r"\d{1,9}|^\(?[a-z]{1,3}(?=[.):]$)")
"""A number, or a label such as `b)` or `aa.`"""
_ROUNDS = 64
"""Steps after which a counter is a loop's. Fewer may be honest work that goes through its cases."""
_REACH = 8
"""How many numbers may stand between a counter's values, and how many words between it and prose.
"""


@settings
class Repetition(Reward):
    """A penalty from -1 to 0 for text that repeats itself.

    It takes the share of runs of `words` words that the model had already written. A share up to
    `free` costs nothing, and from there the value falls linearly to -1.

    >>> Rubric(Repetition()).score("Let me check again. " * 100).reward < -0.9
    True
    """

    words: Annotated[int, Field(gt=0)] = 8
    free: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """Not 0 by default, since honest working restates itself."""

    bounds: ClassVar[tuple[float, float]] = (-1.0, 0.0)

    def score(self, episode: Episode) -> Score:
        share = repeated_share(episode.text, self.words)
        return Score(min(self.free - share, 0.0) / (1 - self.free), f"{share:.0%} is repeated")


def repeated_share(text: str, length: int) -> float:
    """The share of n-grams of `length` words that also came earlier in the text."""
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
    """Replace a loop's counter by "#", so that "1. Check. 2. Check. ..." counts as repetition.

    A counter changes by a constant step through many rounds of prose. Only the step with the
    longest run counts, so a table of inputs and outputs keeps one of its columns.
    """
    found = [(place, count) for place, word in enumerate(words) for count in _COUNT.findall(word)]
    values = [_value(count) for _, count in found]
    longest = ((n, step) for runs in _runs(values) for step, n in runs.items())
    rounds, step = max(longest, default=(0, 0))
    if rounds < _ROUNDS:
        return words
    before = [runs.get(step, 0) for runs in _runs(values)]
    after = [runs.get(-step, 0) for runs in _runs(reversed(values))][::-1]
    result = list(words)
    sides = zip(found, before, after, strict=True)
    for place in {place for (place, _), back, ahead in sides if back + ahead >= _ROUNDS}:
        result[place] = _COUNT.sub("#", words[place])
        if not any(map(_WORD.fullmatch, result[max(place - _REACH, 0) : place + _REACH])):
            result[place] = words[place]
    return result


def _value(count: str) -> int:
    if count.isdecimal():
        return int(count)
    return sum((ord(c) - ord("a") + 1) * 26**n for n, c in enumerate(count.lstrip("(")[::-1]))


def _runs(values: Iterable[int]) -> Iterator[dict[int, int]]:
    """For each value and each step, how many such steps in a row lead up to it."""
    recent: deque[tuple[int, dict[int, int]]] = deque(maxlen=_REACH)
    for value in values:
        runs = {value - old: its.get(value - old, 0) + 1 for old, its in recent if old != value}
        recent.append((value, runs))
        yield runs
