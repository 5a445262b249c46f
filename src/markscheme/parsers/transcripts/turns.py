"""Fold events into turns: find the calls in the model's text, and pair each with its result."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from markscheme.parsers.replies import Thought, has_ended, open_thought, spoken, thoughts
from markscheme.parsers.transcripts.calls import with_result
from markscheme.parsers.transcripts.events import Called, Event, Instructed, Returned, Told, Wrote
from markscheme.parsers.transcripts.formats import Span, ToolFormat, results_in
from markscheme.parsers.transcripts.native import NativeFormat, find_any_result
from markscheme.types import ToolCall, Turn

_FINISH = re.compile(r"^Action(?: \d+)?: *[Ff]inish\[(.*)\][ \t\r]*$", re.MULTILINE)


class Folded(NamedTuple):
    prompt: str
    """The last thing said before the model began."""
    turns: tuple[Turn, ...]
    thinking: bool
    """The last turn starts inside thinking."""


@dataclass
class _OpenTurn:
    """A turn that is still being read. It ends when the model speaks again after a reply."""

    tool_format: ToolFormat | None
    began_thinking: bool
    thinking: bool
    """Whether what has been written so far ends inside thinking."""
    texts: list[str] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    waiting: dict[tuple[str, str], deque[int]] = field(default_factory=lambda: defaultdict(deque))
    """Indices into `calls`, queued by id, by name and all together, so that pairing is linear."""
    feedback: list[str] = field(default_factory=list)
    answered: bool = False
    text_began_thinking: bool = False
    """Whether the latest text began inside thinking."""

    def write(self, wrote: Wrote) -> None:
        if wrote.parsed:
            self.began_thinking = self.thinking = False
        self.text_began_thinking = self.thinking
        self.texts.append(wrote.text)
        self.replies.append(_without_calls(wrote.text, []))
        if self.tool_format:
            self._take(_sent_calls(wrote.text, self.tool_format, self.thinking), self.tool_format)
        self.thinking = open_thought(self.replies[-1], self.thinking) is not None

    def _take(self, spans: list[Span], tool_format: ToolFormat) -> None:
        """Make these spans of the latest text calls, and the rest of it the reply."""
        self.replies[-1] = _without_calls(self.texts[-1], spans)
        for span in spans:
            for call in tool_format.read_calls(span):
                self.add_call(Called(call))

    def add_call(self, made: Called) -> None:
        for key in _keys(made.id, made.call.name):
            self.waiting[key].append(len(self.calls))
        self.calls.append(replace(made.call, id=str(made.id)) if made.id else made.call)

    def receive(self, result: Returned) -> None:
        """A result goes to the call with its id, else its name, else the first unanswered one."""
        if self.tool_format and self.texts and not (self.calls or self.answered):
            # The only calls may be within the thinking, and a result shows that they were run.
            spans = _last_calls_in_thinking(
                self.texts[-1], self.tool_format, self.text_began_thinking
            )
            self._take(spans, self.tool_format)
        self.answered = True
        for key in _keys(result.id, result.name):
            while self.waiting[key]:
                place = self.waiting[key].popleft()
                if self.calls[place].result is None:
                    self.calls[place] = with_result(self.calls[place], result.text, result.failed)
                    return
        self.feedback.append(result.text)

    def close(self) -> Turn:
        reply = "\n".join(self.replies)
        # An opener alone is no forgery while thinking: the model may only be naming the tag.
        result = self._result_in(reply)
        forged = result and (result.closed or self._result_in(spoken(reply, self.began_thinking)))
        feedback = "\n".join(self.feedback)
        return Turn("\n".join(self.texts), reply, tuple(self.calls), feedback, bool(forged))

    def _result_in(self, text: str) -> Span | None:
        span = self.tool_format.find_result(text, 0) if self.tool_format else find_any_result(text)
        return None if span is None or span.is_bare else span


def _keys(call_id: str | None, name: str | None) -> list[tuple[str, str]]:
    given = [("id", call_id), ("name", name)]
    return [*((kind, str(value)) for kind, value in given if value), ("any", "")]


def fold(events: Iterable[Event], tool_format: ToolFormat | None, thinking: bool) -> Folded:
    """The model's turns. With `thinking`, the prompt has opened a block."""
    prompt = ""
    turns: list[_OpenTurn] = []
    for event in events:
        if isinstance(event, Wrote | Called) and (not turns or turns[-1].answered):
            thinking = turns[-1].thinking if turns else thinking
            turns.append(_OpenTurn(tool_format, thinking, thinking))
        match event:
            case Wrote():
                turns[-1].write(event)
            case Called():
                turns[-1].add_call(event)
            case Told(text) if not turns:
                prompt = text
            case Returned() if turns:
                turns[-1].receive(event)
            case Instructed(text) if turns:
                turns[-1].feedback.append(text)
            case Told(text):
                # Many chat templates have no tool role, and send results as the user.
                spans = list(results_in(text, tool_format)) if tool_format else []
                for span in spans:
                    turns[-1].receive(Returned(span.body))
                if not spans:
                    turns[-1].feedback.append(text)
                turns[-1].answered = True
    thinking = turns[-1].began_thinking if turns else thinking
    return Folded(prompt, tuple(turn.close() for turn in turns), thinking)


def _sent_calls(text: str, tool_format: ToolFormat, thinking: bool) -> list[Span]:
    """The calls outside the thinking and before the turn's end."""
    sent: list[Span] = []
    for start, end in _outside(_hiding_thoughts(text, tool_format, thinking), len(text)):
        sent += _calls(text, tool_format, start, end)
    position = 0
    for number, span in enumerate(sent):
        if has_ended(text[position : span.start]):
            return sent[:number]
        position = span.end
    return sent


def _last_calls_in_thinking(text: str, tool_format: ToolFormat, thinking: bool) -> list[Span]:
    """The calls that stand together last in the thinking. Some environments do run those."""
    run: list[Span] = []
    for thought in _hiding_thoughts(text, tool_format, thinking)[-1:]:
        for span in _calls(text, tool_format, thought.start, thought.end):
            if run and text[run[-1].end : span.start].strip():
                run = []
            run.append(span)
    return [span for span in run if span.closed]


def _without_calls(text: str, calls: list[Span]) -> str:
    """The text around the calls, with ReAct's `finish[...]` as an answer."""
    reply = "".join(text[start:end] for start, end in _outside(calls, len(text)))
    return _FINISH.sub(r"<answer>\1</answer>", reply) if "inish[" in reply else reply


def _hiding_thoughts(text: str, tool_format: ToolFormat, thinking: bool) -> list[Thought]:
    """The thinking in `text`, in which calls do not count as sent.

    A thinking delimiter within the arguments of a well-formed call is only data.
    """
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
    """False for a tag that is only mentioned, whose span runs on to the next call's closer."""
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
