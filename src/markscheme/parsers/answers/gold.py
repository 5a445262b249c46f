"""Take the answer out of a gold as data sets ship it."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from markscheme.lazy import regex
from markscheme.limits import LimitError
from markscheme.parsers.answers.beside import surroundings, with_formula, with_words
from markscheme.parsers.answers.content import content_of, is_mathematics
from markscheme.parsers.answers.final import last_mark
from markscheme.parsers.answers.found import Mark, Wanted
from markscheme.parsers.answers.markers import is_marker
from markscheme.parsers.answers.normal import normalised, without_styling
from markscheme.parsers.literals import printed_strings, read_literal
from markscheme.parsers.math.spelling import repair_escapes
from markscheme.parsers.plain import plain_items
from markscheme.parsers.replies import NoAnswerError, after_thinking

Gold: TypeAlias = (
    str | int | float | Fraction | Decimal | Sequence["Gold"] | dict[str, "Gold"] | None
)

_PYTHON_LIST = regex(r"""\[(['"]).*\1\]""", re.DOTALL)
_EXPLAINED = regex(r"(-?\d[\d,./]*)\.\s+[A-Z][a-z]*(?: \S+){2,}")  # "14. Each shelf has 7."
_PLACEHOLDERS = ("proof", "notfound", "n/a", "nan", "null")
_WANTED = Wanted("quantity")


class BadGoldError(ValueError):
    """The gold is unusable. The message says why."""


def gold_text(gold: Gold) -> str:
    """The gold as text. The items of a list are the parts of one answer."""
    if type(gold) is not str:
        gold = plain_items(gold)
    if isinstance(gold, str):
        return _unless_marker(gold)
    if gold is None:
        raise BadGoldError("the gold is missing")
    if isinstance(gold, float | Decimal) and not math.isfinite(gold):
        if math.isnan(gold):
            raise BadGoldError("the gold is NaN")
        return r"\infty" if gold > 0 else r"-\infty"
    if isinstance(gold, float):
        return str(float(gold)).removesuffix(".0")
    if isinstance(gold, int) and not isinstance(gold, bool):
        return format(Decimal(gold), "f")  # str() refuses more than 4,300 digits
    if isinstance(gold, numbers.Number):
        return str(gold)
    if isinstance(gold, dict) and gold.keys() == {"target"}:  # as verl's data sets have it
        return gold_text(gold["target"])
    if isinstance(gold, list | tuple):
        parts = (f"[{gold_text(x)}]" if isinstance(x, list | tuple) else gold_text(x) for x in gold)
        return ", ".join(parts)
    raise BadGoldError(f"the gold is a {type(gold).__name__}, not text, a number or a list")


def gold_answer(text: str) -> str:
    """The answer itself, from a gold that may be boxed or be a whole worked solution."""
    text = repair_escapes(_unquoted(text.strip(" \n")))
    try:
        if mark := last_mark(text, plain := normalised(text), _WANTED):
            text = _marked(text, plain, mark)
        elif explained := _EXPLAINED.match(text):
            text = explained[1]
    except NoAnswerError as error:
        raise BadGoldError(f"in the gold, {error}") from None
    if not text.strip("$. \t\r\n"):
        raise BadGoldError("the gold is empty")
    if text.strip().lower() in _PLACEHOLDERS:
        raise BadGoldError(f'the gold is the placeholder "{text.strip()}"')
    return _unless_marker(text.strip())


def _unless_marker(text: str) -> str:
    if is_marker(text):
        raise BadGoldError(f'the gold is "{text.strip()}", which marks a missing value or an error')
    return text


def _marked(gold: str, plain: str, mark: Mark) -> str:
    """A mark's content, with any factor or unit after a box. What is before it is only working."""
    if mark.rule != "box":
        return mark.text or gold[slice(*mark.span)]
    found = content_of(gold, plain, mark, _WANTED).found
    beside = surroundings(plain, mark.start, mark.end)._replace(before=[])
    whole, beside = with_formula(found, beside, (mark.start, mark.end))
    if not is_mathematics(whole.text) or "=" in whole.text[len(found.text) :]:
        return found.text
    is_scaled = any(token.role == "scale" for token in beside.after[:1])  # "in millions"
    return whole.text if is_scaled else with_words(whole, beside, _WANTED)[0].text


def unwrapped(alias: str) -> str:
    """A gold in words, without a box or tags that it was stored in."""
    if "</" in alias or "\\boxed" in alias or '"answer"' in alias:
        with suppress(NoAnswerError, LimitError):
            alias = after_thinking(alias)
            if (mark := last_mark(alias, normalised(alias), _WANTED)) and not mark.is_open:
                alias = without_styling(mark.text or alias[slice(*mark.span)])
    return alias.strip()


def _unquoted(text: str) -> str:
    """The items of a list that was stored by printing it, or else `text`."""
    if strings := printed_strings(text):
        return gold_text(strings)
    if _PYTHON_LIST.fullmatch(text):  # with more than strings in it: ['a', 2, 'c']
        with suppress(ValueError):
            return gold_text(read_literal(text))
    return text
