"""Gather what the report shows, and put it in the page as JSON."""

from __future__ import annotations

import base64
import hashlib
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from string import Template
from typing import Any

from markscheme.parsers.json_numbers import to_json
from markscheme.parsers.transcripts.episode import prompt_text, read_episode
from markscheme.scoring import training_run
from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row, get
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.report.formulas import as_formula, pieces
from markscheme.scoring.scored import part_values, read_scored
from markscheme.scoring.statistics import Statistics, check_breakdown, observe
from markscheme.scoring.writing import protect
from markscheme.types import SetupError, Turn

_HERE = Path(__file__).parent
_MAX_CHARS = 6000
_MAX_TURNS = 40


def write_report(source: Path, out: Path, sample: int = 1000, by: Sequence[str] = ()) -> None:
    if out.suffix not in (".html", ".htm"):
        raise SetupError(f"{out}: the name must end in .html")
    is_run = training_run.is_run(source)
    sources = find_sources(training_run.episode_files(source).values() if is_run else [source])
    protect(sources, out)
    check_breakdown(by, [row for row, _ in islice(read_scored(sources), 200)])
    content = {
        "title": source.resolve().name,
        "curves": training_run.curves(source) if is_run else {},
        **_rows(read_scored(sources), sample, by),
    }
    script = (_HERE / "page.js").read_text("utf-8")
    page = Template((_HERE / "page.html").read_text("utf-8")).substitute(
        # With no "<" in it, the data cannot end its element.
        data=_as_json(content).replace("<", r"\u003c"),
        style=(_HERE / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(page.encode())


def _as_json(content: Row) -> str:
    """A browser refuses the whole of a document that holds a NaN, so each becomes null."""
    finite = json.loads(json.dumps(content, default=str), parse_constant=lambda name: None)
    return json.dumps(finite, separators=(",", ":"))


def _rows(scored: Iterable[tuple[Row, Row]], sample: int, by: Sequence[str]) -> Row:
    """The summary is of every row. The sample is even across statuses, so that rare ones show."""
    statistics, rewards, rng = Statistics(by), Counter[float](), random.Random(0)
    parts: dict[str, GroupedMean] = defaultdict(GroupedMean)
    kept: dict[str, list[tuple[int, Row, Row]]] = defaultdict(list)
    for number, (row, result) in enumerate(scored, 1):
        statistics.add([observe(row, result, by)])
        if result["reward"] is not None:
            rewards[round(result["reward"], 2)] += 1
        for name, value in part_values(result):
            parts[name].add(value, 1)
        reservoir = kept[result["status"]]
        if len(reservoir) < sample:
            reservoir.append((number, row, result))
        elif (place := rng.randrange(statistics.statuses[result["status"]])) < sample:
            reservoir[place] = number, row, result
    chosen: list[tuple[int, Row, Row]] = []
    for done, reservoir in enumerate(sorted(kept.values(), key=len)):
        share = (sample - len(chosen)) // (len(kept) - done)
        chosen += rng.sample(reservoir, min(len(reservoir), share))
    return {
        "summary": statistics.summary(),
        "rewards": sorted(rewards.items()),
        "parts": {name: mean.mean for name, mean in parts.items()},
        "rows": [_shown(*entry) for entry in sorted(chosen, key=lambda entry: entry[0])],
    }


def _shown(number: int, row: Row, result: Row) -> Row:
    columns = result["columns"]
    response, gold, prompt = (get(row, columns.get(key)) for key in ("response", "gold", "prompt"))
    if isinstance(response, list) and response and "sample" in result:
        response = response[min(result["sample"], len(response) - 1)]
    elif isinstance(response, list) and response and not isinstance(response[0], dict):
        response = response[0]
    try:
        episode = read_episode(response, prompt=prompt and prompt_text(prompt))
    except (TypeError, ValueError, AttributeError):
        episode = read_episode("" if response is None else str(response), tool_format="none")
    return {
        **result,
        "number": number,
        "step": row.get("step"),
        "answer": as_formula(_clipped(result["answer"] or "", 300)),
        "gold": as_formula(_clipped(_gold_text(gold), 300)),
        "prompt": pieces(_clipped(episode.prompt)),
        "turns": list(map(_turn, episode.turns[:_MAX_TURNS])),
        "turns_left_out": max(len(episode.turns) - _MAX_TURNS, 0),
    }


def _gold_text(gold: Any) -> str:
    if isinstance(gold, list):
        return "; ".join(map(str, gold))
    return "" if gold is None else str(gold)


def _turn(turn: Turn) -> Row:
    calls = [
        {
            "call": _clipped(f"{call.name} {to_json(call.arguments)}"),
            "result": _clipped(call.problem or call.result or "", 1500),
        }
        for call in turn.calls[:_MAX_TURNS]
    ]
    return {
        "text": pieces(_clipped(turn.reply.strip())),
        "calls": calls,
        "feedback": _clipped(turn.feedback),
    }


def _clipped(value: Any, most: int = _MAX_CHARS) -> str:
    """The start and the end, where the answer is."""
    if len(text := str(value)) <= most:
        return text
    gap = f" [... {len(text) - most:,} characters left out ...] "
    return text[: most // 3] + gap + text[-2 * most // 3 :]
