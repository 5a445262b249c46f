"""One scored row as the page shows it: the episode that was scored, with its marks."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from markscheme.parsers.json_numbers import from_json, to_json
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.rewards.rubric import Rubric
from markscheme.rewards.step_rewards import headline
from markscheme.scoring.reading.columns import IDS, Columns
from markscheme.scoring.reading.episodes import read_episodes
from markscheme.scoring.reading.records import Record, Row, RowError, get, label
from markscheme.scoring.report.ledger import Line
from markscheme.scoring.report.text import Mark, Text
from markscheme.scoring.scored import read_reading
from markscheme.types import Episode, SetupError, ToolCall, Turn

_COPIED = ("status", "reward", "reason", "by", "rule", "turn_rewards", "advantages", "label")


def shown_row(row: Row, result: Row, lines: list[Line]) -> Row:
    episode = _episode(row, result)
    answer = _answer_marks(episode, result)
    turns = [
        _turn(turn, answer if n + 1 == len(episode.turns) else [], _evidence(lines, n))
        for n, turn in enumerate(episode.turns)
    ]
    return {
        **{name: result[name] for name in _COPIED if result.get(name) is not None},
        "name": next((f"{name}: {label(row[name])}" for name in IDS if label(row.get(name))), ""),
        "answer": Text(str(result["answer"] or ""), math=True, bare=True),
        "gold": Text(_gold_text(episode.gold), math=True, bare=True),
        "prompt": Text(episode.prompt, math=True),
        "turns": turns,
        "length": len(episode.text),
        "marked": bool(answer),
        "ledger": [_ledger_line(line) for line in lines],
        "trouble": episode._left_out or headline(episode.error),
    }


def _episode(row: Row, result: Row) -> Episode:
    """Read just as it was for scoring, since the result's spans are offsets into that episode."""
    columns = result["columns"]
    try:
        rubric = _rubric_for_reading(to_json(result.get("reading", {})))
        episodes = read_episodes(Record(0, row), Columns(**columns), rubric).episodes
        return episodes[min(result.get("sample", 0), len(episodes) - 1)]
    except (RowError, SetupError, TypeError):  # someone has edited the row
        response = get(row, columns.get("response"))
        text = "" if response is None else str(response)
        return read_episode(text, gold=get(row, columns.get("gold")), tool_format="none")


@lru_cache(maxsize=8)
def _rubric_for_reading(reading: str) -> Rubric:
    """A rubric with the reading options of the one that scored. It is never asked for a score."""
    return Rubric(lambda response: 0.0, **read_reading(from_json(reading)))


def _answer_marks(episode: Episode, result: Row) -> list[Mark]:
    """No mark where the span does not hold the answer, as in a row that has been edited."""
    start, end = result.get("span") or (0, 0)
    if not start < end <= len(episode.reply):
        return []
    # The answer may have less than its span (no styling) or more (a unit, or rivals after "or").
    answer = _letters(str(result["answer"] or "").replace(" or ", ""))
    spanned = _letters(episode.reply[start:end])
    if _is_subsequence(answer, spanned) or (spanned and _is_subsequence(spanned, answer)):
        return [Mark(start, end, "answer")]
    return []


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _is_subsequence(part: str, whole: str) -> bool:
    rest = iter(whole)
    return all(letter in rest for letter in part)


def _evidence(lines: list[Line], turn: int) -> list[list[int]]:
    """The `[call, start, end]` of each part of a tool's result that this turn was paid for."""
    paid = (line.score for line in lines if line.turn == turn and line.paid)
    return [score["evidence"] for score in paid if score.get("evidence")]


def _turn(turn: Turn, marks: list[Mark], evidence: list[list[int]]) -> Row:
    shown: Row = {"text": Text(turn.reply, marks, math=True), "calls": []}
    for n, call in enumerate(turn.calls):
        spans = [Mark(start, end, "evidence") for index, start, end in evidence if index == n]
        shown["calls"].append(_call(call, spans))
    if turn.feedback:
        shown["feedback"] = Text(turn.feedback, math=True)
    if turn.stop not in ("", "done"):
        shown["stop"] = turn.stop
    if turn.forged:
        shown["forged"] = True
    # What could not be read as a call is in neither the reply nor the call's arguments.
    if turn.text != turn.reply and (turn.forged or any(call.problem for call in turn.calls)):
        shown["written"] = Text(turn.text)
    return shown


def _call(call: ToolCall, marks: list[Mark]) -> Row:
    shown: Row = {"call": Text(f"{call.name} {to_json(call.arguments)}".strip())}
    if call.result is not None:
        result = str(call.result)
        shown["result"] = Text(result, [mark for mark in marks if mark.end <= len(result)])
    return shown | {"problem": call.problem, "failed": call.failed}


def _ledger_line(line: Line) -> Row:
    return {**line.score, "name": line.name, "turn": line.turn, "weight": line.weight}


def _gold_text(gold: Any) -> str:
    if isinstance(gold, list):
        return "; ".join(map(str, gold))
    return "" if gold is None else str(gold)
