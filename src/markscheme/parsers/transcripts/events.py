"""What every transcript is reduced to: a stream of events, which fold into turns."""

from __future__ import annotations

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
    calls: list[Called] = field(default_factory=list)
    feedback: list[str] = field(default_factory=list)
    answered: bool = False

    def write(self, text: str, tool_format: ToolFormat | None) -> None:
        reply, calls = split_calls(text, tool_format)
        self.texts.append(text)
        self.replies.append(reply)
        self.calls += map(Called, calls)

    def receive(self, result: Returned) -> None:
        """A result goes to the call with its id, else with its name, else the first in wait."""
        self.answered = True
        waiting = [n for n, made in enumerate(self.calls) if made.call.result is None]
        matching = [n for n in waiting if result.id and self.calls[n].id == result.id]
        matching += [n for n in waiting if self.calls[n].call.name == result.name]
        if not waiting:
            self.feedback.append(result.text)
            return
        place = (matching or waiting)[0]
        self.calls[place] = Called(with_result(self.calls[place].call, result.text, result.failed))

    def close(self, tool_format: ToolFormat | None) -> Turn:
        reply = "\n".join(self.replies)
        formats = [tool_format] if tool_format else [FORMATS["hermes"], FORMATS["search_r1"]]
        forged = any(candidate.find_result(reply, 0) for candidate in formats)
        calls = tuple(made.call for made in self.calls)
        return Turn("\n".join(self.texts), reply, calls, "\n".join(self.feedback), forged)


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
                turns[-1].calls.append(event)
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
