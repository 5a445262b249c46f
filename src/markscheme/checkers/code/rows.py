"""The tests in a row, in the shapes in which data sets ship them."""

from __future__ import annotations

import base64
import json
import pickletools
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from textwrap import dedent
from typing import Any, NamedTuple

from markscheme.checkers.code.scripts import Script, read_script
from markscheme.checkers.code.syntax import UNREADABLE, parsed
from markscheme.lazy import regex
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.columns import is_blank, plain_name, unpacked

PYTHON = ("python", "py", "python3", "py3")
_CODE = ("test_list", "test", "assert_case")
_SETUP = ("test_imports", "test_setup_code")
_CASES = (
    *("tests", "test_cases", "unit_tests", "official_tests"),
    *("public_test_cases", "private_test_cases"),  # LiveCodeBench
    *("public_tests", "private_tests", "generated_tests"),  # CodeContests
)
_NESTS = ("input_output", "verification_info", "verifier_metadata", "reward_model", "ground_truth")
"""Columns that may hold further columns."""
_NAMES = ("fn_name", "func_name", "entry_point")
_EVALPLUS = ("base_input", "plus_input", "canonical_solution", "atol")
_FACTS = (*_SETUP, *_NAMES, *_EVALPLUS, "metadata", "language", "prompt")
"""Columns that say something about the tests, and hold none."""
_SIDES = (("inputs", "outputs"), ("input", "output"), ("stdin", "stdout"))
TESTS = (*_CODE, *_CASES, *_NESTS, *_SIDES[0])
COLUMNS = (*TESTS, *_FACTS)
_KNOWN = {*COLUMNS, *(name for sides in _SIDES for name in sides)}
_ASSERTS = regex(r"\bassert\w*[ (]")
_MAX_NESTING = 4
_SPELLINGS = (PYTHON, ("cpp", "c++"), ("javascript", "js"), ("bash", "sh"), ("rust", "rs"))
_MAX_UNPACKED = 1 << 29
_AGAINST_A_REFERENCE = """
import copy, json, math
reference = {{}}
exec({source!r}, reference)
def close(a, b):
    if isinstance(b, float) or ({atol} and isinstance(b, int)):
        return math.isclose(a, b, rel_tol=1e-7, abs_tol={atol} or 1e-6)
    if isinstance(b, (list, tuple)) and type(a) is type(b):
        return len(a) == len(b) and all(map(close, a, b))
    return a == b
def check(candidate):
    for given in json.loads({inputs!r}):
        expected = reference[{entry!r}](*copy.deepcopy(given))
        assert close(candidate(*given), expected), given
"""


class Case(NamedTuple):
    given: Any
    """The text of the input, or a function's arguments."""
    expected: Any
    is_wrapped: bool = False
    """The result may be `expected[0]`, since APPS puts most results in a list."""


class Cases(NamedTuple):
    entry: str
    """Empty for a program that reads its input and prints its output."""
    tests: list[Case]


def read_tests(columns: Mapping[str, Any], gold: Any, prompt: str, language: str) -> Script | Cases:
    """The tests may be in the gold too, which is all that some hosts pass on.

    Raises `BadGoldError` if there are none, or if any cannot be read.
    """
    found = _found_in(columns, gold)
    facts = {name: value for name, value in reversed(found) if name in _FACTS}
    stated = str(facts.get("language", language))
    if spellings_of(stated) != spellings_of(language):
        raise BadGoldError(f"the row is for {stated:.40}, and the reward runs {language}")
    entry = str(next((facts[name] for name in _NAMES if name in facts), "")).strip()
    prompt = facts["prompt"] if isinstance(facts.get("prompt"), str) else prompt
    if facts.keys() & {"base_input", "plus_input"} and "canonical_solution" in facts:
        return read_script(_against_the_reference(facts, entry, prompt), entry, prompt)
    tests = [(name, value) for name, value in found if name not in _FACTS]
    if sources := dict.fromkeys(filter(None, (_source(value) for _, value in tests))):
        setup = [_source(facts.get(name)) for name in _SETUP]
        return read_script("\n".join([*setup, *sources]), entry, prompt)
    return _cases([case for name, value in tests for case in _listed(value, name)], entry)


def holds_tests(columns: Mapping[str, Any], gold: Any) -> bool:
    """Whether the row has tests. A column that is merely called `test` is not enough."""
    found = _found_in(columns, gold)
    return any(_are_tests(value) for name, value in found if name not in _FACTS) or (
        {"base_input", "canonical_solution"} <= dict(found).keys()
    )


def _are_tests(value: Any) -> bool:
    if isinstance(value, tuple):
        inputs, outputs = value
        return isinstance(inputs, list) and isinstance(outputs, list)
    if isinstance(value, list) and value and all(map(_is_pair, value)):
        return True
    with suppress(*UNREADABLE):
        source = _source(value)
        return bool(_ASSERTS.search(source) and parsed(source))
    return False


def spellings_of(language: str) -> tuple[str, ...]:
    name = language.strip().lower()
    return next((names for names in _SPELLINGS if name.replace(" ", "") in names), (name,))


def is_python(language: str) -> bool:
    return spellings_of(language) == PYTHON


def _found_in(columns: Mapping[str, Any], gold: Any) -> list[tuple[str, Any]]:
    """The known columns of the row and of its gold, as `_flattened` gives them.

    A gold that is not a mapping may be a solution, so it counts only if the row has no tests.
    """
    own = {name: value for name, value in columns.items() if plain_name(str(name)) in COLUMNS}
    found = list(_flattened(own))
    if isinstance(gold := _opened(gold), Mapping):
        found += _flattened(gold)
    elif all(name in _FACTS for name, _ in found):
        found += _flattened({"ground_truth": gold})
    return found


