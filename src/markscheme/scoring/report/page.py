"""Gather what the report shows, and put it in the page as JSON."""

from __future__ import annotations

import base64
import hashlib
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Any

from markscheme.parsers.transcripts.episode import prompt_text, read_episode
from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row, get
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.report.formulas import as_formula, pieces
from markscheme.scoring.scored import read_scored
from markscheme.scoring.statistics import Statistics, observe
from markscheme.scoring.writing import protect
from markscheme.types import SetupError, Turn, total

_HERE = Path(__file__).parent
_MAX_CHARS = 6000
_MAX_TURNS = 40


def write_report(source: Path, out: Path, sample: int = 1000, by: Sequence[str] = ()) -> None:
    if out.suffix not in (".html", ".htm"):
        raise SetupError(f"{out}: the name must end in .html")
    metrics = source / "metrics.jsonl"
    files = sorted(source.glob("rollouts/*.jsonl")) if metrics.exists() else [source]
    protect(find_sources(files), out)
    content = {
        "title": source.resolve().name,
        "curves": _curves(metrics),
        **_rows(files, sample, by),
    }
    script = (_HERE / "page.js").read_text("utf-8")
    page = Template((_HERE / "page.html").read_text("utf-8")).substitute(
        # With no "<" in it, the data cannot end its element.
        data=json.dumps(content, separators=(",", ":"), default=str).replace("<", r"\u003c"),
        style=(_HERE / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(page.encode())


def _curves(metrics: Path) -> dict[str, list[list[float]]]:
    curves = defaultdict(list)
    for line in metrics.read_bytes().splitlines() if metrics.exists() else ():
        with suppress(ValueError):  # a run that is still writing its last line
            logged = json.loads(line)
            for name, value in logged.items():
                if isinstance(value, int | float) and name not in ("step", "format"):
                    curves[name].append([logged["step"], value])
    return curves


def _rows(files: list[Path], sample: int, by: Sequence[str]) -> Row:
    """The summary is of every row. The sample is even across statuses, so that rare ones show."""
    statistics, rewards, rng = Statistics(by), Counter[float](), random.Random(0)
    parts: dict[str, GroupedMean] = defaultdict(GroupedMean)
    kept: dict[str, list[tuple[int, Row, Row]]] = defaultdict(list)
    for number, (row, result) in enumerate(read_scored(files), 1):
        statistics.add([observe(row, result, by)])
        if result["reward"] is not None:
            rewards[round(result["reward"], 2)] += 1
        for name, value in _part_values(result):
            parts[name].add(value, 1)
        reservoir = kept[result["status"]]
        if len(reservoir) < sample:
            reservoir.append((number, row, result))
        elif (place := rng.randrange(statistics.statuses[result["status"]])) < sample:
            reservoir[place] = number, row, result
    chosen: list[tuple[int, Row, Row]] = []
    for done, reservoir in enumerate(sorted(kept.values(), key=len)):
        chosen += rng.sample(
            reservoir, min(len(reservoir), (sample - len(chosen)) // (len(kept) - done))
        )
    return {
        "summary": statistics.summary(),
        "rewards": sorted(rewards.items()),
        "parts": {name: mean.mean for name, mean in parts.items()},
        "rows": [_shown(*entry) for entry in sorted(chosen, key=lambda entry: entry[0])],
    }


def _part_values(result: Row) -> Iterator[tuple[str, float | None]]:
    for name, score in result.get("scores", {}).items():
        yield name, score["value"]
    for name, scores in result.get("turn_scores", {}).items():
        yield name, total(*(score["value"] for score in scores))


def _shown(number: int, row: Row, result: Row) -> Row:
    response, gold, prompt = (
        get(row, result["columns"].get(role)) for role in ("response", "gold", "prompt")
    )
    if isinstance(response, list) and response and not isinstance(response[0], dict):
        response = response[min(result.get("sample", 0), len(response) - 1)]
    try:
        episode = read_episode(response, prompt=prompt and prompt_text(prompt))
    except (TypeError, ValueError, AttributeError):
        episode = read_episode("" if response is None else str(response), tool_format="none")
    return {
        **result,
        "number": number,
        "step": row.get("step"),
        "answer": as_formula(_clipped(result["answer"] or "", 300)),
        "gold": as_formula(_clipped("" if gold is None else gold, 300)),
        "prompt": pieces(_clipped(episode.prompt)),
        "turns": list(map(_turn, episode.turns[:_MAX_TURNS])),
        "turns_left_out": max(len(episode.turns) - _MAX_TURNS, 0),
    }


def _turn(turn: Turn) -> Row:
    calls = [
        {
            "call": _clipped(
                f"{call.name} {json.dumps(call.arguments, ensure_ascii=False, default=str)}"
            ),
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
