"""What every transcript is reduced to: a stream of events, which fold into turns."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from markscheme.parsers.transcripts.calls import with_result
from markscheme.parsers.transcripts.formats import FORMATS, ToolFormat, results_in, split_calls
from markscheme.types import ToolCall, Turn


class Wrote(NamedTuple):
    """The model wrote text."""

    text: str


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


Event: TypeAlias = Wrote | Called | Returned | Told


@dataclass
class _OpenTurn:
    texts: list[str] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    waiting: dict[tuple[str, str], deque[int]] = field(default_factory=lambda: defaultdict(deque))
    """The calls' places, queued by id, by name and all together, so that pairing is linear."""
    feedback: list[str] = field(default_factory=list)
    answered: bool = False

    def write(self, text: str, tool_format: ToolFormat | None) -> None:
        reply, calls = split_calls(text, tool_format)
        self.texts.append(text)
        self.replies.append(reply)
        for call in calls:
            self.make(Called(call))

    def make(self, made: Called) -> None:
        for key in _keys(made.id, made.call.name):
            self.waiting[key].append(len(self.calls))
        self.calls.append(made.call)

    def receive(self, result: Returned) -> None:
        """A result goes to the call with its id, else with its name, else the first in wait."""
        self.answered = True
        for key in _keys(result.id, result.name):
            while self.waiting[key]:
                place = self.waiting[key].popleft()
                if self.calls[place].result is None:
                    self.calls[place] = with_result(self.calls[place], result.text, result.failed)
                    return
        self.feedback.append(result.text)

    def close(self, tool_format: ToolFormat | None) -> Turn:
        reply = "\n".join(self.replies)
        formats = [tool_format] if tool_format else [FORMATS["hermes"], FORMATS["search_r1"]]
        forged = any(candidate.find_result(reply, 0) for candidate in formats)
        calls = tuple(self.calls)
        return Turn("\n".join(self.texts), reply, calls, "\n".join(self.feedback), forged)


def _keys(call_id: str | None, name: str | None) -> list[tuple[str, str]]:
    given = [("id", call_id), ("name", name)]
    return [*((kind, str(value)) for kind, value in given if value), ("any", "")]


def fold(events: Iterable[Event], tool_format: ToolFormat | None) -> tuple[str, tuple[Turn, ...]]:
    """The last thing said before the model began, and the model's turns."""
    prompt = ""
    turns: list[_OpenTurn] = []
    for event in events:
        if isinstance(event, Wrote | Called) and (not turns or turns[-1].answered):
            turns.append(_OpenTurn())
        match event:
            case Wrote(text):
                turns[-1].write(text, tool_format)
            case Called():
                turns[-1].make(event)
            case Told(text) if not turns:
                prompt = text
            case Returned() if turns:
                turns[-1].receive(event)
            case Told(text):
                # Many chat templates have no tool role, and send results as the user.
                spans = list(results_in(text, tool_format)) if tool_format else []
                for span in spans:
                    turns[-1].receive(Returned(span.body))
                turns[-1].feedback += [] if spans else [text]
                turns[-1].answered = True
    return prompt, tuple(turn.close(tool_format) for turn in turns)
