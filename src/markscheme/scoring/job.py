"""The work that a worker does: score one chunk of records, and write out its rows."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from markscheme.parsers.json_numbers import to_json
from markscheme.rewards.gold_lists import best_of, with_each_gold
from markscheme.rewards.rubric import Rubric
from markscheme.rewards.tally import Tally
from markscheme.scoring.reading.columns import Columns, own_columns
from markscheme.scoring.reading.episodes import ReadRow, read_episodes
from markscheme.scoring.reading.records import Record, Row, RowError, with_only
from markscheme.scoring.rollouts import saved_episode
from markscheme.scoring.scored import KEY, result_of, write_reading
from markscheme.scoring.statistics import Observation, observe
from markscheme.types import Episode, Marks

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str).encode

Read = list[tuple[Record, ReadRow]]


@dataclass
class JobResult:
    records: int
    lines: bytes = b""
    observations: list[Observation] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)


class Job(NamedTuple):
    source: str
    columns: Columns
    rubric: Rubric
    records: list[Record]
    breakdown: tuple[str, ...] = ()
    writes: bool = True
    kind: str = ""
    """The kind to record for every row, in a run whose other files are of other kinds."""
    file: str = ""
    """The source's name, in a run of several."""
    scope: str = ""
    """What keeps this file's problems apart from another's that has the same ids."""
    any_gold: bool = False
    """Whether a list of golds holds alternatives, of which the best result counts."""

    def run(self) -> JobResult:
        done, read = self._read()
        tries = self._tries(read)
        return self._written(done, read, _best(tries, self.rubric.score_batch(_flat(tries))))

    async def arun(self) -> JobResult:
        """Unlike `run` in a thread, this can be cancelled."""
        done, read = self._read()
        tries = self._tries(read)
        return self._written(done, read, _best(tries, await self.rubric.ascore_batch(_flat(tries))))

    def _tries(self, read: Read) -> list[list[Episode]]:
        """For each episode, a copy with each gold that would do."""
        episodes = (episode for _, own in read for episode in own.episodes)
        return [with_each_gold(own, self.rubric) if self.any_gold else [own] for own in episodes]

    def _read(self) -> tuple[JobResult, Read]:
        done, read = JobResult(len(self.records)), []
        for record in self.records:
            try:
                read.append((record, read_episodes(record, self.columns, self.rubric, self.scope)))
            except RowError as error:
                done.problems.append(f"{self.source}:{record.line}: {error}")
        return done, read

    def _written(self, done: JobResult, read: Read, all_marks: list[Marks]) -> JobResult:
        marks, lines = iter(all_marks), []
        detailed, columns = len(self.rubric.rewards) > 1, self.columns.given
        reading = write_reading(self.rubric.reading)
        for record, (row, episodes, kind) in read:
            if self.rubric.sorts_rows:
                columns = own_columns(row, self.columns).given
            for index, episode in enumerate(episodes):
                own = next(marks)
                done.tally.add(own)
                result = result_of(own, str(episode.group), detailed, self.kind or kind)
                if self.file:
                    result["file"] = self.file
                done.observations.append(observe(row, result, self.breakdown))
                if not self.writes:
                    continue
                result["columns"] = columns
                if reading:
                    result["reading"] = reading
                if KEY in row and (saved := saved_episode(row)):
                    result["episode"] = saved
                if len(episodes) > 1:
                    narrowed = with_only(row, columns["response"].split("."), index)
                    lines.append(_bytes(to_json({**narrowed, KEY: {**result, "sample": index}})))
                else:
                    lines.append(_bytes(_line(record, row, result)))
        done.lines = b"\n".join([*lines, b""])
        return done


def _flat(tries: list[list[Episode]]) -> list[Episode]:
    return list(chain.from_iterable(tries))


def _best(tries: list[list[Episode]], marks: list[Marks]) -> list[Marks]:
    if len(marks) == len(tries):
        return marks
    remaining = iter(marks)
    return [best_of(islice(remaining, len(own))) for own in tries]


def _line(record: Record, row: Row, result: Row) -> str:
    """A JSON line is kept byte for byte, so that no number in it is respelled."""
    if isinstance(record.content, str) and row and KEY not in row:
        return f'{record.content[:-1]}, "{KEY}": {_encode(result)}}}'
    return to_json({**row, KEY: result})


def _bytes(line: str) -> bytes:
    """A lone surrogate can only stand in a JSON string, where its escape is valid."""
    return line.encode(errors="backslashreplace")
