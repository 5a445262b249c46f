"""Read a row's test code without running it: which statements are tests, and of what function."""

from __future__ import annotations

import ast
import builtins
import re
import warnings
from contextlib import suppress
from functools import lru_cache, partial
from textwrap import dedent
from types import CodeType
from typing import Any, NamedTuple

from markscheme.checkers.code.contest import NAMES
from markscheme.checkers.code.tester import ENTRY, TEST
from markscheme.parsers.answers.code import read_code
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.replies import NoAnswerError

PYTHON = ("python", "py", "python3", "py3")
SMALL = 2000
"""Characters in an assertion whose comparison is cheap enough for the user's own process."""
_UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_FIRST_CODE = re.compile(r"(?m)^(?:import \w|from [\w.]+ import |def \w|class \w+[(:])")
_DEFINED = re.compile(r"(?m)\b(?:def|class) +(\w+)|^(\w+) *=")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Literal(NamedTuple):
    """`assert f(*arguments) == expected`, with nothing in it to be run."""

    arguments: list[Any]
    expected: Any


class Script(NamedTuple):
    entry: str
    tests: tuple[str, ...]
    """The text of each, shortened."""
    literals: tuple[Literal, ...]
    """The tests, if all are of this form. Then they need no process of their own."""
    code: CodeType | None
    given: tuple[CodeType, ...] = ()
    """The prompt's imports and helpers, which both sides run first."""
    stub: str = ""
    """The prompt's code, if a reply may go on from where it ends."""
    records: tuple[str, ...] = ()
    uses_numpy: bool = False


@lru_cache(maxsize=64)
def read_script(source: str, entry: str, prompt: str) -> Script:
    """Raises `BadGoldError` if the code is not Python, or holds no test that could be run."""
    try:
        body = _unguarded(_parsed(source).body)
        entry = entry or _entry_of(body)
        root = root_of(entry)
        stub, given = _prompts_code(prompt, root)
        body = [own for own in body if getattr(own, "name", None) != root]
        classes = (own.name for own in (*given, *body) if isinstance(own, ast.ClassDef))
        prompts = tuple(_compiled([own]) for own in given), stub, tuple(classes)
        lines = source.split("\n")
        if asserts := _only_literals(body, entry, lines):
            shown = tuple(_shown(own, lines) for own, _ in asserts)
            return Script(entry, shown, tuple(own for _, own in asserts), None, *prompts)
        tests = _marked(body)
        shown = tuple(_shown(own, lines) for own in tests)
        script = Script(entry, shown, (), _compiled(body), *prompts, "numpy" in source)
    except BadGoldError:
        raise
    except _UNREADABLE as error:
        raise BadGoldError(f"the tests are not Python: {error}") from None
    if not tests:
        raise BadGoldError("the tests assert nothing")
    return script


def root_of(entry: str) -> str:
    """`Solution`, of `Solution().twoSum`."""
    return re.split(r"\W", entry)[0]


def defines(name: str, code: str) -> bool:
    return any(name in names for names in _DEFINED.findall(code))


def _parsed(source: str) -> ast.Module:
    with warnings.catch_warnings():  # of a stray backslash, which is no concern of the user's
        warnings.simplefilter("ignore")
        return ast.parse(source)


def _compiled(body: list[ast.stmt]) -> CodeType:
    return compile(ast.Module(body, []), "tests.py", "exec", dont_inherit=True, optimize=0)


def _shown(test: ast.stmt, lines: list[str]) -> str:
    text = lines[test.lineno - 1].strip() if test.lineno else ast.unparse(test)
    return text if len(text) <= 120 else f"{text[:117]}..."


def _prompts_code(prompt: str, root: str) -> tuple[str, list[ast.stmt]]:
    """Chat models leave out what the prompt has defined. What it leaves for them is dropped."""
    with suppress(NoAnswerError, ValueError):
        prompt = read_code(prompt, PYTHON, partial(defines, root)).text
    if not (first := _FIRST_CODE.search(prompt)):
        return "", []
    stub = dedent(prompt[first.start() :]).rstrip() + "\n"
    for ending in ("", " " * 16 + "pass"):
        with suppress(*_UNREADABLE):
            body = _parsed(stub + ending).body
            kinds = (ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign, *_DEFINITIONS)
            given = [own for own in body if type(own) in kinds and not _is_left_open(own, root)]
            return stub if getattr(body[-1], "name", None) == root else "", given
    return "", []


def _is_left_open(node: ast.stmt, root: str) -> bool:
    if not isinstance(node, _DEFINITIONS):
        return False
    inner = (own.value if isinstance(own, ast.Expr) else own for own in node.body)
    empty = (isinstance(own, ast.Pass | ast.Constant) for own in inner)
    return node.name == root or all(empty)


def _unguarded(body: list[ast.stmt]) -> list[ast.stmt]:
    """What stands under `if __name__ == "__main__"` is run, unless it starts a test runner."""
    flat = []
    for own in body:
        is_guard = isinstance(own, ast.If) and "__name__" in _names_in(own.test)
        flat += own.body if isinstance(own, ast.If) and is_guard else [own]
    return [own for own in flat if not (isinstance(own, ast.Expr) and "main" in _called(own))]


def _names_in(node: ast.AST) -> set[str]:
    return {own.id for own in ast.walk(node) if isinstance(own, ast.Name)}


