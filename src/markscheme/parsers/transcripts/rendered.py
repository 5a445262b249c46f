"""Events from a transcript that is one string.

It may be a whole conversation as a chat template renders it, with the prompt and every header, or
only the model's text with the tools' results run into it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from markscheme.parsers.families import CHATML, ENDS, FAMILIES, HEADERS, THINKING, Role
from markscheme.parsers.replies import has_ended, open_thought, thoughts
from markscheme.parsers.transcripts.events import Event, Returned, Told, Wrote
from markscheme.parsers.transcripts.formats import Span, ToolFormat, results_in
from markscheme.parsers.transcripts.native import ANY_FAMILY
from markscheme.parsers.transcripts.needles import any_of

Part = tuple[Role, str]
"""Who speaks, and what they say."""

_OPENINGS = tuple(header for header, role in HEADERS.items() if role in ("system", "user"))
_CHATML = tuple(header for header, _ in CHATML)

# What a chat template puts between the model's text and a result, with or without its markers.
_JOINS = (*ENDS, *(token for family in FAMILIES for token in family.wrappers))
_TO_OTHERS = (*_JOINS, *(header for header, role in HEADERS.items() if role in ("user", "tool")))
_TO_MODEL = (*_JOINS, *(header for header, role in HEADERS.items() if role == "model"))
_BEFORE_RESULT = re.compile(rf"(?:(?:{any_of(_TO_OTHERS)}|\n(?:user|tool)\s)\s{{0,4}}){{1,5}}$")
_AFTER_RESULT = re.compile(rf"(?:\s{{0,4}}(?:{any_of(_TO_MODEL)}))*(?:\s{{0,4}}assistant\n)?")
_LONGEST_JOIN = 120
_NOTHING_SAID = {"", *(pair.closer for pair in THINKING)}


def parts_of(text: str, prompt: str) -> list[Part]:
    """The messages of a rendered conversation. Any other text is one message, the model's.

    A policy could hide its words in a made-up prompt, so a known prompt must be there. ChatML is
    exempt, as data sets often keep another wording of the question beside it.
    """
    if text.startswith(_CHATML) or (text.startswith(_OPENINGS) and prompt.strip() in text):
        rows = [row for row in FAMILIES if text.startswith(tuple(dict(row.headers)))]
        headers = any_of(header for row in rows for header, _ in row.headers)
        _, *pieces = re.split(f"({headers})", text)
        parts = list(map(_part, pieces[::2], pieces[1::2]))
        if any(role == "model" for role, _ in parts):
            return parts
    return [("model", _without_ends(text))]


def _part(header: str, text: str) -> Part:
    role = HEADERS[header]
    if role == "tool" and ANY_FAMILY.find_result(header, 0):
        return role, _without_ends(header + text)
    return role, _without_ends(text)


def _without_ends(text: str) -> str:
    end = len(text.rstrip())
    while text.endswith(ENDS, 0, end):
        end -= next(len(token) for token in ENDS if text.endswith(token, 0, end))
    return text[:end]


def opening_of(parts: list[Part]) -> list[Mapping[str, str]]:
    """The messages before the model's first."""
    before = takewhile(lambda part: part[0] != "model", parts)
    return [{"role": role, "content": text.strip()} for role, text in before]


def part_events(
    parts: list[Part], tool_format: ToolFormat | None, thinking: bool
) -> Iterator[Event]:
    for role, text in parts:
        if role == "user":
            yield Told(text)
        elif role == "tool":
            results = [span.body for span in results_in(text, ANY_FAMILY)]
            yield from map(Returned, results or [text.strip()])
        elif role == "model" and tool_format:
            yield from _events_by_tags(text, tool_format, thinking)
        elif role == "model":
            yield Wrote(text)


def _events_by_tags(text: str, tool_format: ToolFormat, thinking: bool) -> Iterator[Event]:
    """Take what looks like a result, after a call, for one. The model may have written it."""
    position = 0
    for span in _results(text, tool_format, thinking):
        if (written := _without_join(text[position : span.start])).strip():
            yield Wrote(written)
        yield Returned(span.body)
        position = _resumption(text, span.end)
    if text[position:].strip():
        yield Wrote(text[position:])


def _results(text: str, tool_format: ToolFormat, thinking: bool) -> Iterator[Span]:
    """The results that follow calls.

    Within thinking, where tags are also talked about, a result must directly follow its call.
    """
    position, call = 0, tool_format.find_call(text, 0)
    while call and not has_ended(before := text[position : call.start]):
        thinking = open_thought(before, thinking) is not None
        start = position = call.end
        call = tool_format.find_call(text, start)
        for candidate in results_in(text[start : call.start if call else None], tool_format):
            said = _without_join(text[position : start + candidate.start]).strip()
            if said not in _NOTHING_SAID and (thinking or thoughts(said) or has_ended(said)):
                break
            span = tool_format.find_result(text, start + candidate.start)
            if span and not span.is_bare:
                yield span
                thinking = thinking and not said
                position = _resumption(text, span.end)
        if call and call.start < position:
            call = tool_format.find_call(text, position)


def _without_join(written: str) -> str:
    """The model's text, without the template's tokens between it and the result that follows."""
    join = _BEFORE_RESULT.search(written, max(len(written) - _LONGEST_JOIN, 0))
    return written[: join.start()] if join else written


def _resumption(text: str, end: int) -> int:
    """Where the model's text resumes after a result that ends at `end`."""
    join = _AFTER_RESULT.match(text, end)
    return join.end() if join else end


def events_by_spans(
    text: str, spans: Sequence[Sequence[int]], tool_format: ToolFormat | None
) -> Iterator[Event]:
    """Only the given character ranges are results. All else is the model's, whatever it claims."""
    position = 0
    for start, end in sorted(map(tuple, spans)):
        if not position <= start <= end <= len(text):
            raise ValueError(f"the tool span ({start}, {end}) overlaps another or leaves the text")
        if (written := _after_join(text[position:start], position)).strip():
            yield Wrote(written)
        tagged = list(results_in(text[start:end], tool_format)) if tool_format else []
        yield from map(Returned, [span.body for span in tagged] or [text[start:end].strip()])
        position = end
    if (written := _after_join(text[position:], position)).strip():
        yield Wrote(written)


def _after_join(written: str, start: int) -> str:
    """The model's text after a tool's span, without any template tokens that the span left out."""
    return written[_resumption(written, 0) :] if start else written
