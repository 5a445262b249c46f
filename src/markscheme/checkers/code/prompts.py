"""The imports and helpers in a prompt, which the solution and its tests both run first.

Chat models leave them out of a reply, and the tests must not take them from the solution.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from markscheme.checkers.code.syntax import DEFINITIONS, UNREADABLE, parsed

_OPENING = re.compile(r"([ \t]*)(?:import \w|from [\w.]+ import |def \w|class \w+[(:]|@\w)")
_KEPT = (ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign, *DEFINITIONS)
_BODY = " " * 16 + "pass"


def prompts_code(prompt: str, root: str) -> tuple[str, list[ast.stmt]]:
    """The stub, and the statements that are given.

    The stub is the block that ends in the definition of `root`, which a reply may go on from.
    """
    stub, given = "", []
    for source, body in _blocks(prompt.replace("\r\n", "\n").split("\n")):
        given += [node for node in body if type(node) in _KEPT and not _is_unwritten(node, root)]
        if getattr(body[-1], "name", None) == root:
            stub = source
    return stub, given


def _blocks(lines: list[str]) -> Iterator[tuple[str, list[ast.stmt]]]:
    """Each run of lines that parses as Python, so that prose and fences need no rules."""
    start = 0
    while start < len(lines):
        taken = 0
        if opening := _OPENING.match(lines[start]):
            rest = [line.removeprefix(opening[1]) for line in lines[start:]]
            taken, source, body = _longest_block(rest)
            if taken:
                yield source, body
        start += taken or 1


def _longest_block(lines: list[str]) -> tuple[int, str, list[ast.stmt]]:
    """How many of the first lines parse, with their source and statements."""
    count = len(lines)
    while count:
        source, at_fault = "\n".join(lines[:count]).rstrip() + "\n", count
        for ending in ("", _BODY):  # a stub may end in a bare `def` line
            try:
                return count, source, parsed(source + ending)
            except UNREADABLE as error:
                at_fault = min(at_fault, getattr(error, "lineno", None) or 1)
        count = at_fault - 1
    return 0, "", []


def _is_unwritten(node: ast.AST, root: str) -> bool:
    """Whether it is for the solution to write: `root`, or a definition with no real body."""
    if not isinstance(node, DEFINITIONS):
        return False
    parts = (part.value if isinstance(part, ast.Expr) else part for part in node.body)
    return node.name == root or all(
        isinstance(part, ast.Pass | ast.Constant | ast.Raise) or _is_unwritten(part, "")
        for part in parts
    )
