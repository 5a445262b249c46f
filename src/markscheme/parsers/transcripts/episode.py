"""Make an Episode from whatever the user has."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from markscheme.lazy import sealed
from markscheme.parsers.plain import plain, plain_cell
from markscheme.parsers.replies import left_open, not_one_response
from markscheme.parsers.transcripts.conversation import (
    Message,
    context_of,
    schemas_in,
    split_opening,
)
from markscheme.parsers.transcripts.detection import formats_in, formats_in_text
from markscheme.parsers.transcripts.events import Called, Event, Told, Wrote
from markscheme.parsers.transcripts.formats import FORMATS, ToolFormat
from markscheme.parsers.transcripts.messages import message_events, unwrapped
from markscheme.parsers.transcripts.native import find_any_result
from markscheme.parsers.transcripts.rendered import (
    Part,
    events_by_spans,
    opening_of,
    part_events,
    parts_of,
)
from markscheme.parsers.transcripts.turns import Folded, fold
from markscheme.types import Episode, Turn

_JSON_TYPES = frozenset({str, int, bool, list, dict, type(None)})
_ANSWERS = re.compile(r"boxed|####|answer", re.IGNORECASE)


@sealed
def read_episode(
    response: Any,
    *,
    prompt: Any = None,
    gold: Any = None,
    columns: Mapping[str, Any] | None = None,
    group: Hashable = None,
    tokens: int | None = None,
    thinking: bool = False,
    tool_format: str | ToolFormat = "auto",
    tool_spans: Sequence[Sequence[int]] | None = None,
    trust_results: bool = False,
    tools: Sequence[Mapping[str, Any]] | None = None,
) -> Episode:
    """Read what a model did into turns.

    Args:
        response: A string, or chat messages, Responses items, Anthropic blocks or ShareGPT turns.
        prompt: A string or messages. Without it, what the user said first in `response`.
        gold: The right answer, for the rewards that need one.
        columns: The rest of the problem's row.
        group: What the episodes on one problem share.
        tokens: How many tokens the model wrote.
        thinking: The prompt opened a thinking block. Inferred if `prompt` ends inside one.
        tool_format: How calls are written in text: "auto", "none", a known name, or your own tags.
        tool_spans: The character ranges of a string that really came from tools.
        trust_results: Without spans, take a string's tool results as real.
        tools: The tools' schemas. By default a request body's `tools`, or else the row's.
    """
    _check_name(tool_format)
    if _are_several(response):
        raise not_one_response(response, "a string or one conversation's messages")
    body, columns = response, _plain_row(columns)
    response, prompt = plain_cell(response), plain_cell(prompt)
    if isinstance(prompt, float):  # an empty cell
        prompt = plain(prompt)
    opening: list[Message] = []
    if not isinstance(response, str):
        opening, response = split_opening(list(unwrapped(response)))
    if not (prompt is None or isinstance(prompt, str)):
        prompt = list(unwrapped(prompt))
    asked = prompt_text(opening if prompt is None else prompt)
    thinking = thinking or bool(left_open(asked))
    verified = True
    if not isinstance(response, str):
        _, read = _read_messages(response, tool_format, thinking)
    elif tool_spans is not None:
        spanned = partial(events_by_spans, response, plain(tool_spans))
        _, read = _fold(spanned, tool_format, partial(formats_in_text, response), thinking)
    else:
        parts = parts_of(response, asked)
        found, read = _read_text(parts, tool_format, thinking, trust_results)
        asked = read.prompt if prompt is None else asked
        verified = trust_results or not found
        if len(parts) > 1 and prompt is None:  # a policy could write a system prompt of its own
            opening = opening_of(parts)
    return Episode(
        read.turns,
        asked,
        plain_cell(gold),
        columns,
        plain_cell(group),
        read.thinking,
        plain(tokens),
        verified,
        context=context_of(prompt, opening),
        tools=schemas_in(plain_cell(tools), body, columns),
        response=response,
    )


def read_turn(
    messages: list[Any], tool_format: str | ToolFormat, thinking: bool
) -> tuple[ToolFormat | None, Turn, bool]:
    """One message of the model's and any replies: their format, the turn, and its `thinking`."""
    found, read = _read_messages(messages, tool_format, thinking)
    return found, read.turns[0], read.thinking


