"""The names that contest sites give a solution without an import."""

from __future__ import annotations

import builtins
import sys
from importlib import import_module
from typing import Any

from markscheme.checkers.code import solution
from markscheme.sandbox.programs import run_python

_OPENED = """string re datetime collections heapq bisect copy math random statistics itertools
    functools operator io sys json typing"""
_DEPTH = 50_000


def _names() -> dict[str, Any]:
    modules = {name: import_module(name) for name in _OPENED.split()}
    names: dict[str, Any] = {}
    for module in modules.values():
        public = getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"])
        names |= {name: getattr(module, name) for name in public if not hasattr(builtins, name)}
    return names | modules


NAMES = _names()


def run(source: str) -> None:
    sys.setrecursionlimit(_DEPTH)
    run_python(source, NAMES)


def serve(source: str) -> None:
    sys.setrecursionlimit(_DEPTH)
    solution.serve(source, names=NAMES)
