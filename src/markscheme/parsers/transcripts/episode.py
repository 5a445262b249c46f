"""Make an Episode from whatever the user has."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from markscheme.parsers.transcripts.events import Told, Wrote, fold
from markscheme.parsers.transcripts.flat import events_by_spans, events_by_tags
from markscheme.parsers.transcripts.formats import FORMATS, ToolFormat, detect_format, has_tags
from markscheme.parsers.transcripts.messages import message_events
from markscheme.types import Episode, Turn

_CHATML_REPLY = "<|im_start|>assistant\n"
_END_OF_TEXT = (
    "<|im_end|>",
    "<|endoftext|>",
    "<|eot_id|>",
    "</s>",
    "<｜end▁of▁sentence｜>",
    "<pad>",
)
_OPEN_THOUGHT = re.compile(r"<think>\s*$")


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
) -> Episode:
    """Read what a model did into turns.

    Args:
        response: A string, or chat messages, Responses items, Anthropic blocks or ShareGPT turns.
        prompt: A string or messages. Without it, what the user said first in `response`.
        gold: The right answer, for the rewards that need one.
        columns: The rest of the problem's row.
        group: What the episodes on one problem share.
        tokens: How many tokens the model wrote.
        thinking: The prompt opened a `<think>` block. Inferred if `prompt` ends with one.
        tool_format: How calls are written in text: "auto", "none", a known name, or your own tags.
        tool_spans: The character ranges of a string that really came from tools.
        trust_results: Without spans, take a string's tool results as real.
    """
    chosen = _chosen_format(tool_format)
    verified, asked = True, ""
    if isinstance(response, str):
        if tool_spans is None:
            asked, response = _without_template(response)
        found = detect_format(response) if tool_format == "auto" else chosen
        if tool_spans is not None:
            _, turns = fold(events_by_spans(response, tool_spans, found), found)
        elif found:
            _, turns = fold(events_by_tags(response, found), found)
            verified = trust_results
        else:
            turns = _only_text(response)
    else:
        events = list(message_events(response))
        if tool_format == "auto":
            written = "\n".join(event.text for event in events if isinstance(event, Wrote))
            told = "\n".join(event.text for event in events if isinstance(event, Told))
            chosen = detect_format(written, told)
        asked, turns = fold(events, chosen)
    asked = asked if prompt is None else prompt_text(prompt)
    thinking = thinking or _OPEN_THOUGHT.search(asked[-16:]) is not None
    for turn in turns[:-1]:
        if "think>" in turn.reply:
            thinking = turn.reply.rfind("<think>") > turn.reply.rfind("</think>")
    return Episode(turns, asked, gold, columns or {}, group, thinking, tokens, verified)


def prompt_text(prompt: Any) -> str:
    """The last thing that the user said."""
    if isinstance(prompt, str):
        return prompt
    said = [event.text for event in message_events(prompt) if isinstance(event, Told)]
    return said[-1] if said else ""


def _only_text(text: str) -> tuple[Turn, ...]:
    if has_tags(text) or "inish[" in text:
        return fold([Wrote(text)], None)[1]
    return (Turn(text, text),)


def _chosen_format(tool_format: str | ToolFormat) -> ToolFormat | None:
    if not isinstance(tool_format, str):
        return tool_format
    if tool_format not in ("auto", "none", *FORMATS):
        raise ValueError(f"tool_format must be auto, none or one of {', '.join(FORMATS)}")
    return FORMATS.get(tool_format)


def _without_template(text: str) -> tuple[str, str]:
    """The prompt and response of a whole ChatML transcript, without end-of-text tokens."""
    prompt = ""
    if text.startswith("<|im_start|>") and _CHATML_REPLY in text:
        prompt, _, text = text.partition(_CHATML_REPLY)
        prompt = prompt.rpartition("<|im_start|>user\n")[2].partition("<|im_end|>")[0]
    end = len(text.rstrip())
    while text.endswith(_END_OF_TEXT, 0, end):
        end = text.rindex("<", 0, end)
    return prompt, text[:end]
