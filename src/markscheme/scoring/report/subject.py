"""One thing that is reported on: a training run, or scored rows.

It is read twice: for the figures, which count every row, and then for the problems that are shown.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from markscheme.scoring import training_run
from markscheme.scoring.intervals import GroupedMean
from markscheme.scoring.reading.records import SAMPLE_ROWS, Row, encodable, get, label
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.report import charts
from markscheme.scoring.report.episodes import shown_row
from markscheme.scoring.report.ledger import Line, ledger, paid_by_part
from markscheme.scoring.report.sample import Sample
from markscheme.scoring.scored import KEY, is_correct, read_scored
from markscheme.scoring.statistics import Statistics, observe

_FILE = f"{KEY}.file"
_MODEL_COLUMNS = ("model", "model_name", "model_id", "checkpoint")
_NO_INTERVALS = {"accuracy_interval": None, "reward_interval": None}


class Subject:
    def __init__(self, path: Path, name: str, by: Sequence[str]) -> None:
        self._run, files = training_run.run_and_files(path)
        self.name, self.sources = name, find_sources(files)
        self._held_out = any(file.parent.name == "eval" for file in files)
        self._weights = training_run.weights(self._run) if self._run else {}
        self.first_rows = [row for row, _ in islice(read_scored(self.sources), SAMPLE_ROWS)]
        self._by = {f"by.{column}": column for column in by}
        """The column of each breakdown, by its facet: the name that the page filters rows by."""
        if any("file" in row[KEY] for row in self.first_rows):
            self._by["file"] = _FILE
        models = [name for name in _MODEL_COLUMNS if any(name in row for row in self.first_rows)]
        self._labels = {f"by.{column}": column for column in models} | self._by
        """The columns whose values each row shows: the breakdowns, and any that names a model."""
        self._rewards, self._parts = charts.RewardHistogram(), charts.PartMeans()
        self._sample = Sample()

    def overview(self) -> Row:
        """The figures and charts, from a first pass over all the rows."""
        by = list(self._by.values())
        statistics, mixed = Statistics(by), _MixedColumns(self._labels.values())
        for row, result in self._rows():
            statistics.add([observe(row, result, by)])
            self._sample.add(result["group"], result["status"])
            mixed.add(row, result["group"])
            if _is_number(result["reward"]):
                self._rewards.add(result["reward"])
                self._parts.add(ledger(result, self._weights), result["reward"])
        summary = statistics.summary()
        by_column, kinds = summary.pop("by", {}), summary.pop("kinds", {})
        if self._run:  # no interval holds, since its steps share problems and differ in the model
            summary.update(_NO_INTERVALS)
            for breakdown in (*by_column.values(), kinds):
                for figures in breakdown.values():
                    figures.update(_NO_INTERVALS)
        breakdowns = self._breakdowns(by_column, kinds)
        drawn = [charts.status_chart(summary["statuses"]), self._rewards.chart()]
        drawn += [self._parts.chart(), charts.pass_chart(summary.get("pass_at_k", {})), *breakdowns]
        return {
            "name": self.name,
            "summary": summary,
            "notes": list(self._notes(summary, mixed.columns)),
            "charts": [chart for chart in drawn if chart["bars"]],
            "curves": training_run.curves(self._run) if self._run else {},
        }

    def problems(self, room: int) -> list[Row]:
        """The problems to show, with at most `room` rows in all. Call `overview` first."""
        chosen = self._sample.choose(room)
        found: dict[str, _Problem] = defaultdict(_Problem)
        for number, (row, result) in enumerate(self._rows(), 1):
            if result["group"] in chosen:
                problem = found[result["group"]]
                problem.add(result)
                if len(problem.rows) < chosen[result["group"]]:
                    lines = ledger(result, self._weights)
                    shown = {"number": number, "facets": self._facets(row, result, lines)}
                    # Not decided by this row's own sum, which zeros can make right by chance.
                    shown["adds_up"] = self._parts.weighted or "weights" in result
                    problem.rows.append(shown | shown_row(row, result, lines))
        return [problem.shown() for problem in found.values()]

    def _rows(self) -> Iterator[tuple[Row, Row]]:
        for row, result in read_scored(self.sources):
            if self._run:  # a problem has the same key at every step
                result["group"] = f"{row.get('step')} {result['group']}"
            yield row, result

    def _breakdowns(self, by: Row, kinds: Row) -> Iterator[Row]:
        if len(kinds) > 1:
            yield charts.breakdown_chart("kind", "kind", kinds)
        for facet, column in self._by.items():
            yield charts.breakdown_chart(_display_name(column), facet, by[column])

    def _facets(self, row: Row, result: Row, lines: list[Line]) -> list[tuple[str, str]]:
        """What a row can be filtered by."""
        facets = [("status", result["status"])]
        for facet, column in self._labels.items():
            facets.append((facet, encodable(label(get(row, column)))))
        if "kind" in result:
            facets.append(("kind", result["kind"]))
        if (self._run or "episode" in result) and row.get("step") is not None:
            facets.append(("step", label(row["step"])))
        if _is_number(result["reward"]):
            facets.append(("reward", self._rewards.bin_of(result["reward"])))
            facets += [("part", name) for name, paid in paid_by_part(lines).items() if paid]
        return facets

    def _notes(self, summary: Row, mixed: list[str]) -> Iterator[str]:
        if self._run:
            episodes = "held-out" if self._held_out else "training"
            note = f"The figures and bars pool the saved {episodes} episodes of every step"
            if not summary["rows"]:
                note = "This run saved no episodes"
            yield f"{note}{training_run.if_unfinished(self._run)}."
        if mixed and "pass_at_k" in summary:
            names = " and ".join(map(_display_name, mixed))
            yield (
                "pass@k, the majority vote and each problem's mean pool samples that differ in "
                f"{names}, so they do not describe any one of these."
            )


class _Problem:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._size, self._reward, self._accuracy = 0, GroupedMean(), GroupedMean()

    def add(self, result: Row) -> None:
        self._size += 1
        self._reward.add(result["reward"], 1)
        self._accuracy.add(is_correct(result), 1)

    def shown(self) -> Row:
        return {
            "size": self._size,
            "mean": self._reward.mean,
            "correct": int(self._accuracy.total),
            "marked": self._accuracy.rows,
            "rows": self.rows,
        }


class _MixedColumns:
    """Finds the columns, such as `model`, in which the samples of some problem differ."""

    def __init__(self, columns: Iterable[str]) -> None:
        self.columns: list[str] = []
        self._first: dict[str, dict[str, int]] = {column: {} for column in columns}

    def add(self, row: Row, problem: str) -> None:
        for column, first in list(self._first.items()):
            value = hash(label(get(row, column)))
            if first.setdefault(problem, value) != value:
                self.columns.append(column)
                del self._first[column]


def _is_number(reward: float | None) -> bool:
    return reward is not None and math.isfinite(reward)


def _display_name(column: str) -> str:
    return column.removeprefix(f"{KEY}.")
