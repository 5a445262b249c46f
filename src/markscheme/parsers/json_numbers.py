"""JSON in which a number keeps its spelling, since a gold of 2.50 or 1e5 says more than a float."""

from __future__ import annotations

import json
from typing import Any

from markscheme.parsers.transcripts.stored import plain

_encode = json.JSONEncoder(ensure_ascii=False, default=plain).encode


class Spelled(float):
    """A float that Python would write differently. It prints as it was written."""

    text: str

    def __repr__(self) -> str:
        return self.text


def spelled_number(text: str) -> float:
    if repr(number := float(text)) == text:
        return number
    spelled = Spelled(number)
    spelled.text = text
    return spelled


DECODER = json.JSONDecoder(parse_float=spelled_number)
from_json = DECODER.decode


def to_json(value: Any) -> str:
    """The value as JSON, with each `Spelled` number as it was written."""
    try:
        return _spelled_json(value) if holds_spelled(value) else _encode(value)
    except RecursionError:  # the standard encoder goes deeper
        return _encode(value)
    except TypeError:  # a key such as a tuple, which only `_spelled_json` writes as text
        return _spelled_json(value)


def _spelled_json(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{_encode(str(key))}: {_spelled_json(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spelled_json, value))}]"
    return value.text if isinstance(value, Spelled) else _encode(value)


def holds_spelled(value: Any) -> bool:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if (kind := type(item)) is Spelled:
            return True
        if kind is dict:
            waiting += item.values()
        elif kind is list:
            waiting += item
    return False


def as_written(gold: Any) -> Any:
    """The gold, with text in place of each number that a float would respell."""
    if isinstance(gold, list):
        return list(map(as_written, gold))
    return gold.text if isinstance(gold, Spelled) else gold
