"""Whether what a program printed or returned is what a test expects."""

from __future__ import annotations

import math
import re
from itertools import zip_longest
from typing import Any

_NUMBER = re.compile(r"[-+]?(?:\d{1,400}\.?\d{0,400}|\.\d{1,400})(?:[eE][-+]?\d{1,3})?", re.ASCII)
_WHOLE = re.compile(r"([-+]?\d+)(?:\.0*)?", re.ASCII)


def text_difference(output: str, expected: str, tolerance: float) -> str:
    """The first line that differs, in words, or "". White space around lines is ignored."""
    lines = expected.strip().split("\n")
    # Uneven indents mean a drawing, whose indents count. Data sets strip that of the first line.
    is_drawing = len({_indent(line) for line in lines[1:] if line.strip()}) > 1
    pairs = zip_longest(output.strip().split("\n", len(lines)), lines)
    for number, (own, wanted) in enumerate(pairs, 1):
        if own is None or wanted is None or not _same_line(own, wanted, tolerance, is_drawing):
            return f"line {number} is {_shown(own)}, and should be {_shown(wanted)}"
    return ""


def _shown(line: str | None) -> str:
    return "missing" if line is None else repr(line.rstrip()[:80])


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _same_line(own: str, wanted: str, tolerance: float, is_drawing: bool) -> bool:
    if own.rstrip() == wanted.rstrip() or (own.strip() == wanted.strip() and not is_drawing):
        return True
    wanted_words = wanted.split()
    words = own.split(None, len(wanted_words))
    if len(words) != len(wanted_words) or not any(map(_NUMBER.fullmatch, wanted_words)):
        return False  # in a drawing, the spaces matter
    return all(
        a == b or _same_number(a, b, tolerance) for a, b in zip(words, wanted_words, strict=True)
    )


def _same_number(own: str, wanted: str, tolerance: float) -> bool:
    """Whole numbers are compared as text: 007 is not 7, and a float rounds a large one."""
    if not (_NUMBER.fullmatch(own) and _NUMBER.fullmatch(wanted)):
        return False
    if not wanted.lstrip("+-").isdigit():
        return _close(float(own), float(wanted), tolerance)
    if whole := _WHOLE.fullmatch(own):
        return whole[1] == wanted or ("." in own and int(whole[1]) == int(wanted) == 0)
    return len(wanted) < 16 and _close(float(own), int(wanted), tolerance)


def same_value(own: Any, wanted: Any, tolerance: float) -> bool:
    """Whether two values read from JSON are equal, with floats at any depth within tolerance."""
    if own == wanted:
        return True
    if isinstance(own, dict) and isinstance(wanted, dict) and own.keys() == wanted.keys():
        own, wanted = [own[key] for key in wanted], list(wanted.values())
    if isinstance(own, list) and isinstance(wanted, list) and len(own) == len(wanted):
        return all(same_value(a, b, tolerance) for a, b in zip(own, wanted, strict=True))
    kinds = {type(own), type(wanted)}
    return float in kinds and kinds <= {int, float} and _close(own, wanted, tolerance)


def _close(own: float, wanted: float, tolerance: float) -> bool:
    """The tolerance is relative or absolute for a float, and only absolute for an integer."""
    try:
        if isinstance(wanted, int):
            return abs(wanted) < 2**53 and abs(own - wanted) <= tolerance
        return math.isfinite(own) and math.isclose(
            own, wanted, rel_tol=tolerance, abs_tol=tolerance
        )
    except OverflowError:
        return False
