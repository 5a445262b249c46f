"""Read a row's test code without running it, and have each test in it report on itself."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from markscheme.checkers.code.prompts import prompts_code
from markscheme.checkers.code.subjects import entry_of, looks_at_arguments, namesakes
from markscheme.checkers.code.syntax import (
    DEFINITIONS,
    UNREADABLE,
    called_in,
    compiled,
    names_in,
    nodes_of,
    parsed,
)
from markscheme.checkers.code.tester import ENTRY, METHOD, TEST
from markscheme.parsers.answers.gold import BadGoldError

MAX_LITERAL = 2000
"""The most characters in an expected value that is compared in the user's own process."""
_SKIP = re.compile(r"[\w.]*\bskip\b")


class Literal(NamedTuple):
    """`assert f(*arguments) == expected`, with nothing in it to be run."""

    arguments: list[Any]
    expected: Any


class Script(NamedTuple):
    """A row's tests, where they are Python code."""

    entry: str
    """The function under test, such as `add` or `Solution().twoSum`."""
    stub: str
    """The prompt's code, if a reply may go on from where it ends."""
    given: tuple[CodeType, ...]
    """The prompt's imports and helpers, which both sides run first."""
    records: tuple[str, ...]
    """The classes that the row defines."""
    tests: tuple[str, ...] = ()
    """The text of each, shortened."""
    literals: tuple[Literal, ...] = ()
    """The tests, if all are of this form. Then they need no process of their own."""
    code: CodeType | None = None
    """Otherwise, the code for `tester` to run. The fields below go with it."""
    namesakes: tuple[str, ...] = ()
    looks_at_arguments: bool = False
    uses_numpy: bool = False


@lru_cache(maxsize=64)
def read_script(source: str, entry: str, prompt: str) -> Script:
    """Raises `BadGoldError` if the code is not Python, or holds no test that could be run."""
    try:
        script = _read(source, entry, prompt)
    except BadGoldError:
        raise
    except UNREADABLE as error:
        raise BadGoldError(f"the tests are not Python: {error}") from None
    if not script.tests:
        raise BadGoldError("the tests assert nothing")
    return script


def root_of(entry: str) -> str:
    """The first name in an entry point: `Solution` in `Solution().twoSum`."""
    return re.split(r"\W", entry)[0]


def _read(source: str, entry: str, prompt: str) -> Script:
    body, lines = _without_main_guard(parsed(source)), source.split("\n")
    entry = entry or entry_of(nodes_of(body))
    root = root_of(entry)
    stub, given = prompts_code(prompt, root)
    body = [node for node in body if getattr(node, "name", None) != root]
    classes = tuple(node.name for node in (*given, *body) if isinstance(node, ast.ClassDef))
    script = Script(entry, stub, tuple(compiled([node]) for node in given), classes)
    if literals := _only_literals(body, entry, lines):
        shown = tuple(_shown(test, lines) for test in literals)
        return script._replace(tests=shown, literals=tuple(literals.values()))
    nodes = nodes_of(body)
    shown = tuple(_shown(test, lines) for test in _instrument(body, nodes))
    return script._replace(
        tests=shown,
        code=compiled(body),
        namesakes=namesakes(nodes, root),
        looks_at_arguments=looks_at_arguments(nodes, root),
        uses_numpy="numpy" in source,
    )


def _shown(test: ast.stmt, lines: list[str]) -> str:
    """The test's first line, for a reason. A call that `_instrument` added is on line 0."""
    text = lines[test.lineno - 1].strip() if test.lineno else ast.unparse(test)
    if text.startswith(METHOD):
        text = re.sub(r"\w+\((\w+), '(\w+)'\)", r"\1.\2", text)
    return text if len(text) <= 120 else f"{text[:117]}..."


def _without_main_guard(body: list[ast.stmt]) -> list[ast.stmt]:
    """Unwrap `if __name__ == "__main__"`, and drop a call such as `unittest.main()`."""
    flat = []
    for node in body:
        if isinstance(node, ast.If) and "__name__" in names_in(node.test):
            flat += node.body
        else:
            flat.append(node)
    if any(getattr(node, "name", None) == "main" for node in flat):
        return flat
    return [node for node in flat if not (isinstance(node, ast.Expr) and "main" in called_in(node))]


