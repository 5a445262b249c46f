"""From a reply and a row's tests to a verdict, and the share of the tests that passed."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import closing
from functools import partial
from textwrap import dedent
from typing import Any, NamedTuple

from markscheme.checkers.code import runs
from markscheme.checkers.code.outputs import same_value, text_difference
from markscheme.checkers.code.rows import Case, Cases, is_python, spellings_of
from markscheme.checkers.code.scripts import Script, root_of
from markscheme.limits import LimitError
from markscheme.parsers.answers.code import read_code
from markscheme.parsers.answers.found import Found
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.replies import NoAnswerError
from markscheme.sandbox.box import Sandbox
from markscheme.types import Status, Verdict

_READS_INPUT = re.compile(r"\binput *[(=]|\bstdin\b|\b(?:open|read)\(0")
_DEFINED = re.compile(r"(?m)\b(?:def|class) +(\w+)|^(\w+) *=")
_BODY = re.compile(r"(?:[ \t\r]*\n){0,50}(?:  |\t)")


class Marking(NamedTuple):
    """How a solution is run and compared: the settings of one code reward."""

    sandbox: Sandbox
    language: str
    command: runs.Command | None
    tolerance: float
    to_the_end: bool
    """Go on after a test has failed."""
    accepts: Callable[[Any, Any, Any], bool | None] | None
    """A user's `checker(input, expected, output)`. If it returns None, we compare as usual."""


def verify_code(
    response: str, tests: Script | Cases, marking: Marking, thinking: bool
) -> tuple[Verdict, float]:
    """The verdict, and the share of the tests that passed."""
    if marking.command and tests.entry:
        raise BadGoldError(f"only Python's functions can be called, not {marking.language}'s")
    try:
        found = find_solution(response, tests, marking.language, thinking)
    except NoAnswerError as error:
        return Verdict(Status.NO_ANSWER, None, str(error)), 0.0
    except LimitError as error:
        return Verdict(Status.UNDECIDED, None, f"the code is {error}", past_limit=True), 0.0
    passed: set[int] = set()
    failed: dict[int, str] = {}
    with closing(_outcomes(found, tests, marking)) as outcomes:
        for number, fault, is_final in outcomes:
            if not fault:
                passed.add(number)
                continue
            failed.setdefault(number, fault)
            if is_final or not marking.to_the_end:
                break
    count = len(tests.tests)
    status, reason, share = Status.CORRECT, f"passed {count} of {count} tests", 1.0
    if failed:
        number, fault = next(iter(failed.items()))
        status, share = Status.INCORRECT, len(passed - failed.keys()) / count
        reason = f"failed test {number + 1} of {count} ({_test_name(tests, number)}): {fault}"
    reason = " ".join(reason.splitlines())
    return Verdict(status, found.text, reason, span=found.span, rule=found.rule), share


def find_solution(
    reply: str, tests: Script | Cases, language: str, thinking: bool = False
) -> Found:
    """In Python, prefer the block that defines the tested function, or that reads its input."""
    fits: Callable[[str], object] | None = None
    if is_python(language):
        fits = partial(_defines, root_of(tests.entry)) if tests.entry else _READS_INPUT.search
    return read_code(reply, spellings_of(language), fits, thinking)


def _defines(name: str, code: str) -> bool:
    return any(name in names for names in _DEFINED.findall(code))


def _outcomes(found: Found, tests: Script | Cases, marking: Marking) -> runs.Outcomes:
    def compare(case: Case, output: Any) -> str:
        if marking.accepts:
            if (accepted := marking.accepts(case.given, case.expected, output)) is not None:
                return "" if accepted else f"the checker refused {output!r:.120}"
        if not tests.entry:
            return text_difference(output, case.expected, marking.tolerance)
        right = [case.expected, *case.expected] if case.is_wrapped else [case.expected]
        if any(same_value(output, own, marking.tolerance) for own in right):
            return ""
        return f"it returned {output!r:.120}, and should return {right[-1]!r:.120}"

    box, code = marking.sandbox, found.text
    if not marking.command:
        code = as_a_module(code, tests)
    if isinstance(tests, Script):
        if tests.literals:
            return runs.call_on_literals(box, code, tests)
        return runs.run_script(box, code, tests)
    if tests.entry:
        return runs.call_on_json(box, code, tests, compare)
    return runs.run_on_input(box, code, tests, compare, marking.command)


def as_a_module(code: str, tests: Script | Cases) -> str:
    """Complete or dedent the code, so that it can run by itself.

    A base model writes only the body of the function with which its prompt ends.
    """
    if isinstance(tests, Script) and tests.stub and _BODY.match(code):
        if not _defines(root_of(tests.entry), code.lstrip().partition("\n")[0]):
            return tests.stub + code
    return dedent(code).lstrip() if code.lstrip("\r\n").startswith((" ", "\t")) else code


def _test_name(tests: Script | Cases, number: int) -> str:
    if isinstance(tests, Script):
        return tests.tests[number]
    given = tests.tests[number].given
    return f"{tests.entry}({repr(given)[1:-1]:.80})" if tests.entry else f"input {given[:80]!r}"
