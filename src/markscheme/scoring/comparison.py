"""Two scored files side by side, and the problems of one by how often they are solved."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator

from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import Row, get
from markscheme.scoring.run import PathLike
from markscheme.scoring.scored import KEY, counts_in_accuracy, read_scored
from markscheme.scoring.statistics import Statistics, observe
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
            shared = {key: (a.pop(key), b.pop(key))[0] for key in ("prompt", "gold")}
            yield {"row": line, **shared, "a": a, "b": b}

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
    for row, result in read_scored([path]):
        shown = {role: get(row, result["columns"].get(role)) for role in ("prompt", "gold")}
        shown |= {key: result[key] for key in ("status", "reward", "answer", "reason")}
        correct = result["status"] == "correct" if counts_in_accuracy(result) else None
        yield result["group"], correct, result["reward"], json.dumps(shown, default=str)


def problems_in_band(files: list[PathLike], low: float, high: float) -> Iterator[Row]:
    """The first row of each problem whose pass rate is in the band, without its response."""
    statistics = Statistics()
    for row, result in read_scored(files):
        statistics.add([observe(row, result)])
    rates = {
        group: (rate, size) for group, rate, size in statistics.pass_rates() if low <= rate <= high
    }
    for row, result in read_scored(files):
        if result["group"] in rates:
            rate, size = rates.pop(result["group"])
            dropped = (KEY, result["columns"]["response"])
            kept = {
                k: v for k, v in row.items() if k not in dropped and not k.startswith(f"{KEY}.")
            }
            yield kept | {"pass_rate": rate, "sample_count": size}
