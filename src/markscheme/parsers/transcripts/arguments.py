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
ANY = set().union(*_TYPES.values())
CONSTANTS = {"True": "true", "False": "false", "None": "null"}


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
    readers = (_exactly,) if "string" in types else (json.loads, read_literal)
    for read in readers:
        with suppress(ValueError, RecursionError):
            value = read(text)
            json.dumps(value, allow_nan=False)
            if not isinstance(value, str) and types & _TYPES[type(value)]:
                return value
    return text


def _exactly(text: str) -> Any:
    """The JSON value that `text` spells, if that loses nothing. So `1.10` stays text."""
    spelled = CONSTANTS.get(text, text)
    value = json.loads(spelled)
    return value if isinstance(value, list | dict) or json.dumps(value) == spelled else text


def _types(schema: Any, root: Mapping[str, Any], depth: int = 0) -> set[str]:
    if not isinstance(schema, Mapping) or depth > MAX_NESTING:
        return set()
    if stated := schema.get("type"):
        return set(map(str, stated if isinstance(stated, list) else [stated])) & ANY
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    if isinstance(values, list):
        return {name for value in values for name in _TYPES.get(type(value), ())}
    options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or ()
    match str(schema.get("$ref")).split("/"):
        case "#", section, name if isinstance(root.get(section), Mapping):
            options = [root[section].get(name)]
    return {name for option in options for name in _types(option, root, depth + 1)}
