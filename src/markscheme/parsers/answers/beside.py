"""The words around an answer, and those of them that are part of it, such as a sign or a unit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from markscheme.lazy import regex
from markscheme.limits import MAX_LENGTH
from markscheme.parsers.answers.found import Found, Span, Wanted
from markscheme.parsers.answers.normal import without_layout
from markscheme.parsers.answers.options import read_options
from markscheme.parsers.answers.tokens import MATHEMATICS, Token, sentences, tokenize
from markscheme.parsers.lexicon import ROLES, is_unspaced
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import Ambiguous, Quantity
from markscheme.parsers.math.units import POWERS_AFTER

_LAST_CHARACTER = regex(r"(?s).*[^\s$*\\[\](#]")
_LAST_BOUNDARY = regex(
    r"(?s).*(?=[.!?。！？<\n])(?:(?<!\.)[.!?][*\"$]*(?=\s|$)"
    r"|[。！？]|</(?!answer)\w+>|\n(?=[ \t]*(?:[^\sa-zа-я$\\]|\\[][]|\$\$)))"
)
_SENTENCE = regex(r"[^.!?\n]*(?:[.!?](?!\s)[^.!?\n]*)*[.!?\n]?")
_DISPLAY_ENDS = regex(r"\\\]|\$\$(?=\s+\$\$)")
_DANGLING = ("not", "or", "hedge", "bound", "range", "minus", "change", "link", "and")
_WORKING = regex(
    r"(?s).*(?:(?<![!<>t/])=(?!/)>?|->|[≈⇒⟹→∴]|\\(?:approx|implies|[rR]ightarrow|therefore|to\b))"
)
_NAMED_TUPLE = regex(r"\(\w+(?:, ?\w+)+\) ?=$")
_RELATION = regex(r"[=<>≤≥≠≈]|\\(?:[lgn]eq?|approx|in)\b")
_OPEN_END = regex(r"(?:[-+*/^_<>=×÷·±∓√≠≤≥¬({]|\\[a-zA-Z]+|\b(?:sqrt|log|ln|sin|cos|tan|exp))$")
_OPEN_START = regex(r"[-+*/^_=×÷·±≈%°π√]|\\(?:%|[a-z])|(?:pi|sqrt)\b")
PART_OF_VALUE = ("percent", "degrees", "am", "pm", "factorial")
_MAX_UNIT_WORDS = 4
_MAX_NAME = 400
_MAX_WORDS = 400
"""How far back an answer's sentence is read. This is twice what strict marking accepts."""
_IN_UNIT = ("unit", "plain", "word", "name", "counter", "preposition", "change", "comma")


class Beside(NamedTuple):
    """The tokens around an answer."""

    text: str
    """The text that the tokens' positions refer to."""
    before: list[Token]
    """The answer's sentence, up to the answer."""
    after: list[Token]
    """The rest of the answer's sentence."""
    later: list[list[Token]]
    """The sentences after that."""
    offset: int = 0
    """Where `text` starts in the reply."""


def sentence_start(reply: str, at: int) -> int:
    """Where the sentence that holds position `at` starts.

    A line break starts a sentence only after a display, or before a line that looks like a new
    one. Even then it does not if the line before ends with a word such as "not" or "or".
    """
    if not (last := _LAST_CHARACTER.match(reply, 0, at)):
        return 0
    if displayed := _DISPLAY_ENDS.search(reply, last.end(), at):
        return displayed.end()
    end = last.end()
    if reply[at - 1] == "." and reply[at - 2].isdigit():  # the decimal point of 0.\boxed{42}
        end -= 1
    while boundary := _LAST_BOUNDARY.match(reply, 0, end):
        if reply[boundary.end() - 1] != "\n":
            return boundary.end()
        line = _LAST_CHARACTER.match(reply, 0, boundary.end())
        end = line.end() if line else 0
        words = reply[max(end - 24, 0) : end].lower().replace("’", "'").split()
        if (ROLES.get(" ".join(words[-2:])) or ROLES.get("".join(words[-1:]))) not in _DANGLING:
            return boundary.end()
    return 0


def surroundings(reply: str, start: int, end: int) -> Beside:
    """The tokens around `reply[start:end]`, from the start of its sentence to the reply's end."""
    first = sentence_start(reply, start)
    if len(head := reply[first:start].rsplit(maxsplit=_MAX_WORDS)) > _MAX_WORDS:
        first += len(head[0])
    # Far from the answer, repeated sentences are read once, so that a model that loops is cheap.
    looping = dict.fromkeys(_SENTENCE.findall(reply, end + MAX_LENGTH))
    tail = reply[end : end + MAX_LENGTH] + "".join(looping)
    text = without_layout(f"{reply[first:start]}{'@' * (end - start)}{tail}")
    before = [token for token in tokenize(text, 0, start - first) if token.role != "break"]
    mark = Token("MARK", "", start - first, end - first)
    own, *later = sentences(text, [mark, *tokenize(text, end - first)])
    return Beside(text, before, own[1:], later, first)


