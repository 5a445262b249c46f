"""Check a response against a gold: find the answer, read both sides, compare them."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import TYPE_CHECKING, Literal

from markscheme.checkers import choice
from markscheme.checkers.choice import CompareTexts
from markscheme.checkers.finding import (
    FAILURES,
    Finding,
    best,
    failure,
    same,
    unsure,
    verdict_on,
    withheld,
)
from markscheme.checkers.math.compare import compare, dispatch
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.gold import ReadGold, read_gold
from markscheme.lazy import sealed
from markscheme.limits import MAX_STRICT_LENGTH
from markscheme.parsers.answers.found import Found, Kind, Wanted
from markscheme.parsers.answers.gold import Gold, gold_text
from markscheme.parsers.answers.reader import read_answer
from markscheme.parsers.answers.strict import may_be_dropped
from markscheme.parsers.answers.tokens import tokenize, words_in
from markscheme.parsers.lexicon import SCALES
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.spelling import with_decimal_point
from markscheme.parsers.math.tree import Node, Quantity, Text, walk
from markscheme.parsers.plain import plain, plain_items
from markscheme.parsers.replies import NoAnswerError, after_thinking, not_one_response
from markscheme.types import Verdict

if TYPE_CHECKING:
    import sympy

Checker = Literal["markscheme", "math-verify"]

_POINT_MAY_GROUP = re.compile(r"\W*[1-9]\d{0,2}\.\d{3}(?!\d)")


@sealed
def verify_math(
    response: str,
    *,
    gold: Gold,
    strict: bool = False,
    thinking: bool = False,
    rel_tol: float | None = None,
    choices: choice.Choices | None = None,
    checker: Checker = "markscheme",
    question: str = "",
) -> Verdict:
    """Does the final answer of `response` equal `gold`?

    Any text gives a verdict, in bounded time and memory, in any thread.

    Args:
        response: What the model wrote, without the prompt.
        gold: The right answer: text, a number, a list of its parts, or a worked solution.
        strict: Mark for training. The answer must be marked and short, with its arithmetic done.
        thinking: The prompt opened a thinking block, so the response must close it.
        rel_tol: Accept a decimal within this relative distance of the gold, and no other.
        choices: The options of a multiple-choice question, in order or by letter.
        checker: "math-verify" runs that library instead, in a worker process that can be killed.
        question: What was asked. Under `strict`, its words may stand beside the answer.

    Raises:
        OutageError: The answer needs a SymPy worker, and this machine cannot start one.
    """
    if not isinstance(response, str):
        raise not_one_response(response, "a string")
    if rel_tol is not None and not 0 <= rel_tol < 1:
        raise ValueError(f"rel_tol must be at least 0 and below 1, not {rel_tol}")
    if checker not in ("markscheme", "math-verify"):
        raise ValueError(f'checker must be "markscheme" or "math-verify", not {checker!r}')
    table = choice.labelled(choices)
    if type(gold) is not str or type(question) is not str:
        gold, question = plain_items(gold), plain(question) or ""
    if checker != "markscheme" and (strict or table or rel_tol is not None):
        raise ValueError(f"strict, rel_tol and choices do not apply to checker={checker!r}")
    found = None
    try:
        expected = read_gold(gold_text(choice.offered_marker(gold, table) if table else gold))
        if checker != "markscheme":
            from markscheme.checkers.math.symbolic import ask_math_verify

            return ask_math_verify(after_thinking(response, thinking), expected.text)
        kind = "choice" if table else expected.kind
        wanted = Wanted(kind, strict, table, question, expected.text)
        found = read_answer(response, wanted, thinking)
        if found.why:
            return withheld(found)
        return verdict_on(found, _mark(expected, gold, found, wanted, rel_tol))
    except FAILURES as error:
        return failure(error, found)


@sealed
def to_sympy(text: str) -> sympy.Basic:
    """Read LaTeX or plain-text mathematics as a SymPy object, without `eval`.

    Raises `ValueError` if any of the text cannot be read, or if it is past a limit.
    """
    from markscheme.checkers.math.symbolic import build_sympy

    tree = read_math(text)
    if isinstance(tree, Text):
        raise ValueError(f"cannot read {text[:60]!r} as mathematics: {tree.problem}")
    return build_sympy(tree)


def _mark(
    gold: ReadGold, given: Gold, found: Found, wanted: Wanted, rel_tol: float | None
) -> Finding:
    answer = found.offered
    if wanted.strict and len(answer) > MAX_STRICT_LENGTH + 2 * len(gold.text):
        raise NoAnswerError("strict marking needs a short answer")
    if answer in (given, gold.text) and not wanted.options:
        return same("the same as the gold")
    context = Context(dispatch, wanted.strict, None if rel_tol is None else Fraction(str(rel_tol)))

    def compare_texts(expected: str, other: str) -> Finding:
        return compare(read_math(expected), read_math(other), context)

    if wanted.kind == "choice":
        return choice.compare_choices(gold.text, found, wanted.options, compare_texts)
    finding = _compare_values(gold.text, gold.kind, answer, compare_texts)
    if finding and wanted.strict and (word := _unknown_word(read_math(answer), wanted)):
        return unsure(f'strict marking does not understand "{word}" beside the value')
    return finding


def _compare_values(gold: str, kind: Kind, answer: str, compare_texts: CompareTexts) -> Finding:
    """Compare the texts as written, then under other readings, such as 2,5 for 2.5."""
    if finding := compare_texts(gold, answer):
        return finding
    if (by_value := choice.compare_value_of_option(gold, answer, compare_texts)) is not None:
        return by_value
    if kind == "parts" and (decimal := with_decimal_point(gold)):
        if compare_texts(decimal, answer):
            return unsure("equal if the gold's comma is a decimal point")
    if kind not in ("number", "quantity"):
        return finding
    if decimal := with_decimal_point(answer):
        return best([finding, compare_texts(gold, decimal)])
    if _POINT_MAY_GROUP.match(answer) and compare_texts(gold, answer.replace(".", "", 1)):
        return unsure("equal if the answer's point groups its digits")
    number, _, word = answer.rpartition(" ")
    if word.lower() in SCALES and compare_texts(gold, number):
        return unsure(f'equal if the question asks for the answer in units of "{word}"')
    return finding


def _unknown_word(answer: Node, wanted: Wanted) -> str | None:
    """A word that the comparison skipped, and that might change the value."""
    labels = [node.label for node in walk(answer) if isinstance(node, Quantity)]
    names = (node.text for node in walk(answer) if isinstance(node, Text) and node is not answer)
    labels += [name for name in names if not name.startswith("the ")]  # "The mean is 4"
    words = (token.text for label in labels for token in words_in(tokenize(label)))
    return next((word for word in words if not may_be_dropped(word, wanted)), None)
