"""A whole conversation as a chat template renders it, with the prompt and every header."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile

from markscheme.parsers.families import CHATML, ENDS, FAMILIES, HEADERS, Role
from markscheme.parsers.transcripts.events import Event, Returned, Told, Wrote
from markscheme.parsers.transcripts.flat import events_by_tags
from markscheme.parsers.transcripts.formats import ToolFormat, results_in
from markscheme.parsers.transcripts.native import ANY_FAMILY
from markscheme.parsers.transcripts.needles import any_of

Part = tuple[Role, str]
"""Who speaks, and what they say."""

_OPENINGS = tuple(header for header, role in HEADERS.items() if role in ("system", "user"))
_CHATML = tuple(header for header, _ in CHATML)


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
            yield from events_by_tags(text, tool_format, thinking)
        elif role == "model":
            yield Wrote(text)