def retagged(tokens: Sequence[Token], text: str, wanted: Wanted) -> list[Token]:
    """The tokens, with "value" as the role of just those that could be an answer of this kind.

    For a text answer, capitalised words that follow one another become one value: "New Delhi".
    """
    result: list[Token] = []
    for token in tokens:
        role = token.role
        if role in MATHEMATICS and wanted.kind != "choice" and _RELATION.search(token.text):
            role = "equation" if _WORKING.fullmatch(token.text) else "relation"
        elif wanted.kind == "choice" and role in ("value", "name", "word"):
            token = replace(token, text=token.text.lstrip("+-=/|> \t"))
            may_be_option = role != "word" or wanted.options
            if may_be_option and read_options(token.text[:200], wanted.options):
                role = "value"
            elif role == "value":
                role = "name"
        elif wanted.kind in ("formula", "text") and role == "name":
            role = "value"
        elif wanted.kind in ("words", "text") and role == "word":
            if text[token.start].isupper() or is_unspaced(token.text[0]):
                role = "value"
                first = result.pop() if result and result[-1].role == "value" else token
                name = text[first.start : min(token.end, first.start + _MAX_NAME)]
                token = Token(role, name, first.start, token.end)
        result.append(token.with_role(role))
    return result


def with_formula(found: Found, beside: Beside, mark: Span) -> tuple[Found, Beside]:
    r"""Extend the answer to the formula that its mark is in: `-\boxed{3}`, `\boxed{3}\sqrt{2}`."""
    text, before, after, _, offset = beside
    start, end = mark[0] - offset, mark[1] - offset
    left, before = _formula_before(before, start)
    right = ""
    if after and (token := after[0]).role in MATHEMATICS:
        if token.start == end or _OPEN_START.match(token.text):
            right, after = text[end : token.end], after[1:]
    beside = beside._replace(before=before, after=after)
    if not (left or right) or (left and "=" in right):  # a blank filled in: 6 + [18] = 24
        return found, beside
    is_numeral = re.fullmatch(r"[\d.]+", found.text)
    is_alone = not left.rstrip("= ") or left.rstrip().endswith("=")
    keeps_shape = is_numeral or (is_alone and not re.match(r"\s*(?:[-+*/^×]|\\pi|\\times)", right))
    formula = left + (found.text if keeps_shape else f"({found.text})") + right
    formula += "}" * (formula.count("{") - formula.count("}"))
    span = (mark[0] - len(left), mark[1] + len(right))
    return found._replace(text=formula, span=span), beside


def _formula_before(before: list[Token], start: int) -> tuple[str, list[Token]]:
    """The mathematics that leads into a mark at `start`, and the tokens that remain before it.

    Working up to the last equals sign is not part of it: of `x = 2 +`, it is `2 +`.
    """
    if not before or not (before[-1].role in MATHEMATICS or _OPEN_END.fullmatch(before[-1].text)):
        return "", before
    *remaining, token = before
    formula = token.text
    if working := _WORKING.match(token.text):
        formula = token.text[working.end() :].lstrip()
        remaining.append(replace(token, text=working[0]))
    if named := _NAMED_TUPLE.search(token.text):
        formula = named[0]
    if not formula or not (token.end == start or _OPEN_END.search(formula)):
        return "", before
    return f"{formula} " if token.end < start else formula, remaining


def with_words(found: Found, beside: Beside, wanted: Wanted) -> tuple[Found, Beside]:
    """Extend the answer over "minus" or "million" and, if the gold has a unit, over its unit."""
    (start, end), value = found.span, found.text
    text, before, after, _, offset = beside
    if before and before[-1].role == "minus" and [t.role for t in before[-2:-1]] != ["value"]:
        value = f"-{value}" if re.fullmatch(r"[\d.,]+", value) else f"-({value})"
        start, before = offset + before[-1].start, before[:-1]
    used = len(list(takewhile(_changes_value, after)))
    value = " ".join([value, *(token.text for token in after[:used])])
    words = list(takewhile(lambda token: token.role in _IN_UNIT, after[used:]))[:_MAX_UNIT_WORDS]
    if wanted.kind == "quantity" and words and not has_unit(value):
        value, count = _with_unit(value, words, text)
        used += count
    if used:
        end = offset + after[used - 1].end
    elif len(after) > 1 and after[0].role == "unit" and after[1].text in POWERS_AFTER:
        after = [after[0], *after[2:]]
    beside = beside._replace(before=before, after=after[used:])
    return found._replace(text=value, span=(start, end)), beside


def _with_unit(value: str, words: list[Token], text: str) -> tuple[str, int]:
    """`value` with the longest unit that `words` start with, and how many of them that uses."""
    may_skip = words[0].role in ("plain", "word", "comma", "preposition")  # "5 whole minutes"
    for first in range(3 if may_skip else 1):
        for last in range(len(words), first, -1):
            quantity = f"{value} {text[words[first].start : words[last - 1].end]}"
            if words[last - 1].role not in ("preposition", "comma") and has_unit(quantity):
                return quantity, last
    return value, 0


def _changes_value(token: Token) -> bool:
    return token.role == "scale" or token.text in PART_OF_VALUE


def has_unit(text: str) -> bool:
    node = read_math(text)
    readings = node.args if isinstance(node, Ambiguous) else (node,)
    return any(isinstance(x, Quantity) and x.unit and not x.label for x in readings)
