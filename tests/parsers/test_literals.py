"""Python's notation for values and calls."""

import ast

import pytest

from markscheme.parsers.literals import read_literal, read_python_calls


@pytest.mark.parametrize(
    "text",
    [
        *("-1_000", "+.5", "1e-3", "2.", "None", "(1)", "''", '"""a "b" c"""'),
        r"'it\'s \x41\u00e9\n\\'",
        "{'a': [1, {2: False}], 'b': [],}",
    ],
)
def test_a_value_is_read_as_python_reads_it(text):
    assert repr(read_literal(text)) == repr(ast.literal_eval(text))


def test_tuples_are_lists_and_json_will_do():
    assert read_literal(r'((1,), null, true, "\ud83d\ude00")') == [[1], None, True, "😀"]


@pytest.mark.parametrize(
    "text", ["", "1 + 1", "x", "f()", "[1 2]", "[1", "{[1]: 2}", "'a", r"'\U99999999'", "[" * 999]
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match=r"expected|nested|range"):
        read_literal(text)


@pytest.mark.parametrize(
    "text", ["[a.b(from='x'), c()]", "a.b(from='x')\nc()", "a.b(from='x');c()"]
)
def test_calls(text):
    assert read_python_calls(text) == [("a.b", {"from": "x"}), ("c", {})]


@pytest.mark.parametrize("text", ["f(1)", "f(x=1, x=2)", "f(x=g())", "[f()", "[f()] and so on"])
def test_calls_that_are_refused(text):
    with pytest.raises(ValueError, match=r"expected|twice"):
        read_python_calls(text)
