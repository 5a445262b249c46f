"""Describe plain functions to a model, and run its calls. Every error goes back as text."""

from __future__ import annotations

import asyncio
import inspect
import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pydantic

from markscheme.background import in_thread
from markscheme.parsers.transcripts.calls import with_result
from markscheme.settings import check_known
from markscheme.tools.calculator import calculator, math_equal
from markscheme.tools.python import Python
from markscheme.types import OutageError, SetupError, ToolCall

BUILT_IN: dict[str, Callable[[], Callable[..., Any]]] = {
    "calculator": lambda: calculator,
    "math_equal": lambda: math_equal,
    "python": Python,
}


class Toolbox:
    """Functions by name, sync or async. A string names a built-in one."""

    def __init__(
        self, tools: Iterable[Callable[..., Any] | str], timeout: float = 30, max_chars: int = 4000
    ) -> None:
        self.timeout, self.max_chars = timeout, max_chars
        self.functions: dict[str, Callable[..., Any]] = {}
        for tool in tools:
            if isinstance(tool, str):
                check_known(tool, BUILT_IN, "expected module:function or a built-in tool, not")
            function = BUILT_IN[tool]() if isinstance(tool, str) else tool
            inner = _inner(function)
            name = getattr(inner, "__name__", type(inner).__name__.lower())
            if name in self.functions:
                raise SetupError(f"two tools are called {name!r}")
            is_routine = isinstance(function, partial) or inspect.isroutine(function)
            self.functions[name] = function if is_routine else function.__call__  # type: ignore[operator]
        self._arguments = {name: _arguments_of(name, f) for name, f in self.functions.items()}

    @property
    def schemas(self) -> list[dict[str, Any]]:
        """In OpenAI's shape, which chat templates take too."""
        schemas = []
        for name, function in self.functions.items():
            parameters = self._arguments[name].model_json_schema()
            for part in (parameters, *parameters["properties"].values()):
                part.pop("title", None)
            described = {"name": name, "description": inspect.getdoc(_inner(function)) or ""}
            schemas.append({"type": "function", "function": described | {"parameters": parameters}})
        return schemas

    async def run(self, call: ToolCall) -> ToolCall:
        """The call with its result. Only an `OutageError` from the tool is raised."""
        try:
            result = await asyncio.wait_for(self._invoke(call), self.timeout)
            text = result if isinstance(result, str) else json.dumps(result, default=str)
        except asyncio.TimeoutError:
            return with_result(call, f"Error: no result within {self.timeout:g} s", True)
        except OutageError:
            raise
        except Exception as error:
            return with_result(call, f"Error: {_describe(error)}"[: self.max_chars], True)
        return with_result(call, text[: self.max_chars], False)

    async def _invoke(self, call: ToolCall) -> Any:
        if call.problem:
            raise ValueError(call.problem)
        check_known(call.name, self.functions, "there is no tool")
        function = self.functions[call.name]
        arguments = dict(self._arguments[call.name].model_validate(call.arguments))
        if inspect.iscoroutinefunction(function):
            return await function(**arguments)
        return await in_thread(partial(function, **arguments))


def _inner(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if isinstance(function, partial) else function


def _arguments_of(name: str, function: Callable[..., Any]) -> type[pydantic.BaseModel]:
    """What a `partial` has bound is the user's choice, and not the model's to change."""
    bound = function.keywords if isinstance(function, partial) else {}
    fields: dict[str, Any] = {
        key: (
            Any if parameter.annotation is parameter.empty else parameter.annotation,
            ... if parameter.default is parameter.empty else parameter.default,
        )
        for key, parameter in inspect.signature(function, eval_str=True).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and key not in bound
    }
    config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return pydantic.create_model(name, __config__=config, **fields)


def _describe(error: Exception) -> str:
    if isinstance(error, pydantic.ValidationError):
        return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
    return str(error) or type(error).__name__
