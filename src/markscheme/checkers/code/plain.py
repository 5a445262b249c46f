"""Python's plain data as JSON, which is all that passes between a solution and its tests.

A subclass crosses as its base, so no method of the solution's takes part in a comparison.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset, deque)}
_SCALARS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    bytes: (bytes.hex, bytes.fromhex),
    bytearray: (bytearray.hex, bytearray.fromhex),
    complex: (complex.__repr__, complex),
    Decimal: (Decimal.__str__, Decimal),
    Fraction: (lambda x: [x.numerator, x.denominator], lambda parts: Fraction(*parts)),
    range: (lambda x: [x.start, x.stop, x.step], lambda parts: range(*parts)),
}
_READERS = {kind.__name__: read for kind, (_, read) in _SCALARS.items()}


def encode(value: Any, other: Callable[[Any], dict[str, Any]]) -> Any:
    """What JSON lacks becomes `{kind: content}`. `other` does that for what is not plain."""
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
    """`other` is given each kind that is not plain, with its content decoded."""
    if isinstance(data, list):
        return [decode(item, other) for item in data]
    if not isinstance(data, dict):
        return data
    ((kind, content),) = data.items()
    content = decode(content, other)
    if kind == "dict":
        return dict(content)
    read = _COLLECTIONS.get(kind) or _READERS.get(kind)
    return read(content) if read else other(kind, content)


def rebuilt(kind: str, content: Any, names: dict[str, Any]) -> Any:
    """An array, or an instance of a class that the problem defines, such as a list's node."""
    if kind == "array":
        return __import__("numpy").array(content)
    name, fields = content
    instance = object.__new__(names.get(name) or type(name, (), {}))
    vars(instance).update(fields)
    return instance


def as_record(value: Any, other: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    return {"record": [type(value).__name__, encode(vars(value), other)]}
