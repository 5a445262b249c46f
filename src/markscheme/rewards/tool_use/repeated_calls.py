"""The penalty for repeating a call. In doubt two calls differ, so that no real work is fined."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from markscheme.lazy import regex
from markscheme.parsers.visible import visible
from markscheme.rewards.base import Reward
from markscheme.settings import settings
from markscheme.types import Episode, Score, ToolCall

_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_EDGE = regex(
    r"""(?<!\S)["'“‘«¿¡]+|(?:(?<=[^\W\d]{2})!|[,;:.?。、"'”’»])[,;:.?!"'”’»]{0,40}(?!\S)"""
)
_PLAIN = regex(r"\(?w+(?:[-'’/.,:]w+)*[)!]?")
"""A word of prose, with w for each letter or digit."""
_LONE_SIGN = regex(r"(?<=\w) [^\w\s]+(?= \w)")
_COMMAS = regex(r"(?<![\d, ])[, ]+|(?<=\d)(?![, ]{1,40}\d)[, ]{1,40}|^[, ]+")
"""Commas and spaces, except between two numbers, where a comma changes the meaning."""
_LETTER = regex(r"[^\W\d_]")
_SPACE_AT_A_SIGN = regex(r"(?<!\d) | (?!\d)")


@settings
class RepeatedCall(Reward):
    """For each turn: -1 if it repeats an earlier call that did not fail, and otherwise 0.

    In plain words, case and punctuation are ignored, so "Silk city?" repeats "silk city". One more
    word makes a new call, so pair this with `CallCost`.
    """

    bounds: ClassVar[tuple[float, float]] = (-1.0, 0.0)

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        made: set[tuple[str, ...]] = set()
        made_bare: set[tuple[str, ...]] = set()
        for turn in episode.turns:
            repeated = False
            for call in turn.calls:
                # Adding or dropping a lone sign asks nothing new. Changing one does: a + b, a * b.
                whole, bare = _call_keys(call)
                repeated |= whole in made or bare in made or whole in made_bare
                if not call.failed:
                    made.add(whole)
                    made_bare.add(bare)
            if repeated:
                yield Score(-1.0, "repeats an earlier call")
            else:
                yield Score(0.0, "nothing repeats")


def leaves(value: Any, names: bool = True) -> Iterator[str]:
    """Each value of nested arguments as text, sorted by key. With `names`, each key comes too."""
    pending = [value]
    while pending:
        if isinstance(item := pending.pop(), Mapping):
            for key in sorted(item, key=str, reverse=True):
                pending += [item[key], key] if names else [item[key]]
        elif isinstance(item, list | tuple):
            pending += reversed(item)
        else:
            yield str(item)


def _call_keys(call: ToolCall) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The call in normal form, and the same without lone signs, such as the bar in "a | b"."""
    texts = [visible(text).translate(_NARROW) for text in leaves(call.arguments)]
    whole = [_normalised(text) for text in texts]
    bare = [_prose(_LONE_SIGN.sub("", text)) or text for text in whole]
    return (call.name, *whole), (call.name, *bare)


def _normalised(text: str) -> str:
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    if len(lines) > 1 and any(line[0].isspace() for line in lines):
        return "\n".join(lines)
    text = " ".join(text.split())
    if not _LETTER.search(text):
        return _SPACE_AT_A_SIGN.sub("", text).rstrip(",?") or text
    return _prose(text) or text


def _prose(text: str) -> str:
    """Without case or sentence punctuation, or "" if it is anything but plain words."""
    text = _EDGE.sub("", _COMMAS.sub(" ", text.removesuffix(" ?")).strip())
    shapes = {ord(c): "w" for c in set(text) if unicodedata.category(c)[0] in "LMN"}
    if all(map(_PLAIN.fullmatch, text.translate(shapes).split(" "))):
        return text.casefold()
    return ""
