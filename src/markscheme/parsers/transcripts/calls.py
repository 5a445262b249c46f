"""Read one tool call or result. What is wrong with it is recorded, and never raised."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import replace

from markscheme.limits import MAX_NESTING
from markscheme.types import ToolCall

_ARGUMENTS = ("arguments", "parameters", "args", "input")
_decode = json.JSONDecoder(strict=False).decode
_REPORTS_ERROR = re.compile(
    r"""\s*(?:\{\s*["']error["']\s*:(?!\s*(?:null|None|[fF]alse|["']{2}))"""
    r"|(?:\w*Error|ERROR|error|\w*Exception)\s?:|Traceback \(most recent"
    r"|(?:Error executing tool|Unknown function|Invalid JSON in arguments for) ')"  # verl's
)


def make_call(name: object, arguments: object) -> ToolCall:
    """`arguments` is a mapping, or JSON text that should hold one."""
    if not isinstance(name, str) or not name.strip():
        return ToolCall("", problem="the call names no tool")
    if isinstance(arguments, str):
        try:
            arguments = _decode(arguments.strip() or "{}")
        except (ValueError, RecursionError):
            return ToolCall(name, {"text": arguments}, problem="the arguments are not valid JSON")
    if arguments is None:
        return ToolCall(name)
    if _is_too_deep(arguments):
        return ToolCall(name, problem=f"the arguments nest more than {MAX_NESTING} deep")
    if not isinstance(arguments, Mapping):
        return ToolCall(name, {"text": str(arguments)}, problem="the arguments are not an object")
    return ToolCall(name, dict(arguments))


def _is_too_deep(value: object, depth: int = 1) -> bool:
    """What JSON can read may still be too deep to print, copy or pickle."""
    if isinstance(value, dict | Mapping):
        value = list(value.values())
    if not isinstance(value, list) or not value:
        return False
    inner = (x for x in value if not isinstance(x, str | int | float))
    return depth >= MAX_NESTING or any(_is_too_deep(x, depth + 1) for x in inner)


def calls_in_json(text: str) -> list[ToolCall]:
    """`{"name": ..., "arguments": ...}`, or a list of those."""
    try:
        parsed = _decode(text)
    except (ValueError, RecursionError):
        return [ToolCall("", {"text": text}, problem="the call is not valid JSON")]
    items = parsed if isinstance(parsed, list) and parsed else [parsed]
    calls = []
    for item in items:
        if isinstance(item, dict):
            calls.append(make_call(item.get("name"), item.get("arguments", item.get("parameters"))))
        else:
            calls.append(ToolCall("", {"text": text}, problem="the call is not a JSON object"))
    return calls


def call_in(item: object) -> ToolCall | None:
    """A call as data: OpenAI's, a name beside its arguments, or BFCL's `{name: arguments}`."""
    if not isinstance(item, Mapping):
        return None
    if isinstance(function := item.get("function"), Mapping) and "name" in function:
        return make_call(function["name"], function.get("arguments"))
    if "name" in item and (keys := [key for key in _ARGUMENTS if key in item]):
        return make_call(item["name"], item[keys[0]])
    if len(item) == 1:
        ((name, arguments),) = item.items()
        if isinstance(arguments, Mapping) or str(arguments).lstrip().startswith("{"):
            return make_call(name, arguments)
    return None


def with_result(call: ToolCall, result: str, failed: bool | None = None) -> ToolCall:
    """The call with its result. If `failed` is not given, it is guessed from how that starts."""
    if failed is None:
        failed = _REPORTS_ERROR.match(result, 0, 200) is not None
    return replace(call, result=result, failed=failed)
