"""What every transcript is reduced to: a stream of events, which fold into turns."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from markscheme.parsers.replies import open_thought, spoken
from markscheme.parsers.transcripts.calls import with_result
from markscheme.parsers.transcripts.formats import Span, ToolFormat, results_in
from markscheme.parsers.transcripts.native import find_any_result
from markscheme.parsers.transcripts.written import last_drafts, sent_calls, without
from markscheme.types import ToolCall, Turn


class Wrote(NamedTuple):
    """The model wrote text."""

    text: str
    parsed: bool = False
    """The host has already taken the thinking out of it."""


class Called(NamedTuple):
    """The model made a structured call."""

    call: ToolCall
    id: str | None = None


class Returned(NamedTuple):
    """A tool returned."""

    text: str
    id: str | None = None
    failed: bool | None = None
    name: str | None = None


class Told(NamedTuple):
    """The user or the environment spoke."""

    text: str


class Instructed(NamedTuple):
    """A system or developer message."""

    text: str


Event: TypeAlias = Wrote | Called | Returned | Told | Instructed


class Folded(NamedTuple):
    prompt: str
    """The last thing said before the model began."""
    turns: tuple[Turn, ...]
    thinking: bool
    """The last turn starts inside thinking."""


@dataclass
class _OpenTurn:
    tool_format: ToolFormat | None
    began_thinking: bool
    thinking: bool
    """Whether what has been written so far ends inside thinking."""
    texts: list[str] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    waiting: dict[tuple[str, str], deque[int]] = field(default_factory=lambda: defaultdict(deque))
    """The calls' places, queued by id, by name and all together, so that pairing is linear."""
    feedback: list[str] = field(default_factory=list)
    answered: bool = False
    wrote_thinking: bool = False
    """Whether the latest text began inside thinking."""

    def write(self, wrote: Wrote) -> None:
        if wrote.parsed:
            self.began_thinking = self.thinking = False
        self.wrote_thinking = self.thinking
        self.texts.append(wrote.text)
        self.replies.append("")
        self._take(self._spans(sent_calls))
        self.thinking = open_thought(self.replies[-1], self.thinking) is not None

    def _spans(self, find: Callable[[str, ToolFormat, bool], list[Span]]) -> list[Span]:
        if not self.tool_format:
            return []
        return find(self.texts[-1], self.tool_format, self.wrote_thinking)

    def _take(self, spans: list[Span]) -> None:
        """Make these spans of the latest text calls, and the rest of it the reply."""
        self.replies[-1] = without(self.texts[-1], spans)
        if self.tool_format:
            for span in spans:
                for call in self.tool_format.read_calls(span):
                    self.make(Called(call))

    def make(self, made: Called) -> None:
        for key in _keys(made.id, made.call.name):
            self.waiting[key].append(len(self.calls))
        self.calls.append(replace(made.call, id=str(made.id)) if made.id else made.call)

    def receive(self, result: Returned) -> None:
        """A result goes to the call with its id, else with its name, else the first in wait."""
        if self.texts and not (self.calls or self.answered):
            self._take(self._spans(last_drafts))  # the result shows that they were run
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
                turns[-1].make(event)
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
                turns[-1].feedback += [] if spans else [text]
                turns[-1].answered = True
    thinking = turns[-1].began_thinking if turns else thinking
    return Folded(prompt, tuple(turn.close() for turn in turns), thinking)
