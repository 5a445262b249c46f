"""Run a solution as contest sites do, with `deque`, `List` and the like already imported."""

from __future__ import annotations

import builtins
import sys
from importlib import import_module
from typing import Any

from markscheme.checkers.code import solution
from markscheme.sandbox.programs import run_python

_STAR_IMPORTED = """string re datetime collections heapq bisect copy math random statistics
    itertools functools operator io sys json typing"""
_RECURSION_LIMIT = 50_000


def _names() -> dict[str, Any]:
    modules = {name: import_module(name) for name in _STAR_IMPORTED.split()}
    names: dict[str, Any] = {}
    for module in modules.values():
        public = getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"])
        names |= {name: getattr(module, name) for name in public if not hasattr(builtins, name)}
    return names | modules


NAMES = _names()


def run(source: str) -> None:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    run_python(source, NAMES)


def serve(source: str) -> None:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    solution.serve(source, names=NAMES)
