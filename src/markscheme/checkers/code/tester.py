"""In the tests' process: run a row's test code against proxies for the solution's names.

Each line that it writes starts with a sign: `?` for a request to the solution, `+` or `-` for a
test that has passed or failed, and `.` once the code has run to its end.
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

TEST, METHOD, ENTRY = "__test__", "__method__", "__entry__"
"""Names that `scripts` writes into the test code: to report a test, to run a class's test method,
and to call the solution."""
_MODULES = {"np": "numpy", **{name: name for name in ("numpy", "pytest", *sys.stdlib_module_names)}}


def run_tests(
    code: CodeType,
    given: tuple[CodeType, ...],
    entry: str,
    records: Collection[str],
    namesakes: Collection[str],
    sees_changes: bool,
) -> None:
    """The arguments are fields of a `Script`, with `sees_changes` its `looks_at_arguments`."""
    sys.setrecursionlimit(DEPTH)
    random.seed(0)
    channel = _Channel(records, sees_changes)
    names, root = channel.names, entry.replace("(", ".").partition(".")[0]
    proxy = {root: _Proxy(channel, root)}
    names["__builtins__"] = _Builtins(channel, namesakes, vars(builtins) | proxy)

    def imported(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        known = proxy | names
        return known[name] if name in known else channel.ask("get", name)

    module = sys.modules["solution"] = ModuleType("solution")
    vars(module).update(__all__=[], __path__=[], __getattr__=imported)
    for statement in given:
        with suppress(Exception):
            exec(statement, names)
    names |= {TEST: channel.test, METHOD: _run_method, ENTRY: _Proxy(channel, entry)}
    exec(code, names)
    channel.say(".", None)


def _run_method(kind: Any, name: str) -> None:
    """Run one test method of a class, as unittest would, or else as pytest would."""
    if hasattr(kind, "setUpClass"):
        kind.setUpClass()
        kind(name).debug()
        return
    tests = kind()
    method = getattr(tests, name)
    if setup := getattr(tests, "setup_method", None):
        if setup.__code__.co_argcount > 1:
            setup(method)
        else:
            setup()
    method()


class _Builtins(dict[str, Any]):
    """The tests' built-ins. A name that the tests do not define is looked up here.

    The solution is asked only for names that mean nothing else, or it could redefine `math`.
    """

    def __init__(
        self, channel: _Channel, namesakes: Collection[str], known: dict[str, Any]
    ) -> None:
        super().__init__(known)
        self.channel, self.namesakes = channel, namesakes

    def __missing__(self, name: str) -> Any:
        if name in _MODULES:
            return import_module(_MODULES[name])
        if name in NAMES and name not in self.namesakes:
            return NAMES[name]
        return self.channel.ask("get", name)


class NotDataError(BaseException):
    """It is not an `Exception`, since a test that expects any exception would then pass."""


class _Channel:
    """The pipes to the user's process, which passes each request on to the solution."""

    def __init__(self, records: Collection[str], sees_changes: bool) -> None:
        self.records, self.sees_changes = records, sees_changes
        self.names = vars(sys.modules.setdefault("tests", ModuleType("tests")))
        self.replies, self.lines = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        nothing = os.open(os.devnull, os.O_RDWR)  # so that a test's own `print` is no message
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        self.proxies: dict[int, _Proxy] = {}
        self.errors: dict[str, type[Exception]] = {}

    def say(self, sign: str, content: Any) -> None:
        self.lines.write(f"{sign}{json.dumps(content)}\n".encode())
        self.lines.flush()

    @contextmanager
    def test(self, number: int) -> Iterator[None]:
        try:
            yield
        except BaseException as error:  # pytest's failures do not derive from `Exception`
            self.say("-", [number, f"{type(error).__name__}: {error}".removesuffix(": ")[:200]])
        else:
            self.say("+", [number, ""])

    def ask(self, action: str, target: int | str, /, *arguments: Any, **keywords: Any) -> Any:
        self.say("?", [action, target, *encode([list(arguments), keywords], self._reference)])
        reply = json.loads(self.replies.readline())
        if "raised" in reply:
            kind = self._error(reply["raised"])
            if issubclass(kind, StopIteration) and action != "next":
                kind = RuntimeError  # or it would quietly end the tests' own loop
            raise kind.__new__(kind, str(reply["message"]))
        value = decode(reply["value"], self._object)
        # If the tests saw every change, `f(xs) == sorted(xs)` would pass by emptying `xs`.
        if (value is None or self.sees_changes) and "arguments" in reply:
            after = decode(reply["arguments"], self._object)
            for own, changed in zip([*arguments, *keywords.values()], after, strict=True):
                self._update(own, changed)
        return value

    def _update(self, own: Any, changed: Any) -> None:
        """Repeat on the tests' argument what the solution did to its copy."""
        if isinstance(own, list | bytearray):
            own[:] = changed
        elif isinstance(own, dict | set):
            own.clear()
            own.update(changed)
        elif isinstance(own, deque):
            own.clear()
            own.extend(changed)
        elif type(own).__name__ in self.records and type(changed) is type(own):
            own.__dict__ = vars(changed)

    def _reference(self, value: Any) -> dict[str, Any]:
        if isinstance(value, _Proxy):
            return {"object": vars(value)["_target"]}
        if type(value).__name__ in self.records:
            return as_record(value, self._reference)
        raise NotDataError(f"a {type(value).__name__} cannot be passed to the solution")

    def _object(self, kind: str, content: Any) -> Any:
        if kind == "object":
            return self.proxies.setdefault(content[0], _Proxy(self, *content))
        if kind == "error":
            return self._error(content)
        if kind != "array" and content[0] not in self.records:
            raise TypeError("the solution returned an object of an unknown class")
        return rebuilt(kind, content, self.names)

    def _error(self, lineage: list[list[str]]) -> type[Exception]:
        """The class for an exception of the solution's, given the module and name of each base.

        It is the tests' own class of that name, or else a new one on the nearest known base.
        """
        (module, name), *bases = lineage
        home = sys.modules.get("tests" if module == "solution" else module, builtins)
        kind = vars(home).get(name)
        if isinstance(kind, type) and issubclass(kind, Exception):
            return kind
        return self.errors.setdefault(name, type(name, (self._error(bases),), {}))


class _Proxy:
    """An object in the solution's process. It can be used, but it equals only itself.

    It has no length and no items, which the solution could answer differently each time.
    """

    def __init__(self, channel: _Channel, target: int | str, kind: str = "function") -> None:
        vars(self).update(_channel=channel, _target=target, _kind=kind)

    def _ask(self, action: str, /, *arguments: Any, **keywords: Any) -> Any:
        return self._channel.ask(action, self._target, *arguments, **keywords)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._ask("call", *arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__name__":
            raise AttributeError(name)
        return self._ask("getattr", name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._ask("setattr", name, value)

    def __instancecheck__(self, value: Any) -> bool:
        return bool(self._ask("isinstance", value))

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
