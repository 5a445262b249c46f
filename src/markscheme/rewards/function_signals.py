"""Whether a function needs the main thread, the only one in which signals can be used.

Off it, math-verify's time limits raise. Reward functions often catch every error, and would then
give 0 without a word.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType

_MAIN_ONLY = ("math_verify", "signal")


def uses_signals(function: object) -> bool:
    """Whether the function refers to `signal` or `math_verify`.

    References are followed through the functions and classes of its own module, and no further.
    """
    while isinstance(function, partial):
        function = function.func
    start = inspect.unwrap(getattr(function, "__self__", function))  # type: ignore[arg-type]
    module, pending, seen = _module_of(start), [start], set()
    while pending:
        thing = pending.pop()
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        if _module_of(thing).partition(".")[0] in _MAIN_ONLY:
            return True
        if _module_of(thing) == module:
            pending += _referred_to_by(thing)
    return False


def _module_of(thing: object) -> str:
    if isinstance(thing, str):  # a name that is not a global, such as a module imported inside
        return thing if thing in _MAIN_ONLY else ""
    if inspect.ismodule(thing):
        return thing.__name__
    return (thing if isinstance(thing, FunctionType | type) else type(thing)).__module__ or ""


def _referred_to_by(thing: object) -> Iterator[object]:
    if wrapped := inspect.getattr_static(thing, "__wrapped__", None):
        yield wrapped
    if isinstance(thing, FunctionType):
        yield from (thing.__globals__.get(name, name) for name in _names(thing.__code__))
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # it is not filled yet
                yield cell.cell_contents
    elif isinstance(thing, type):
        yield from (getattr(own, "__func__", own) for own in vars(thing).values())
        yield from thing.__bases__
    else:
        yield type(thing)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
