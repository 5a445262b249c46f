import asyncio
import inspect
import threading
from functools import partial

import pytest

from markscheme import ToolCall
from markscheme.tools import Python, Search, Tool, calculator, math_equal
from markscheme.tools.toolbox import Toolbox


def repeat(word: str, times: int = 2) -> str:
    """Say a word again."""
    return word * times


def hang():
    threading.Event().wait(5)


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (ToolCall("repeat", {"word": "ab", "times": "3"}), "ababab"),
        (ToolCall("repeat", {"word": "a", "times": 500}), "a" * 80),
        (ToolCall("repeat"), "Error: word: Field required"),
        (ToolCall("repaet"), "Error: there is no tool 'repaet'. Did you mean 'repeat'?"),
        (ToolCall("repeat", problem="the call is empty"), "Error: the call is empty"),
        (ToolCall("hang"), "Error: no result within 0.5 s"),
        (ToolCall("calculator", {"expression": "1/0"}), "Error: a division by zero"),
    ],
)
def test_results_and_errors_are_text(call, result):
    ran = asyncio.run(Toolbox([repeat, hang, "calculator"], timeout=0.5, max_chars=80).run(call))
    assert (ran.result, ran.failed) == (result, result.startswith("Error"))


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("print(6 * 7)", "42"),
        ("x = 6\nx * 7", "42"),
        ("x = 1", "(no output)"),
        ("from sympy import factorint\nfactorint(12)", "{2: 2, 3: 1}"),
        ("print(x)", "Error: the program failed: NameError: name 'x' is not defined"),
        (f"open({__file__!r})", "Error: the program failed: PermissionError"),
    ],
    ids=range(6),
)
def test_python(code, result):
    ran = asyncio.run(Toolbox(["python"], timeout=60).run(ToolCall("python", {"code": code})))
    assert ran.result.startswith(result)
    assert ran.failed == result.startswith("Error")


COUNTS = {"type": "array", "items": {"type": "integer", "minimum": 1}}
ORDER = {"properties": {"counts": COUNTS}, "required": ["counts"], "additionalProperties": False}


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ({"counts": [1, 2]}, "3"),
        ({"counts": "[1, 2]"}, "3"),
        ({"counts": [1, 0]}, "Error: counts.1: 0 is less than the minimum of 1"),
        ({}, "Error: 'counts' is a required property"),
        ({"counts": [], "x": 1}, "Error: Additional properties are not allowed"),
    ],
)
def test_a_call_is_checked_against_a_tools_own_schema(arguments, result):
    toolbox = Toolbox([Tool("order", "", ORDER, lambda counts: sum(counts))])
    assert asyncio.run(toolbox.run(ToolCall("order", arguments))).result.startswith(result)


def test_the_schema_comes_from_the_signature():
    (schema,) = Toolbox([repeat]).schemas
    assert schema["function"]["description"] == "Say a word again."
    assert schema["function"]["parameters"]["required"] == ["word"]


def test_an_object_is_described_by_its_class():
    (schema,) = Toolbox(["python"]).schemas
    assert schema["function"]["description"] == inspect.getdoc(Python)


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("19*23", "437"),
        ("7/8", "0.875"),
        ("2/3", "2/3 ≈ 0.666666666667"),
        ("sqrt(2)", "1.41421356237"),
        ("10**99", "1e+99"),
    ],
)
def test_calculator(expression, result):
    assert calculator(expression) == result


def test_math_equal():
    assert math_equal("x + x", "2x").startswith("equal")


def test_search():
    search = Search([{"title": "Lyon", "text": "A city of silk."}, "Nice has a beach."])
    assert search("silk weaving") == "Lyon: A city of silk."
    assert search("zebra") == search("") == "No results."


def test_a_partial_offers_the_arguments_that_are_left():
    def find(index: str, query: str, limit: int = 3):
        """Look it up."""
        return f"{limit} of {query} in {index}"

    toolbox = Toolbox([partial(find, "atlas", limit=1)])
    (schema,) = (own["function"] for own in toolbox.schemas)
    assert (schema["name"], schema["description"]) == ("find", "Look it up.")
    assert list(schema["parameters"]["properties"]) == ["query"]
    assert asyncio.run(toolbox.run(ToolCall("find", {"query": "x"}))).result == "1 of x in atlas"
