"""Rewards for language models that can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markscheme.checkers.math.verify import to_sympy, verify_math
    from markscheme.types import Status, Verdict

__all__ = ["Status", "Verdict", "to_sympy", "verify_math"]

# Each name is imported on first use, so that nobody waits for a layer that they do not need.
_HOMES = ("types", "checkers.math.verify")


def __getattr__(name: str) -> object:
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"{__name__}.{home}"), name):
                globals()[name] = getattr(module, name)
                return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
