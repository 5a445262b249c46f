"""A source together with its columns: from records to episodes."""

from __future__ import annotations

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from markscheme.parsers.transcripts.episode import prompt_text
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.reading.columns import IDS, KNOWN_NAMES, Columns, find_columns
from markscheme.scoring.reading.records import Record, Row, RowError, get, has, lookup, plain_name
from markscheme.scoring.reading.sources import Source, find_sources
from markscheme.types import Episode, SetupError

_SAMPLE = 200


class Golds:
    """A second file's rows by id, kept on disk."""

    def __init__(self, sources: Sequence[Source], gold: str | None, id_column: str | None) -> None:
        self.id_column = id_column
        self.db = sqlite3.connect("")
        self.db.execute("CREATE TABLE golds (id TEXT PRIMARY KEY, row TEXT)")
        for source in sources:
            table = Input(source, Columns(gold=gold), needs=["gold"])
            own_id = self._id_of(table.sample, source.name)
            for row in source.rows(table.known_names):
                key = _as_key(get(row, own_id))
                fields = json.dumps({**row, "gold": get(row, table.columns.gold)}, default=str)
                if self._find(key) not in (None, fields):
                    raise SetupError(f"{source.name}: two different rows have the id {key}")
                self.db.execute("INSERT OR IGNORE INTO golds VALUES (?, ?)", (key, fields))

    def joined(self, record: Record) -> Record:
        try:
            row = record.row()
            key = _as_key(get(row, self._id_of([row], "the row")))
            if (fields := self._find(key)) is None:
                raise RowError(f"no gold has the id {key}")
        except (RowError, SetupError) as error:
            return Record(record.line, RowError(str(error)))
        extra = json.loads(fields)
        return Record(record.line, {**row, **extra, **row, "gold": extra["gold"]})

    def _find(self, key: str) -> str | None:
        found = self.db.execute("SELECT row FROM golds WHERE id = ?", (key,)).fetchone()
        return str(found[0]) if found else None

    def _id_of(self, rows: Sequence[Row], where: str) -> str:
        for name in [self.id_column] if self.id_column else IDS:
            if any(has(row, name) for row in rows):
                return name
        raise SetupError(f"{where} has no {self.id_column or 'id'} column; name it with --id")


def _as_key(value: object) -> str:
    return json.dumps(str(value).strip())


class Input:
    def __init__(
        self, source: Source, given: Columns, needs: Sequence[str], golds: Golds | None = None
    ) -> None:
        self.source, self.golds = source, golds
        self.known_names = KNOWN_NAMES | set(map(plain_name, given.given.values()))
        self.harness, self.only_filter = "", None
        self.sample: list[Row] = []
        first_error = "1: there are no rows"
        for place, record in enumerate(islice(self.records(), _SAMPLE)):
            try:
                self.sample.append(record.row())
            except RowError as error:
                first_error = first_error if place else f"{record.line}: {error}"
        if not self.sample:
            raise SetupError(f"{source.name}:{first_error}")
        try:
            given = replace(given, gold="gold") if golds else given
            self.columns, self.harness = find_columns(self.sample, given, needs)
        except SetupError as error:
            raise SetupError(f"{source.name}:1: {error}") from None
        if self.harness == "lm-eval":
            self.only_filter = self.sample[0].get("filter")

    def records(self) -> Iterator[Record]:
        for record in self.source.records(self.known_names):
            if self.only_filter:  # lm-eval repeats every sample for each of its filters
                with suppress(RowError):
                    if record.row().get("filter") != self.only_filter:
                        continue
            yield self.golds.joined(record) if self.golds else record

    def describe(self) -> str:
        chosen = ", ".join(f"{role} = {name}" for role, name in self.columns.given.items())
        return f"{self.source.name}: {self.harness + ' format, ' if self.harness else ''}{chosen}"


def needs_of(rubric: Rubric | None) -> list[str]:
    """The columns without which a file cannot be scored."""
    return ["response", "gold"] if rubric is None or rubric.needs_gold else ["response"]


def read_all(
    names: Iterable[str | os.PathLike[str]],
    given: Columns,
    needs: Sequence[str],
    rubric: Rubric,
    say: Callable[[str], object],
) -> list[Episode]:
    """Every episode of small files, in memory. A broken row stops the reading."""
    episodes = []
    for source in find_sources(names):
        table = Input(source, given, needs)
        say(table.describe())
        for record in table.records():
            try:
                episodes += read_episodes(record, table.columns, rubric)[2]
            except RowError as error:
                raise SetupError(f"{source.name}:{record.line}: {error}") from None
    return episodes


def read_episodes(
    record: Record, columns: Columns, rubric: Rubric
) -> tuple[Row, list[Any], list[Episode]]:
    """A record's row, the samples in it, and an episode for each. Raises `RowError`."""
    row = record.row()
    response = _required(row, columns.response) if columns.response else ""
    gold = _required(row, columns.gold) if columns.gold else None
    if isinstance(gold, float) and isinstance(record.content, str):  # 2.50 has two decimals
        gold = get(json.loads(record.content, parse_float=str), columns.gold)
    samples: Any = response if _holds_samples(response, columns) else [response]
    try:
        prompt = get(row, columns.prompt)
        prompt = prompt_text(prompt) if isinstance(prompt, str | list) and prompt else None
        details = {"prompt": prompt, "gold": gold, "columns": row}
        details["group"] = _group_key(row, columns, prompt, gold, record.line)
        if len(samples) == 1:
            details |= {
                key: row[key] for key in ("tool_spans", "tokens") if _is_detail(row.get(key))
            }
        return row, samples, [rubric.read(_readable(sample), **details) for sample in samples]
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise RowError(f"cannot read the response in {columns.response!r}: {error}") from None


def _required(row: Row, column: str) -> Any:
    try:
        return lookup(row, column)
    except KeyError:
        raise RowError(f"no column {column!r}") from None


def _is_detail(value: Any) -> bool:
    return type(value) is int or (
        isinstance(value, list) and all(isinstance(x, list) for x in value)
    )


def _holds_samples(response: Any, columns: Columns) -> bool:
    """A list of messages is one episode; a list of anything else is several."""
    if not isinstance(response, list) or not response:
        return False
    return "*" in str(columns.response) or not isinstance(response[0], dict)


def _readable(sample: Any) -> Any:
    return "" if sample is None else str(sample) if isinstance(sample, int | float) else sample


def _group_key(row: Row, columns: Columns, prompt: str | None, gold: Any, line: int) -> str:
    """With the gold in it, the ids of two different tasks do not collide."""
    shared = get(row, columns.group)
    if shared is None:
        shared = prompt or next((row[name] for name in IDS if name in row), f"line {line}")
    return hashlib.blake2b(f"{shared}\n{gold}".encode(errors="replace"), digest_size=8).hexdigest()
