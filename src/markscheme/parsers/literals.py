"""Values and calls in Python's notation. They are parsed, and nothing in them is ever evaluated."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from markscheme.lazy import regex
from markscheme.limits import MAX_NESTING

_CONSTANTS = {"True": True, "False": False, "None": None}
_CONSTANTS |= {"true": True, "false": False, "null": None}

_TOKEN = regex(
    r"""(?sx) \s* (?:
        (?P<string> \"{3}.*?\"{3} | '{3}.*?'{3}
                  | "[^"\\]*(?:\\.[^"\\]*)*" | '[^'\\]*(?:\\.[^'\\]*)*')
      | (?P<number> [-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
      | (?P<name> [^\W\d][\w.-]*)
      | (?P<mark> .|\Z))"""
)
_ESCAPE = regex(r"(?s)\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_STRING = r"""(?:"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*')"""
_ITEM = rf"(?:{_STRING}|np\.str_\({_STRING}\))"
_PRINTED_LIST = regex(
    rf"(?s)(?:array\()?\[\s*(?P<items>{_ITEM}(?:(?:,\s*|\s+){_ITEM})*),?\s*\]"
    r"(?:,\s*dtype=[\w'<]+\))?"
)
_ESCAPED = dict(zip("ntrbf\\'\"/", "\n\t\r\b\f\\'\"/", strict=True))


def read_literal(text: str) -> Any:
    """The value that `text` spells. Raises `ValueError`.

    A tuple is read as a list, and JSON's `true`, `false` and `null` are accepted too.
    """
    reader = _Reader(text)
    value = reader.value()
    reader.expect("")
    return value


def printed_strings(text: str) -> list[str]:
    """The items of a printed list of strings, or none. NumPy prints no commas: `['a' 'b']`."""
    if match := _PRINTED_LIST.fullmatch(text.strip()):
        with suppress(ValueError):  # an escape past Unicode's end
            return list(map(_string, re.findall(_STRING, match["items"], re.DOTALL)))
    return []


def read_python_calls(text: str) -> list[tuple[str, dict[str, Any]]]:
    """`map(city="Oslo")`, one or several, perhaps in a list. Raises `ValueError`."""
    reader, calls = _Reader(text), []
    closer = "]" if reader.skip("[") else ""
    while reader.token != closer:
        calls.append(reader.call())
        if reader.token in (",", ";"):
            reader.take()
    reader.expect(closer)
    reader.expect("")
    return calls


class _Reader:
    def __init__(self, text: str) -> None:
        self.tokens = _TOKEN.finditer(text)
        self.kind = self.token = ""
        self.take()

    def take(self) -> str:
        taken, match = self.token, next(self.tokens, None)
        self.kind = str(match.lastgroup) if match else "mark"
        self.token = match[self.kind] if match else ""
        return taken

    def skip(self, mark: str) -> bool:
        if found := self.token == mark:
            self.take()
        return found

    def expect(self, mark: str) -> None:
        if not self.skip(mark):
            raise self.unexpected(repr(mark) if mark else "the end")

    def unexpected(self, wanted: str) -> ValueError:
        found = f"{self.token!r:.40}" if self.token else "the end"
        return ValueError(f"expected {wanted}, and found {found}")

    def items(self, closer: str) -> Iterator[None]:
        """Stop at each item up to `closer`, for the caller to read it."""
        while not self.skip(closer):
            yield
            if self.token != closer:
                self.expect(",")

    def name(self) -> str:
        if self.kind != "name":
            raise self.unexpected("a name")
        return self.take()

    def call(self) -> tuple[str, dict[str, Any]]:
        name, arguments = self.name(), {}
        self.expect("(")
        for _ in self.items(")"):
            if (key := self.name()) in arguments:
                raise ValueError(f"{key:.40} is given twice")
            self.expect("=")
            arguments[key] = self.value()
        return name, arguments

    def value(self, depth: int = 0) -> Any:
        if depth > MAX_NESTING:
            raise ValueError(f"nested more than {MAX_NESTING} deep")
        if self.kind == "string":
            return _string(self.take())
        if self.kind == "number":
            return int(self.take()) if set(".eE").isdisjoint(self.token) else float(self.take())
        if self.token in _CONSTANTS:
            return _CONSTANTS[self.take()]
        if self.skip("["):
            return [self.value(depth + 1) for _ in self.items("]")]
        if self.skip("("):
            values = [(self.value(depth + 1), self.token) for _ in self.items(")")]
            # With no comma after it, one value in brackets is not a tuple.
            is_bracketed = len(values) == 1 and values[0][1] == ")"
            return values[0][0] if is_bracketed else [value for value, _ in values]
        if self.skip("{"):
            return dict(self.pair(depth + 1) for _ in self.items("}"))
        raise self.unexpected("a plain value")

    def pair(self, depth: int) -> tuple[Any, Any]:
        if self.kind not in ("string", "number"):
            raise self.unexpected("a key")
        key = self.value()
        self.expect(":")
        return key, self.value(depth)


def _string(token: str) -> str:
    quotes = 3 if len(token) >= 6 and token[0] == token[1] else 1
    if "\\" not in (text := token[quotes:-quotes]):
        return text
    halves = _ESCAPE.sub(_unescaped, text).encode("utf-16-le", "surrogatepass")
    return halves.decode("utf-16-le", "surrogatepass")  # which joins JSON's surrogate pairs


def _unescaped(escape: re.Match[str]) -> str:
    if len(escape[0]) > 2:
        return chr(min(int(escape[0][2:], 16), 0x110000))  # past Unicode's end, a ValueError
    return _ESCAPED.get(escape[0][1], escape[0])
