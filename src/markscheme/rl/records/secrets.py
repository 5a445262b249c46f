"""Mask keys and passwords in recorded settings. We know one by its position, as after `--key`."""

from __future__ import annotations

import re
from typing import Any

_MASK = "***"
_NAME = r"(?:key|token|secret|password)"
_SECRET_TABLES = ("env", "headers")
"""The settings of an MCP server in which every value is masked."""
_BEFORE_A_SECRET = re.compile(rf"--?[\w-]*{_NAME}", re.IGNORECASE)
_SECRET_SETTING = re.compile(rf"[\w-]*{_NAME}", re.IGNORECASE)

# In each, the first group is what comes before the secret.
_IN_TEXT = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://)[^/\s'\"]+(?=@)",  # a URL's user and password
        r"(://[^\s'\"?]*\?)[^\s'\"]+",  # its query
        rf"({_NAME}(?:=|': )['\"]?)[^\s'\",)]+",  # --key=x, api_key='x', {'token': 'x'}
        rf"((?<![\w-])--?[\w-]*{_NAME}(?:', '| ))[^\s'\"]+",  # a flag and its value
        r"(Bearer )[^\s'\"]+",
    )
]


def without_secrets(value: Any, name: str = "") -> Any:
    """A masked copy of nested dicts, lists and text. `name` is the key that `value` is under."""
    if isinstance(value, dict):
        if name in _SECRET_TABLES:
            return dict.fromkeys(value, _MASK)
        return {key: without_secrets(item, str(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [
            _MASK if _BEFORE_A_SECRET.fullmatch(str(before)) else without_secrets(item, name)
            for before, item in zip(["", *value], value, strict=False)
        ]
    if not isinstance(value, str):
        return value
    if _SECRET_SETTING.fullmatch(name):
        return _MASK
    for pattern in _IN_TEXT:
        value = pattern.sub(rf"\1{_MASK}", value)
    return value
