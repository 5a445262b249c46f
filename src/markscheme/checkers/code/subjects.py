"""Which of the names in a row's tests are the solution's, where the row does not say."""

from __future__ import annotations

import ast
import builtins

from markscheme.checkers.code.contest import NAMES
from markscheme.checkers.code.syntax import called_in, names_in
from markscheme.parsers.answers.gold import BadGoldError

_STANDARD = {*NAMES, *vars(builtins)}


def entry_of(nodes: list[ast.AST]) -> str:
    """The name of the function under test: the first one called that is not otherwise known.

    If all have standard names, as in `isclose(median([5]), 5)`, it is the first innermost call.
    """
    defined = {getattr(node, "name", None) or getattr(node, "arg", None) for node in nodes}
    defined |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    defined |= {node.asname for node in nodes if isinstance(node, ast.alias)}
    defined -= _imported(nodes)
    calls = [(name, is_inner) for name, is_inner in _calls(nodes) if name not in defined]
    unknown = [name for name, _ in calls if name not in _STANDARD]
    inner = [name for name, is_inner in calls if is_inner]
    candidates = unknown or [name for name in inner if name in NAMES] or inner
    if not candidates:
        raise BadGoldError("the row has no entry_point, and its tests call no function by name")
    return candidates[0]


def namesakes(nodes: list[ast.AST], root: str) -> tuple[str, ...]:
    """The solution's functions that are named like standard ones, as in `median([1]) == 1`."""
    if "*" in _imported(nodes):
        return tuple(NAMES)
    found = []
    for node in nodes:
        # An assertion with only standard names in it would otherwise test nothing.
        if isinstance(node, ast.Assert) and names_in(node.test) <= _STANDARD - {root}:
            found += [name for name, is_inner in _calls(list(ast.walk(node.test))) if is_inner]
    return tuple(found)


def looks_at_arguments(nodes: list[ast.AST], root: str) -> bool:
    """Whether an assertion is about what was passed to the solution, as in `xs[:k] == [1, 2]`."""
    passed = set()
    for node in nodes:
        if isinstance(node, ast.Call) and names_in(node.func) & {root, "candidate"}:
            passed |= {given.id for given in node.args if isinstance(given, ast.Name)}
    for node in nodes:
        match node:
            case ast.Assert(ast.Compare(ast.Name(name) | ast.Subscript(ast.Name(name)))):
                if name in passed:
                    return True
    return False


def _imported(nodes: list[ast.AST]) -> set[str]:
    """The names in `from solution import ...`."""
    imports = (n for n in nodes if isinstance(n, ast.ImportFrom) and n.module == "solution")
    return {alias.name for node in imports for alias in node.names}


def _calls(nodes: list[ast.AST]) -> list[tuple[str, bool]]:
    """Each function called by name, in order, and whether no call is inside its arguments."""
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    return [
        (call.func.id, not any(map(called_in, call.args)))
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset))
        if isinstance(call.func, ast.Name)
    ]
