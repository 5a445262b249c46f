"""What a tool is, and how a typed function becomes one."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import pydantic

from markscheme.parsers.transcripts.arguments import typed_arguments
from markscheme.tools.lane import Lane, LateError, StuckError
from markscheme.types import SetupError

Arguments = dict[str, Any]

_RENAMED = "markscheme_"


@dataclass(frozen=True)
class Tool:
    """A tool with a schema of your own. A typed function needs none of this.

    Args:
        parameters: The JSON schema of its arguments, which each call is checked against.
        call: Sync or async. It takes the arguments by name, and gives text or JSON's values.
    """

    name: str
    description: str
    parameters: Mapping[str, Any]
    call: Callable[..., Any]

    def __post_init__(self) -> None:
        self._validator()  # a mistake in the schema must not wait for the model to find it

    @property
    def schema(self) -> dict[str, Any]:
        """In OpenAI's shape, which chat templates take too."""
        parameters = dict(self.parameters)  # keeping its order, since a judge's cache hashes it
        parameters.setdefault("type", "object")
        parameters.setdefault("properties", {})
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}

    def _described(self, description: str, parameters: Mapping[str, Any]) -> Tool:
        return replace(self, description=description, parameters=parameters)

    async def _prepare(self) -> None:
        """Get ready for a call. A failure here is ours, so it is not shown to the model."""

    def _checked(self, arguments: Arguments) -> Arguments:
        from jsonschema.exceptions import best_match

        arguments = typed_arguments(arguments, self.parameters)
        if problem := best_match(self._validator().iter_errors(arguments)):
            place = ".".join(map(str, problem.absolute_path))
            raise ValueError(f"{place}: {problem.message}" if place else problem.message)
        return arguments

    def _validator(self) -> Any:
        return _validator(self.name, json.dumps(dict(self.parameters)))

    async def _run(self, arguments: Arguments, lane: Lane | None, seconds: float) -> Any:
        call = partial(self.call, **self._checked(arguments))
        if lane:
            return await lane.call(call, seconds)
        try:
            with closing(Lane()) as own:
                return await own.call(call, seconds)
        except StuckError as error:  # it works on no episode's state, so we can abandon it
            raise LateError(*error.args) from None


class _FunctionTool(Tool):
    """A tool made from a signature. Pydantic checks the arguments in `call`, not JSON Schema."""

    def __post_init__(self) -> None:
        pass

    def _described(self, description: str, parameters: Mapping[str, Any]) -> Tool:
        return Tool(self.name, description, parameters, self.call)

    def _checked(self, arguments: Arguments) -> Arguments:
        return arguments


def function_tool(function: Callable[..., Any]) -> Tool:
    """A tool from a function, a method, a `partial` or an object that can be called."""
    inner = _inner(function)
    name = getattr(inner, "__name__", type(inner).__name__.lower())
    if not (isinstance(function, partial) or inspect.isroutine(function)):
        function = function.__call__  # type: ignore[operator]
    if inspect.ismethod(function):
        model, parameters = _method_arguments(name, function.__func__)
    else:
        model, parameters = _arguments(name, function)

    def call(**arguments: Any) -> Any:
        values = model.model_validate(arguments)
        return function(**{_argument(key): value for key, value in values})

    async def async_call(**arguments: Any) -> Any:
        return await call(**arguments)

    # An object whose `__call__` has no docstring is described by its class's.
    documented = _inner(function) if _inner(function).__doc__ else inner
    wrapper = async_call if inspect.iscoroutinefunction(function) else call
    return _FunctionTool(name, inspect.getdoc(documented) or "", parameters, wrapper)


def _field(argument: str) -> str:
    """The field for an argument. Pydantic keeps names such as `json` and `_id` for itself."""
    is_taken = argument.startswith("_") or argument in vars(pydantic.BaseModel)
    return _RENAMED + argument if is_taken else argument


def _argument(field: str) -> str:
    return field.removeprefix(_RENAMED)


def _inner(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if isinstance(function, partial) else function


@lru_cache(maxsize=256)
def _method_arguments(name: str, method: Any) -> tuple[type[pydantic.BaseModel], Arguments]:
    """Cached, since each episode has a new instance of the environment's class."""
    return _arguments(name, partial(method, None))


def _arguments(name: str, function: Any) -> tuple[type[pydantic.BaseModel], Arguments]:
    """A pydantic model of the arguments, and its schema. What a `partial` binds is hidden."""
    bound = function.keywords if isinstance(function, partial) else {}
    config = pydantic.ConfigDict(
        extra="forbid",
        coerce_numbers_to_str=True,
        alias_generator=_argument,
    )
    try:
        fields: dict[str, Any] = {}
        for key, given in inspect.signature(function, eval_str=True).parameters.items():
            if given.kind is given.POSITIONAL_ONLY:
                raise SetupError(f"the tool {name} must take {key} by name")
            if given.kind not in (given.VAR_POSITIONAL, given.VAR_KEYWORD) and key not in bound:
                kind = Any if given.annotation is given.empty else given.annotation
                default = ... if given.default is given.empty else given.default
                fields[_field(key)] = kind, default
        model = pydantic.create_model(name, __config__=config, **fields)
        schema = model.model_json_schema()
    except (NameError, pydantic.PydanticUserError) as error:
        raise SetupError(f"the tool {name} has arguments that JSON cannot hold: {error}") from None
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return model, schema


@lru_cache(maxsize=1024)
def _validator(name: str, text: str) -> Any:
    from jsonschema import SchemaError, validators
    from referencing import Registry

    kind = validators.validator_for(schema := json.loads(text))
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise SetupError(f"the schema of the tool {name} is not valid: {error.message}") from None
    return kind(schema, registry=Registry())  # with an empty one, a remote $ref is never fetched
