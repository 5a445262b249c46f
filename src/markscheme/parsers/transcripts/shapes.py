"""The shapes in which families write a call's name and arguments, and a result."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from markscheme.parsers.families import Results, Shape
from markscheme.parsers.literals import read_python_calls
from markscheme.parsers.transcripts.arguments import ANY, CONSTANTS, Types, as_one_of
from markscheme.parsers.transcripts.calls import calls_in_json, make_call
from markscheme.types import ToolCall, Turn

STRING = r'"(?:[^"\\]|\\.)*"?'
"""A JSON string. The last quotation mark is optional, so that a match never has to be undone."""

_NAMED = re.compile(
    r"(?:function<[^<>]*>)?(?P<name>[\w.-]+)(?![\w.-])[^{]*(?P<json>\{.*?)(?:```)?", re.DOTALL
)
_BRACES_QUOTE = '<|"|>'
_BRACES_WORD = re.compile(rf'{STRING}|(?<=[{{,])(?P<key>[^{{}}[\],:"]+):|\w+', re.DOTALL)
_BRACES_HEAD = re.compile(r"(?:call|response):([^{\s]+)\s*(?=\{)")


class _Element(NamedTuple):
    """A tag whose opener gives a `name`, and perhaps says whether the content is a `string`."""

    opener: re.Pattern[str]
    closer: re.Pattern[str]
    padded: bool = False
    """Its content has a line of its own."""

    def closer_of(self, opener: re.Match[str]) -> re.Match[str] | None:
        """With the opener's prefix or none, so that a value may hold `</xs:parameter>`."""
        closers = self.closer.finditer(opener.string, opener.end())
        return next((own for own in closers if _prefix(own) in ("", _prefix(opener))), None)

    def reopens(self, opener: re.Match[str], content: str) -> bool:
        """A line of it starts just as the opener does, so a closer is missing."""
        start = opener.string[opener.start() : opener.start("name")].lstrip()
        return f"\n{start}" in content


def _prefix(tag: re.Match[str]) -> str:
    return tag.groupdict().get("prefix", "").strip()


# `<function=map>`, or `<invoke name="map">` with any prefix.
_PREFIX, _NAME = r"(?P<prefix>[^<>]{0,12}?)", r'(?:=| name=")(?P<name>[^<>"\n]+)"?'
_CALL = "(?:function|invoke)"
_FUNCTION = _Element(
    re.compile(rf"\s*<{_PREFIX}{_CALL}{_NAME}>"),
    re.compile(rf"</{_PREFIX}{_CALL}>(?=\s*(?:<[^<>/]{{0,12}}?{_CALL}|$))"),
)
_PARAMETER = _Element(
    re.compile(rf'\s*<{_PREFIX}parameter{_NAME}(?: string="(?P<string>\w+)")?>'),
    re.compile(f"</{_PREFIX}parameter>"),
    padded=True,
)
_KEY = _Element(
    re.compile(r"\s*<arg_key>(?P<name>[^<>]+)</arg_key>\s*<arg_value>"), re.compile("</arg_value>")
)
_VALUE_CLOSERS = ("</parameter>", "</arg_value>")
_KEY_HEAD = re.compile(r"[\w.-]+(?=\s*(?:<arg_key>|$))")


def read_calls(body: str, shapes: tuple[Shape, ...], types: Types | None = None) -> list[ToolCall]:
    """By the first of the shapes that fits. A body that fits none is one malformed call."""
    for shape in sorted(shapes, key=lambda shape: shape == "json"):  # JSON takes any body
        try:
            if shape in _TAG_READERS:
                return _TAG_READERS[shape](body, types or {})
            return _READERS[shape](body)
        except ValueError:
            continue
    return [ToolCall("", {"text": body}, problem="the call cannot be read")]


def read_result(body: str, form: Results) -> str:
    """What the tool returned, without the quoting that the template gave it."""
    if form.after and form.after in body:
        body = body.partition(form.after)[2].strip()
    try:
        if form.shape == "quoted" and body.startswith('"'):
            return str(json.loads(body, strict=False))
        if form.shape == "braces":
            fields = json.loads(_braces(body)[1], strict=False)
            if list(fields) == ["value"] and isinstance(fields["value"], str):
                return fields["value"]
            return json.dumps(fields, ensure_ascii=False)
    except (ValueError, RecursionError):
        pass
    return body


def has_untyped_calls(turn: Turn) -> bool:
    """Whether its calls are in tags, where the number 5 and the text "5" are written alike."""
    if turn.text == turn.reply:
        return False
    return any(turn.text.count(tag) > turn.reply.count(tag) for tag in _VALUE_CLOSERS)


def _named_json(body: str) -> list[ToolCall]:
    """The name, the family's separators, and the arguments as JSON."""
    if not (match := _NAMED.fullmatch(body)):
        raise ValueError(body)
    return [make_call(match["name"], match["json"])]


def _function_tags(body: str, types: Types) -> list[ToolCall]:
    functions = _elements(body, _FUNCTION)
    calls = [_tagged_call(tag["name"], inside, _PARAMETER, types) for tag, inside in functions]
    if not calls:
        raise ValueError(body)
    return calls


def _key_tags(body: str, types: Types) -> list[ToolCall]:
    if not (name := _KEY_HEAD.match(body)):
        raise ValueError(body)
    return [_tagged_call(name[0], body[name.end() :], _KEY, types)]


def _elements(text: str, element: _Element) -> Iterator[tuple[re.Match[str], str]]:
    """Each element's opener and content. Anything else in `text` is an error."""
    text, position = text.rstrip(), 0
    while position < len(text):
        opener = element.opener.match(text, position)
        if not (opener and (closer := element.closer_of(opener))):
            raise ValueError(text)
        yield opener, text[opener.end() : closer.start()]
        position = closer.end()


def _tagged_call(name: str, text: str, element: _Element, types: Types) -> ToolCall:
    arguments: dict[str, object] = {}
    for tag, value in _elements(text, element):
        if element.reopens(tag, value):
            raise ValueError(text)
        if tag.groupdict().get("string") == "true":
            arguments[tag["name"]] = value
            continue
        if element.padded:
            value = value.removeprefix("\n").removesuffix("\n")
        arguments[tag["name"]] = as_one_of(types.get(name, {}).get(tag["name"], ANY), value)
    return make_call(name, arguments)


def _python(body: str) -> list[ToolCall]:
    if not (calls := read_python_calls(body)):
        raise ValueError(body)
    return [make_call(name, arguments) for name, arguments in calls]


def _braces_call(body: str) -> list[ToolCall]:
    return [make_call(*_braces(body))]


def _braces(body: str) -> tuple[str, str]:
    """The name and the JSON for `call:map{city:<|"|>Oslo<|"|>,days:3}`."""
    if not (head := _BRACES_HEAD.match(body)):
        raise ValueError(body)
    pieces = body[head.end() :].split(_BRACES_QUOTE)
    pieces[::2] = [_BRACES_WORD.sub(_braces_word, piece) for piece in pieces[::2]]
    pieces[1::2] = map(json.dumps, pieces[1::2])
    return head[1], "".join(pieces)


def _braces_word(token: re.Match[str]) -> str:
    if token["key"]:
        return json.dumps(token["key"].strip()) + ":"
    return CONSTANTS.get(token[0], token[0])


_READERS: dict[Shape, Callable[[str], list[ToolCall]]] = {
    "json": calls_in_json,
    "named_json": _named_json,
    "python": _python,
    "braces": _braces_call,
}
_TAG_READERS = {"function_tags": _function_tags, "key_tags": _key_tags}
