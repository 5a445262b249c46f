"""Check a response against a gold: find the answer, read both sides, compare them."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Literal

from markscheme.checkers import choice
from markscheme.checkers.finding import Finding, best, unsure
from markscheme.checkers.math.compare import compare, dispatch
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.gold import ReadGold, read_gold
from markscheme.limits import MAX_STRICT_LENGTH, LimitError
from markscheme.parsers.answers.final import final_answer
from markscheme.parsers.answers.found import Kind
from markscheme.parsers.answers.gold import BadGoldError, Gold, gold_text
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.spelling import with_decimal_point
from markscheme.parsers.math.tree import Text
from markscheme.parsers.replies import NoAnswerError, after_thinking
from markscheme.types import Status, Verdict

if TYPE_CHECKING:
    import sympy

Checker = Literal["markscheme", "math-verify"]


def verify_math(
    response: str,
    *,
    gold: Gold,
    strict: bool = False,
    thinking: bool = False,
    rel_tol: float | None = None,
    choices: choice.Choices | None = None,
    checker: Checker = "markscheme",
) -> Verdict:
    """Does the final answer of `response` equal `gold`?

    Any text gives a verdict, in bounded time and memory, in any thread.

    Args:
        response: What the model wrote, without the prompt.
        gold: The right answer: text, a number, a list of its parts, or a worked solution.
        strict: Mark for training. The answer must be marked and short, with its arithmetic done.
        thinking: The prompt opened a `<think>` block, so the response must close it.
        rel_tol: Accept a decimal within this relative distance of the gold, and no other.
        choices: The options of a multiple-choice question, in order or by letter.
        checker: "math-verify" runs that library instead, in a worker process that can be killed.
    """
    if not isinstance(response, str):
        raise TypeError(f"response must be a string, not {type(response).__name__}")
    if rel_tol is not None and not 0 <= rel_tol < 1:
        raise ValueError(f"rel_tol must be at least 0 and below 1, not {rel_tol}")
    if checker not in ("markscheme", "math-verify"):
        raise ValueError(f'checker must be "markscheme" or "math-verify", not {checker!r}')
    if checker != "markscheme" and (strict or choices or rel_tol is not None):
        raise ValueError(f"strict, rel_tol and choices do not apply to checker={checker!r}")
    answer = None
    try:
        expected = read_gold(gold_text(gold))
        reply = after_thinking(response, thinking)
        if checker != "markscheme":
            return _ask_peer(reply, expected.text)
        found = final_answer(reply, Kind.CHOICE if choices else expected.kind, strict)
        answer = found.text
        if strict and len(answer) > MAX_STRICT_LENGTH + 2 * len(expected.text):
            raise NoAnswerError("strict marking needs a short answer")
        if found.doubt and not (expected.kind is Kind.WORDS and answer == expected.text):
            return Verdict(Status.UNDECIDED, answer, found.doubt)
        if not choices and answer in (gold, expected.text):
            return Verdict(Status.CORRECT, answer, "the same as the gold")
        context = Context(dispatch, strict, None if rel_tol is None else Fraction(str(rel_tol)))
        status, reason = _mark(expected, answer, choice.lettered(choices), context)
    except BadGoldError as error:
        return Verdict(Status.BAD_GOLD, None, str(error))
    except NoAnswerError as error:
        return Verdict(Status.NO_ANSWER, None, str(error))
    except LimitError as error:
        return Verdict(Status.UNDECIDED, answer, str(error), past_limit=True)
    return Verdict(status, answer, reason)


def to_sympy(text: str) -> sympy.Basic:
    """Read LaTeX or plain-text mathematics as a SymPy object, without `eval`.

    Raises `ValueError` if any of the text cannot be read, or if it is past a limit.
    """
    from markscheme.checkers.math.symbolic import build_sympy

    tree = read_math(text)
    if isinstance(tree, Text):
        raise ValueError(f"cannot read {text[:60]!r} as mathematics: {tree.problem}")
    return build_sympy(tree)


def _mark(gold: ReadGold, answer: str, choices: dict[str, str], context: Context) -> Finding:
    def compare_texts(expected: str, given: str) -> Finding:
        return compare(read_math(expected), read_math(given), context)

    if options := choice.options_of(gold.options, gold.text, choices, compare_texts):
        return choice.compare_choices(options, gold.text, answer, choices, compare_texts)
    if finding := compare(gold.tree, read_math(answer), context):
        return finding
    by_value = choice.compare_value_of_option(gold.text, answer, compare_texts)
    if by_value is not None:
        return by_value
    if gold.kind in (Kind.NUMBER, Kind.QUANTITY) and (decimal := with_decimal_point(answer)):
        return best([finding, compare_texts(gold.text, decimal)])
    if gold.kind is Kind.PARTS and (decimal := with_decimal_point(gold.text)):
        if compare_texts(decimal, answer):
            return unsure("equal if the gold's comma is a decimal point")
    return finding


def _ask_peer(reply: str, gold: str) -> Verdict:
    from markscheme.checkers.math.symbolic import ask_math_verify

    return ask_math_verify(reply, gold)
