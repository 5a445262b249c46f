"""The ways that tool calls and their results are written in text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from markscheme.parsers.families import ENDS, TOOL_CALL, TOOL_RESPONSE
from markscheme.parsers.transcripts.calls import calls_in_json, make_call
from markscheme.parsers.transcripts.needles import any_of
from markscheme.parsers.transcripts.shapes import STRING
from markscheme.types import ToolCall

_ESCAPE = re.compile(r"\\.", re.DOTALL)
_BRACKET = re.compile(rf"{STRING}|[{{}}\[\]]|{any_of(ENDS)}", re.DOTALL)
_MAX_QUOTED_CLOSERS = 8


class Span(NamedTuple):
    """A call or a result in a text. `body` is what stands between its delimiters."""

    start: int
    end: int
    body: str
    closed: bool = True
    opener: str = ""
    """Which it starts with, in a format that has several."""

    @property
    def is_bare(self) -> bool:
        """An opener and nothing more, which is how Gemma waits for a result."""
        return not (self.closed or self.body)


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
        span = between(text, start, *self.call)
        if span and not self.tool:
            return past_quoted_closers(text, span, self.call[1], self.read_calls)
        return span

    def find_result(self, text: str, start: int) -> Span | None:
        return between(text, start, *self.result)

    def read_calls(self, span: Span) -> list[ToolCall]:
        if not self.tool:
            calls = calls_in_json(span.body)
        else:
            problem = "" if span.body else "the call is empty"
            calls = [ToolCall(self.tool, {self.argument: span.body}, problem=problem)]
        return unless_open(calls, span)


def unless_open(calls: list[ToolCall], span: Span) -> list[ToolCall]:
    if span.closed:
        return calls
    return [replace(call, problem="the call is never closed") for call in calls]


def between(text: str, start: int, opener: str, closer: str) -> Span | None:
    if (first := text.find(opener, start)) < 0:
        return None
    inside = first + len(opener)
    if (last := text.find(closer, inside)) < 0:
        return Span(first, len(text), text[inside:].strip(), False, opener)
    return Span(first, last + len(closer), text[inside:last].strip(), True, opener)


def past_quoted_closers(
    text: str, span: Span, closer: str, read: Callable[[Span], list[ToolCall]]
) -> Span:
    """The span, extended past closers within a JSON string if that makes it a good call."""
    longer = span
    for _ in range(_MAX_QUOTED_CLOSERS):
        if not _ends_in_string(longer.body) or (last := text.find(closer, longer.end)) < 0:
            break
        body = text[span.start + len(span.opener) : last].strip()
        longer = span._replace(end=last + len(closer), body=body)
    if longer is span or _is_good(read(span)) or not _is_good(read(longer)):
        return span
    return longer


def _ends_in_string(text: str) -> bool:
    return _ESCAPE.sub("", text).count('"') % 2 == 1


def _is_good(calls: list[ToolCall]) -> bool:
    return not any(call.problem for call in calls)


def end_of_json(text: str, start: int) -> int | None:
    """Where the first object, or list of objects, closes, or else where the turn ends."""
    depth, begun = 0, False
    for token in _BRACKET.finditer(text, start):
        if token[0] in ENDS:
            return token.start()
        if token[0] in ("{", "["):
            depth += 1
        elif token[0] in ("}", "]"):
            depth -= 1
        begun = begun or token[0] == "{"
        if begun and depth <= 0:
            return token.end()
    return None


class CodeFences:
    """A `python` fence, and then an `output` fence."""

    hints = ("```python",)
    _TAGS = ToolTags(("```python", "```"), ("```output", "```"), "python", "code")
    _CLOSER = re.compile(r"^[ \t]*```|```(?=[ \t\r]*(?:$|```output))", re.MULTILINE)

    def find_call(self, text: str, start: int) -> Span | None:
        return self._fence(text, start, self._TAGS.call[0])

    def find_result(self, text: str, start: int) -> Span | None:
        return self._fence(text, start, self._TAGS.result[0])

    def read_calls(self, span: Span) -> list[ToolCall]:
        return self._TAGS.read_calls(span)

    def _fence(self, text: str, start: int, opener: str) -> Span | None:
        """Backticks in the middle of a line of a block are code, and do not close it."""
        span = between(text, start, opener, "```")
        if not span or "\n" not in text[span.start : span.end]:
            return span
        inside = span.start + len(opener)
        if closer := self._CLOSER.search(text, inside):
            return Span(span.start, closer.end(), text[inside : closer.start()].strip())
        return Span(span.start, len(text), text[inside:].strip(), closed=False)


class ReAct:
    """`Action: search[query]` or `Action:` with `Action Input:`, and then `Observation:`."""

    hints = ("Action",)
    _CALL = re.compile(
        r"^Action(?: \d+)?: *(?![Ff]inish\[)"
        r"(\w+\[.*|\S.*\n\s*Action Input(?: \d+)?:(?:\s*(?P<json>\{)|.*))",
        re.MULTILINE,
    )
    _RESULT = re.compile(r"^Observation(?: \d+)?:", re.MULTILINE)
    _STEP = re.compile(r"^(?:Observation|Thought|Action|Final Answer)(?: \d+)?:", re.MULTILINE)
    _RESUMES = re.compile(r"^(?:Thought|Action|Final Answer)(?: \d+)?:", re.MULTILINE)

    def find_call(self, text: str, start: int) -> Span | None:
        match = self._CALL.search(text, start) if text.find("Action", start) >= 0 else None
        if not match:
            return None
        end = match.end()
        if match["json"]:  # it may run over several lines, but not into the next step
            step = self._STEP.search(text, end)
            given = text[match.start("json") : step.start() if step else len(text)]
            end = match.start("json") + (end_of_json(given, 0) or len(given))
        return Span(match.start(), end, text[match.start(1) : end].strip())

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


SEARCH_R1 = ToolTags(("<search>", "</search>"), ("<information>", "</information>"), "search")
FORMATS: dict[str, ToolTags | ReAct | CodeFences] = {
    "hermes": ToolTags(TOOL_CALL[:2], TOOL_RESPONSE[:2]),
    "search_r1": SEARCH_R1,
    "r1_searcher": ToolTags(
        ("<|begin_of_query|>", "<|end_of_query|>"),
        ("<|begin_of_documents|>", "<|end_of_documents|>"),
        "search",
    ),
    "react": ReAct(),
    "tora": CodeFences(),
}


def results_in(text: str, tool_format: ToolFormat) -> Iterator[Span]:
    position = 0
    while span := tool_format.find_result(text, position):
        yield span
        position = span.end