def _flattened(nest: Mapping[str, Any], depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each known column's name and value, the outermost first.

    Columns of inputs and outputs come together, as one tuple.
    """
    row = {}
    for key, value in nest.items():
        name = plain_name(str(key))
        if name in _KNOWN and not is_blank(value):
            row[name] = value if name in ("prompt", "canonical_solution") else _opened(value)
    row = {name: value for name, value in row.items() if value not in ([], {})}
    yield from ((name, row[name]) for name in _FACTS if name in row)
    if isinstance(about := row.get("metadata"), Mapping) and about.get("func_name"):
        yield "fn_name", about["func_name"]
    if sides := next((sides for sides in _SIDES if row.keys() & sides), None):
        yield "the row", tuple(map(row.get, sides))
    for name in (*_CODE, *_CASES, *_NESTS):
        value = row.get(name)
        if isinstance(value, Mapping) and depth < _MAX_NESTING:
            yield from _flattened(value, depth + 1)
        elif name in _NESTS and isinstance(value, str):
            if "assert" in value or value.lstrip().startswith(("[", "{")):
                yield name, value
        elif value is not None and not isinstance(value, int):  # open-r1 has a count of tests here
            yield name, value


def _opened(cell: Any) -> Any:
    if isinstance(cell, str) and cell.startswith("eJ"):  # zlib's header, in base 64
        cell = _inflated(cell)
    return unpacked(cell)


@lru_cache(maxsize=32)
def _inflated(text: str) -> str:
    """The JSON in LiveCodeBench's compressed pickle. The pickle is searched, and never loaded."""
    with suppress(ValueError, zlib.error, StopIteration):
        packed = zlib.decompressobj().decompress(base64.b64decode(text), _MAX_UNPACKED)
        return next(own for _, own, _ in pickletools.genops(packed) if isinstance(own, str))
    return text


def _source(value: Any) -> str:
    """The test code in a cell, or "". Text that starts with `[` or `{` is broken JSON, not code."""
    parts = value if isinstance(value, list) else [value]
    if not all(
        isinstance(part, str) and not part.lstrip().startswith(("[", "{")) for part in parts
    ):
        return ""
    return "\n".join(dedent(part.replace("\r\n", "\n")) for part in parts)


def _against_the_reference(row: dict[str, Any], entry: str, prompt: str) -> str:
    """Test code for EvalPlus, which ships inputs and a reference solution, and no outputs."""
    inputs = json.dumps([*row.get("base_input", ()), *row.get("plus_input", ())], default=unpacked)
    source, atol = prompt + row["canonical_solution"], float(row.get("atol", 0))
    return _AGAINST_A_REFERENCE.format(source=source, inputs=inputs, entry=entry, atol=atol)


def _listed(value: Any, where: str) -> list[Mapping[str, Any]]:
    if isinstance(value, tuple):
        inputs, outputs = value
        if isinstance(inputs, list) and isinstance(outputs, list) and len(inputs) == len(outputs):
            return [{"input": a, "output": b} for a, b in zip(inputs, outputs, strict=True)]
        raise BadGoldError("the tests must have lists of inputs and outputs of one length")
    if isinstance(value, list) and all(map(_is_pair, value)):
        return value
    raise BadGoldError(f"{where} holds neither test code nor readable inputs and outputs")


def _cases(listed: list[Mapping[str, Any]], entry: str) -> Cases:
    if not listed:
        raise BadGoldError("the row has no tests: no test, test_list, or inputs and outputs")
    entries = {entry, *(str(case["fn_name"]) for case in listed if case.get("fn_name"))} - {""}
    if len(entries) > 1:
        raise BadGoldError(f"the tests call several functions: {sorted(entries)!r:.100}")
    if not entries:
        if any("function" in f"{case.get('testtype')} {case.get('type')}" for case in listed):
            raise BadGoldError("the tests call a function, and no fn_name or metadata names it")
        return Cases("", [Case(_text(case["input"]), _text(case["output"])) for case in listed])
    tests = [_call(case["input"], case["output"]) for case in listed]
    if not all(case.is_wrapped for case in tests):
        tests = [case._replace(is_wrapped=False) for case in tests]
    return Cases(entries.pop(), tests)


def _is_pair(case: Any) -> bool:
    return isinstance(case, Mapping) and {"input", "output"} <= case.keys()


def _text(value: Any) -> str:
    """A case's input or output as text. APPS has some as lists of lines."""
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    lines = unpacked(value)
    if not isinstance(lines, list):
        lines = [lines]
    if not all(isinstance(line, str | int | float) for line in lines):
        raise BadGoldError(f"a test's {value!r:.60} is not text, and the row names no function")
    return "".join(f"{line}\n" for line in lines)


def _call(given: Any, expected: Any) -> Case:
    """A case that calls a function. APPS has values, and LiveCodeBench a line of JSON for each."""
    try:
        if isinstance(given, str):
            result = json.loads(expected) if isinstance(expected, str) else expected
            return Case([json.loads(line) for line in given.split("\n") if line.strip()], result)
        given, expected = json.loads(json.dumps([given, expected], default=unpacked))
    except (ValueError, RecursionError) as error:
        raise BadGoldError(f"a test's arguments or result are not JSON: {error}") from None
    if not isinstance(given, list):
        raise BadGoldError(f"a test's arguments must be a list, not {given!r:.60}")
    return Case(given, expected, isinstance(expected, list) and len(expected) == 1)
