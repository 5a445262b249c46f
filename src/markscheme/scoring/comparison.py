"""Two scored files side by side."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator

from markscheme.parsers.json_numbers import as_written
from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row, get
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.run import PathLike
from markscheme.scoring.scored import counts_in_accuracy, read_scored
from markscheme.types import SetupError


class Comparison:
    """B against A. Rows pair up by their problem, and by their order within it."""

    def __init__(self, a: PathLike, b: PathLike) -> None:
        self.db = sqlite3.connect("")
        for table, path in (("a", a), ("b", b)):
            self.db.execute(f"CREATE TABLE raw_{table} (problem, correct, reward, shown)")
            self.db.executemany(f"INSERT INTO raw_{table} VALUES (?, ?, ?, ?)", _entries(path))
            place = "ROW_NUMBER() OVER (PARTITION BY problem ORDER BY rowid)"
            self.db.execute(
                f"CREATE TABLE {table} AS SELECT rowid line, {place} n, * FROM raw_{table}"
            )
        self.db.execute("CREATE INDEX pairing ON b (problem, n)")
        if not self._one("SELECT COUNT(*) FROM a JOIN b USING (problem, n)"):
            raise SetupError(
                f"{a} and {b} share no problem; score both with the same --group column"
            )

    def summary(self) -> Row:
        paired = self._one("SELECT COUNT(*) FROM a JOIN b USING (problem, n)")
        flips = "SELECT COUNT(*) FROM a JOIN b USING (problem, n) WHERE b.correct - a.correct = "
        return {
            "rows": paired,
            "only_in_a": self._one("SELECT COUNT(*) FROM a") - paired,
            "only_in_b": self._one("SELECT COUNT(*) FROM b") - paired,
            "accuracy": self._difference("correct"),
            "reward": self._difference("reward"),
            "gained": self._one(flips + "1"),
            "lost": self._one(flips + "-1"),
        }

    def flipped(self) -> Iterator[Row]:
        """The rows that became or ceased to be correct; with no verdicts, whose reward moved."""
        changed = "COALESCE(a.correct != b.correct, a.reward != b.reward)"
        query = f"SELECT a.line, a.shown, b.shown FROM a JOIN b USING (problem, n) WHERE {changed}"
        for line, *sides in self.db.execute(f"{query} ORDER BY 1"):
            a, b = map(json.loads, sides)
            yield {"row": line, **a["problem"], "a": a["result"], "b": b["result"]}

    def _difference(self, column: str) -> Row:
        means = GroupedMean(), GroupedMean(), GroupedMean()
        sums = f"SELECT SUM(a.{column}), SUM(b.{column}), COUNT(*) FROM a JOIN b USING (problem, n)"
        for a, b, size in self.db.execute(
            f"{sums} WHERE a.{column} + b.{column} NOT NULL GROUP BY problem"
        ):
            for mean, total in zip(means, (a, b, b - a), strict=True):
                mean.add(total, size)
        return {
            "a": means[0].mean,
            "b": means[1].mean,
            "difference": means[2].mean,
            "interval": means[2].interval(),
        }

    def _one(self, query: str) -> int:
        return int(self.db.execute(query).fetchone()[0])


def _entries(path: PathLike) -> Iterator[tuple[object, ...]]:
    for row, result in read_scored(find_sources([path])):
        columns = result["columns"]
        shown = {
            "problem": {key: as_written(get(row, columns.get(key))) for key in ("prompt", "gold")},
            "result": {key: result[key] for key in ("status", "reward", "answer", "reason")},
        }
        correct = result["status"] == "correct" if counts_in_accuracy(result) else None
        yield result["group"], correct, result["reward"], json.dumps(shown, default=str)
