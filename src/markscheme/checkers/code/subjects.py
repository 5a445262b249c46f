"""Which of the names in a row's tests are the solution's, where the row does not say."""

from __future__ import annotations

import ast
import builtins

from markscheme.checkers.code.contest import NAMES
from markscheme.checkers.code.syntax import called_in, names_in
from markscheme.parsers.answers.gold import BadGoldError

_STANDARD = {*NAMES, *vars(builtins)}


def entry_of(nodes: list[ast.AST]) -> str:
    """The first function called that means nothing else. Or else, the first given only data."""
    defined = {getattr(node, "name", None) or getattr(node, "arg", None) for node in nodes}
    defined |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    defined |= {node.asname for node in nodes if isinstance(node, ast.alias)}
    defined -= _imported(nodes)
    calls = [(name, is_inner) for name, is_inner in _calls(nodes) if name not in defined]
    unknown = [name for name, _ in calls if name not in _STANDARD]
    inner = [name for name, is_inner in calls if is_inner]
    for name in unknown or [name for name in inner if name in NAMES] or inner:
        return name
    raise BadGoldError("the row has no entry_point, and its tests call no function by name")


def namesakes(nodes: list[ast.AST], root: str) -> tuple[str, ...]:
    """The solution's functions that are named like standard ones, as in `median([1]) == 1`."""
    if "*" in _imported(nodes):
        return tuple(NAMES)
    assertions = (node.test for node in nodes if isinstance(node, ast.Assert))
    # An assertion with only standard names in it would otherwise test nothing.
    idle = (test for test in assertions if names_in(test) <= _STANDARD - {root})
    return tuple(name for test in idle for name, inner in _calls([*ast.walk(test)]) if inner)


def looks_at_arguments(nodes: list[ast.AST], root: str) -> bool:
    """Whether an assertion is about what was passed to the solution, as in `xs[:k] == [1, 2]`."""
    passed = set()
    for node in nodes:
        if isinstance(node, ast.Call) and names_in(node.func) & {root, "candidate"}:
            passed |= {given.id for given in node.args if isinstance(given, ast.Name)}
    tests = (node.test for node in nodes if isinstance(node, ast.Assert))
    subjects = (test.left for test in tests if isinstance(test, ast.Compare))
    wholes = (node.value if isinstance(node, ast.Subscript) else node for node in subjects)
    return any(isinstance(node, ast.Name) and node.id in passed for node in wholes)


def _imported(nodes: list[ast.AST]) -> set[str]:
    imports = (n for n in nodes if isinstance(n, ast.ImportFrom) and n.module == "solution")
    return {alias.name for node in imports for alias in node.names}


def _calls(nodes: list[ast.AST]) -> list[tuple[str, bool]]:
    """In order, each function called by name, and whether its arguments call none."""
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    return [
        (call.func.id, not any(map(called_in, call.args)))
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset))
        if isinstance(call.func, ast.Name)
    ]
