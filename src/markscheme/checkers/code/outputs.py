"""Whether what a program printed or returned is what a test expects."""

from __future__ import annotations

import math
import re
from itertools import zip_longest
from typing import Any

_NUMBER = re.compile(r"[-+]?(?:\d{1,400}\.?\d{0,400}|\.\d{1,400})(?:[eE][-+]?\d{1,3})?", re.ASCII)
_WHOLE = re.compile(r"([-+]?\d+)(?:\.0*)?", re.ASCII)


def text_difference(output: str, expected: str, tolerance: float) -> str:
    """Empty if they agree, line by line, but for white space at the ends of lines and of all."""
    lines = expected.strip().split("\n")
    # A drawing is indented unevenly. Its first line is not looked at, as data sets strip it.
    is_drawing = len({_indent(line) for line in lines[1:] if line.strip()}) > 1
    pairs = zip_longest(output.strip().split("\n", len(lines)), lines)
    for number, (own, wanted) in enumerate(pairs, 1):
        if own is None or wanted is None or not _same_line(own, wanted, tolerance, is_drawing):
            own, wanted = ("missing" if x is None else repr(x.rstrip()[:80]) for x in (own, wanted))
            return f"line {number} is {own}, and should be {wanted}"
    return ""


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
    """Of two values that were read from JSON."""
    if own == wanted:
        return True
    if isinstance(own, dict) and isinstance(wanted, dict) and own.keys() == wanted.keys():
        own, wanted = [own[key] for key in wanted], list(wanted.values())
    if isinstance(own, list) and isinstance(wanted, list) and len(own) == len(wanted):
        return all(same_value(a, b, tolerance) for a, b in zip(own, wanted, strict=True))
    kinds = {type(own), type(wanted)}
    return float in kinds and kinds <= {int, float} and _close(own, wanted, tolerance)


def _close(own: float, wanted: float, tolerance: float) -> bool:
    """An error may grow with a real number, but not with a count."""
    try:
        if isinstance(wanted, int):
            return abs(wanted) < 2**53 and abs(own - wanted) <= tolerance
        return math.isfinite(own) and math.isclose(
            own, wanted, rel_tol=tolerance, abs_tol=tolerance
        )
    except OverflowError:
        return False