def _called(node: ast.AST) -> set[str]:
    functions = (own.func for own in ast.walk(node) if isinstance(own, ast.Call))
    return {getattr(own, "id", None) or getattr(own, "attr", "") for own in functions}


def _entry_of(body: list[ast.stmt]) -> str:
    """The first function called that means nothing else. Or else, the first given only data."""
    nodes = [node for own in body for node in ast.walk(own)]
    own = {getattr(node, "name", None) or getattr(node, "arg", None) for node in nodes}
    own |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {n.asname for n in nodes if isinstance(n, ast.alias)}
    from_it = (n for n in nodes if isinstance(n, ast.ImportFrom) and n.module == "solution")
    own -= {alias.name for node in from_it for alias in node.names}
    asserted = (n for node in nodes if isinstance(node, ast.Assert) for n in ast.walk(node))
    calls = [
        (node.func.id, node)
        for node in (*asserted, *nodes)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
        if node.func.id not in own
    ]
    calls.sort(key=lambda pair: (pair[1].lineno, pair[1].col_offset))
    unknown = (name for name, _ in calls if name not in NAMES and not hasattr(builtins, name))
    innermost = (name for name, call in calls if not any(map(_called, call.args)))
    if not (entry := next(unknown, "") or next(innermost, "")):
        raise BadGoldError("the row has no entry_point, and its tests call no function by name")
    return entry


def _only_literals(
    body: list[ast.stmt], entry: str, lines: list[str]
) -> list[tuple[ast.stmt, Literal]]:
    """Each test with its data, or nothing if any statement is more than that."""
    idle = (f"check({entry})", "test_check()", f"def test_check():\n    check({entry})")
    found: list[tuple[ast.stmt, Literal]] = []
    for outer in body:
        statements, name = [outer], entry
        match outer:
            case ast.FunctionDef(name="check", args=ast.arguments(args=[first]), decorator_list=[]):
                statements, name = outer.body, first.arg
            case ast.Assign(targets=[ast.Name("METADATA")]):
                continue
            case ast.Expr() | ast.FunctionDef() if ast.unparse(outer) in idle:
                continue
        for own in statements:
            match own:
                case ast.Assert(
                    ast.Compare(ast.Call(ast.Name(called), given, []), [ast.Eq()], [b])
                ):
                    if called != name or len("".join(lines[b.lineno - 1 : b.end_lineno])) > SMALL:
                        return []
                    try:
                        literal = Literal(list(map(ast.literal_eval, given)), ast.literal_eval(b))
                    except (ValueError, TypeError, OverflowError):
                        return []
                    found.append((own, literal))
                case ast.Assert(ast.Constant(True)) | ast.Expr(ast.Constant()):
                    pass
                case _:
                    return []
    return found


def _marked(body: list[ast.stmt]) -> list[ast.stmt]:
    """Call the tests that are only defined, and have each test report on itself. Returns them."""
    checks = [own for own in body if isinstance(own, ast.FunctionDef) and own.name == "check"]
    nodes = [node for own in body for node in ast.walk(own)]
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    check = checks[-1] if checks and len(checks[-1].args.args) == 1 else None
    calls = [call for own in body for call in _calls_of(own, used)]
    for call in [*calls, f"check({ENTRY})"] if check and "check" not in used else calls:
        body += ast.increment_lineno(ast.parse(call), -1).body
    asserting: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.FunctionDef) and node is not check and _asserts(node, asserting):
            asserting.add(node.name)
    tests: list[ast.stmt] = []
    for statements in (body, check.body) if check else (body,):
        for place, own in enumerate(statements):
            if not isinstance(own, _DEFINITIONS) and _asserts(own, asserting):
                report = ast.Call(ast.Name(TEST, ast.Load()), [ast.Constant(len(tests))], [])
                item = ast.withitem(ast.fix_missing_locations(report))
                statements[place] = ast.copy_location(ast.With([item], [own]), own)
                tests.append(own)
    return tests


def _calls_of(node: ast.stmt, used: set[str]) -> list[str]:
    """How pytest or unittest would run this, if it is a test that the code does not run itself."""
    if not isinstance(node, _DEFINITIONS) or node.name in used:
        return []
    is_class = isinstance(node, ast.ClassDef)
    is_case = isinstance(node, ast.ClassDef) and "TestCase" in "".join(map(ast.unparse, node.bases))
    calls = []
    for own in node.body if is_class else [node]:
        if isinstance(own, _DEFINITIONS) and own.name.startswith("test"):
            if not isinstance(own, ast.FunctionDef) or len(own.args.args) != int(is_class):
                raise BadGoldError(f"{own.name} needs a test runner to give it arguments or a loop")
            if is_case:
                calls.append(f"{node.name}.setUpClass() or {node.name}({own.name!r}).debug()")
            else:
                calls.append(f"{node.name}().{own.name}()" if is_class else f"{own.name}()")
    return calls


def _asserts(node: ast.stmt, asserting: set[str]) -> bool:
    for own in ast.walk(node):
        is_trivial = isinstance(own, ast.Assert) and getattr(own.test, "value", None) is True
        if isinstance(own, ast.Assert | ast.Raise) and not is_trivial:
            return True
    called = _called(node)
    return any(x in asserting or x.startswith(("assert", "raises", "debug")) for x in called)
