"""Score files: cut them into jobs, run those, write the rows and sum up."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from markscheme.judges.client import Usage
from markscheme.judges.model import Model
from markscheme.lazy import sealed
from markscheme.rewards.fitted_judge import FittedJudge
from markscheme.rewards.judge_fallback import judge_usage
from markscheme.rewards.loading import RubricSource, load_rubric
from markscheme.rewards.rubric import Rubric
from markscheme.rewards.tally import Tally
from markscheme.scoring.engines import run_locally, run_on_ray
from markscheme.scoring.fingerprint import digest
from markscheme.scoring.job import Job, JobResult
from markscheme.scoring.journal import Journal
from markscheme.scoring.plan import plan_files, with_options
from markscheme.scoring.reading.columns import Columns
from markscheme.scoring.reading.episodes import read_episodes
from markscheme.scoring.reading.golds import Golds
from markscheme.scoring.reading.records import Record, Row, RowError
from markscheme.scoring.reading.reused_ids import ids_restart, shard_of
from markscheme.scoring.reading.sources import Source, find_sources, is_name
from markscheme.scoring.reading.unfinished import resume_file
from markscheme.scoring.scored import KEY
from markscheme.scoring.statistics import BY_FILE, Statistics, check_breakdown, observe
from markscheme.scoring.survey import Plan
from markscheme.scoring.training_run import find_scored
from markscheme.scoring.writing import check_format, protect
from markscheme.types import SetupError

PathLike: TypeAlias = str | os.PathLike[str]

_CHUNK_ROWS, _CHUNK_CHARS = 500, 2_000_000
_AWAITED_ROWS = 16
"""Rows in a chunk when a judge is asked. They are few, as a stopped run loses its open chunks."""
_COMPARED_ROWS = 128


@sealed
def score_files(
    *files: PathLike,
    rubric: RubricSource | None = None,
    out: PathLike | None = None,
    columns: Columns | None = None,
    golds: PathLike | None = None,
    id_column: str | None = None,
    judge: Model | FittedJudge | None = None,
    by: Sequence[str] = (),
    workers: int = 1,
    ray: str | None = None,
    restart: bool = False,
    on_message: Callable[[str], object] = lambda message: None,
    on_rows: Callable[[int], object] = lambda rows: None,
    **options: Any,
) -> Row:
    """Score every row of `files`, and return the summary. `markscheme score` calls this.

    Args:
        rubric: By default, each row gets the checker that its columns and its gold call for.
        out: Where to write the rows with their results. An unfinished run there is resumed.
        columns: Any columns that cannot be found by their names.
        golds, id_column: A second file that holds the golds, and the column to join it on.
        judge: A chat model or a `FittedJudge`, to settle what the rules leave undecided.
        by: Columns to break the results down by.
        workers: Processes. With more than one, a script needs its `__main__` guard.
        ray: Run on the Ray cluster at this address, or on a "local" one.
        restart: Discard an unfinished run at `out`.
        on_message: Called with each choice that is made, and each row that is left out.
        on_rows: Called with how many more rows are done.
        options: Any of `Rubric`'s options, such as `strict`.
    """
    columns = columns or Columns()
    if not isinstance(columns, Columns):
        raise SetupError(f"columns must be a Columns, such as Columns(gold=...), not {columns!r}")
    loaded = None if rubric is None else load_rubric(rubric)
    sources, notes = find_scored(files)
    gold_sources = find_sources([] if golds is None else [golds])
    for note in notes:
        on_message(note)
    if out is not None:
        check_format(Path(out))
        sources = _without_own_output(sources, files, Path(out))
        protect([*sources, *gold_sources], Path(out), resumes=True)
    joined = None
    if gold_sources:
        joined = Golds(gold_sources, columns.gold, id_column, loaded is None or loaded.sorts_rows)

    plans, problems = plan_files(sources, columns, joined, loaded, is_auto=rubric == "auto")
    check_breakdown(by, [row for plan in plans for row in plan.table.sample])
    plans = [with_options(plan, options, judge, on_message) for plan in plans]
    rubrics = [plan.rubric for plan in plans]
    if ray and any(model.max_cost for own in rubrics for model in own.models):
        raise SetupError("a judge's max_cost cannot be kept across Ray's workers; drop one of them")

    run = _Run(tuple(by), on_message, on_rows, has_several=len(sources) > 1)
    run.ids_restart = ids_restart([plan.table for plan in plans], bool(columns.group))
    if run.ids_restart and any(plan.table.columns.group for plan in plans):
        on_message(
            "the same ids stand for different problems, so their prompts or files tell them apart"
        )
    run.report(problems)
    if out is not None:
        fingerprint = {
            "rubric": digest(rubrics),
            "input": [source.identity for source in (*sources, *gold_sources)],
            "columns": [plan.table.columns.given for plan in plans],
        }
        run.journal = Journal(Path(out), fingerprint, restart)
    run.work_through(plans, workers, ray)
    for source in (*sources, *gold_sources):
        for note in source.notes:
            on_message(note)
    # Under Ray, the calls are made in other processes and are not counted.
    usage = {name: used for own in rubrics for name, used in judge_usage(own).items() if not ray}
    return summary_of(run.statistics, run.tally, usage, run.errors)


def summary_of(statistics: Statistics, tally: Tally, usage: dict[str, Usage], errors: int) -> Row:
    judges = {name: asdict(used) for name, used in usage.items()}
    summary = statistics.summary()
    if BY_FILE in statistics.breakdown:
        summary["files"] = summary["by"].pop(BY_FILE)
        if not summary["by"]:
            del summary["by"]
    return summary | {"rewards": tally.summary(), "judges": judges, "errors": errors}


def _without_own_output(
    sources: list[Source], named: Sequence[PathLike], out: Path
) -> list[Source]:
    """An unfinished output that lies in an input folder is to be resumed, not read."""
    paths = (Path(name).resolve() for name in named if is_name(name))
    if not resume_file(out).exists() or out.resolve() in paths:
        return sources
    return [each for each in sources if not each.path or each.path.resolve() != out.resolve()]


class _Run:
    """Gathers the jobs' results into the statistics and the output."""

    def __init__(
        self,
        by: tuple[str, ...],
        say: Callable[[str], object],
        advance: Callable[[int], object],
        has_several: bool,
    ) -> None:
        self.by = (*by, BY_FILE) if has_several else by
        self.say, self.advance = say, advance
        self.has_several, self.ids_restart = has_several, False
        self.statistics, self.tally = Statistics(self.by), Tally()
        self.journal: Journal | None = None
        self.errors = self.skipped = 0

    def report(self, problems: list[str]) -> None:
        self.errors += len(problems)
        for problem in problems:
            self.say(problem)

    def _resume(self, journal: Journal) -> None:
        journal.start()
        rows = journal.rows()
        for checkpoint in journal.checkpoints:
            self.skipped += checkpoint["records"]
            self.tally.merge(checkpoint["tally"])
            self.report(checkpoint["problems"])
        while batch := [observe(row, row[KEY], self.by) for row in islice(rows, _CHUNK_ROWS)]:
            self.statistics.add(batch)
            self.advance(len(batch))
        if self.skipped:
            self.say(f"resuming after {self.statistics.statuses.total():,} rows")

    def work_through(self, plans: list[Plan], workers: int, ray: str | None) -> None:
        try:
            if self.journal:
                self._resume(self.journal)
            jobs = self._jobs(plans)
            # Closing cancels the jobs that are under way.
            with closing(run_on_ray(jobs, ray) if ray else run_locally(jobs, workers)) as results:
                for done in results:
                    self._add(done)
            if self.journal:
                self.journal.finish()
        except BaseException:
            if self.journal:
                self.journal.abandon()
            raise
        self.tally.check(after=1)

    def _add(self, done: JobResult) -> None:
        counts = done.tally.counts()
        self.tally.merge(counts)
        self.tally.check()
        if self.journal:
            checkpoint = {"records": done.records, "problems": done.problems, "tally": counts}
            self.journal.append(done.lines, checkpoint)
        self.statistics.add(done.observations)
        self.report(done.problems)
        self.advance(len(done.observations))

    def _jobs(self, plans: list[Plan]) -> Iterator[Job]:
        to_skip = self.skipped
        has_several_kinds = len({plan.kind for plan in plans}) > 1
        for table, rubric, _, kind in plans:
            records = table.records()
            to_skip -= sum(1 for _ in islice(records, to_skip))
            job = Job(
                table.source.name,
                table.columns,
                rubric,
                records=[],
                breakdown=self.by,
                writes=self.journal is not None,
                kind=kind if has_several_kinds else "",
                file=table.source.name if self.has_several else "",
                scope=shard_of(table) if self.ids_restart else "",
                any_gold=table.layout.any_gold,
            )
            for chunk in _chunks(records, table.columns, rubric):
                yield job._replace(records=chunk)


def _chunks(records: Iterator[Record], columns: Columns, rubric: Rubric) -> Iterator[list[Record]]:
    """For a judge that compares episodes, neighbouring rows of one group stay in one chunk."""

    def group_of(record: Record) -> object:
        with suppress(RowError):
            return read_episodes(record, columns, rubric).episodes[0].group
        return object()

    most = _CHUNK_ROWS
    if rubric.waits:
        most = _COMPARED_ROWS if rubric.compares else _AWAITED_ROWS
    chunk: list[Record] = []
    size = 0
    for record in records:
        full = len(chunk) >= most or size > _CHUNK_CHARS
        if full and not (rubric.compares and group_of(record) == group_of(chunk[-1])):
            yield chunk
            chunk, size = [], 0
        chunk.append(record)
        size += len(record.content) if isinstance(record.content, str) else 0
    if chunk:
        yield chunk