def _only_literals(body: list[ast.stmt], entry: str, lines: list[str]) -> dict[ast.stmt, Literal]:
    """Each test with its data, or nothing if any statement is more than a `Literal`."""
    boilerplate = (f"check({entry})", "test_check()", f"def test_check():\n    check({entry})")
    found: dict[ast.stmt, Literal] = {}
    for outer in body:
        statements, name = [outer], entry
        match outer:
            case ast.FunctionDef(name="check", args=ast.arguments(args=[first]), decorator_list=[]):
                statements, name = outer.body, first.arg
            case ast.Assign(targets=[ast.Name("METADATA")]):
                continue
            case ast.Expr() | ast.FunctionDef() if ast.unparse(outer) in boilerplate:
                continue
        for node in statements:
            match node:
                case ast.Assert(ast.Constant(True)) | ast.Expr(ast.Constant()):
                    continue
            if (literal := _literal(node, name, lines)) is None:
                return {}
            found[node] = literal
    return found


def _literal(test: ast.stmt, name: str, lines: list[str]) -> Literal | None:
    match test:
        case ast.Assert(ast.Compare(ast.Call(ast.Name(called), given, []), [ast.Eq()], [result])):
            size = sum(map(len, lines[result.lineno - 1 : result.end_lineno]))
            if called == name and size <= MAX_LITERAL:
                with suppress(ValueError, TypeError, OverflowError):
                    return Literal(list(map(ast.literal_eval, given)), ast.literal_eval(result))
    return None


def _instrument(body: list[ast.stmt], nodes: list[ast.AST]) -> list[ast.stmt]:
    """Change `body` in place so that each test runs and reports its result. Returns the tests.

    Calls are added for tests that are only defined. Then each statement that asserts, at the top
    level or in `check`, is wrapped in `with __test__(number):`.
    """
    checks = [node for node in body if isinstance(node, ast.FunctionDef) and node.name == "check"]
    if len(checks) > 1:
        raise BadGoldError("the tests define `check` twice, so one of them would not be run")
    check = checks[0] if checks and len(checks[0].args.args) == 1 else None
    called = {getattr(node.func, "id", "") for node in nodes if isinstance(node, ast.Call)}
    calls = [call for node in body for call in _calls_of(node, called)]
    if check and "check" not in called:
        calls.append(f"check({ENTRY})")
    body += ast.increment_lineno(ast.parse(";".join(calls)), -1).body
    asserting = {METHOD}
    for node in nodes:
        if isinstance(node, ast.FunctionDef) and node is not check and _asserts(node, asserting):
            asserting.add(node.name)
    tests: list[ast.stmt] = []
    for statements in (body, check.body) if check else (body,):
        for place, test in enumerate(statements):
            if not isinstance(test, DEFINITIONS) and _asserts(test, asserting):
                report = ast.Call(ast.Name(TEST, ast.Load()), [ast.Constant(len(tests))], [])
                item = ast.withitem(ast.fix_missing_locations(report))
                statements[place] = ast.copy_location(ast.With([item], [test]), test)
                tests.append(test)
    return tests


def _calls_of(node: ast.stmt, called: set[str]) -> list[str]:
    """The calls by which pytest or unittest would run this, unless the code makes them itself."""
    if isinstance(node, ast.ClassDef) and "Test" in node.name + "".join(map(ast.dump, node.bases)):
        return [f"{METHOD}({node.name}, {test.name!r})" for test in _tests(node.body, arguments=1)]
    if isinstance(node, DEFINITIONS) and node.name not in called:
        return [f"{test.name}()" for test in _tests([node], arguments=0)]
    return []


def _tests(body: list[ast.stmt], arguments: int) -> list[ast.FunctionDef]:
    tests = []
    for node in body:
        if isinstance(node, DEFINITIONS) and node.name.startswith("test"):
            if not isinstance(node, ast.FunctionDef) or len(node.args.args) != arguments:
                raise BadGoldError(f"{node.name} needs a test runner, for arguments or a loop")
            if not any(_SKIP.match(ast.unparse(mark)) for mark in node.decorator_list):
                tests.append(node)
    return tests


def _asserts(statement: ast.stmt, asserting: set[str]) -> bool:
    """Whether it asserts, raises, or calls one of the `asserting` functions."""
    for node in ast.walk(statement):
        is_trivial = isinstance(node, ast.Assert) and getattr(node.test, "value", None) is True
        if isinstance(node, ast.Assert | ast.Raise) and not is_trivial:
            return True
    called = called_in(statement)
    return any(name in asserting or name.startswith(("assert", "raises")) for name in called)
