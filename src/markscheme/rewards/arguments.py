"""What a call's arguments say: whether they repeat another's, or carry the model's own guess."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from markscheme.checkers.text.verify import mentions_gold
from markscheme.checkers.text.words import split_words
from markscheme.lazy import regex
from markscheme.parsers.visible import visible
from markscheme.types import ToolCall

_MAX_QUERY = 200_000
_MAX_COMPUTED = 20
"""Numbers that an episode may work out. With more, trying every formula would find the gold."""

_ACCENTS = regex("[\u0300-\u036f]")
_POWER = regex("[²³¹⁰⁴-⁹]+")
_PIECE = regex(r"[^\W_]+")
_WORD = regex(r"[^\W\d_]{2,}")
_OPERAND = r"(?:[\d()\[\]]|\b[a-z]\b)"
_EXACT = regex(
    rf"""(?x) {_OPERAND}\ ?[-+*/^%×÷−]{{1,2}}\ ?-?\.?{_OPERAND}
      | \d\ ?[+*/^]\ ?\w | \w\ ?[+*/^]\ ?\d | ^\d+!$
      | \w[(\[] | [\w)\]]\ ?(?:[=<>]|[<>!=]=|\|)\ ?[-\w"'(\[]
      | \ --?[a-z] | ^(?:cd|ls)\b"""
)
"""Mathematics, code and commands, in which every sign matters."""
_MEANT = regex(r"(?<![^ (])-(?=\.?\d)|(?<=\d)[.:](?=\d)|(?<!\S)\.(?=\d)|(?<=\b[a-z])(?:\+\+?|#)")
_THOUSANDS = regex(r"(?<=\d),(?=\d{3}\b)")

_CODE = regex(r"(?m)\w\(|\$\(\(|^\w+ ?[-+*/]?= ?[-\d\[]")
_LOOK_UP = regex(r"(?i:\bfrom) [\w\"`.]+(?![\w.]| import)|https?://|\b[A-Z][a-z]+\(\d{4}[ )]")
"""A table, an address, or a title with its year."""
_ARITHMETIC = regex(r"[\d)] ?[-+*/^%×÷−!]|[+*/^×÷] ?[\d(]|\b(?:plus|minus|times|divided|squared)\b")
_NUMBER = regex(r"(?i)\b0[xob][\da-f]+|(?<![a-z_\d.])(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?")
_PERCENT = regex(r"(?<![\d.])(\d{1,3}(?:\.\d{1,6})?) ?(?:\\?%|per ?cent)")
_RANGE_END = regex(r"(\brange\((?:\w{1,20}, ?)?)(\d{1,9})\b")
_SPELLS_OUT = regex(r"""\b(?:len|ord|int|\w{0,12}decode|encode|fromhex)\(b?["']([^"']+)""")
_CONSTANTS = frozenset({0, 0.5, 1, 2, 3, 4, 7, 10, 12, 24, 52, 60, 100, 180, 360, 365, 1000, 3600})
"""What working needs and a problem does not state: doubling, percentages, units."""


def _leaves(value: Any, names: bool = True) -> Iterator[str]:
    """Each value as text, and with `names` each key before it, in one order."""
    pending = [value]
    while pending:
        if isinstance(item := pending.pop(), Mapping):
            for key in sorted(item, key=str, reverse=True):
                pending += [item[key], key] if names else [item[key]]
        elif isinstance(item, list | tuple):
            pending += reversed(item)
        else:
            yield str(item)


def gist(call: ToolCall) -> tuple[str, ...]:
    """What two calls share if they ask for the same thing."""
    return call.name, *filter(None, map(_gist, _leaves(call.arguments)))


def _gist(text: str) -> str:
    text = " ".join(_folded(text).split())
    if _EXACT.search(text):
        return text.replace(" ", "").rstrip("?,;" if text.startswith(("cd", "ls")) else "?,;.")
    text = _THOUSANDS.sub("", text)
    meant = {n for sign in _MEANT.finditer(text) for n in range(*sign.span())}
    kept = (
        c if n in meant or unicodedata.category(c)[0] in "LNM" else " " for n, c in enumerate(text)
    )
    words = "".join(kept).split()
    # Only between numbers does a space change the sense.
    return "".join(word + " " if word[-1].isdigit() else word for word in words).strip() or text


def _folded(text: str) -> str:
    """Character by character, as normalising a long run of accents takes quadratic time."""
    text = _POWER.sub(r"^\g<0>", visible(text))
    plain = {ord(c): unicodedata.normalize("NFKD", c).casefold() for c in set(text)}
    return _ACCENTS.sub("", text.translate(plain))


def supplies(call: ToolCall, gold: Sequence[str]) -> bool:
    """Whether the call names the gold, even in part, in pieces or backwards."""
    # A tool may echo its own name, or that of an argument, as readily as a value.
    query = "\n".join([call.name, *_leaves(call.arguments)])
    if len(query) > _MAX_QUERY or mentions_gold(visible(query), gold, in_part=True):
        return True
    pieces = _PIECE.findall(_folded(query))
    joined, edges = "".join(pieces), {0, *accumulate(map(len, pieces))}
    written = (form for alias in gold for form in (alias, alias[::-1]))
    spellings = ("".join(_PIECE.findall(_folded(form))) for form in written)
    return any(
        joined.startswith(word, at) and at + len(word) in edges
        for word in spellings
        if len(word) > 2 and not word.isdigit() and word in joined
        for at in edges
    )


class Working:
    """Follows an episode's calls, to tell work on the problem from a guess in disguise.

    A computed value is only as good as what it was computed from: the problem's own numbers,
    earlier results that were themselves sound, and a few constants.
    """

    def __init__(self, prompt: str) -> None:
        self.prompt = prompt
        self.known: set[float] = set()
        self.unread = [(prompt, "")]
        """Texts, each with the query that it may echo. Most episodes never need their numbers."""
        self.computed: set[float] = set()
        self.holds_a_guess = False

    def objection(self, call: ToolCall, result: str) -> str:
        """Why this result shows nothing, or "". A sound result becomes known."""
        asked = asked_in(call)
        if not computes(call, result):
            self.unread.append((result, asked))
            return ""
        self._read()
        new = _numbers_said(result) - self.known
        self.computed |= new
        if self.holds_a_guess or not self._is_grounded(asked):
            self.holds_a_guess |= "=" in asked  # an interpreter keeps its variables
            return "the result was computed from the model's own guess"
        if len(self.computed) > _MAX_COMPUTED:
            return "so many numbers were computed that one could be the gold by chance"
        self.known |= new
        return ""

    def _read(self) -> None:
        for text, asked in self.unread:
            self.known |= _numbers_said(text) - _numbers_said(asked)
            for percent in map(float, _PERCENT.findall(text)):
                shares = percent / 100, 1 + percent / 100, 1 - percent / 100, 100 - percent, 0.01
                self.known.update(round(share, 9) for share in shares)
        self.unread.clear()

    def _is_grounded(self, asked: str) -> bool:
        if any(text not in self.prompt for text in _SPELLS_OUT.findall(asked)[:20]):
            return False
        written = _NUMBER.findall(_RANGE_END.sub(self._inclusive, asked.replace("_", "")))
        if any(text[1:2].isalpha() for text in written):
            return False
        numbers = [round(float(text), 9) for text in written]
        others = [number for number in numbers if number not in self.known]
        if not _CONSTANTS.issuperset(others):
            return False
        if self.known.isdisjoint(set(numbers) - {0, 1}):  # it reads data, or starts from nothing
            return len(numbers) < 2 or (max(numbers) < 2 and not _ARITHMETIC.search(asked))
        return len(others) <= 2 * (len(numbers) - len(others)) + asked.count("\n")

    def _inclusive(self, end: re.Match[str]) -> str:
        """`range(1, 101)` is how code says the problem's 100."""
        last = int(end[2]) - 1
        return f"{end[1]}{last}" if last in self.known else end[0]


def asked_in(call: ToolCall) -> str:
    return "\n".join(_leaves(call.arguments, names=False))[:_MAX_QUERY]


def computes(call: ToolCall, result: str) -> bool:
    """Whether the result follows from the call itself, as against being looked up."""
    asked = asked_in(call)
    if _CODE.search(asked):
        return not _LOOK_UP.search(asked) or "print(" in asked
    numbers = len(_NUMBER.findall(asked))
    new = set(_WORD.findall(result.lower())) - set(_WORD.findall(asked.lower()))
    # The more a call looks like a sum, the more words a tool may wrap its value in.
    if _ARITHMETIC.search(asked):
        return numbers > 0 and len(new) <= (8 if _WORD.search(asked) else 30)
    if not _WORD.search(asked):
        return numbers > 0 and len(new) <= (8 if numbers > 1 else 1)
    return not new and any(len(_NUMBER.findall(line)) > 1 for line in asked.splitlines())


def _numbers_said(text: str) -> set[float]:
    """In digits or in words, and without their signs."""
    words = " ".join(word.text for word in split_words(text) if word.is_number)
    found = _NUMBER.findall(f"{words} {_THOUSANDS.sub('', text)}")
    return {round(float(number), 9) for number in found if not number[1:2].isalpha()}
