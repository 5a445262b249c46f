"""In the solution's process: load it, then answer each request with a line of JSON.

The solution can take all of this over. That gains it nothing, since it is told only inputs.
"""

from __future__ import annotations

import json
import operator
import os
import sys
from collections import deque
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

from markscheme.checkers.code.plain import as_record, decode, encode, rebuilt

DEPTH = 20_000
"""The recursion limit for encoding and decoding. A linked list takes a few frames for each node."""

_ACTIONS: dict[str, Callable[..., Any]] = {
    "get": lambda target: target,
    "getattr": getattr,
    "setattr": setattr,
    "isinstance": lambda kind, value: isinstance(value, kind),
    "iter": iter,
    "next": next,
    "bool": operator.truth,
    "str": str,
}


def serve(
    source: str,
    given: tuple[CodeType, ...] = (),
    records: Collection[str] = (),
    shows_changes: bool = False,
    names: Mapping[str, Any] = {},
) -> None:
    """Load `source`, and answer requests until an empty line.

    Args:
        given: The prompt's imports and helpers, which run first.
        records: The names of the classes whose instances are sent as data.
        shows_changes: Send the arguments back after each call, in case it changed them.
        names: What the solution may use without an import.
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    module = sys.modules["solution"] = ModuleType("solution")
    vars(module).update(names)
    for statement in given:
        with suppress(Exception):  # the solution may not need it
            exec(statement, vars(module))
    exec(compile(source, "solution.py", "exec", dont_inherit=True), vars(module))
    server = _Server(vars(module), records, shows_changes)
    while (line := requests.readline()).strip():
        replies.write(server.answer(line).encode() + b"\n")
        replies.flush()


class _Server:
    def __init__(
        self, names: dict[str, Any], records: Collection[str], shows_changes: bool
    ) -> None:
        self.names, self.records, self.shows_changes = names, records, shows_changes
        self.objects: dict[int, Any] = {}
        """What is not data stays here, and the tests are given its number."""

    def answer(self, line: bytes) -> str:
        try:
            action, target, *rest = _with_deep_recursion(json.loads, line)
            if action == "json":
                return json.dumps({"value": self._method(target)(*rest)}, default=_as_list)
            target = self.objects[target] if isinstance(target, int) else self._named(target)
            arguments, keywords = _with_deep_recursion(decode, rest, self._object)
            if action == "call":
                reply = {"value": target(*arguments, **keywords)}
                if reply["value"] is None or self.shows_changes:  # it may have worked in place
                    reply["arguments"] = [*arguments, *keywords.values()]
            else:
                reply = {"value": _ACTIONS[action](target, *arguments)}
            return str(_with_deep_recursion(self._encoded, reply))
        except Exception as error:
            message = str(error)
            if len(error.args) == 1 and type(error.args[0]) is str:
                message = error.args[0]  # the text of a KeyError would add quotes
            return json.dumps({"raised": _lineage(type(error)), "message": message[:1000]})

    def _named(self, expression: str) -> Any:
        """The value of a name, or of an expression such as `Solution().twoSum`."""
        return self.names[expression] if expression in self.names else eval(expression, self.names)

    def _method(self, name: str) -> Any:
        has_method = hasattr(self.names.get("Solution"), name)
        return getattr(self.names["Solution"](), name) if has_method else self._named(name)

    def _encoded(self, reply: dict[str, Any]) -> str:
        return json.dumps({key: encode(value, self._reference) for key, value in reply.items()})

    def _reference(self, value: Any) -> dict[str, Any]:
        if type(value).__name__ in self.records:
            return as_record(value, self._reference)
        if isinstance(value, type) and issubclass(value, Exception):
            return {"error": _lineage(value)}
        self.objects[id(value)] = value
        return {"object": [id(value), type(value).__name__]}

    def _object(self, kind: str, content: Any) -> Any:
        if kind == "object":
            return self.objects[content] if isinstance(content, int) else self._named(content)
        return rebuilt(kind, content, self.names)


def _with_deep_recursion(function: Callable[..., Any], *arguments: Any) -> Any:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(DEPTH)
    try:
        return function(*arguments)
    finally:
        sys.setrecursionlimit(limit)


def _lineage(kind: type) -> list[list[str]]:
    return [[base.__module__, base.__name__] for base in kind.__mro__]


def _as_list(value: Any) -> Any:
    if isinstance(value, deque):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"the result holds a {type(value).__name__}, which JSON cannot hold")
