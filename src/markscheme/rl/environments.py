"""Environments deal in messages and know nothing of tokens, so any model can be run in them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from markscheme.background import gather
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.parsers.transcripts.formats import Span, ToolFormat, ToolTags
from markscheme.rl.config import Environment
from markscheme.tools.toolbox import Toolbox
from markscheme.types import SetupError, ToolCall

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
        system = "\n\n".join(filter(None, [self.settings.system or self._instructions(), own]))
        return [
            *[{"role": "system", "content": system}] * bool(system),
            *self.settings.examples,
            *asked,
        ]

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


def _named_tags(toolbox: Toolbox) -> NamedTags:
    tags = {}
    for function in (schema["function"] for schema in toolbox.schemas):
        name, parameters = function["name"], function["parameters"]
        arguments = parameters.get("required") or list(parameters["properties"])[:1]
        if len(arguments) != 1:
            raise SetupError(f'with tool_format = "tags", {name} must take exactly one argument')
        tags[name] = ToolTags((f"<{name}>", f"</{name}>"), _RESULT, name, arguments[0])
    return NamedTags(tags)
