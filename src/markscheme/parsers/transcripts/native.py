"""The tool-call formats of the model families, built from their rows in `families.py`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from markscheme.parsers.families import FAMILIES, Calls, Family
from markscheme.parsers.transcripts.arguments import types_by_argument
from markscheme.parsers.transcripts.formats import (
    SEARCH_R1,
    Span,
    between,
    end_of_json,
    past_quoted_closers,
    unless_open,
)
from markscheme.parsers.transcripts.needles import Needles, any_of
from markscheme.parsers.transcripts.shapes import read_calls, read_result
from markscheme.types import ToolCall


class NativeFormat:
    """The calls and results of families that are read together, as they share an opener."""

    bare_json = r'\s*(?=\{\s*(?:"type":\s*"function",\s*)?"name":\s*"[^"]*",\s*"parameters":)'
    """With no opener, only these keys tell a call from an answer in JSON."""

    def __init__(self, families: Sequence[Family]) -> None:
        calls = [form for family in families for form in family.calls]
        self._closers = {form.opener: form.closer for form in calls}
        self._shapes = {
            opener: tuple(form.shape for form in calls if form.opener == opener)
            for opener in self._closers
        }
        self._results = {form.opener: form for family in families for form in family.results}
        starts = [r"\A"] + [
            f"(?<={re.escape(header)})"
            for family in families
            for header, role in family.headers
            if role == "model"
        ]
        self._call = re.compile("|".join(self._opener(form, starts) for form in calls))
        self._result = re.compile(any_of(self._results))
        ends = [end for family in families for end in family.ends]
        self._after_name = re.compile(any_of(["{", *ends, *self._results]))
        self.hints = tuple(opener.strip() or '"parameters"' for opener in self._closers)
        """Text without any of these holds no call."""
        self.ends_thinking = any(family.continues for family in families)

    def find_call(self, text: str, start: int) -> Span | None:
        if not (match := self._call.search(text, start)):
            return None
        opener = match[0] if match[0].strip() else ""
        if closer := self._closers[opener]:
            span = between(text, match.start(), opener, closer)
            return span and past_quoted_closers(text, span, closer, self.read_calls)
        again = text.find(opener, match.end()) if opener else -1
        if again >= 0 and not self._after_name.search(text, match.end(), again):
            # It has no arguments, and must not take the next call's.
            return Span(match.start(), again, text[match.end() : again].strip(), True, opener)
        last = end_of_json(text, match.end())
        end = len(text) if last is None else last
        return Span(match.start(), end, text[match.end() : end].strip(), last is not None, opener)

    def find_result(self, text: str, start: int) -> Span | None:
        if not (match := self._result.search(text, start)):
            return None
        form = self._results[match[0]]
        span = between(text, match.start(), form.opener, form.closer)
        return span and span._replace(body=read_result(span.body, form))

    def read_calls(self, span: Span) -> list[ToolCall]:
        return unless_open(read_calls(span.body, self._shapes[span.opener]), span)

    def _opener(self, form: Calls, starts: list[str]) -> str:
        pattern = re.escape(form.opener) or self.bare_json
        return f"(?:{'|'.join(starts)}){pattern}" if form.leading else pattern


class OfferedFormat(NativeFormat):
    """One family's calls, from a model that is known to have been offered these tools."""

    bare_json = r'\s*(?=\{\s*(?:"type":\s*"function",\s*)?"name")'

    def __init__(self, family: Family, tools: Sequence[Any]) -> None:
        super().__init__([family])
        functions = (own.get("function", own) for own in tools if isinstance(own, Mapping))
        self._types = {f.get("name"): types_by_argument(f.get("parameters")) for f in functions}

    def find_result(self, text: str, start: int) -> Span | None:
        return ANY_FAMILY.find_result(text, start) or SEARCH_R1.find_result(text, start)

    def read_calls(self, span: Span) -> list[ToolCall]:
        return unless_open(read_calls(span.body, self._shapes[span.opener], self._types), span)


def _by_opener() -> list[NativeFormat]:
    groups: dict[str, list[Family]] = {}
    for family in FAMILIES:
        if family.calls:
            groups.setdefault(family.calls[0].opener, []).append(family)
    return list(map(NativeFormat, groups.values()))


NATIVE_FORMATS = _by_opener()
ANY_FAMILY = NativeFormat(FAMILIES)
_RESULT_OPENERS = Needles(
    [SEARCH_R1.result[0], *(form.opener for family in FAMILIES for form in family.results)]
)


def find_any_result(text: str) -> Span | None:
    """A result in the tags of any family, or of Search-R1."""
    if not _RESULT_OPENERS.found_in(text):
        return None
    return ANY_FAMILY.find_result(text, 0) or SEARCH_R1.find_result(text, 0)
