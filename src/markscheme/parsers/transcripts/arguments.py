"""Give an argument that was written as bare text the type that its tool's schema asks for."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from markscheme.limits import MAX_NESTING
from markscheme.parsers.literals import read_literal

Types = Mapping[str, Mapping[str, set[str]]]
"""For each tool, the JSON types that each of its arguments may have."""

_TYPES: dict[type, set[str]] = {
    str: {"string"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
    type(None): {"null"},
}
_KNOWN = set().union(*_TYPES.values())


def types_by_argument(parameters: Any) -> dict[str, set[str]]:
    """The JSON types that each may have. One whose schema does not say is left out."""
    fields = parameters.get("properties") if isinstance(parameters, Mapping) else None
    named = fields.items() if isinstance(fields, Mapping) else ()
    return {name: types for name, own in named if (types := _types(own, parameters))}


def typed_arguments(arguments: Mapping[str, Any], parameters: Any) -> dict[str, Any]:
    """Text stays text wherever the schema allows that."""
    typed = dict(arguments)
    for name, types in types_by_argument(parameters).items():
        if isinstance(typed.get(name), str) and "string" not in types:
            typed[name] = as_one_of(types, typed[name])
    return typed


def as_one_of(types: set[str], text: str) -> Any:
    """What `text` spells in JSON or Python, if that has one of the types, or else the text."""
    for read in (json.loads, read_literal):
        with suppress(ValueError, RecursionError):
            value = read(text)
            json.dumps(value, allow_nan=False)
            if not isinstance(value, str) and types & _TYPES[type(value)]:
                return value
    return text


def _types(schema: Any, root: Mapping[str, Any], depth: int = 0) -> set[str]:
    if not isinstance(schema, Mapping) or depth > MAX_NESTING:
        return set()
    if stated := schema.get("type"):
        return set(map(str, stated if isinstance(stated, list) else [stated])) & _KNOWN
    if isinstance(values := schema.get("enum"), list):
        return {name for value in values for name in _TYPES.get(type(value), ())}
    options = schema.get("anyOf") or schema.get("oneOf") or ()
    if str(reference := schema.get("$ref")).startswith("#/$defs/"):
        options = [root.get("$defs", {}).get(str(reference).removeprefix("#/$defs/"))]
    return {name for option in options for name in _types(option, root, depth + 1)}
