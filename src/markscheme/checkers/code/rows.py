"""The tests in a row, in the shapes in which data sets ship them."""

from __future__ import annotations

import ast
import base64
import json
import pickletools
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from textwrap import dedent
from typing import Any, NamedTuple

from markscheme.checkers.code.scripts import PYTHON, Script, read_script
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.columns import is_blank, plain_name

_CODE = ("test", "test_list", "assert_case")
_SETUP = ("test_imports", "test_setup_code")
_CASES = (
    *("tests", "test_cases", "unit_tests"),
    *("public_test_cases", "private_test_cases"),  # LiveCodeBench
    *("public_tests", "private_tests", "generated_tests"),  # CodeContests
)
_NESTS = ("input_output", "verification_info", "verifier_metadata", "reward_model", "ground_truth")
_NAMES = ("fn_name", "func_name", "entry_point")
_EVALPLUS = ("base_input", "plus_input", "canonical_solution", "atol")
TESTS = (*_CODE, *_CASES, *_NESTS, "inputs", "outputs")
COLUMNS = (*TESTS, *_SETUP, *_NAMES, *_EVALPLUS, "metadata", "language", "prompt")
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
    row = _flattened(columns, gold)
    if spellings_of(stated := str(row.get("language", language))) != spellings_of(language):
        raise BadGoldError(f"the row is for {stated:.40}, and the reward runs {language}")
    entry = str(next((row[name] for name in _NAMES if name in row), "")).strip()
    prompt = row["prompt"] if isinstance(row.get("prompt"), str) else prompt
    if "plus_input" in row and "canonical_solution" in row:
        row["test"] = _against_the_reference(row, entry, prompt)
    for name in (*_CODE, *_CASES):
        if code := _source(row.get(name)):
            setup = [_source(row.get(own)) for own in _SETUP]
            return read_script("\n".join([*setup, code]), entry, prompt)
    pairs = [pair for name in (*_CASES, *_CODE) if name in row for pair in _pairs(row[name], name)]
    if not pairs and row.keys() & {"inputs", "outputs"}:
        pairs = _pairs(row, "the row")
    if not pairs:
        raise BadGoldError("the row has no tests: no test, test_list, or inputs and outputs")
    return Cases(entry, [_call(a, b) if entry else Case(_text(a), _text(b)) for a, b in pairs])


def spellings_of(language: str) -> tuple[str, ...]:
    name = language.strip().lower()
    return next((names for names in _SPELLINGS if name.replace(" ", "") in names), (name,))


def is_python(language: str) -> bool:
    return spellings_of(language) == PYTHON


def _flattened(columns: Mapping[str, Any], gold: Any, depth: int = 4) -> dict[str, Any]:
    """The columns that we know, from whatever they are nested in. The outermost stand."""
    named = ((plain_name(str(name)), value) for name, value in columns.items())
    row = {
        name: value if name in ("prompt", "canonical_solution") else unpacked(value)
        for name, value in named
        if name in COLUMNS and not is_blank(value)
    }
    row = {name: value for name, value in row.items() if not (value == [] or value == {})}
    nests = [row.pop(name, None) for name in _NESTS] + [unpacked(gold)]
    if isinstance(about := row.get("metadata"), Mapping):
        nests.append({"fn_name": about.get("func_name")})
    for name in (*_CASES, *_CODE):
        if isinstance(inner := row.get(name), Mapping) and not {"input", "output"} <= inner.keys():
            nests.append(row.pop(name))
    for nest in nests if depth else ():
        if isinstance(nest, Mapping):
            row = _flattened(nest, None, depth - 1) | row
        elif isinstance(nest, list) or (isinstance(nest, str) and "assert" in nest):
            if not row.keys() & {*_CODE, *_CASES, "inputs"}:
                row["tests"] = nest
    return row


def unpacked(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, tuple):
        return list(value)
    return _from_text(value) if isinstance(value, str) else value


@lru_cache(maxsize=32)
def _from_text(text: str) -> Any:
    """JSON; a list as pandas writes it to CSV; or LiveCodeBench's compressed pickle of JSON."""
    if text.startswith("eJ"):
        with suppress(ValueError, zlib.error, StopIteration):
            packed = zlib.decompressobj().decompress(base64.b64decode(text), _MAX_UNPACKED)
            # The pickle is only looked through for its one string, and never loaded.
            text = next(own for _, own, _ in pickletools.genops(packed) if isinstance(own, str))
    if text.lstrip().startswith(("[", "{")):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return read(text)
    return text


def _source(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    is_code = all(isinstance(part, str) for part in parts)
    return "\n".join(dedent(part.replace("\r\n", "\n")) for part in parts) if is_code else ""


def _against_the_reference(row: dict[str, Any], entry: str, prompt: str) -> str:
    """EvalPlus ships inputs and a solution, and no outputs."""
    inputs = json.dumps([*row.get("base_input", ()), *row["plus_input"]], default=unpacked)
    source, atol = prompt + row["canonical_solution"], float(row.get("atol", 0))
    return _AGAINST_A_REFERENCE.format(source=source, inputs=inputs, entry=entry, atol=atol)


def _pairs(value: Any, where: str) -> list[tuple[Any, Any]]:
    if isinstance(value, Mapping):
        inputs, outputs = (value.get(name + "s", value.get(name)) for name in ("input", "output"))
        inputs, outputs = unpacked(inputs), unpacked(outputs)
        if isinstance(inputs, list) and isinstance(outputs, list) and len(inputs) == len(outputs):
            return list(zip(inputs, outputs, strict=True))
        raise BadGoldError(f"{where} must have lists of inputs and outputs of one length")
    if isinstance(value, list) and all(map(_is_pair, value)):
        return [(case["input"], case["output"]) for case in value]
    raise BadGoldError(f"{where} holds neither test code nor cases with an input and an output")


def _is_pair(case: Any) -> bool:
    return isinstance(case, Mapping) and {"input", "output"} <= case.keys()


def _text(value: Any) -> str:
    """APPS has some as lists of lines."""
    lines = value if isinstance(value, str) else unpacked(value)
    lines = lines if isinstance(lines, list) else [lines]
    if not all(isinstance(line, str | int | float) for line in lines):
        raise BadGoldError(f"a test's {value!r:.60} is not text, and the row names no function")
    return "\n".join(map(str, lines))


def _call(given: Any, expected: Any) -> Case:
    """APPS has values. LiveCodeBench has text: JSON, with one argument a line."""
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
