"""The ways that tool calls and their results are written in text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from markscheme.parsers.transcripts.calls import calls_in_json, make_call
from markscheme.types import ToolCall


class Span(NamedTuple):
    start: int
    end: int
    body: str
    closed: bool = True


class ToolFormat(Protocol):
    def find_call(self, text: str, start: int) -> Span | None: ...

    def find_result(self, text: str, start: int) -> Span | None: ...

    def read_calls(self, span: Span) -> list[ToolCall]: ...


@dataclass(frozen=True, slots=True)
class ToolTags:
    """Calls and results between tags, such as `("<search>", "</search>")`."""

    call: tuple[str, str]
    result: tuple[str, str]
    tool: str = ""
    """The tool that the text between the call's tags goes to. With none, that text is JSON."""
    argument: str = "query"

    def __post_init__(self) -> None:
        if not all((*self.call, *self.result)):
            raise ValueError("a tag cannot be empty")

    def find_call(self, text: str, start: int) -> Span | None:
        return _between(text, start, *self.call)

    def find_result(self, text: str, start: int) -> Span | None:
        return _between(text, start, *self.result)

    def read_calls(self, span: Span) -> list[ToolCall]:
        if not self.tool:
            calls = calls_in_json(span.body)
        else:
            problem = "" if span.body else "the call is empty"
            calls = [ToolCall(self.tool, {self.argument: span.body}, problem=problem)]
        if span.closed:
            return calls
        return [replace(call, problem="the call is never closed") for call in calls]


def _between(text: str, start: int, opener: str, closer: str) -> Span | None:
    if (first := text.find(opener, start)) < 0:
        return None
    inside = first + len(opener)
    if (last := text.find(closer, inside)) < 0:
        return Span(first, len(text), text[inside:].strip(), closed=False)
    return Span(first, last + len(closer), text[inside:last].strip())


class ReAct:
    """`Action: search[query]` or `Action:` with `Action Input:`, and then `Observation:`."""

    _CALL = re.compile(
        r"^Action(?: \d+)?: *(?![Ff]inish\[)(\w+\[.*|\S.*\nAction Input(?: \d+)?:.*)", re.MULTILINE
    )
    _RESULT = re.compile(r"^Observation(?: \d+)?:", re.MULTILINE)
    _RESUMES = re.compile(r"^(?:Thought|Action|Final Answer)(?: \d+)?:", re.MULTILINE)

    def find_call(self, text: str, start: int) -> Span | None:
        match = self._CALL.search(text, start) if text.find("Action", start) >= 0 else None
        return match and Span(match.start(), match.end(), match[1].strip())

    def find_result(self, text: str, start: int) -> Span | None:
        if not (match := self._RESULT.search(text, start)):
            return None
        resumes = self._RESUMES.search(text, match.end())
        end = resumes.start() if resumes else len(text)
        return Span(match.start(), end, text[match.end() : end].strip())

    def read_calls(self, span: Span) -> list[ToolCall]:
        name, newline, rest = span.body.partition("\n")
        if newline:
            given = rest.partition(":")[2].strip()
            return [make_call(name.strip(), given if given[:1] == "{" else {"query": given})]
        name, _, query = span.body.partition("[")
        problem = "" if query.endswith("]") else "the call is never closed"
        return [ToolCall(name, {"query": query.removesuffix("]")}, problem=problem)]


FORMATS: dict[str, ToolFormat] = {
    "hermes": ToolTags(("<tool_call>", "</tool_call>"), ("<tool_response>", "</tool_response>")),
    "search_r1": ToolTags(("<search>", "</search>"), ("<information>", "</information>"), "search"),
    "r1_searcher": ToolTags(
        ("<|begin_of_query|>", "<|end_of_query|>"),
        ("<|begin_of_documents|>", "<|end_of_documents|>"),
        "search",
    ),
    "react": ReAct(),
    "tora": ToolTags(("```python", "```"), ("```output", "```"), "python", "code"),
}
_OPENERS = [
    tag[0] for f in FORMATS.values() if isinstance(f, ToolTags) for tag in (f.call, f.result)
]
_KNOWN_TAG = re.compile("|".join(re.escape(tag) for tag in _OPENERS if tag.startswith("<")))
_FINISH = re.compile(r"^Action(?: \d+)?: *[Ff]inish\[(.*)\][ \t\r]*$", re.MULTILINE)


def has_tags(text: str) -> bool:
    """A quick test for any tag of a known format, which most responses fail."""
    return "<" in text and _KNOWN_TAG.search(text) is not None


def detect_format(text: str, results: str = "") -> ToolFormat | None:
    """The format of the first call in `text`. A code fence is a call only if output follows."""
    if not (has_tags(text) or "Action" in text or ("`" in text and "```" in text)):
        return None
    found = [
        (span.start, name)
        for name, candidate in FORMATS.items()
        if (span := candidate.find_call(text, 0))
        and (name != "tora" or "```output" in text or "```output" in results)
    ]
    return FORMATS[min(found)[1]] if found else None


def split_calls(text: str, tool_format: ToolFormat | None) -> tuple[str, list[ToolCall]]:
    """The model's text without its calls, and those calls."""
    said, calls, position = [], [], 0
    while tool_format and (span := tool_format.find_call(text, position)):
        said.append(text[position : span.start])
        calls += tool_format.read_calls(span)
        position = span.end
    reply = "".join([*said, text[position:]])
    if "inish[" in reply:
        reply = _FINISH.sub(r"<answer>\1</answer>", reply)
    return reply, calls


def results_in(text: str, tool_format: ToolFormat) -> Iterator[Span]:
    position = 0
    while span := tool_format.find_result(text, position):
        yield span
        position = span.end
