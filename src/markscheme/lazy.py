"""Import public names and compile patterns on first use, so that what is unused costs nothing.

`datasets.map` hashes a function by pickling it with dill. That hash must not depend on what has
been imported so far, so this file also keeps dill from looking inside our packages.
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
    """Make a package's `__getattr__`, which imports each of `names` when it is first used.

    It tries the submodules in `homes` in order, so list the cheapest to import first.
    """

    def find(name: str) -> object:
        for home in homes if name in names else ():
            try:
                module = import_module(f"{package}.{home}")
            except ModuleNotFoundError as error:
                if error.name in _TRAINING:
                    error.msg += '. Run: pip install "markscheme[train]"'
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
    """Pickle a package as an import. In an editable install dill would try to copy its contents."""
    sys.modules[package].__class__ = _Package


def sealed(function: Callable[P, T]) -> Callable[P, T]:
    """Hide a public function's body from dill, so that `datasets.map` can hash its callers.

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
    """`re.compile`, put off until first use, since each pattern takes about a millisecond."""
    return cast("re.Pattern[str]", _Pattern(source, flags))
