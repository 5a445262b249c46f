"""Import public names and compile patterns on first use, so that what is unused costs nothing.

What a process has used so far must not show in a pickle, so public names are pickled by name.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from types import ModuleType
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")

_TRAINING = ("torch", "transformers", "httpx")


def exports(package: str, names: Sequence[str], homes: Sequence[str]) -> Callable[[str], object]:
    """A module's `__getattr__`, which looks for each of `names` in `homes`, lightest first."""

    def find(name: str) -> object:
        for home in homes if name in names else ():
            try:
                module = import_module(f"{package}.{home}")
            except ModuleNotFoundError as error:
                if error.name in _TRAINING:
                    error.msg += '. In a clone, run: pip install ".[train]"'
                raise
            if hasattr(module, name):
                setattr(sys.modules[package], name, getattr(module, name))
                return getattr(module, name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    pickle_by_name(package)
    return find


class _Package(ModuleType):
    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name__,)


def pickle_by_name(package: str) -> None:
    """Else dill copies all that is in a package that is installed as editable, and fails."""
    sys.modules[package].__class__ = _Package


def sealed(function: Callable[P, T]) -> Callable[P, T]:
    """For a public function, so that `datasets.map` can hash a function that calls it.

    dill follows each function that a function names, and never returns from two that call each
    other, as a parser's do. It does not look inside a tuple.
    """
    hidden = (function,)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return hidden[0](*args, **kwargs)

    return call


class _Pattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source = source, flags

    def __getattr__(self, name: str) -> object:
        setattr(self, name, method := getattr(re.compile(*self._source), name))
        return method


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, which takes about a millisecond for each of the reader's many patterns."""
    return cast("re.Pattern[str]", _Pattern(source, flags))
