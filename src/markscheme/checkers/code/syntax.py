"""Helpers for the syntax trees of a row's own code. A reply's code is parsed only in a sandbox."""

from __future__ import annotations

import ast
import threading
import warnings
from types import CodeType

UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_QUIET = threading.Lock()
"""Two threads in `catch_warnings` at once could leave all warnings off."""


def parsed(source: str) -> list[ast.stmt]:
    with _QUIET, warnings.catch_warnings():  # or a stray backslash in a row would warn
        warnings.simplefilter("ignore")
        return ast.parse(source).body


def compiled(body: list[ast.stmt]) -> CodeType:
    return compile(ast.Module(body, []), "tests.py", "exec", dont_inherit=True, optimize=0)


def nodes_of(body: list[ast.stmt]) -> list[ast.AST]:
    return [node for statement in body for node in ast.walk(statement)]


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def called_in(tree: ast.AST) -> set[str]:
    """The names of the functions and methods that it calls."""
    functions = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {getattr(node, "id", None) or getattr(node, "attr", "") for node in functions}
