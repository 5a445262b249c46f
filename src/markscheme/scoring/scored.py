"""The `markscheme` object that a scored row carries: writing it, and reading it back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from markscheme.parsers.transcripts.formats import ToolTags
from markscheme.rewards.step_rewards import NAME as STEPS
from markscheme.scoring.reading.columns import KNOWN_NAMES
from markscheme.scoring.reading.formats import flattened
from markscheme.scoring.reading.records import Row
from markscheme.scoring.reading.sources import IN_MEMORY, Source
from markscheme.types import Marks, Score, SetupError, total

FORMAT_VERSION = 1
KEY = flattened.KEY
_ALWAYS = frozenset(["format", "group", "columns", *flattened.HEADLINE])
_USUAL_READING = {"thinking": False, "tool_format": "auto", "trust_results": False}


def result_of(marks: Marks, group: str, detailed: bool, kind: str = "") -> Row:
    """A row's status is its answer's. With no answer reward, it is "scored" or "abstained"."""
    main, reward = marks.answer_score or _main_score(marks), marks.reward
    result: Row = {
        "format": FORMAT_VERSION,
        "reward": reward,
        "status": "abstained" if reward is None else "scored",
        "answer": None,
        "reason": main.reason,
        "by": main.by or None,
        "group": group,
    }
    if kind:
        result["kind"] = kind
    if (verdict := main.verdict) is not None:
        result["status"], result["answer"] = verdict.status.value, verdict.answer
        if verdict.span is not None:
            result["span"] = list(verdict.span)
        if verdict.rule:
            result["rule"] = verdict.rule
    if marks.weights:
        result["weights"] = dict(marks.weights)
    if detailed or marks.weights or main.value is None or main.error or main.parts:
        result["scores"] = {name: _score(score) for name, score in marks.scores.items()}
    if marks.turn_scores:
        result["turn_rewards"] = list(marks.turn_rewards)
        result["turn_scores"] = {k: list(map(_score, v)) for k, v in marks.turn_scores.items()}
    return result


def _main_score(marks: Marks) -> Score:
    """Whose reason a row shows when no reward checks its answer: a failure's, if there is one."""
    scores = [*marks.scores.values(), *(s for each in marks.turn_scores.values() for s in each)]
    troubled = [score for score in scores if score.value is None or score.failed]
    if not troubled and (steps := marks.turn_scores.get(STEPS)):
        paid = sum(step.value or 0 for step in steps)
        return Score(paid, f"the environment paid {paid:g} in all")
    return (troubled or scores or [Score(0)])[0]


def _score(score: Score) -> Row:
    written: Row = {"value": score.value, "reason": score.reason}
    if score.failed:
        written["failed"] = True
    if score.parts:
        written["parts"] = dict(score.parts)
    if score.evidence:
        written["evidence"] = list(score.evidence)
    return written


def write_reading(reading: Mapping[str, Any]) -> Row:
    """A result's `reading`: those of a rubric's options for reading that are not the usual ones.

    Spans point into the episode as it was read with these, so the report needs them.
    """
    written = {name: reading[name] for name, own in _USUAL_READING.items() if reading[name] != own}
    if isinstance(tags := written.get("tool_format"), ToolTags):
        written["tool_format"] = {"call": list(tags.call), "result": list(tags.result)}
        written["tool_format"] |= {"tool": tags.tool, "argument": tags.argument}
    return written


def read_reading(written: Row) -> Row:
    reading = {name: written.get(name, usual) for name, usual in _USUAL_READING.items()}
    if isinstance(tags := reading["tool_format"], dict):
        call, result = tuple(tags["call"]), tuple(tags["result"])
        reading["tool_format"] = ToolTags(call, result, tags["tool"], tags["argument"])
    return reading


def part_values(result: Row) -> Iterator[tuple[str, float | None]]:
    """Before weighting. A part may come twice: for the episode, and summed over the turns."""
    for name, score in result.get("scores", {}).items():
        yield name, score["value"]
    for name, scores in result.get("turn_scores", {}).items():
        yield name, total(*(score["value"] for score in scores))


def counts_in_accuracy(result: Row) -> bool:
    """An undecided answer counts as not correct. A bad gold or an unchecked answer is left out."""
    if result["reward"] is not None:
        return result["status"] not in ("scored", "bad_gold")
    # A verdict stands though another part abstained. A gated part abstains only beside right
    # answers, so leaving those rows out would lower the accuracy.
    is_settled = result["status"] in ("correct", "incorrect", "no_answer")
    return is_settled and any(value is None for _, value in part_values(result))


def is_correct(result: Row) -> bool | None:
    """None for a row that accuracy leaves out."""
    return result["status"] == "correct" if counts_in_accuracy(result) else None


def part_totals(result: Row) -> dict[str, float | None]:
    """One value for each reward, even one that scores both the episode and its turns."""
    totals: dict[str, float | None] = {}
    for name, value in part_values(result):
        totals[name] = total(totals.get(name, 0.0), value)
    return totals


def read_scored(sources: Iterable[Source]) -> Iterator[tuple[Row, Row]]:
    """Each row of files that `score` wrote, in any of its formats, and that row's result."""
    for source in sources:
        for row in source.rows(KNOWN_NAMES | {KEY}):
            yield row, _checked(row.get(KEY), source.name)


def _checked(result: object, where: str) -> Row:
    if isinstance(result, dict) and isinstance(version := result.get("format"), int):
        if version > FORMAT_VERSION:
            raise SetupError(f"{where} was written by a later markscheme (format {version})")
        if result.keys() >= _ALWAYS:
            return result
    if where == IN_MEMORY:
        raise SetupError(f"the rows have no {KEY!r} result; give what score_rows returned")
    raise SetupError(f"{where} is not scored; run `markscheme score {where} --out ...`")
