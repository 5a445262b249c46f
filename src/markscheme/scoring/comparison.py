"""Two sets of scored rows side by side."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from markscheme.parsers.columns import is_filled
from markscheme.parsers.json_numbers import as_written
from markscheme.scoring.differences import Differences, Outcome
from markscheme.scoring.grouping import Grouped, read_grouped
from markscheme.scoring.reading.columns import IDS
from markscheme.scoring.reading.records import SAMPLE_ROWS, Row, get, label
from markscheme.scoring.reading.sources import Source
from markscheme.scoring.scored import is_correct, part_totals, read_scored
from markscheme.scoring.statistics import check_breakdown
from markscheme.scoring.training_run import find_scored
from markscheme.types import SetupError

_MAX_LISTED = 20
_COLUMNS = "problem, asked, named, correct, reward, parts, breakdown, shown"
_PAIRS = "a JOIN b USING (partner, n)"
_FIGURES = f"""
    SELECT a.problem, a.breakdown, b.breakdown,
        a.correct, a.reward, a.parts, b.correct, b.reward, b.parts
    FROM {_PAIRS} ORDER BY 1
"""
_FLIPPED = f"""
    SELECT a.line, (SELECT shown FROM raw_a WHERE rowid = a.line),
        (SELECT shown FROM raw_b WHERE rowid = b.line)
    FROM {_PAIRS} WHERE COALESCE(a.correct != b.correct, a.reward != b.reward) ORDER BY 1
"""


class Comparison:
    """B against A. Rows pair up by their problem, and by their order within it.

    Each side is what `find_sources` takes, or a run's folder, for its last held-out episodes.
    """

    def __init__(self, a: Any, b: Any, by: Sequence[str] = ()) -> None:
        first, second = find_scored([a], held_out=True), find_scored([b], held_out=True)
        self.by = tuple(dict.fromkeys(by))
        self.sources = [*first.sources, *second.sources]
        self.notes = [*first.notes, *second.notes]
        """Which rows were taken and how they were paired, where that is not plain."""
        if self.by:
            check_breakdown(self.by, _sample(self.sources))
        self.db = sqlite3.connect("")
        for table, side in (("a", first), ("b", second)):
            self.db.execute(f"CREATE TABLE raw_{table} ({_COLUMNS})")
            entries = map(self._entry, read_grouped(side.sources))
            self.db.executemany(f"INSERT INTO raw_{table} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", entries)
        if self._pair_by("problem"):
            return
        # One side may know a problem by more, such as all of a run's columns, or its options.
        for column, what in (("asked", "prompt"), ("named", "id")):
            if self._pair_by(column):
                self.notes.append(f"rows are paired by their {what} and gold alone")
                return
        raise SetupError(
            f"{first.sources[0].name} and {second.sources[0].name} share no problem; "
            "score both with the same --group column"
        )

    def summary(self) -> Row:
        """All that `compare --json` prints."""
        overall = Differences()
        by: dict[str, dict[str, Differences]] = {name: defaultdict(Differences) for name in self.by}
        for _, rows in groupby(self.db.execute(_FIGURES), itemgetter(0)):
            pairs, shares = [], defaultdict(list)
            for _, values_a, values_b, *figures in rows:
                pairs.append(pair := (_outcome(*figures[:3]), _outcome(*figures[3:])))
                for name, a, b in zip(by, json.loads(values_a), json.loads(values_b), strict=True):
                    shares[name, a or b].append(pair)
            overall.add(pairs)
            for (name, value), share in shares.items():
                by[name][value].add(share)
        summary = overall.summary(overall)
        summary |= {f"only_in_{side}": self._count(side) - overall.rows for side in ("a", "b")}
        for name, values in by.items():
            figures_by_value = {x: values[x].summary(overall) for x in sorted(values)}
            summary.setdefault("by", {})[name] = figures_by_value
        first_flipped = list(islice(self.flipped(), _MAX_LISTED))
        return summary | {"notes": self.notes, "first_flipped": first_flipped}

    def flipped(self) -> Iterator[Row]:
        """The rows that became or ceased to be correct; with no verdicts, whose reward moved."""
        for line, shown_a, shown_b in self.db.execute(_FLIPPED):
            a, b = json.loads(shown_a), json.loads(shown_b)
            row = {"row": line, "id": b["id"] if a["id"] is None else a["id"], **a["problem"]}
            row |= {"a": a["result"], "b": b["result"]}
            for name in ("response", "file"):
                row |= {f"{name}_a": a[name], f"{name}_b": b[name]}
            yield row

    def _entry(self, own: Grouped) -> tuple[object, ...]:
        result, shown = own.result, _shown(own)
        prompt, gold = map(label, shown["problem"].values())
        # A run's own `group` is only a place in a step.
        name = "" if own.batch else label(get(own.row, result["columns"].get("group")))
        keys = (json.dumps([key, gold]) if key else None for key in (prompt, name))
        breakdown = [label(get(own.row, column)) for column in self.by]
        details = (json.dumps(x, default=str) for x in (_parts(result), breakdown, shown))
        return own.problem, *keys, is_correct(result), result["reward"], *details

    def _pair_by(self, column: str) -> bool:
        place = f"ROW_NUMBER() OVER (PARTITION BY {column} ORDER BY rowid)"
        for table in ("a", "b"):
            self.db.execute(f"DROP TABLE IF EXISTS {table}")
            self.db.execute(
                f"CREATE TABLE {table} AS SELECT rowid line, {column} partner, {place} n, "
                f"problem, correct, reward, parts, breakdown FROM raw_{table}"
            )
        self.db.execute("CREATE INDEX pairing ON b (partner, n)")
        return self._count(_PAIRS) > 0

    def _count(self, table: str) -> int:
        return int(self.db.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0])


def _sample(sources: Sequence[Source]) -> list[Row]:
    return [row for source in sources for row, _ in islice(read_scored([source]), SAMPLE_ROWS)]


def _outcome(correct: int | None, reward: float | None, parts: str) -> Outcome:
    return Outcome(None if correct is None else bool(correct), reward, json.loads(parts))


def _parts(result: Row) -> dict[str, float | None]:
    """The reward's parts. A lone part is left out, as it is the reward itself."""
    parts = part_totals(result)
    for name, score in result.get("scores", {}).items():
        parts |= {f"{name}/{part}": value for part, value in score.get("parts", {}).items()}
    return parts if len(parts) > 1 else {}


def _shown(own: Grouped) -> Row:
    row, columns = own.row, own.result["columns"]
    response = get(row, columns.get("response"))
    if "sample" in own.result and isinstance(response, list):  # it was one of a list of samples
        response = response[0]
    ids = (row[name] for name in IDS if is_filled(row.get(name)))
    return {
        "id": next(ids, get(row, columns.get("group"))),
        "problem": {key: as_written(get(row, columns.get(key))) for key in ("prompt", "gold")},
        "result": {key: own.result[key] for key in ("status", "reward", "answer", "reason")},
        "response": response,
        "file": own.source,
    }
