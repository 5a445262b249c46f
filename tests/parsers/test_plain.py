"""NumPy's and pandas' values become Python's own."""

import datetime
import math

import pytest

from markscheme.parsers.json_numbers import spelled_number
from markscheme.parsers.plain import plain, plain_cell, plain_items

np = pytest.importorskip("numpy")
pd = pytest.importorskip("pandas")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("nan", "nan"),
        (math.inf, math.inf),
        (spelled_number("2.50"), spelled_number("2.50")),
        (np.int64(2), 2),
        (np.bool_(True), True),
        (np.str_("a"), "a"),
        (np.float64(0.1), 0.1),
        (np.float32(0.1), 0.1),
        (np.float16(0.1), 0.1),
        (np.longdouble("0.1"), 0.1),
        (np.array(3), 3),
        (np.array([[0.1, np.nan]], dtype="float32"), [[0.1, None]]),
        (np.array([{"a": np.array(["x"])}, pd.NA], dtype=object), [{"a": ["x"]}, None]),
        (np.datetime64("2020-01-02", "ns"), datetime.datetime(2020, 1, 2)),
        ({np.str_("k"): (np.int8(1), [math.nan])}, {"k": (1, [None])}),
        (pd.Series([0.1, None], dtype="float32"), [0.1, None]),
        (pd.Series([0.1, None], dtype="Float32"), [0.1, None]),
        (pd.Series([1, None], dtype="Int64"), [1, None]),
        (pd.Series(["a", None], dtype="category"), ["a", None]),
        (pd.Series({"gold": np.int64(1), "note": pd.NA}), {"gold": 1, "note": None}),
        (pd.DataFrame({"n": [1], "x": np.float32([0.1])}), [{"n": 1, "x": 0.1}]),
    ],
    ids=repr,
)
def test_plain(given, expected):
    assert repr(plain(given)) == repr(expected)  # which tells the types apart too


@pytest.mark.parametrize(
    "missing", [math.nan, np.float32("nan"), np.datetime64("NaT", "ns"), pd.NA, pd.NaT], ids=repr
)
def test_what_is_missing_is_none(missing):
    assert plain(missing) is None


def test_part_of_a_row_can_be_a_list():
    assert plain_items(pd.Series({"opt1": "x", "opt2": "y"})) == ["x", "y"]


def test_a_cell_keeps_what_a_function_may_compute_with():
    for kept in (np.zeros((2, 2)), pd.DataFrame({"a": [1]}), [math.nan], object()):
        assert plain_cell(kept) is kept
    assert repr([*map(plain_cell, (np.int64(1), pd.NA, np.array(["a"])))]) == "[1, None, ['a']]"
