"""NumPy's and pandas' values as Python's own. They are known by shape, so neither is imported."""

from __future__ import annotations

import math
from typing import Any

_ALREADY = frozenset({str, int, bool, type(None)})
_MISSING = ("NAType", "NaTType")


def plain(value: Any) -> Any:
    """The value and all within it as plain Python. What is missing (NaN, NA, NaT) becomes None.

    An array is a list. A Series is a dict if its labels are names, as a row's are, and else a
    list. A DataFrame is a list of rows. Anything unknown, such as an image, is left as it is.
    """
    if (kind := type(value)) in _ALREADY:
        return value
    if kind is list or kind is tuple:
        return kind(map(plain, value))
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if hasattr(kind, "iloc"):
        return _from_pandas(value)
    if hasattr(kind, "tolist"):
        listed = _listed(value)
        return listed if type(listed) is kind else plain(listed)
    if isinstance(value, float):
        return None if math.isnan(value) else value
    return None if kind.__name__ in _MISSING else value


def plain_items(value: Any) -> Any:
    """As `plain`, but a Series is always a list: `row[["opt1", "opt2"]]` is a list of options."""
    return plain(value.array if hasattr(type(value), "array") else value)


def plain_cell(value: Any) -> Any:
    """As `plain_items`, for a cell that the user's own function may read too.

    An array of numbers, a tensor or a table stays one, since it may be an image or an embedding
    that the function computes with. Python's own containers are not searched.
    """
    if (kind := type(value)) in _ALREADY:
        return value
    if kind.__name__ in _MISSING:
        return None
    code = _type_code(value) if hasattr(kind, "tolist") else ""
    if not code or (code in "biufc" and value.ndim):
        return value
    return plain_items(value)


def _from_pandas(value: Any) -> Any:
    if value.ndim == 2:  # by column, since taking a row casts its cells to one type
        columns = [plain_items(column) for _, column in value.items()]
        names = plain(value.columns)
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    items = plain_items(value)
    if items and all(isinstance(label, str) for label in value.index) and value.index.is_unique:
        return dict(zip(plain(value.index), items, strict=True))
    return items


def _listed(value: Any) -> Any:
    code = _type_code(value)
    if hasattr(value, "to_numpy"):  # pandas' arrays
        if code != "f":
            return value.tolist()
        value = value.to_numpy(na_value=math.nan)
    if code == "f" and value.dtype.itemsize != 8:  # widened, 0.1 would be 0.10000000149011612
        return value.astype(str).astype(float).tolist()
    if code in ("M", "m") and value.dtype.str.endswith("[ns]"):  # which would come as an int
        return value.astype(f"{code}8[us]").tolist()
    return value.tolist()


def _type_code(value: Any) -> str:
    """NumPy's letter for what it holds, such as "f" for floats. Empty for other libraries."""
    return getattr(getattr(value, "dtype", None), "kind", "")
