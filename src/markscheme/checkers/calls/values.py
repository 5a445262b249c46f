"""Whether a call's arguments are among those allowed."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

from markscheme.checkers.calls.rows import Allowed
from markscheme.checkers.calls.schemas import Schema
from markscheme.lazy import regex
from markscheme.limits import MAX_LENGTH
from markscheme.parsers.literals import read_literal

_TWO_LETTERS = r"[^\W\d_]{2}"
_FORMULA = regex(r"[\^*+=]|\w\(")
_JOINER = regex(
    rf"(?<={_TWO_LETTERS})(?:[-/](?=\w)|\s+[-/]\s+(?={_TWO_LETTERS}))|(?<=\w)[-/](?={_TWO_LETTERS})"
    r"|,"
)
_THOUSANDS = regex(r"(?<=\d),(?=\d{3}(?!\d))")
_SLASHED_DATE = regex(r"\b(\d{1,4})/(\d\d?)/(\d{1,4})\b")
_GAP = regex(rf"(?:[\s_]|(?<!\.)\.(?![\d/]|\./|{_TWO_LETTERS}))+")
_NEEDLESS = regex(r"(?<!\d) | (?!\d)|(?<=\d) ?\*(?= ?[a-z(])")


class Comparison(NamedTuple):
    loose: bool
    """Text may differ in case, spacing and punctuation."""
    untyped: bool
    """The model had no way to tell the number 5 from the text "5"."""

    def faults(self, given: Mapping[str, Any], allowed: Mapping[str, Allowed]) -> dict[str, str]:
        """What is the matter with each field that is wrong, unexpected or missing."""
        faults = {}
        for name, value in given.items():
            if (own := allowed.get(name)) is None:
                faults[name] = "is not expected"
                continue
            for gold in own.values:
                if self.same(value, gold, own.schema):
                    break
            else:
                faults[name] = f"cannot be {value!r:.60}"
        for name, own in allowed.items():
            if not own.optional and name not in given:
                faults[name] = "is missing"
        return faults

    def same(self, value: Any, gold: Any, schema: Schema) -> bool:
        if self.untyped and isinstance(value, str) != isinstance(gold, str):
            value = _retyped(value, gold)
        if isinstance(gold, str):
            if not isinstance(value, str):
                return False
            return value == gold or (self.loose and _same_text(value, gold))
        if isinstance(gold, dict):
            return isinstance(value, Mapping) and not self.faults(value, gold)
        if isinstance(gold, list):
            if not isinstance(value, list | tuple) or len(value) != len(gold):
                return False
            return all(map(self.same, value, gold, repeat(schema.items)))
        if isinstance(value, bool) != isinstance(gold, bool) or value != gold:
            return False
        return not (isinstance(value, float) and isinstance(gold, int) and schema.is_integer)


def _retyped(value: Any, gold: Any) -> Any:
    """The value as the gold's type: text is read as a literal, and anything else becomes text."""
    if isinstance(value, str):
        with suppress(ValueError):
            return read_literal(value)
        return value
    return gold if gold == str(value) else json.dumps(value, ensure_ascii=False)


def _same_text(value: str, gold: str) -> bool:
    return len(value) <= MAX_LENGTH + 2 * len(gold) and _folded(value) == _folded(gold)


@lru_cache(maxsize=4096)
def _folded(text: str) -> str:
    """The text without case, spacing and punctuation. Signs, decimal points and operators stay."""
    text = _THOUSANDS.sub("", text.lower().replace("**", "^").replace('"', "'"))
    if not _FORMULA.search(text):
        text = _JOINER.sub(" ", _SLASHED_DATE.sub(r"\1-\2-\3", text))
    return _NEEDLESS.sub("", _GAP.sub(" ", text))
