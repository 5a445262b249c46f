"""The types of a rule's arguments. A parameter's annotation says how it is read from a row."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias

from markscheme.checkers.instructions.language import known_languages
from markscheme.checkers.instructions.units import Rule, words
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.columns import is_blank, unpacked
from markscheme.parsers.plain import plain

Relation: TypeAlias = Callable[[int, int], bool]
Text: TypeAlias = str
"""Stripped, and never blank."""
Verbatim: TypeAlias = str
"""Text with its white space kept."""
Texts: TypeAlias = Sequence[str]
Words: TypeAlias = str
"""Text with a word in it."""
Language: TypeAlias = str
"""An ISO 639-1 code that the detector knows."""

RELATIONS: dict[str, Relation] = {
    "less than": operator.lt,
    "at most": operator.le,
    "exactly": operator.eq,
    "at least": operator.ge,
    "more than": operator.gt,
    "around": lambda count, target: abs(count - target) <= max(round(target / 10), 1),
}


def read_arguments(name: str, rule: Rule, kwargs: Any) -> dict[str, Any]:
    """The row's `kwargs` for the instruction `name`, checked and converted for its rule."""
    given = {} if is_blank(kwargs) else unpacked(kwargs)
    if not isinstance(given, Mapping):
        raise BadGoldError(f"the kwargs of {name} must be an object, not {given!r:.60}")
    parameters, arguments = _parameters(rule), filled(given)
    for key, parameter in parameters.items():
        if key not in arguments:
            if parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD:
                raise BadGoldError(f"{name} needs the argument {key}")
        elif read := _READERS.get(types_of(rule)[key]):
            try:
                arguments[key] = read(arguments[key])
            except ValueError as error:
                raise BadGoldError(
                    f"{name}: {key} must be {error}, not {given[key]!r:.60}"
                ) from None
    takes_any = any(own.kind is own.VAR_KEYWORD for own in parameters.values())
    if not takes_any and (extra := sorted(arguments.keys() - parameters.keys())):
        raise BadGoldError(f"{name} takes no argument {extra[0]}")
    return arguments


def filled(given: Mapping[str, Any]) -> dict[str, Any]:
    """Undo what a table does: it adds every unused argument as null, and turns 5 into 5.0."""
    kept = {}
    for key, value in given.items():
        if not is_blank(value := plain(value)):
            kept[key] = int(value) if isinstance(value, float) and value.is_integer() else value
    return kept


@cache
def types_of(rule: Rule) -> dict[str, str]:
    """The name of each argument's annotation, such as "int" or "Relation"."""
    return {
        key: str(getattr(parameter.annotation, "__name__", parameter.annotation))
        for key, parameter in _parameters(rule).items()
    }


@cache
def _parameters(rule: Rule) -> dict[str, inspect.Parameter]:
    """The rule's parameters after the first, which is the reply."""
    return dict(list(inspect.signature(rule).parameters.items())[1:])


def _count(value: Any) -> int:
    if isinstance(value, bool) or not str(value).strip().isdecimal():
        raise ValueError("a whole number")
    return int(value)


def _text(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    if type(value) not in (str, int) or is_blank(value):
        raise ValueError("text")
    return str(value).strip()


def _verbatim(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return value


def _texts(value: Any) -> list[str]:
    if not isinstance(value, list | tuple) or not value:
        raise ValueError("a list of texts")
    return list(map(_text, value))


def _words(value: Any) -> str:
    if not words(text := _text(value)):
        raise ValueError("a word or more")
    return text


def _relation(value: Any) -> Relation:
    if (name := _text(value).lower()) not in RELATIONS:
        raise ValueError(f"one of {', '.join(RELATIONS)}")
    return RELATIONS[name]


def _language(value: Any) -> str:
    if (code := _text(value).lower().partition("-")[0]) not in known_languages():
        raise ValueError("the code of a language that can be detected")
    return code


_READERS: dict[str, Callable[[Any], Any]] = {
    "int": _count,
    "Text": _text,
    "Verbatim": _verbatim,
    "Texts": _texts,
    "Words": _words,
    "Relation": _relation,
    "Language": _language,
}
"""Each raises `ValueError` with what it wanted. Arguments of other types are passed as they are."""
