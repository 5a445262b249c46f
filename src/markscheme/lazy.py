"""Import public names and compile patterns on first use, so that what is unused costs nothing."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import cast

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

    return find


class _Pattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source = source, flags

    def __getattr__(self, name: str) -> object:
        setattr(self, name, method := getattr(re.compile(*self._source), name))
        return method


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, which takes about a millisecond for each of the reader's many patterns."""
    return cast("re.Pattern[str]", _Pattern(source, flags))
