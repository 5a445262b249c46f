"""Split what a model wrote into the calls that it made and all the rest."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markscheme.parsers.replies import Thought, has_ended, thoughts
from markscheme.parsers.transcripts.formats import Span, ToolFormat
from markscheme.parsers.transcripts.native import NativeFormat

_FINISH = re.compile(r"^Action(?: \d+)?: *[Ff]inish\[(.*)\][ \t\r]*$", re.MULTILINE)


def sent_calls(text: str, tool_format: ToolFormat, thinking: bool) -> list[Span]:
    """The calls outside the thinking and before the turn's end."""
    sent: list[Span] = []
    for start, end in _outside(_hiding(text, tool_format, thinking), len(text)):
        sent += _calls(text, tool_format, start, end)
    for number, span in enumerate(sent):
        if has_ended(text[sent[number - 1].end if number else 0 : span.start]):
            return sent[:number]
    return sent


def last_drafts(text: str, tool_format: ToolFormat, thinking: bool) -> list[Span]:
    """The calls that stand together last in the thinking. Some environments do run those."""
    run: list[Span] = []
    for thought in _hiding(text, tool_format, thinking)[-1:]:
        for span in _calls(text, tool_format, thought.start, thought.end):
            if run and text[run[-1].end : span.start].strip():
                run = []
            run.append(span)
    return [span for span in run if span.closed]


def without(text: str, calls: list[Span]) -> str:
    """The text around the calls, with ReAct's `finish[...]` as an answer."""
    reply = "".join(text[start:end] for start, end in _outside(calls, len(text)))
    return _FINISH.sub(r"<answer>\1</answer>", reply) if "inish[" in reply else reply


def _hiding(text: str, tool_format: ToolFormat, thinking: bool) -> list[Thought]:
    """The thinking that can hide a call. A delimiter in a good call's arguments is only data."""
    if isinstance(tool_format, NativeFormat) and tool_format.ends_thinking:
        return []
    if not (found := thoughts(text, thinking)):
        return []
    pieces, position = [], 0
    for span in _calls(text, tool_format, 0, len(text)):
        if thoughts(span.body) and _is_one_good_call(span, tool_format):
            pieces += [text[position : span.start], "." * (span.end - span.start)]
            position = span.end
    return thoughts("".join([*pieces, text[position:]]), thinking) if pieces else found


def _is_one_good_call(span: Span, tool_format: ToolFormat) -> bool:
    """A tag mentioned while thinking seems to run on to the closer of the next real call."""
    if tool_format.find_call(span.body, 0):
        return False
    return not any(call.problem for call in tool_format.read_calls(span))


def _calls(text: str, tool_format: ToolFormat, start: int, end: int) -> Iterator[Span]:
    part, position = text[start:end], 0
    while span := tool_format.find_call(part, position):
        yield span._replace(start=start + span.start, end=start + span.end)
        position = span.end


def _outside(spans: list[Thought] | list[Span], length: int) -> Iterator[tuple[int, int]]:
    position = 0
    for span in spans:
        yield position, span.start
        position = span.end
    yield position, length
