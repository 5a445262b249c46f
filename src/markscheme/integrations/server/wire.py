"""What the server and its client say to each other, field by field.

Released clients pass a score, a verdict, `reading` and its tags to constructors, and released
servers refuse a field that they do not know. So none of these ever gains a field, nor `status` a
value. What is new about a score goes in its result's `details`, which those clients never open.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import zip_longest
from typing import Any, TypeAlias

from markscheme.parsers.transcripts.formats import ToolTags
from markscheme.types import Episode, Marks, Score, Status, ToolCall, Turn, Verdict

Json: TypeAlias = dict[str, Any]


def write_reading(reading: Mapping[str, Any]) -> Json:
    if isinstance(tags := reading["tool_format"], ToolTags):
        tags = {
            "call": tags.call,
            "result": tags.result,
            "tool": tags.tool,
            "argument": tags.argument,
        }
    return _reading(reading, tags)


def read_reading(reading: Json) -> dict[str, Any]:
    if isinstance(tags := reading["tool_format"], dict):
        tags = ToolTags(tuple(tags["call"]), tuple(tags["result"]), tags["tool"], tags["argument"])
    return _reading(reading, tags)


def _reading(reading: Mapping[str, Any], tool_format: object) -> dict[str, Any]:
    return {
        "thinking": reading["thinking"],
        "tool_format": tool_format,
        "trust_results": reading["trust_results"],
    }


def write_episode(episode: Episode) -> Json:
    """`requests.Item` reads it."""
    return {
        "turns": list(map(_write_turn, episode.turns)),
        "prompt": episode.prompt,
        "gold": episode.gold,
        "columns": episode.columns,
        "tokens": episode.tokens,
        "thinking": episode.thinking,
        "results_verified": episode.results_verified,
        "group": None if episode.group is None else repr(episode.group),
    }


def _write_turn(turn: Turn) -> Json:
    return {
        "text": turn.text,
        "reply": turn.reply,
        "calls": list(map(_write_call, turn.calls)),
        "feedback": turn.feedback,
        "forged": turn.forged,
    }


def _write_call(call: ToolCall) -> Json:
    return {
        "name": call.name,
        "arguments": call.arguments,
        "result": call.result,
        "failed": call.failed,
        "problem": call.problem,
    }


def plain(value: Any) -> Any:
    """What JSON has no form for, in the nearest that it has."""
    if isinstance(value, Turn):
        return _write_turn(value)
    if isinstance(value, ToolCall):
        return _write_call(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def write_marks(marks: Marks) -> Json:
    return {
        "reward": marks.reward,
        "outcome": marks.outcome,
        "turn_rewards": marks.turn_rewards,
        **_each_score(marks, _write_score),
        "details": _each_score(marks, _write_details),
    }


def _each_score(marks: Marks, write: Callable[[Score], Json]) -> Json:
    return {
        "scores": {name: write(score) for name, score in marks.scores.items()},
        "turn_scores": {name: list(map(write, each)) for name, each in marks.turn_scores.items()},
    }


def _write_score(score: Score) -> Json:
    return {
        "value": score.value,
        "reason": score.reason,
        "failed": score.failed,
        "verdict": None if score.verdict is None else _write_verdict(score.verdict),
        "by": score.by,
        "error": score.error and score.reason,  # a traceback would show our files
        "pass_mark": score.pass_mark,
    }


def _write_verdict(verdict: Verdict) -> Json:
    return {
        "status": verdict.status,
        "answer": verdict.answer,
        "reason": verdict.reason,
        "past_limit": verdict.past_limit,
    }


def _write_details(score: Score) -> Json:
    if score.verdict is None:
        return {}
    return {"span": score.verdict.span, "rule": score.verdict.rule}


def read_marks(result: Json) -> Marks:
    """An earlier server sends no details, or fewer."""
    details = result.get("details", {"scores": {}, "turn_scores": {}})
    scores = {
        name: _read_score(score, details["scores"].get(name, {}))
        for name, score in result["scores"].items()
    }
    turn_scores = {}
    for name, each in result["turn_scores"].items():
        pairs = zip_longest(each, details["turn_scores"].get(name, ()))
        turn_scores[name] = tuple(_read_score(score, own or {}) for score, own in pairs)
    return Marks(result["outcome"], tuple(result["turn_rewards"]), scores, turn_scores)


def _read_score(score: Json, details: Json) -> Score:
    return Score(
        value=score["value"],
        reason=score["reason"],
        failed=score["failed"],
        verdict=None if score["verdict"] is None else _read_verdict(score["verdict"], details),
        by=score["by"],
        error=score["error"],
        pass_mark=score["pass_mark"],
    )


def _read_verdict(verdict: Json, details: Json) -> Verdict:
    span = details.get("span")
    return Verdict(
        status=Status(verdict["status"]),
        answer=verdict["answer"],
        reason=verdict["reason"],
        past_limit=verdict["past_limit"],
        span=None if span is None else (span[0], span[1]),
        rule=details.get("rule", ""),
    )
