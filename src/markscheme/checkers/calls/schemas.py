"""What the tools' schemas say of their arguments, in JSON Schema, BFCL's dialect or xLAM's."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from markscheme.parsers.columns import unpacked

_INTEGERS = frozenset({"integer", "int", "long", "short", "byte"})
_EMPTY: dict[str, Any] = {"array": [], "list": [], "tuple": [], "string": "", "str": "", "any": ""}


class Schema(NamedTuple):
    """The schema of one value. Whatever is missing from it, or not understood, allows anything."""

    given: Mapping[str, Any] = {}

    @property
    def type(self) -> str:
        """The first word of its type, since xLAM writes "int, optional" and "List[int]"."""
        stated = self.given.get("type")
        if isinstance(stated, list):
            types = [own for own in stated if own != "null"]
            stated = types[0] if len(types) == 1 else None
        return re.split(r"\W", stated)[0].lower() if isinstance(stated, str) else "any"

    @property
    def is_integer(self) -> bool:
        return self.type in _INTEGERS

    @property
    def empty_values(self) -> list[Any]:
        return [_EMPTY[self.type]] if self.type in _EMPTY else []

    @property
    def defaults(self) -> list[Any]:
        return [] if self.given.get("default") is None else [self.given["default"]]

    @property
    def required(self) -> list[Any]:
        names = unpacked(self.given.get("required"))
        return names if isinstance(names, list) else []

    @property
    def items(self) -> Schema:
        return _schema(self.given.get("items"))

    @property
    def fields(self) -> Mapping[str, Any]:
        fields = self.given.get("properties")
        return fields if isinstance(fields, dict) else {}

    def field(self, name: str) -> Schema:
        return _schema(self.fields.get(name))


ANYTHING = Schema()


def _schema(given: Any) -> Schema:
    return Schema(given) if isinstance(given, dict) else ANYTHING


def functions_in(tools: Any) -> list[Mapping[str, Any]]:
    """Each tool's name, description and parameters, without OpenAI's wrapping."""
    functions: list[Mapping[str, Any]] = []
    listed = unpacked(tools)
    for tool in map(unpacked, listed if isinstance(listed, list) else [listed]):
        if isinstance(tool, dict) and isinstance(tool.get("function"), dict):
            tool = tool["function"]
        if isinstance(tool, dict) and isinstance(tool.get("name"), str):
            functions.append(tool)
    return functions


def arguments_of(function: Mapping[str, Any]) -> Schema:
    given = _schema(unpacked(function.get("parameters", function.get("input_schema")))).given
    if not isinstance(given.get("type"), str) and "properties" not in given:
        # xLAM lists the arguments directly, and marks the optional ones in their types.
        types = ((name, _schema(own).given.get("type")) for name, own in given.items())
        required = [name for name, stated in types if "optional" not in str(stated).lower()]
        given = {"properties": given, "required": required}
    return Schema(given)
