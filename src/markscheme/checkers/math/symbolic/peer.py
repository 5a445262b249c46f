"""math-verify with its own defaults, except that the worker's limits replace its timeouts."""

from __future__ import annotations

from math_verify import parse, verify

from markscheme.types import Status, Verdict


def math_verify(response: str, gold: str) -> Verdict:
    expected = parse(rf"\boxed{{{gold}}}", parsing_timeout=None)
    given = parse(response, parsing_timeout=None)
    if not expected:
        return Verdict(Status.BAD_GOLD, None, "math-verify cannot read the gold")
    if not given:
        return Verdict(Status.NO_ANSWER, None, "math-verify finds no answer")
    if verify(expected, given, timeout_seconds=None):
        return Verdict(Status.CORRECT, str(given[-1]), "math-verify accepts it")
    return Verdict(Status.INCORRECT, str(given[-1]), "math-verify rejects it")
