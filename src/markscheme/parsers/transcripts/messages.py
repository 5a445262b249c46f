"""Events from OpenAI chat messages, Responses items, Anthropic blocks and ShareGPT."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from markscheme.parsers.families import ENDS, THINK
from markscheme.parsers.transcripts.calls import call_in, calls_in_json, make_call
from markscheme.parsers.transcripts.events import Called, Event, Instructed, Returned, Told, Wrote

_MODEL_ROLES = ("assistant", "gpt", "model", "ai", "bot")
_TOOL_ROLES = ("tool", "function", "observation", "function_response", "ipython")
_THOUGHT_KEYS = ("reasoning_content", "reasoning", "thinking")
_WRAPPERS = ("messages", "conversations", "output", "message")
_MEDIA = re.compile("image|audio|video|file|base64|inline_?data", re.IGNORECASE)


def message_events(messages: object) -> Iterator[Event]:
    for message in unwrapped(messages):
        kind, role = message.get("type") or "", message.get("role") or message.get("from")
        content = message.get("content", message.get("value"))
        if role in _MODEL_ROLES:
            yield from _model_events(message, content)
        elif role == "function_call":
            yield from map(Called, calls_in_json(text_of(content)))
        elif role in _TOOL_ROLES:
            failed = True if message.get("error") else None
            name = message.get("name") or message.get("function")
            yield Returned(text_of(content), message.get("tool_call_id"), failed, name)
        elif role in ("user", "human"):
            yield from _user_events(content)
        elif not role and kind in ("", "function") and (call := call_in(message)):
            yield Called(call, message.get("id"))
        elif not role and kind:
            yield from _block_events(message)
        elif role in ("system", "developer"):
            yield Instructed(text_of(content))
        else:
            raise TypeError(f"a message has the unknown role {role!r}")


def unwrapped(messages: Any) -> Iterator[Mapping[str, Any]]:
    """The messages in a list, in an SDK's object, or in a request or response body."""
    if hasattr(messages, "model_dump"):
        messages = messages.model_dump()
    if not isinstance(messages, list) and isinstance(messages, dict | Mapping):
        if messages.get("choices"):
            messages = messages["choices"][0]
        is_body = messages.keys().isdisjoint(("role", "from", "call_id"))
        if is_body and (inner := next(filter(None, map(messages.get, _WRAPPERS)), None)):
            yield from unwrapped(inner)
        else:
            yield messages
    elif isinstance(messages, list | Iterable) and not isinstance(messages, str | bytes):
        for message in messages:
            yield from unwrapped(message)
    else:
        raise TypeError(f"expected text or messages, not {type(messages).__name__}")


def _model_events(message: Mapping[str, Any], content: Any) -> Iterator[Event]:
    thoughts = [message[key] for key in _THOUGHT_KEYS if isinstance(message.get(key), str)]
    if thought := next(filter(None, thoughts), ""):
        yield _thought(thought)
    parsed = bool(thoughts) and not thought  # the host looked for thinking, and it was empty
    if isinstance(content, list) and content:
        for block in content:
            events = _block_events(block) if isinstance(block, Mapping) else [Wrote(str(block))]
            yield from (Wrote(e.text, parsed) if isinstance(e, Wrote) else e for e in events)
    elif content is not None or not message.get("tool_calls"):
        yield Wrote(text_of(content), parsed)
    legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
    for call in [*(message.get("tool_calls") or ()), *legacy]:
        yield _chat_call(call if isinstance(call, Mapping) else {})


def _chat_call(call: Mapping[str, Any]) -> Called:
    function = call.get("function") or call
    if not isinstance(function, Mapping):  # Inspect gives the name alone
        return Called(make_call(function, call.get("arguments")), call.get("id"))
    return Called(make_call(function.get("name"), function.get("arguments")), call.get("id"))


def _user_events(content: Any) -> Iterator[Event]:
    blocks = content if isinstance(content, list) else [content]
    said = []
    for block in blocks:
        if isinstance(block, Mapping) and block.get("type") == "tool_result":
            yield from _block_events(block)
        else:
            said.append(block)
    if said:
        yield Told(text_of(["" if _is_media(block) else block for block in said]))


def _is_media(block: Any) -> bool:
    """Whether a part is an image or the like, by its type, its source's type or its keys."""
    if not isinstance(block, Mapping) or isinstance(block.get("text"), str):
        return False
    source = block.get("source")
    kinds = [block.get("type") or " ".join(map(str, block))]
    if isinstance(source, Mapping):
        kinds.append(source.get("type"))
    return any(_MEDIA.search(str(kind)) for kind in kinds)


def _block_events(block: Mapping[str, Any]) -> Iterator[Event]:
    """An Anthropic content block or a Responses item. Hosted tools vary only in their prefix."""
    kind = str(block.get("type"))
    if kind in ("text", "output_text", "refusal") or _is_bare_text(block):
        yield Wrote(text_of(block))
    elif kind in ("thinking", "reasoning"):
        thought = block.get(kind) or block.get("content") or block.get("summary")
        yield _thought(text_of(thought))
    elif kind.endswith("tool_use"):
        yield Called(make_call(block.get("name"), block.get("input")), block.get("id"))
    elif kind.endswith("tool_result"):
        content = block.get("content")
        nested = isinstance(content, Mapping) and str(content.get("type")).endswith("_error")
        yield Returned(text_of(content), block.get("tool_use_id"), nested or block.get("is_error"))
    elif kind.endswith("_call_output"):
        yield Returned(text_of(block.get("output")), block.get("call_id"))
    elif kind.endswith("_call"):
        given = {key: block[key] for key in ("input", "action", "code", "queries") if key in block}
        name = block.get("name") or kind.removesuffix("_call")
        yield Called(make_call(name, block.get("arguments", given)), block.get("call_id"))
        if "call_id" not in block:  # a hosted tool, which ran on the provider's side
            result = block.get("output") or block.get("outputs") or block.get("results")
            yield Returned(text_of(result), failed=block.get("status") == "failed" or None)


def _is_bare_text(block: Mapping[str, Any]) -> bool:
    """A part with no type, as Bedrock and DashScope write them."""
    filled = [key for key, value in block.items() if value is not None]
    return filled == ["text"] and isinstance(block["text"], str)


def _thought(text: str) -> Wrote:
    """Thinking that the host kept apart, put in tags. Tokens that would end it are broken up."""
    for token in (*ENDS, THINK.closer):
        text = text.replace(token, f"{token[0]} {token[1:]}")
    return Wrote(THINK.opener + text + THINK.closer)


def text_of(content: Any) -> str:
    """The text in content of any shape: a string, parts, or a tool's structured result."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    if isinstance(content, Mapping):
        if _is_bare_text(content):
            return str(content["text"])
        for key in ("text", "refusal"):
            if "type" in content and isinstance(content.get(key), str):
                return str(content[key])
        if "image" in str(content.get("type")):
            return ""
        return "\n".join(f"{key}: {text_of(value)}" for key, value in content.items())
    return json.dumps(content, default=str)
