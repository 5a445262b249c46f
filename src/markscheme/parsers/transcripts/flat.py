"""Events from one string in which the model's text and the tools' results run together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from markscheme.parsers.transcripts.events import Event, Returned, Wrote
from markscheme.parsers.transcripts.formats import ToolFormat, results_in

# What a chat template puts between the model's text and a result, with or without its markers.
_BEFORE_RESULT = re.compile(r"(?:<\|im_end\|>)?\s{0,4}(?:<\|im_start\|>|\n)(?:user|tool)\s{1,4}$")
_AFTER_RESULT = re.compile(r"\s{0,4}(?:<\|im_end\|>)?\s{0,4}(?:<\|im_start\|>)?assistant\n")


def events_by_tags(text: str, tool_format: ToolFormat) -> Iterator[Event]:
    """Take what looks like a result, after a call, for one. The model may have written it."""
    position = 0
    first_call = tool_format.find_call(text, 0)
    for span in results_in(text, tool_format):
        if first_call and span.start >= first_call.end:
            written = text[position : span.start]
            if join := _BEFORE_RESULT.search(written, max(len(written) - 48, 0)):
                written = written[: join.start()]
            if written.strip():
                yield Wrote(written)
            yield Returned(span.body)
            resumes = _AFTER_RESULT.match(text, span.end)
            position = resumes.end() if resumes else span.end
    if text[position:].strip():
        yield Wrote(text[position:])


def events_by_spans(
    text: str, spans: Sequence[Sequence[int]], tool_format: ToolFormat | None
) -> Iterator[Event]:
    """Only the given character ranges are results. All else is the model's, whatever it claims."""
    position = 0
    for start, end in sorted(map(tuple, spans)):
        if not position <= start <= end <= len(text):
            raise ValueError(f"the tool span ({start}, {end}) overlaps another or leaves the text")
        if text[position:start].strip():
            yield Wrote(text[position:start])
        tagged = list(results_in(text[start:end], tool_format)) if tool_format else []
        yield from [Returned(span.body) for span in tagged] or [Returned(text[start:end].strip())]
        position = end
    if text[position:].strip():
        yield Wrote(text[position:])
