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
"""Frames in which to write or read a value. A linked list takes a few for each node."""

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
    """`given` is the prompt's code, and `records` the classes whose instances are data."""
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
    while (line := requests.readline()).strip():  # an empty one ends the run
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
            action, target, *rest = self._deeply(json.loads, line)
            if action == "json":
                return json.dumps({"value": self._method(target)(*rest)}, default=_as_list)
            target = self.objects[target] if isinstance(target, int) else self._named(target)
            arguments, keywords = self._deeply(decode, rest, self._object)
            if action == "call":
                reply = {"value": target(*arguments, **keywords)}
                if reply["value"] is None or self.shows_changes:  # it may have worked in place
                    reply["arguments"] = [*arguments, *keywords.values()]
            else:
                reply = {"value": _ACTIONS[action](target, *arguments)}
            return str(self._deeply(self._written, reply))
        except Exception as error:
            message = error.args[0] if [*map(type, error.args)] == [str] else str(error)
            return json.dumps({"raised": _lineage(type(error)), "message": message[:1000]})

    def _named(self, expression: str) -> Any:
        """A name, or the like of `Solution().twoSum`."""
        return self.names[expression] if expression in self.names else eval(expression, self.names)

    def _method(self, name: str) -> Any:
        has_method = hasattr(self.names.get("Solution"), name)
        return getattr(self.names["Solution"](), name) if has_method else self._named(name)

    def _deeply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        own = sys.getrecursionlimit()
        sys.setrecursionlimit(DEPTH)
        try:
            return function(*arguments)
        finally:
            sys.setrecursionlimit(own)

    def _written(self, reply: dict[str, Any]) -> str:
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


def _lineage(kind: type) -> list[list[str]]:
    return [[base.__module__, base.__name__] for base in kind.__mro__]


def _as_list(value: Any) -> Any:
    if isinstance(value, deque):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"the result holds a {type(value).__name__}, which JSON has not")
