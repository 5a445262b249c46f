"""Keep a spreadsheet from running model text as a formula, by an apostrophe before the cell."""

from __future__ import annotations

import re

_FORMULA = re.compile(r"'*\s*[-+=@\t\r＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
