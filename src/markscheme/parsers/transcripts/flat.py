"""Events from one string in which the model's text and the tools' results run together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from markscheme.parsers.families import ENDS, FAMILIES, HEADERS, THINKING
from markscheme.parsers.replies import has_ended, open_thought, thoughts
from markscheme.parsers.transcripts.events import Event, Returned, Wrote
from markscheme.parsers.transcripts.formats import Span, ToolFormat, results_in
from markscheme.parsers.transcripts.needles import any_of

# What a chat template puts between the model's text and a result, with or without its markers.
_JOINS = (*ENDS, *(token for family in FAMILIES for token in family.wrappers))
_TO_OTHERS = (*_JOINS, *(header for header, role in HEADERS.items() if role in ("user", "tool")))
_TO_MODEL = (*_JOINS, *(header for header, role in HEADERS.items() if role == "model"))
_BEFORE_RESULT = re.compile(rf"(?:(?:{any_of(_TO_OTHERS)}|\n(?:user|tool)\s)\s{{0,4}}){{1,5}}$")
_AFTER_RESULT = re.compile(rf"(?:\s{{0,4}}(?:{any_of(_TO_MODEL)}))*(?:\s{{0,4}}assistant\n)?")
_LONGEST_JOIN = 120
_NOTHING_SAID = {"", *(pair.closer for pair in THINKING)}


def events_by_tags(text: str, tool_format: ToolFormat, thinking: bool) -> Iterator[Event]:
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
    """Within thinking, where tags are also talked about, a result must directly follow its call."""
    position, call = 0, tool_format.find_call(text, 0)
    while call and not has_ended(before := text[position : call.start]):
        thinking = open_thought(before, thinking) is not None
        start = position = call.end
        call = tool_format.find_call(text, start)
        for glimpsed in results_in(text[start : call.start if call else None], tool_format):
            said = _without_join(text[position : start + glimpsed.start]).strip()
            if said not in _NOTHING_SAID and (thinking or thoughts(said) or has_ended(said)):
                break
            span = tool_format.find_result(text, start + glimpsed.start)
            if span and not span.is_bare:
                yield span
                thinking = thinking and not said
                position = _resumption(text, span.end)
        if call and call.start < position:
            call = tool_format.find_call(text, position)


def _without_join(written: str) -> str:
    join = _BEFORE_RESULT.search(written, max(len(written) - _LONGEST_JOIN, 0))
    return written[: join.start()] if join else written


def _resumption(text: str, end: int) -> int:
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
        yield from [Returned(span.body) for span in tagged] or [Returned(text[start:end].strip())]
        position = end
    if (written := _after_join(text[position:], position)).strip():
        yield Wrote(written)


def _after_join(written: str, start: int) -> str:
    """A span may stop short of the template's tokens, and its end token is not the model's."""
    return written[_resumption(written, 0) :] if start else written
