"""Which tools a model is offered, and how the prompt presents them and their results."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from markscheme.checkers.calls.schemas import Schema, arguments_of, functions_in
from markscheme.parsers.columns import unpacked
from markscheme.parsers.transcripts.arguments import ANY
from markscheme.parsers.transcripts.formats import Span, ToolTags
from markscheme.rl.config import Environment
from markscheme.rl.env import Message
from markscheme.tools.tool import Tool
from markscheme.types import OutageError, SetupError, ToolCall

_TYPES = {name: name for name in ANY}
_TYPES |= {"dict": "object", "list": "array", "tuple": "array", "str": "string"}
_TYPES |= {"float": "number", "int": "integer", "bool": "boolean"}


class Offer:
    """The tools of an episode, as schemas or, if `tagged`, as tags that the system prompt lists."""

    def __init__(self, settings: Environment, schemas: Sequence[Any], tagged: bool) -> None:
        self.settings, self.schemas = settings, schemas
        self.tags = _named_tags(schemas) if tagged and schemas else None
        self.tools = None if tagged else list(schemas) or None
        """The `tools` argument of a chat template or an API."""
        self.stop = [tags.call[1] for tags in self.tags.tags.values()] if self.tags else []
        """The strings that end a turn."""

    def opening(self, prompt: list[Message]) -> list[Message]:
        """Our system prompt joined with the prompt's own, the examples, and then the prompt."""
        ours = self.settings.system or self._instructions()
        if not (ours or self.settings.examples):
            return prompt
        system = ""
        if prompt[0].get("role") == "system":
            system, prompt = prompt[0]["content"], prompt[1:]
        if not system.startswith(ours):
            system = f"{ours}\n\n{system}" if system else ours
        opening = [{"role": "system", "content": system}] if system else []
        return [*opening, *self.settings.examples, *prompt]

    def results(self, calls: Sequence[ToolCall]) -> list[Message]:
        if not self.tags:
            return tool_messages(calls)
        safe = (re.sub("<(/?result>)", r"< \1", call.result or "") for call in calls)
        return [{"role": "user", "content": "\n".join(f"<result>{x}</result>" for x in safe)}]

    def _instructions(self) -> str:
        if not self.tags:
            return ""
        lines = ["You may use these tools. Each replies in <result> tags."]
        for tags, schema in zip(self.tags.tags.values(), self.schemas, strict=True):
            opener, closer = tags.call
            lines.append(f"{opener}{tags.argument}{closer} {schema['function']['description']}")
        return "\n".join(lines)


def with_ids(calls: Sequence[ToolCall], turn: int) -> tuple[ToolCall, ...]:
    """Give each call an id of nine characters, as Mistral's template demands."""
    return tuple(replace(call, id=f"{turn:04}{n:05}") for n, call in enumerate(calls))


def in_tags(call: ToolCall) -> str:
    """The call as a model writes it under `tool_format = "tags"`: `<search>query</search>`."""
    return f"<{call.name}>{next(iter(call.arguments.values()), '')}</{call.name}>"


def tool_messages(calls: Sequence[ToolCall]) -> list[Message]:
    return [
        {"role": "tool", "tool_call_id": call.id, "name": call.name, "content": call.result or ""}
        for call in calls
    ]


@dataclass(frozen=True)
class NamedTags:
    """Each tool has a tag of its own name, around its one argument."""

    tags: Mapping[str, ToolTags]

    def find_call(self, text: str, start: int) -> Span | None:
        """The earliest call to any tool. The span's body starts with its name, for `read_calls`."""
        spans = []
        for name, tags in self.tags.items():
            if span := tags.find_call(text, start):
                spans.append(span._replace(body=f"{name} {span.body}"))
        return min(spans, default=None)

    def find_result(self, text: str, start: int) -> Span | None:
        return next(iter(self.tags.values())).find_result(text, start)

    def read_calls(self, span: Span) -> list[ToolCall]:
        name, _, body = span.body.partition(" ")
        return self.tags[name].read_calls(span._replace(body=body))


def sole_argument(function: Mapping[str, Any]) -> str | None:
    """The function's only required argument, or its first if none is required. Else None."""
    parameters = function.get("parameters") or {}
    arguments = parameters.get("required") or list(parameters.get("properties") or ())[:1]
    return arguments[0] if len(arguments) == 1 else None


def _named_tags(schemas: Sequence[Any]) -> NamedTags:
    tags = {}
    for function in (schema["function"] for schema in schemas):
        name, argument = function["name"], sole_argument(function)
        if argument is None:
            raise SetupError(f'with tool_format = "tags", {name} must take exactly one argument')
        tags[name] = ToolTags(
            (f"<{name}>", f"</{name}>"), ("<result>", "</result>"), name, argument
        )
    return NamedTags(tags)


def tools_for(
    row: Mapping[str, Any],
    known: Mapping[str, Tool],
    simulated: Callable[[str], Callable[..., Any]] | None,
    warn: Callable[[str, str], None],
) -> list[Tool]:
    """The tools in the row's `tools` column, plus the known ones unless it names any of those.

    Args:
        known: The environment's tools, which can really be run.
        simulated: Given the name of a tool that only the row describes, makes a function for it.
            If this is None, such a tool is left out.
    """
    listed = unpacked(row.get("tools"))
    if isinstance(listed, str):
        listed = re.findall(r"[^\s,;]+", listed)
    described = {function["name"]: function for function in functions_in(listed)}
    names = list(described)
    if not names and isinstance(listed, list):
        names = list(map(str, listed))
    chosen = {}
    for name in names:
        if name in described and (name in known or simulated):
            chosen[name] = _as_described(described[name], known.get(name), simulated)
        elif name in known:
            chosen[name] = known[name]
        elif known:
            warn("a row's `tools` has one that cannot be run", f"{name:.80} is not offered")
    if known.keys().isdisjoint(chosen):
        chosen |= known
    return list(chosen.values())


def _as_described(function: Mapping[str, Any], known: Tool | None, simulated: Any) -> Tool:
    """A tool with the row's schema, which runs `known` if there is one."""
    name, description = function["name"], function.get("description") or ""
    parameters = _standard(arguments_of(function).given)
    try:
        if known is None:
            return Tool(name, description, parameters, simulated(name))
        if parameters.get("properties"):
            return known._described(description or known.description, parameters)
    except SetupError as error:  # like a bad gold, it costs its row and not the run
        raise OutageError(str(error)) from None
    return known


def _standard(schema: Any) -> Any:
    """JSON Schema, from BFCL's or xLAM's types, and without the nulls that Parquet adds."""
    if not isinstance(schema, Mapping):
        return schema
    own = {key: value for key, value in schema.items() if value is not None}
    if isinstance(own.get("type"), str):
        own["type"] = _TYPES.get(Schema(own).type)
        if own["type"] is None:
            del own["type"]
    for key, value in own.items():
        if key in ("properties", "$defs") and isinstance(value, Mapping):
            own[key] = {name: _standard(x) for name, x in value.items() if x is not None}
        elif key in ("items", "additionalProperties"):
            own[key] = _standard(value)
    return own
