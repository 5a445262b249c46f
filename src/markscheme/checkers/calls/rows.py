"""The calls that a row expects, in the shapes in which data sets ship them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple

from markscheme.checkers.calls.replies import calls_of, mentions_call
from markscheme.checkers.calls.schemas import ANYTHING, Schema, arguments_of, functions_in
from markscheme.limits import MAX_CALLS, MAX_NESTING
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.columns import cells_of, is_blank, unpacked
from markscheme.parsers.plain import plain
from markscheme.parsers.replies import NoAnswerError
from markscheme.parsers.transcripts.calls import call_in
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.types import ToolCall

_EXPECTED = ("expected_answers", "expected_action", "ground_truth")
_TOOLS = ("function", "functions", "tools")
_NESTS = ("verifier_metadata", "responses_create_params")
COLUMNS = (*_EXPECTED, *_TOOLS, *_NESTS)
_SCALARS = frozenset({str, int, float, bool})
_IRRELEVANT = ("irrelevance_", "live_irrelevance_")
"""BFCL ships these problems with no gold, and only their ids say that no call is right."""


class Allowed(NamedTuple):
    """The values that an argument may have. A dict among them maps each key to an `Allowed`."""

    values: list[Any]
    optional: bool
    schema: Schema = ANYTHING


class ExpectedCall(NamedTuple):
    name: str
    arguments: dict[str, Allowed]
    lists_values: bool
    """The gold is in BFCL's form, which assumes that text is compared loosely."""


class Expected(NamedTuple):
    calls: list[ExpectedCall]
    offered: frozenset[str]
    """The names of the functions that the row knows of."""


def read_expected(columns: Mapping[str, Any], gold: Any, tools: Sequence[Any]) -> Expected:
    """Raises `BadGoldError` if the row does not say which calls are right."""
    cells, gold = _row(columns, gold)
    schemas = _schemas(cells, tools)
    if is_blank(gold):
        if not _is_irrelevant(cells):
            raise BadGoldError("the row has no expected calls. Where no call is right, give []")
        gold = []
    calls = _calls(gold, schemas)
    if len(calls) > MAX_CALLS:
        raise BadGoldError(f"the gold has more than the limit of {MAX_CALLS} calls")
    return Expected(calls, frozenset(schemas).union(call.name for call in calls))


def holds_calls(columns: Mapping[str, Any], gold: Any, tools: Sequence[Any]) -> bool:
    """Whether the row expects calls. Having tools is not enough: a math problem may offer them."""
    cells, gold = _row(columns, gold)
    offered = _schemas(cells, tools)
    is_untagged_text = isinstance(gold, str) and "<" not in gold
    if is_untagged_text and not offered:
        return False  # f(x=1) may well be mathematics
    if is_blank(gold) or gold == []:
        return _is_irrelevant(cells) or (gold == [] and bool(offered))
    try:
        names = {call.name for call in _calls(gold, offered)}
    except BadGoldError:
        return bool(offered) and isinstance(gold, list) and isinstance(gold[0], Mapping)
    if is_untagged_text:
        return bool(names & offered.keys())
    return bool(names or offered) or "expected_action" in cells


def offered_tools(columns: Mapping[str, Any], gold: Any) -> list[dict[str, Any]]:
    """The row's functions, as a chat template or an API takes them."""
    functions = _functions(_row(columns, gold)[0], ())
    return [{"type": "function", "function": function} for function in functions]


def _row(columns: Mapping[str, Any], gold: Any) -> tuple[dict[str, Any], Any]:
    """The cells and the gold. Some hosts pass only a label, so that may be a whole row."""
    cells = cells_of(columns)
    if isinstance(gold := unpacked(gold), Mapping) and not gold.keys().isdisjoint(_EXPECTED):
        cells, gold = cells | cells_of(gold), None
    for name in _NESTS:
        if name in cells and isinstance(nest := unpacked(cells[name]), Mapping):
            cells = cells_of(nest) | cells
    golds = (
        cells.get("expected_answers"),
        cells.get("expected_action"),
        gold,
        cells.get("ground_truth"),
    )
    return cells, unpacked(next((value for value in golds if not is_blank(value)), None))


def _functions(cells: Mapping[str, Any], tools: Sequence[Any]) -> list[Mapping[str, Any]]:
    listings = (tools, *(cells[name] for name in _TOOLS if name in cells))
    return next(filter(None, map(functions_in, listings)), [])


def _schemas(cells: Mapping[str, Any], tools: Sequence[Any]) -> dict[str, Schema]:
    return {function["name"]: arguments_of(function) for function in _functions(cells, tools)}


def _is_irrelevant(cells: Mapping[str, Any]) -> bool:
    return str(cells.get("id")).startswith(_IRRELEVANT)


