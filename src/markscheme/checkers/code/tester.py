"""In the tests' process: run a row's test code against stand-ins for the solution's names.

Each line that it writes is a request for the solution (`?`), or the news that a test has passed
(`+`) or failed (`-`), or that the code has run to its end (`.`).
"""

from __future__ import annotations

import builtins
import json
import os
import random
import sys
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import CodeType, ModuleType
from typing import Any

from markscheme.checkers.code.contest import NAMES
from markscheme.checkers.code.plain import as_record, decode, encode, rebuilt
from markscheme.checkers.code.solution import DEPTH

TEST, ENTRY = "__test__", "__entry__"
"""The names by which prepared code reports a test, and reaches the function under test."""
_MODULES = {"np": "numpy", **{name: name for name in ("numpy", "pytest", *sys.stdlib_module_names)}}


def run_tests(
    code: CodeType, given: tuple[CodeType, ...], entry: str, records: Collection[str]
) -> None:
    sys.setrecursionlimit(DEPTH)
    random.seed(0)
    link = _Link(records)
    names, root = link.names, entry.replace("(", ".").partition(".")[0]
    names["__builtins__"] = _Fallback(link, {**vars(builtins), root: _StandIn(link, root)})
    module = sys.modules["solution"] = ModuleType("solution")
    vars(module).update(__all__=[], __path__=[], __getattr__=lambda name: eval(name, names))
    for statement in given:
        with suppress(Exception):
            exec(statement, names)
    names |= {TEST: link.test, ENTRY: _StandIn(link, entry)}
    exec(code, names)
    link.say(".", None)


class _Fallback(dict[str, Any]):
    """The solution supplies only names that mean nothing else, or it could redefine `math`."""

    def __init__(self, link: _Link, known: dict[str, Any]) -> None:
        super().__init__(known)
        self.link = link

    def __missing__(self, name: str) -> Any:
        if name in _MODULES:
            return import_module(_MODULES[name])
        return NAMES[name] if name in NAMES else self.link.ask("get", name)


class _Link:
    def __init__(self, records: Collection[str]) -> None:
        self.records = records
        self.names = vars(sys.modules.setdefault("tests", ModuleType("tests")))
        self.replies, self.lines = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(nothing := os.open(os.devnull, os.O_RDWR), 0)
        os.dup2(nothing, 1)
        self.stand_ins: dict[int, _StandIn] = {}

    def say(self, sign: str, content: Any) -> None:
        self.lines.write(f"{sign}{json.dumps(content)}\n".encode())
        self.lines.flush()

    @contextmanager
    def test(self, number: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.say("-", [number, f"{type(error).__name__}: {error}".removesuffix(": ")[:200]])
        else:
            self.say("+", [number, ""])

    def ask(self, action: str, target: int | str, /, *arguments: Any, **keywords: Any) -> Any:
        self.say("?", [action, target, *encode([list(arguments), keywords], self._reference)])
        reply = json.loads(self.replies.readline())
        if "raised" in reply:
            raise _error(reply["raised"], str(reply["message"]), iterating=action == "next")
        value = decode(reply["value"], self._object)
        # Were a result returned as well, `f(xs) == sorted(xs)` would pass by emptying `xs`.
        if value is None and "arguments" in reply:
            for own, changed in zip(
                arguments, decode(reply["arguments"], self._object), strict=True
            ):
                self._update(own, changed)
        return value

    def _update(self, own: Any, changed: Any) -> None:
        if isinstance(own, list | bytearray):
            own[:] = changed
        elif isinstance(own, dict | set | deque):
            own.clear()
            (own.extend if isinstance(own, deque) else own.update)(changed)
        elif type(own).__name__ in self.records and type(changed) is type(own):
            own.__dict__ = vars(changed)

    def _reference(self, value: Any) -> dict[str, Any]:
        if isinstance(value, _StandIn):
            return {"object": vars(value)["_target"]}
        if type(value).__name__ in self.records:
            return as_record(value, self._reference)
        raise SystemExit(f"a {type(value).__name__} cannot be passed, since it is not plain data")

    def _object(self, kind: str, content: Any) -> Any:
        if kind == "object":
            return self.stand_ins.setdefault(content[0], _StandIn(self, *content))
        if kind != "array" and content[0] not in self.records:
            raise TypeError("the solution returned an object of an unknown class")
        return rebuilt(kind, content, self.names)


def _error(kinds: list[str], message: str, iterating: bool) -> Exception:
    """The nearest built-in one. A stray `StopIteration` would quietly end the tests' own loop."""
    for name in kinds:
        kind = getattr(builtins, name, None)
        if isinstance(kind, type) and issubclass(kind, Exception):
            if iterating or kind is not StopIteration:
                with suppress(TypeError):
                    return kind(message)
    return Exception(message)


class _StandIn:
    """An object in the solution's process. It can be used, but it equals only itself.

    It has no length and no items, which the solution could answer differently each time.
    """

    def __init__(self, link: _Link, target: int | str, kind: str = "function") -> None:
        vars(self).update(_link=link, _target=target, _kind=kind)

    def _ask(self, action: str, /, *arguments: Any, **keywords: Any) -> Any:
        return self._link.ask(action, self._target, *arguments, **keywords)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._ask("call", *arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__name__":
            raise AttributeError(name)
        return self._ask("getattr", name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._ask("setattr", name, value)

    def __iter__(self) -> Any:
        return self._ask("iter")

    def __next__(self) -> Any:
        return self._ask("next")

    def __bool__(self) -> bool:
        return bool(self._ask("bool"))

    def __str__(self) -> str:
        return str(self._ask("str"))

    def __repr__(self) -> str:
        return f"<the solution's {self._kind}>"
