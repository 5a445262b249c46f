"""Take the answer out of a gold as data sets ship it."""

from __future__ import annotations

import ast
import math
import numbers
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from markscheme.parsers.answers.boxes import last_boxes
from markscheme.parsers.answers.markers import last_marker
from markscheme.parsers.math.spelling import repair_escapes
from markscheme.parsers.replies import NoAnswerError

Gold: TypeAlias = str | int | float | Fraction | Decimal | Sequence["Gold"] | None

_PYTHON_LIST = re.compile(r"""\[(['"]).*\1\]""", re.DOTALL)


class BadGoldError(ValueError):
    """The gold is unusable. The message says why."""


def gold_text(gold: Gold) -> str:
    """The gold as text. The items of a list are the parts of one answer."""
    if isinstance(gold, str):
        return gold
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
    if hasattr(gold, "tolist"):  # NumPy's arrays and scalars
        return gold_text(gold.tolist())
    if isinstance(gold, list | tuple):
        parts = (f"[{gold_text(x)}]" if isinstance(x, list | tuple) else gold_text(x) for x in gold)
        return ", ".join(parts)
    raise BadGoldError(f"the gold is a {type(gold).__name__}, not text, a number or a list")


def gold_answer(text: str) -> str:
    """The answer itself, from a gold that may be boxed or be a whole worked solution."""
    text = repair_escapes(_unquoted(text.strip(" \n")))
    try:
        if box := last_boxes(text):
            text = box.content
        elif marker := last_marker(text):
            text = marker.content
    except NoAnswerError as error:
        raise BadGoldError(f"in the gold, {error}") from None
    if not text.strip("$. \t\r\n"):
        raise BadGoldError("the gold is empty")
    return text.strip()


def _unquoted(text: str) -> str:
    """A list of strings that was stored by printing it."""
    if len(text) > 10_000 or not _PYTHON_LIST.fullmatch(text):
        return text
    try:
        return gold_text(ast.literal_eval(text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