def _calls(gold: Any, schemas: Mapping[str, Schema]) -> list[ExpectedCall]:
    if isinstance(gold, Mapping) and gold.get("type") == "message":  # NeMo Gym: a reply in words
        return []
    calls = []
    for item in gold if isinstance(gold, list) else [gold]:
        item = unpacked(item)
        if isinstance(gold, list) and (listed := _bfcl_call(item)):
            name, arguments = listed
            schema = schemas.get(name, ANYTHING)
            calls.append(ExpectedCall(name, _bfcl_fields(arguments, schema), lists_values=True))
            continue
        for call in _plain_calls(item, schemas.keys()):
            if call.problem:
                raise BadGoldError(f"in the gold, {call.problem}")
            schema = schemas.get(call.name, ANYTHING)
            fields = _plain_fields(call.arguments, schema)
            calls.append(ExpectedCall(call.name, fields, lists_values=False))
    return calls


def _bfcl_call(item: Any) -> tuple[str, Mapping[str, Any]] | None:
    """The name and arguments in `{name: {argument: [values]}}`, or None for any other shape.

    In a Parquet file, each call also has the names of all the other functions, as nulls.
    """
    if not isinstance(item, dict):
        return None
    filled = [(name, value) for name, value in item.items() if value is not None]
    if len(filled) == 1 and isinstance(filled[0][1], dict) and _lists_values(filled[0][1]):
        return filled[0]
    return None


def _lists_values(fields: Mapping[str, Any]) -> bool:
    return all(x is None or isinstance(x, list) or getattr(x, "ndim", 0) for x in fields.values())


def _plain_calls(item: Any, offered: Set[str]) -> list[ToolCall]:
    """The calls in a gold that gives each argument one value: a call, a message or a reply."""
    is_message = isinstance(item, Mapping) and ("role" in item or "tool_calls" in item)
    if not is_message and (call := call_in(item)) and (len(item) > 1 or "function" in item):
        return [call]
    if is_message or isinstance(item, str):
        try:
            episode = read_episode({"role": "assistant", **item} if is_message else item)
            turns = [
                calls_of(turn, frozenset(), repair=False, thinking=False) for turn in episode.turns
            ]
        except (TypeError, ValueError, NoAnswerError) as error:
            raise BadGoldError(f"the gold cannot be read: {error}") from None
        if any(turns):
            return [call for calls in turns for call in calls]
        if is_message and episode.turns and not mentions_call(episode.reply, offered):
            return []
    raise BadGoldError(
        f"the gold is neither calls that can be read nor a reply in words: {item!r:.80}"
    )


def _bfcl_fields(given: Mapping[str, Any], schema: Schema, depth: int = 0) -> dict[str, Allowed]:
    """Each argument has a list of values. A "" among them means that it may be left out."""
    fields = {}
    for name, listed in given.items():
        if listed is None:
            continue
        own = schema.field(name)
        values = [x for x in listed if not isinstance(x, str) or x]
        optional = len(values) < len(listed)
        if optional:
            values += own.empty_values
        values = [_value(x, own, depth + 1, lists_values=True) for x in values]
        fields[name] = Allowed(values, optional and name not in schema.required, own)
    return fields


def _plain_fields(given: Mapping[str, Any], schema: Schema, depth: int = 0) -> dict[str, Allowed]:
    """Each argument has one value. Leaving one out is the same as giving its default."""
    fields = {}
    for name, value in given.items():
        if value is None:
            continue
        own = schema.field(name)
        values = [_value(value, own, depth + 1)]
        if own.type in ("string", "str") and type(value) in (int, float):
            values.append(str(value))  # a gold written in tags cannot tell 5 from "5"
        is_default = any(type(x) is type(value) and x == value for x in own.defaults)
        fields[name] = Allowed(values, is_default and name not in schema.required, own)
    for name in schema.fields.keys() - fields.keys():
        own = schema.field(name)
        defaults = [_value(x, own, depth + 1) for x in own.defaults]
        fields[name] = Allowed([*defaults, None], True, own)
    return fields | {name: Allowed([None], True) for name in given.keys() - fields.keys()}


def _value(value: Any, schema: Schema, depth: int, lists_values: bool = False) -> Any:
    """One allowed value, with each dict in it turned into `Allowed` fields."""
    if type(value) in _SCALARS:
        return value
    if depth > MAX_NESTING:
        raise BadGoldError(f"the gold's arguments nest more than {MAX_NESTING} deep")
    if hasattr(value, "tolist"):
        value = plain(value)
    if isinstance(value, list | tuple):
        return [_value(item, schema.items, depth + 1, lists_values) for item in value]
    if not isinstance(value, Mapping):
        return value
    if lists_values and _lists_values(value):
        return _bfcl_fields(value, schema, depth)
    return _plain_fields(value, schema, depth)
