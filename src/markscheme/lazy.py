"""Import a package's public names on first use, so that unused layers cost nothing."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib import import_module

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
