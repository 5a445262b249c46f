"""An episode's turns and setting as JSON, for saved rollouts and for the reward server.

These names are a stored format. One that is added needs a default, for what was stored before.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from markscheme.parsers.transcripts.conversation import plain_chat
from markscheme.types import Episode, ToolCall, Turn

Json: TypeAlias = dict[str, Any]


def write_played_turn(turn: Turn) -> Json:
    """As `write_turn`, with what only the rollout knows. A reward server is not sent that."""
    played = {"reward": turn.reward, "stop": turn.stop or None, "span": turn.span}
    return write_turn(turn) | {name: value for name, value in played.items() if value is not None}


def write_turn(turn: Turn, ids: bool = True) -> Json:
    return {
        "text": turn.text,
        "reply": turn.reply,
        "calls": [_write_call(call, ids) for call in turn.calls],
        "feedback": turn.feedback,
        "forged": turn.forged,
    }


def _write_call(call: ToolCall, ids: bool = False) -> Json:
    written = {
        "name": call.name,
        "arguments": call.arguments,
        "result": call.result,
        "failed": call.failed,
        "problem": call.problem,
    }
    return {**written, "id": call.id} if ids and call.id else written


def read_turn(turn: Json) -> Turn:
    calls = tuple(
        ToolCall(c["name"], c["arguments"], c["result"], c["failed"], c["problem"], c.get("id", ""))
        for c in turn["calls"]
    )
    span = (turn["span"][0], turn["span"][1]) if turn.get("span") else None
    played = turn.get("reward"), turn.get("stop") or "", span
    return Turn(turn["text"], turn["reply"], calls, turn["feedback"], turn["forged"], *played)


def write_setting(episode: Episode) -> Json:
    """The episode's context, tools and how it ran, without the fields that are empty."""
    setting = {
        "context": episode.context,
        "tools": episode.tools,
        "interactive": episode._interactive,
        "left_out": episode._left_out,
        "error": episode.error,
    }
    return {name: value for name, value in setting.items() if value}


def with_setting(episode: Episode, setting: Mapping[str, Any]) -> Episode:
    context = tuple(setting.get("context") or episode.context)
    plain_chat(context)  # raises now for what is not a message, and not later in a judge
    return replace(
        episode,
        context=context,
        tools=tuple(setting.get("tools") or episode.tools),
        _interactive=bool(setting.get("interactive")),
        _left_out=setting.get("left_out") or "",
        error=setting.get("error") or "",
    )


def plain(value: Any) -> Any:
    """A value that JSON cannot hold as one that it can, for a JSON encoder's `default`."""
    if isinstance(value, Turn):
        return write_turn(value, ids=False)
    if isinstance(value, ToolCall):
        return _write_call(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else str(value)
