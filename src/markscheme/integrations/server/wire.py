"""What the server and its client say to each other, field by field.

Released clients pass a score, a verdict, `reading` and its tags to constructors, and released
servers refuse a field that they do not know. So none of these ever gains a field, nor `status` a
value. What is new about a score goes in its result's `details`, which those clients never open.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import zip_longest
from typing import Any

from markscheme.parsers.transcripts.formats import ToolTags
from markscheme.parsers.transcripts.stored import Json, write_setting, write_turn
from markscheme.rewards.columns import STATE
from markscheme.types import Episode, Marks, Score, Status, Verdict

HEARTBEAT = "X-Heartbeat-Seconds"
"""The header by which a client asks for signs of life while a slow request is scored."""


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


def write_episode(episode: Episode, whole: bool) -> Json:
    """The JSON that `requests.Item` reads. `whole` adds what only a newer server accepts."""
    written = {
        "turns": [write_turn(turn, ids=whole) for turn in episode.turns],
        "prompt": episode.prompt,
        "gold": episode.gold,
        # TRL's state holds the run's whole history, and its step travels as a column of its own.
        "columns": {name: value for name, value in episode.columns.items() if name != STATE},
        "tokens": episode.tokens,
        "thinking": episode.thinking,
        "results_verified": episode.results_verified,
        "group": None if episode.group is None else repr(episode.group),
    }
    if whole:
        written["details"] = write_setting(episode)
        if episode.response == episode.text:
            written["details"]["is_text"] = True
        elif episode.response is not None:
            written["details"]["response"] = episode.response
    return written


def write_marks(marks: Marks) -> Json:
    details = _each_score(marks, _write_details)
    if marks.weights:
        details["weights"] = marks.weights
    return {
        "reward": marks.reward,
        "outcome": marks.outcome,
        "turn_rewards": marks.turn_rewards,
        **_each_score(marks, _write_score),
        "details": details,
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
        "error": score.reason if score.error else "",  # a traceback would show our files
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
    details: Json = {"parts": score.parts} if score.parts else {}
    if score.verdict is not None:
        details |= {"span": score.verdict.span, "rule": score.verdict.rule}
    if score.evidence:
        details["evidence"] = score.evidence
    return details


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
    weights = details.get("weights", {})
    return Marks(result["outcome"], tuple(result["turn_rewards"]), scores, turn_scores, weights)


def _read_score(score: Json, details: Json) -> Score:
    return Score(
        value=score["value"],
        reason=score["reason"],
        failed=score["failed"],
        verdict=None if score["verdict"] is None else _read_verdict(score["verdict"], details),
        by=score["by"],
        error=score["error"],
        pass_mark=score["pass_mark"],
        parts=details.get("parts", {}),
        evidence=tuple(details["evidence"]) if "evidence" in details else None,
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
