"""math-verify with its own defaults, except for its timeouts, which the worker's limits replace."""

from __future__ import annotations

from math_verify import parse, verify


def math_verify(response: str, gold: str) -> tuple[bool, str | None, bool]:
    expected = parse(gold, parsing_timeout=None)
    given = parse(response, parsing_timeout=None)
    answer = str(given[-1]) if given else None
    return bool(expected), answer, bool(verify(expected, given, timeout_seconds=None))
