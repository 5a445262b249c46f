"""Which tools a model is offered, and how they and their results are put to it."""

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

_RESULT = ("<result>", "</result>")
_TYPES = {name: name for name in ANY}
_TYPES |= {"dict": "object", "list": "array", "tuple": "array", "str": "string"}
_TYPES |= {"float": "number", "int": "integer", "bool": "boolean"}


class Offer:
    def __init__(self, settings: Environment, schemas: Sequence[Any], tagged: bool) -> None:
        self.settings, self.schemas = settings, schemas
        self.tags = _named_tags(schemas) if tagged and schemas else None
        self.tools = None if tagged else list(schemas) or None
        """For a chat template or an API."""
        self.stop = [tags.call[1] for tags in self.tags.tags.values()] if self.tags else []

    def opening(self, asked: list[Message]) -> list[Message]:
        """The system prompt and the examples, and then what was asked."""
        ours = self.settings.system or self._instructions()
        if not (ours or self.settings.examples):
            return asked
        own, *rest = asked if asked[0].get("role") == "system" else [{"content": ""}, *asked]
        system = own["content"]
        if not system.startswith(ours):
            system = "\n\n".join(filter(None, [ours, system]))
        opening = [{"role": "system", "content": system}] if system else []
        return [*opening, *self.settings.examples, *rest]

    def results(self, calls: Sequence[ToolCall]) -> list[Message]:
        if not self.tags:
            return tool_messages(calls)
        safe = (re.sub("<(/?result>)", r"< \1", call.result or "") for call in calls)
        return [{"role": "user", "content": "\n".join(text.join(_RESULT) for text in safe)}]

    def _instructions(self) -> str:
        if not self.tags:
            return ""
        lines = ["You may use these tools. Each replies in <result> tags."]
        for tags, schema in zip(self.tags.tags.values(), self.schemas, strict=True):
            lines.append(f"{tags.argument.join(tags.call)} {schema['function']['description']}")
        return "\n".join(lines)


def with_ids(calls: Sequence[ToolCall], turn: int) -> tuple[ToolCall, ...]:
    """Nine characters each, as Mistral's template demands."""
    return tuple(replace(call, id=f"{turn:04}{n:05}") for n, call in enumerate(calls))


def in_tags(call: ToolCall) -> str:
    """As a model writes it under `tool_format = "tags"`."""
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
        spans = ((tags.find_call(text, start), name) for name, tags in self.tags.items())
        first = min(((span, name) for span, name in spans if span), default=None)
        return first and first[0]._replace(body=f"{first[1]} {first[0].body}")

    def find_result(self, text: str, start: int) -> Span | None:
        return next(iter(self.tags.values())).find_result(text, start)

    def read_calls(self, span: Span) -> list[ToolCall]:
        name, _, body = span.body.partition(" ")
        return self.tags[name].read_calls(span._replace(body=body))


def sole_argument(function: Mapping[str, Any]) -> str | None:
    """The one that it requires, or if it requires none, its first."""
    parameters = function.get("parameters") or {}
    arguments = parameters.get("required") or list(parameters.get("properties") or ())[:1]
    return arguments[0] if len(arguments) == 1 else None


def _named_tags(schemas: Sequence[Any]) -> NamedTags:
    tags = {}
    for function in (schema["function"] for schema in schemas):
        name, argument = function["name"], sole_argument(function)
        if argument is None:
            raise SetupError(f'with tool_format = "tags", {name} must take exactly one argument')
        tags[name] = ToolTags((f"<{name}>", f"</{name}>"), _RESULT, name, argument)
    return NamedTags(tags)


def tools_for(
    row: Mapping[str, Any],
    known: Mapping[str, Tool],
    otherwise: Callable[[str], Callable[..., Any]] | None,
    warn: Callable[[str, str], None],
) -> list[Tool]:
    """The known tools, or if the row's `tools` column names any of them, the row's alone.

    Args:
        otherwise: Given a name, makes the call of a tool that the row describes and is not known.
            With none, such a tool is left out.
    """
    listed = unpacked(row.get("tools"))
    if isinstance(listed, str):
        listed = re.findall(r"[^\s,;]+", listed)
    described = {function["name"]: function for function in functions_in(listed)}
    names = list(described or (map(str, listed) if isinstance(listed, list) else ()))
    own = {}
    for name in names:
        if name in described and (name in known or otherwise):
            own[name] = _as_described(described[name], known.get(name), otherwise)
        elif name in known:
            own[name] = known[name]
        elif known:
            warn("a row's `tools` has one that cannot be run", f"{name:.80} is not offered")
    return [*own.values(), *(known.values() if known.keys().isdisjoint(own) else ())]


def _as_described(function: Mapping[str, Any], known: Tool | None, otherwise: Any) -> Tool:
    name, description = function["name"], function.get("description") or ""
    parameters = _standard(arguments_of(function).given)
    try:
        if known is None:
            return Tool(name, description, parameters, otherwise(name))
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
