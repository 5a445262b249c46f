"""The prompt and tool schemas around the model's turns, and an episode as chat messages."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from markscheme.parsers.transcripts.events import Called, Instructed, Returned, Told, Wrote
from markscheme.parsers.transcripts.messages import message_events
from markscheme.types import Episode, ToolCall, Turn

Message: TypeAlias = Mapping[str, Any]

_ROLES = {Instructed: "system", Told: "user", Wrote: "assistant"}


def split_opening(messages: list[Message]) -> tuple[list[Message], list[Message]]:
    """The messages before the model's first, and the rest."""
    for place, message in enumerate(messages):
        if any(isinstance(event, Wrote | Called) for event in message_events(message)):
            return messages[:place], messages[place:]
    return messages, []


def context_of(prompt: str | list[Message] | None, opening: list[Message]) -> tuple[Message, ...]:
    """The messages before the model's first: the prompt's, after any others in `opening`."""
    if prompt is None or isinstance(prompt, str):
        return tuple(opening)
    asked = plain_chat(prompt) if opening else []
    more = [own for own in opening if any(said not in asked for said in plain_chat([own]))]
    return (*more, *prompt)


def schemas_in(given: Any, body: Any, columns: Mapping[str, Any]) -> tuple[Message, ...]:
    """The tools' schemas: those given, or a request body's, or the row's.

    A `tools` column that holds anything but schemas is ignored.
    """
    if given is None and isinstance(body, dict):
        given = body.get("tools")
    if given is None:
        given = columns.get("tools")
    if given is None:
        return ()
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    listed = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(listed, list | tuple) and all(isinstance(tool, Mapping) for tool in listed):
        return tuple(listed)
    return ()


def asked_chat(episode: Episode) -> list[dict[str, Any]]:
    """The context and the prompt as OpenAI's chat messages, with text alone."""
    chat = plain_chat(episode.context)
    said = [message["content"] for message in chat if message["role"] == "user"]
    if episode.prompt and not any(episode.prompt.strip() in text for text in said):
        chat.append({"role": "user", "content": episode.prompt})
    return chat


def plain_chat(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Messages of any shape as OpenAI's chat messages, with text alone."""
    chat: list[dict[str, Any]] = []
    for event in message_events(messages):
        goes_on = bool(chat) and chat[-1]["role"] == "assistant"
        if isinstance(event, Called):
            if not goes_on:
                chat.append({"role": "assistant", "content": ""})
            chat[-1].setdefault("tool_calls", []).append(chat_call(event.call, event.id))
        elif isinstance(event, Returned):
            chat.append(_result(event.text, event.id))
        elif isinstance(event, Wrote) and goes_on:
            chat[-1]["content"] += f"\n{event.text}"
        else:
            chat.append({"role": _ROLES[type(event)], "content": event.text})
    return chat


def turns_chat(turns: Iterable[Turn]) -> list[dict[str, Any]]:
    """Each turn's message, with its thinking in the text, then its results and any reply."""
    chat: list[dict[str, Any]] = []
    for turn in turns:
        chat.append({"role": "assistant", "content": turn.reply})
        if turn.calls:
            chat[-1]["tool_calls"] = [chat_call(call, call.id) for call in turn.calls]
        chat += [_result(call.result, call.id) for call in turn.calls if call.result is not None]
        if turn.feedback:
            chat.append({"role": "user", "content": turn.feedback})
    return chat


def with_parsed_arguments(chat: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """TRL and chat templates take a call's arguments as a dict. This changes `chat` in place."""
    for call in (call for message in chat for call in message.get("tool_calls", ())):
        with suppress(ValueError):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return chat


def chat_call(call: ToolCall, call_id: str | None) -> dict[str, Any]:
    """A malformed call has its problem for arguments, so that it is read back as malformed."""
    arguments = call.problem or json.dumps(call.arguments, default=str)
    made = {"type": "function", "function": {"name": call.name, "arguments": arguments}}
    return {"id": call_id, **made} if call_id else made


def _result(text: str, call_id: str | None) -> dict[str, Any]:
    result = {"role": "tool", "content": text}
    return {**result, "tool_call_id": call_id} if call_id else result