def answered(turn: Turn, replies: list[Any]) -> Turn:
    """A turn that has been read, with the results and the feedback that came after it."""
    events = [Wrote(""), *(Called(call, call.id) for call in turn.calls), *message_events(replies)]
    (folded,) = fold(events, None, thinking=False).turns
    return replace(turn, calls=folded.calls, feedback=folded.feedback)


def prompt_text(prompt: Any) -> str:
    """The last thing that the user said."""
    if isinstance(prompt, str):
        return prompt
    said = [event.text for event in message_events(prompt) if isinstance(event, Told)]
    return said[-1] if said else ""


def _are_several(response: Any) -> bool:
    """Whether it is a column of responses, which would run together if read as one."""
    if isinstance(response, str | Mapping) or not hasattr(type(response), "__len__"):
        return False
    if hasattr(response, "iloc"):
        return not all(isinstance(item, Mapping) for item in response)
    return isinstance(response, Iterable) and any(isinstance(item, str) for item in response)


def _plain_row(row: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """From a mapping or a Series."""
    if type(row) is dict and _JSON_TYPES.issuperset(map(type, row.values())):
        return row
    return {} if row is None else {name: plain_cell(cell) for name, cell in row.items()}


def _check_name(tool_format: str | ToolFormat) -> None:
    if isinstance(tool_format, str) and tool_format not in ("auto", "none", *FORMATS):
        raise ValueError(f"tool_format must be auto, none or one of {', '.join(FORMATS)}")


def _fold(
    events: Callable[[ToolFormat | None], Iterable[Event]],
    tool_format: str | ToolFormat,
    detect: Callable[[], list[ToolFormat]],
    thinking: bool,
    results_real: bool = True,
) -> tuple[ToolFormat | None, Folded]:
    """The format of the calls, and the turns that it gives.

    With "auto" it is the format in which most calls were answered, or else the first with a call.
    Unless `results_real`, it is always the first, since a page within a result may look like more
    calls.
    """
    if tool_format == "auto":
        reads = ((own, fold(events(own), own, thinking)) for own in detect())
        calling = (pair for pair in reads if any(turn.calls for turn in pair[1].turns))
        rivals = list(calling if results_real else islice(calling, 1))
        if rivals:
            return max(rivals, key=lambda pair: _count_results(pair[1]))
    chosen = FORMATS.get(tool_format) if isinstance(tool_format, str) else tool_format
    return chosen, fold(events(chosen), chosen, thinking)


def _count_results(read: Folded) -> int:
    return sum(call.result is not None for turn in read.turns for call in turn.calls)


def _read_messages(
    messages: list[Any], tool_format: str | ToolFormat, thinking: bool
) -> tuple[ToolFormat | None, Folded]:
    events = list(message_events(messages))
    return _fold(lambda _: events, tool_format, partial(formats_in, events), thinking)


def _read_text(
    parts: list[Part], tool_format: str | ToolFormat, thinking: bool, trust_results: bool
) -> tuple[ToolFormat | None, Folded]:
    events = partial(part_events, parts, thinking=thinking)
    if len(parts) > 1:
        whole = list(events(None))
        detect = partial(formats_in, whole, flat=True)
        return _fold(events, tool_format, detect, thinking, results_real=False)
    text = parts[0][1]
    formats = formats_in_text(text) if tool_format == "auto" else []
    if tool_format in ("auto", "none") and not formats:
        # The usual case: no calls, no forged result, and no `finish[...]` of ReAct.
        if "inish[" not in text and not find_any_result(text):
            return None, Folded("", (Turn(text, text),), thinking)
    found, read = _fold(events, tool_format, lambda: formats, thinking, results_real=False)
    if formats and found is FORMATS["tora"] and not trust_results and _only_shows_output(text):
        calls = tuple(call for turn in read.turns for call in turn.calls)
        return found, Folded("", (Turn(text, text, calls),), thinking)
    return found, read


def _only_shows_output(text: str) -> bool:
    """Whether no answer follows the code's output. Code and output are then the reply itself."""
    return not _ANSWERS.search(text, text.find("```output"))
