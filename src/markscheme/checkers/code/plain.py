"""Python's plain data as JSON, which is all that passes between a solution and its tests.

A subclass is sent as its base, so no method of the solution's takes part in a comparison.
"""

from __future__ import annotations

import operator
import sys
from collections import deque
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

_Codec = tuple[Callable[[Any], Any], Callable[[Any], Any]]
"""The function that writes a value, and the one that reads it."""


def _by_parts(kind: type, *parts: str) -> _Codec:
    return operator.attrgetter(*parts), lambda numbers: kind(*map(operator.index, numbers))


_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset, deque)}
_SCALARS: dict[type, _Codec] = {
    bytes: (bytes.hex, bytes.fromhex),
    bytearray: (bytearray.hex, bytearray.fromhex),
    complex: (complex.__repr__, complex),
    Decimal: (Decimal.__str__, Decimal),
    Fraction: _by_parts(Fraction, "numerator", "denominator"),
    range: _by_parts(range, "start", "stop", "step"),
    timedelta: _by_parts(timedelta, "days", "seconds", "microseconds"),
    **{kind: (kind.isoformat, kind.fromisoformat) for kind in (datetime, date, time)},
}
_READERS = {
    **{kind.__name__: read for kind, (_, read) in _SCALARS.items()},
    **_COLLECTIONS,
    "dict": lambda pairs: {key: item for key, item in pairs},  # noqa: C416 (`dict` lists a range)
    "int": lambda digits: int(digits, 16),
}
_MAX_DECIMAL_BITS = 10_000
"""A longer integer is written in hex, since decimal takes quadratic time."""


def encode(value: Any, other: Callable[[Any], dict[str, Any]]) -> Any:
    """A type that JSON lacks becomes `{kind: content}`: `(1, 2)` is `{"tuple": [1, 2]}`.

    `other` is called to encode whatever is not plain data.
    """
    if isinstance(value, int) and value.bit_length() > _MAX_DECIMAL_BITS:
        return {"int": hex(value)}
    if value is None or isinstance(value, (int, str, float)):
        return value
    if isinstance(value, list):
        return [encode(item, other) for item in value]
    if isinstance(value, dict):
        return {"dict": [[encode(key, other), encode(item, other)] for key, item in value.items()]}
    for name, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return {name: [encode(item, other) for item in value]}
    for scalar, (write, _) in _SCALARS.items():
        if isinstance(value, scalar):
            return {scalar.__name__: write(value)}
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic | numpy.ndarray):
        content = encode(value.tolist(), other)
        return {"array": content} if value.ndim else content
    return other(value)


def decode(data: Any, other: Callable[[str, Any], Any]) -> Any:
    """The reverse of `encode`. `other(kind, content)` builds whatever is not plain data.

    A solution can write any JSON. So no kind is built from another, such as a tuple from a range
    or a fraction from text, and no value is much larger than its JSON.
    """
    if isinstance(data, list):
        return [decode(item, other) for item in data]
    if not isinstance(data, dict):
        return data
    ((kind, content),) = data.items()
    if isinstance(content, dict):
        raise TypeError("not plain data")
    content, read = decode(content, other), _READERS.get(kind)
    return read(content) if read else other(kind, content)


def rebuilt(kind: str, content: Any, names: dict[str, Any]) -> Any:
    """An array, or an instance of a class that the problem defines, such as a list's node."""
    if kind == "array":
        return __import__("numpy").array(content)
    name, fields = content
    instance = object.__new__(names.get(name) or type(name, (), {}))
    if any(callable(getattr(instance, field, None)) for field in fields):
        raise TypeError(f"a field of the {name} hides one of its methods")
    vars(instance).update(fields)
    return instance


def as_record(value: Any, other: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    return {"record": [type(value).__name__, encode(vars(value), other)]}
