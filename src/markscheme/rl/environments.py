"""Environments deal in messages and know nothing of tokens, so any model can be run in them."""

from __future__ import annotations

import asyncio
import inspect
import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from markscheme.background import gather
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.parsers.transcripts.formats import Span, ToolFormat, ToolTags
from markscheme.parsers.transcripts.messages import unwrapped
from markscheme.rl.config import Environment
from markscheme.tools.toolbox import Toolbox
from markscheme.types import OutageError, SetupError, ToolCall

Message: TypeAlias = dict[str, Any]

_RESULT = ("<result>", "</result>")
_MAX_CALLS = 8


@dataclass(frozen=True)
class NamedTags:
    """Each tool has a tag of its own name, around its one argument."""

    tags: Mapping[str, ToolTags]

    def find_call(self, text: str, start: int) -> Span | None:
        spans = ((tags.find_call(text, start), name) for name, tags in self.tags.items())
        first = min(((span, name) for span, name in spans if span), default=None)
        return first and first[0]._replace(body=f"{first[1]} {first[0].body}")

    def find_result(self, text: str, start: int) -> Span | None:
        return next(iter(self.tags.values())).find_result(text, start)

    def read_calls(self, span: Span) -> list[ToolCall]:
        name, _, body = span.body.partition(" ")
        return self.tags[name].read_calls(span._replace(body=body))


class ToolLoop:
    """Run the model's calls until it makes none. With no tools, that is a single turn."""

    def __init__(self, settings: Environment, toolbox: Toolbox) -> None:
        self.settings, self.toolbox = settings, toolbox
        self.tags = (
            _named_tags(toolbox) if settings.tool_format == "tags" and toolbox.functions else None
        )
        self.tool_format: ToolFormat | str = self.tags or "none"
        self.tools = None if self.tags else toolbox.schemas or None
        self.stop = [tags.call[1] for tags in self.tags.tags.values()] if self.tags else []

    def reset(self, row: Mapping[str, Any]) -> list[Message]:
        prompt = row["prompt"]
        asked = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)
        own = asked.pop(0)["content"] if asked[0].get("role") == "system" else ""
        ours = self.settings.system or self._instructions()
        system = own if own.startswith(ours) else "\n\n".join(filter(None, [ours, own]))
        opening = [{"role": "system", "content": system}] if system else []
        return [*opening, *self.settings.examples, *asked]

    async def step(self, message: Message) -> list[Message]:
        (turn,) = read_episode([message], tool_format=self.tool_format).turns
        ran = await gather(map(self.toolbox.run, turn.calls[:_MAX_CALLS]))
        results = [call.result or "" for call in ran]
        results += [f"Error: at most {_MAX_CALLS} calls a turn"] * len(turn.calls[_MAX_CALLS:])
        if self.tags:
            return [self.tagged(results)] if results else []
        return [
            {"role": "tool", "tool_call_id": made.get("id"), "name": call.name, "content": result}
            for made, call, result in zip(
                message.get("tool_calls", ()), turn.calls, results, strict=True
            )
        ]

    def tagged(self, results: list[str]) -> Message:
        safe = (re.sub("<(/?result>)", r"< \1", result) for result in results)
        return {"role": "user", "content": "\n".join(text.join(_RESULT) for text in safe)}

    def _instructions(self) -> str:
        if not self.tags:
            return ""
        lines = []
        for tags, schema in zip(self.tags.tags.values(), self.toolbox.schemas, strict=True):
            lines.append(f"{tags.argument.join(tags.call)} {schema['function']['description']}")
        return "\n".join(["You may use these tools. Each replies in <result> tags.", *lines])


class OneTurn(ToolLoop):
    """For a row that expects certain calls. Its functions are offered, and none is run."""

    def __init__(self, settings: Environment, tools: list[dict[str, Any]]) -> None:
        self.settings, self.tags, self.stop, self.tool_format = settings, None, [], "auto"
        self.tools = tools if tools and settings.tool_format == "template" else None

    def reset(self, row: Mapping[str, Any]) -> list[Message]:
        prompt = row["prompt"]  # BFCL has a list of turns, each a list of messages
        return super().reset({"prompt": prompt if isinstance(prompt, str) else unwrapped(prompt)})

    async def step(self, message: Message) -> list[Message]:
        return []


def _named_tags(toolbox: Toolbox) -> NamedTags:
    tags = {}
    for function in (schema["function"] for schema in toolbox.schemas):
        name, parameters = function["name"], function["parameters"]
        arguments = parameters.get("required") or list(parameters["properties"])[:1]
        if len(arguments) != 1:
            raise SetupError(f'with tool_format = "tags", {name} must take exactly one argument')
        tags[name] = ToolTags((f"<{name}>", f"</{name}>"), _RESULT, name, arguments[0])
    return NamedTags(tags)


async def begin(make: Callable[[], Any], row: Mapping[str, Any]) -> tuple[Any, list[Message]]:
    """A fresh environment, and the messages that open its episode."""
    try:
        environment = make()
    except Exception as error:
        raise _fault("constructor", error) from error
    if opening := await _messages_from(environment, "reset", row):
        return environment, opening
    raise SetupError("the environment's reset must return the prompt")


async def replies_to(environment: Any, message: Message | None) -> list[Message]:
    """Any other reply would merge or add turns, and so give one turn the credit of another."""
    replies = await _messages_from(environment, "step", message)
    roles = {reply["role"] for reply in replies} - {"system"}
    are_text = all(isinstance(reply.get("content"), str) for reply in replies)
    if replies and not (are_text and roles and roles <= {"user", "tool"}):
        raise SetupError(
            f"the environment's step must reply in text, as the user or a tool: {replies!r:.200}"
        )
    return replies


async def _messages_from(environment: Any, name: str, argument: Any) -> list[Message]:
    try:
        method = getattr(environment, name)
        if inspect.iscoroutinefunction(method):
            given = await method(argument)
        elif isinstance(environment, ToolLoop):
            given = method(argument)
        else:
            given = await asyncio.to_thread(method, argument)
    except (OutageError, SetupError):
        raise
    except Exception as error:
        raise _fault(name, error) from error
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    messages = list(given or ()) if isinstance(given, list | tuple) or not given else [given]
    if not all(isinstance(message, dict) and "role" in message for message in messages):
        raise SetupError(
            f"the environment's {name} must return text or messages with roles: {given!r:.200}"
        )
    return messages


def _fault(name: str, error: Exception) -> SetupError:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return SetupError(
        f"the environment's {name} raised {error!r} at {frame.filename}:{frame.lineno}"
    )
