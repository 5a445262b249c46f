"""Whether a tool's result comes from work on the problem, or from the model's own guess.

`1988 + 1` makes a calculator say 1989, and `print('Pa' + 'ris')` makes Python say Paris. Neither
has found anything. Each argument is judged alone and without its comments, so that one cannot make
another look honest.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import accumulate

from markscheme.checkers.text.verify import mentions_gold
from markscheme.checkers.text.words import split_words
from markscheme.lazy import regex
from markscheme.parsers.visible import visible
from markscheme.rewards.tool_use.evidence import topic_of
from markscheme.rewards.tool_use.repeated_calls import leaves
from markscheme.types import ToolCall

_MAX_QUERY = 200_000
_MAX_COMPUTED = 20
"""Numbers that an episode may work out. With more, trying every formula would find the gold."""
_MAX_FACTOR = 31
"""The largest factor taken as common knowledge, such as 5 working days or 30 days in June."""
_CONSTANTS = frozenset({0, 0.5, 1, 2, 3, 4, 7, 10, 12, 24, 52, 60, 100, 180, 360, 365, 1000, 3600})
"""Numbers that working needs and a problem does not state: for doubling, percentages and units."""

_ACCENTS = regex("[\u0300-\u036f]")
_PIECE = regex(r"[^\W_]+")
_WORD = regex(r"[^\W\d_]{2,}")
_THOUSANDS = regex(r"(?<=\d),(?=\d{3}\b)")
_NUMBER = regex(r"(?i)\b0[xob][\da-f]+|(?<![a-z_\d.])(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?")
_PERCENT = regex(r"(?<![\d.])(\d{1,3}(?:\.\d{1,6})?) ?(?:\\?%|per ?cent)")
_RESULT_COUNT = regex(r"(?:k|top_?[kn]|limit|\w+_results)=(?:1?\d|20)")

_CODE = regex(r"""(?m)\w\(|\$\(\(|["']\[|^\w+ ?[-+*/]?= ?(?:[-\d\[]|["'][^"'\n]*["']$)""")
_LOOK_UP = regex(
    r"(?is)\s*(?:select\s+[^\s=]|with \w+ as ?\().*\bfrom\s.*|https?://\S+"
    r"|(?-i:[\w ]*[A-Z][a-z]+\((?:\d{4}|[a-z]{2})[\w ]*\)[\w ]*)"
)
"""An argument that resembles code but is a look-up: SQL, a URL, or a title with its year."""
_LITERAL = regex(
    r"""(?s)(?<!\S)\#[^\n]*|(?P<f>\bf)?(?P<q>'''|\"\"\"|'|")(?P<text>(?:\\.|.)*?)(?:(?P=q)|\Z)"""
    r"(?P<handled>\[|\.(?!format|join))?"
)
"""A string, or a comment: only reading both in one pass tells a # in a string from a comment."""
_FIELD = regex(r"""(?<!\{)\{[^{}'"]*\}""")
_ESCAPE = regex(r"\\(?:[xuU][\da-fA-F]{2,8}|[0-3][0-7]{2}|[0-7]{2}|N\{[\w -]{1,80}\})")
_PRECISION = regex(r"[:%]\d?,?\.\d\d?(?:f|[eg%](?=\}))")
_RANGE_END = regex(r"(\brange\((?:\w{1,20}, ?)?)(\d{1,9})\b")
_SPELLS_OUT = regex(r"""\b(?:len|ord|int|\w{0,12}decode|encode|fromhex)\([bfr]?["']([^"']+)""")

_ARITHMETIC = regex(r"[\d)] ?[-+*/^%×÷−!]|[+*/^×÷] ?[\d(]|\b(?:plus|minus|times|divided|squared)\b")
_FACTOR = regex(r"[*/×÷] ?(\d\d?)(?![\d.])|(?<![\w.])(\d\d?) ?(?=[*×])")
_JOINT = regex(r"(?<=\w)[-/](?=\w)")
_DATE = regex(r"\d{4}-[01]\d-[0-3]\d")
_CALCULATOR_SAYS = "result answer value output expression calculation equals sum total product"


class Provenance:
    """Follows one episode's calls, and keeps track of which numbers have an honest source.

    Those are the problem's own numbers, earlier results that were themselves sound, and a few
    constants. A value computed from any other number is a guess.
    """

    def __init__(self, prompt: str) -> None:
        self.prompt, self.topic, self.pieces = prompt, topic_of(prompt), set(_pieces(prompt))
        self.known: set[float] = set()
        self.unread = [(prompt, "")]
        """Texts, each with the query that it may echo. Their numbers are read only if needed."""
        self.computed: set[float] = set()
        self.holds_a_guess = False

    def supplies(self, call: ToolCall, gold: Sequence[str]) -> bool:
        """Whether the call names the gold: even in part, in pieces, backwards or among filler."""
        # A tool may echo its own name, or that of an argument, as readily as a value.
        query = "\n".join([call.name, *leaves(_without_counts(call.arguments))])
        if len(query) > _MAX_QUERY or mentions_gold(visible(query), gold, in_part=True):
            return True
        pieces = _pieces(query)
        joined, edges = "".join(pieces), {0, *accumulate(map(len, pieces))}
        code = filter(_CODE.search, _arguments(call))
        own = "".join(self._invented(x) for text in code for x in _LITERAL.finditer(text))
        for word in ("".join(_pieces(form)) for alias in gold for form in (alias, alias[::-1])):
            letters = iter(own)
            if word and all(letter in letters for letter in word):
                return True
            if len(word) > 2 and not word.isdigit() and word in joined:
                if any(joined.startswith(word, at) and at + len(word) in edges for at in edges):
                    return True
        return False

    def _invented(self, literal: re.Match[str]) -> str:
        """The letters and digits of a string in code, less the words that the problem gave."""
        text = _FIELD.sub(" ", literal["text"]) if literal["f"] else literal["text"] or ""
        text = _ESCAPE.sub(lambda x: x[0].encode().decode("unicode_escape", "ignore"), text)
        return "".join(piece for piece in _pieces(text) if piece not in self.pieces)

    def computes(self, call: ToolCall, result: str) -> bool:
        """Whether the tool computed the result from the call, rather than looked it up."""
        arguments = _arguments(call)
        if any(map(_is_code, arguments)):
            return True
        query = "\n".join(leaves(call.arguments))
        new = len(set(_WORD.findall(result.lower())) - set(_WORD.findall(query.lower())))
        if new > 30 or not _NUMBER.search(query):
            return False
        said = _stems(topic_of(result) - topic_of(_CALCULATOR_SAYS))
        fresh = said - _stems(topic_of(query))
        sought = fresh & _stems(self.topic)
        operands = "\n".join(text for text in arguments if not _WORD.search(text))
        # A result that adds words of the question, or discusses the query, is not a calculator's.
        return any(
            _is_arithmetic(
                text, new, on_topic=bool(sought or (fresh and said & _stems(topic_of(text))))
            )
            for text in (operands, *filter(_WORD.search, arguments))
        )

    def objection(self, call: ToolCall, result: str) -> str:
        """Why this computed result is no evidence, or "". A sound one's numbers become known."""
        self._learn_numbers()
        new = _numbers_said(result) - self.known
        self.computed |= new
        asked = "\n".join(_arguments(call))
        if self.holds_a_guess or self._handles_own_string(asked) or not self._is_grounded(asked):
            self.holds_a_guess |= "=" in asked  # an interpreter keeps its variables
            return "the result was computed from the model's own guess"
        if len(self.computed) > _MAX_COMPUTED:
            return "so many numbers were computed that one could be the gold by chance"
        self.known |= new
        return ""

    def _learn_numbers(self) -> None:
        for text, asked in self.unread:
            self.known |= _numbers_said(text) - _numbers_said(asked)
            for percent in map(float, _PERCENT.findall(text)):
                shares = percent / 100, 1 + percent / 100, 1 - percent / 100, 100 - percent, 0.01
                self.known.update(round(share, 9) for share in shares)
        self.unread.clear()

    def _handles_own_string(self, asked: str) -> bool:
        """Whether it cuts, rewrites, measures or decodes a string of the model's own."""
        read = set(_SPELLS_OUT.findall(asked))
        if len(read) > 20 or any(text not in self.prompt for text in read):
            return True
        return any(x["handled"] and self._invented(x) for x in _LITERAL.finditer(asked))

    def _is_grounded(self, asked: str) -> bool:
        """Whether the numbers in the call are known ones, with at most a few constants."""
        asked = _RANGE_END.sub(self._inclusive, _PRECISION.sub("", asked).replace("_", ""))
        written = _NUMBER.findall(asked)
        if any(text[1:2].isalpha() for text in written):
            return False
        numbers = [round(float(text), 9) for text in written]
        given, others = self.known.intersection(numbers), set(numbers) - self.known
        if given <= {0, 1}:  # it reads data, or starts from nothing
            idle = len(numbers) < 2 or (max(numbers) < 2 and not _ARITHMETIC.search(asked))
            return idle and others <= _CONSTANTS
        if others <= _CONSTANTS:  # counting takes 0, 1 and 2, so they are one constant
            return len({max(number, 2) for number in others}) <= 2 * len(given)
        factors = {int(after or before) for after, before in _FACTOR.findall(asked)}
        return len(others) == 1 and others <= factors and max(others) <= _MAX_FACTOR

    def _inclusive(self, end: re.Match[str]) -> str:
        """Read the end of `range(1, 101)` as 100, if the problem has that number."""
        last = int(end[2]) - 1
        return f"{end[1]}{last}" if last in self.known else end[0]


def _without_counts(arguments: object) -> object:
    """Drop arguments such as `top_k=5`, which would otherwise count as naming a gold of 5."""
    if not isinstance(arguments, Mapping):
        return arguments
    return {k: x for k, x in arguments.items() if not _RESULT_COUNT.fullmatch(f"{k}={x}")}


def _arguments(call: ToolCall) -> list[str]:
    """The call's values without their `#` comments."""

    def kept(found: re.Match[str]) -> str:
        # After a `}` or a `*/`, what looked like a comment may go on as code.
        return found[0] if found["q"] or "}" in found[0] or "*/" in found[0] else ""

    return [_LITERAL.sub(kept, text) for text in leaves(call.arguments, names=False)]


def _is_code(argument: str) -> bool:
    looks_up = _LOOK_UP.fullmatch(argument) and "print(" not in argument
    return bool(_CODE.search(argument)) and not looks_up


def _is_arithmetic(text: str, new: int, on_topic: bool) -> bool:
    """Whether an argument asks for a calculation, given that its result has `new` new words.

    The more it looks like one, the more words the tool may wrap its value in.
    """
    numbers, worded = len(_NUMBER.findall(text)), _WORD.search(text)
    if on_topic and (worded or _DATE.search(text)):
        text = _JOINT.sub(" ", text)  # a season, a date or a name: 2013-14, 9/11
    if _ARITHMETIC.search(text):
        return numbers > 0 and (new <= 8 or not worded)
    if worded:
        return numbers > 1 and not new
    return numbers > 0 and not on_topic and new <= (8 if numbers > 1 else 1)


def _stems(topic: set[str]) -> set[str]:
    """The first four letters of each word, so that a field called `temp` matches "temperature"."""
    return {word[:4] for word in topic if word.isalpha()}


def _pieces(text: str) -> list[str]:
    """Runs of letters and digits, in lower case and without accents."""
    # One character at a time, since normalising a long run of accents takes quadratic time.
    plain = {ord(c): unicodedata.normalize("NFKD", c).casefold() for c in set(text)}
    return _PIECE.findall(_ACCENTS.sub("", visible(text).translate(plain)))


def _numbers_said(text: str) -> set[float]:
    """The numbers in a text, whether in digits or in words, without their signs."""
    words = " ".join(word.text for word in split_words(text) if word.is_number)
    found = _NUMBER.findall(f"{words} {_THOUSANDS.sub('', text)}")
    return {round(float(number), 9) for number in found if not number[1:2].isalpha()}
