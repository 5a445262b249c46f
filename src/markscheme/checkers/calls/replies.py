"""The calls in a turn, including a whole reply such as `[f(x=1)]` that has no tool-call tags."""

from __future__ import annotations

from collections.abc import Mapping, Set
from typing import Any

from markscheme.lazy import regex
from markscheme.parsers.columns import unpacked
from markscheme.parsers.literals import read_python_calls
from markscheme.parsers.replies import after_thinking
from markscheme.parsers.transcripts.calls import call_in, calls_in_json, make_call
from markscheme.types import ToolCall, Turn

_FENCE = regex(r"\A```(?:\w*[ \t\r]*\n)?|\A`")
_PYTHON_HEAD = regex(r"(\[\s*)?([^\W\d][\w.-]*)\(")
_JSON_HEAD = regex(r"""[\[{\s]+["'](?:tool_calls|name|arguments)["']\s*:""")
_UNREAD = regex(
    r"(?m)<[^<>\s]{0,12}(?:tool|function|invoke)|(?:\A|^\[)[\w.]+(?: [\w.]+){0,5}\(\w+="
    r"|^\[[^\W\d][\w.]*\("
)
_MENTION = regex(
    r"""(?<![\w.-])([\w.-]+)\(\s*(?:\w+\s*=|["'{\d)])|["']name["']\s*:\s*["']([\w.-]+)"""
)


def calls_of(turn: Turn, offered: Set[str], repair: bool, thinking: bool) -> list[ToolCall]:
    """The calls that the turn makes.

    Args:
        offered: The names of the row's functions.
        repair: Accept JSON in single quotes, as BFCL's leaderboard does, though no server would.

    Raises:
        NoAnswerError: The turn made no call, and never finished thinking.
    """
    if not turn.calls:
        return _bare(bare_text(turn, thinking), offered) or []
    if not repair:
        return list(turn.calls)
    return [mended for call in turn.calls for mended in _repaired(call)]


def bare_text(turn: Turn, thinking: bool) -> str:
    """The reply, without a fence around all of it."""
    text = after_thinking(turn.reply, thinking).strip()
    return _FENCE.sub("", text).rstrip("`").strip() if text.endswith("`") else text


def lists_no_calls(text: str) -> bool:
    """Whether the reply is `[]` or `None`, by which a prompted model says that no function fits."""
    return text in ("None", "[None]") or _bare(text, frozenset()) == []


def mentions_call(text: str, offered: Set[str]) -> bool:
    """Whether prose seems to hold a call: in any markup, in a list, or to an offered function."""
    names = {name.replace(".", "_") for name in offered}
    found = (python or json for python, json in _MENTION.findall(text))
    return bool(_UNREAD.search(text)) or any(name.replace(".", "_") in names for name in found)


def _bare(text: str, offered: Set[str]) -> list[ToolCall] | None:
    """The calls that the whole text spells in Python or JSON, or None if it is something else."""
    if head := _PYTHON_HEAD.match(text):
        try:
            return [make_call(*call) for call in read_python_calls(text)]
        except ValueError as error:
            bracket, name = head.groups()
            if bracket or name in offered:
                return [ToolCall(name, problem=f"the call cannot be read: {error}")]
            return None  # it is prose, such as "f(x) is even"
    if (value := unpacked(text)) is not text:
        return _listed(value)
    return [ToolCall("", problem="the call is not valid JSON")] if _JSON_HEAD.match(text) else None


def _listed(value: Any) -> list[ToolCall] | None:
    if isinstance(value, Mapping):
        if "tool_calls" in value:  # as xLAM writes them
            value = value["tool_calls"]
        elif len(value) > 1:  # one key alone is as likely to be an answer
            value = [value]
    if not isinstance(value, list):
        return None
    calls = list(map(call_in, value))
    if value and not any(calls):
        return None
    return [call or ToolCall("", problem="the call names no tool") for call in calls]


def _repaired(call: ToolCall) -> list[ToolCall]:
    if call.problem and isinstance(text := call.arguments.get("text"), str):
        text = text.replace("'", '"')
        mended = [make_call(call.name, text)] if call.name else calls_in_json(text)
        if not any(own.problem for own in mended):
            return mended
    return [call]
