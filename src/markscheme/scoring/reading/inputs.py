"""A source together with its columns: from records to episodes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from markscheme.parsers.columns import plain_name
from markscheme.parsers.json_numbers import as_written
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.rewards.kinds import KindError
from markscheme.rewards.rubric import Rubric
from markscheme.scoring import rollouts
from markscheme.scoring.reading.columns import (
    IDS,
    KNOWN_NAMES,
    Columns,
    find_columns,
    own_columns,
    with_extra_info,
)
from markscheme.scoring.reading.flat import KEY
from markscheme.scoring.reading.golds import Golds
from markscheme.scoring.reading.layouts import layout_of
from markscheme.scoring.reading.problems import problem_key
from markscheme.scoring.reading.records import (
    Record,
    Row,
    RowError,
    get,
    has,
    lookup,
)
from markscheme.scoring.reading.sources import Source, first_rows
from markscheme.types import Episode, SetupError

_OTHER_STOPS = ["response.body.incomplete_details.reason", "result.message.stop_reason"]


class Input:
    def __init__(
        self,
        source: Source,
        given: Columns,
        needs: Sequence[str],
        rubric: Rubric | None,
        golds: Golds | None = None,
    ) -> None:
        self.source, self.golds = source, golds
        self.known_names = KNOWN_NAMES | set(map(plain_name, given.given.values()))
        self.id_column, self._names_response = "", bool(given.response)
        self.sample = source.sample(self.known_names)
        self.layout = layout_of(self.sample)
        self._first_repeat = get(self.sample[0], self.layout.repeats_by)
        if golds:
            if "gold" in needs and golds.lacking:
                raise SetupError(golds.lacking)
            try:
                self.id_column = golds.id_for(self.sample)
            except SetupError as error:
                raise SetupError(f"{source.name}:1: {error}") from None
            given = replace(given, gold="gold")
        if golds or self.layout.added:
            self.sample = first_rows(self.records(), source.name)
        if self.sample and rollouts.saved_episode(self.sample[0]):
            given = Columns(**{**rollouts.COLUMNS, "group": "group", **given.given})
        checkers = [reward for reward in rubric.walk() if reward.checks_answer] if rubric else []
        references = {name for reward in checkers for name in reward.optional_columns}
        self.by_row = by_row = bool(rubric and rubric.sorts_rows)
        try:
            self.columns = find_columns(self.sample, given, needs, references, by_row)
        except SetupError as error:
            raise type(error)(f"{source.name}:1: {error}") from None
        first = own_columns(self.sample[0], self.columns) if by_row else self.columns
        if not (first.group or first.prompt):
            ids = (name for name in IDS if any(has(row, name) for row in self.sample))
            self.columns = replace(self.columns, group=next(ids, None))

    def records(self) -> Iterator[Record]:
        records = self.source.records(self.known_names)
        if self.layout.added:
            records = (self.layout.completed(own, self._names_response) for own in records)
        if self._first_repeat:
            records = filter(self._is_first_repeat, records)
        if golds := self.golds:
            records = (golds.joined(record, self.id_column) for record in records)
        return records

    def episodes(self, rubric: Rubric) -> Iterator[tuple[str, Episode]]:
        """One for each row that can be read, with its place."""
        for record in self.records():
            with suppress(RowError):
                episode = read_episodes(record, self.columns, rubric).episodes[0]
                yield f"{self.source.name}:{record.line}", episode

    def check(self, rubric: Rubric) -> list[str]:
        """Raise if the rubric cannot score these rows here, or give what it has to say."""
        rubric.check_columns(episode for _, episode in self.episodes(rubric))
        return rubric.check_rows(self.episodes(rubric))

    def describe(self) -> str:
        facts = [f"{self.layout.name} format"] if self.layout.name else []
        facts += [f"{role} = {name}" for role, name in self.columns.given.items()]
        if self.by_row and not self.columns.gold:
            facts.append("gold = each row's own")
        if self.golds:
            facts.append(f"joined where {self.id_column} is the golds' {self.golds.own_id}")
        return f"{self.source.name}: {', '.join(facts)}"

    def _is_first_repeat(self, record: Record) -> bool:
        with suppress(RowError):
            return bool(record.row().get(self.layout.repeats_by) == self._first_repeat)
        return True


def needs_of(rubric: Rubric | None) -> list[str]:
    """The columns without which a file cannot be scored."""
    return ["response", "gold"] if rubric is None or rubric.needs_gold else ["response"]


def read_all(
    sources: Iterable[Source],
    given: Columns,
    needs: Sequence[str],
    rubric: Rubric,
    say: Callable[[str], object],
    broken: list[str] | None = None,
) -> list[Episode]:
    """Every episode of small files, in memory. A broken row stops it, or is noted in `broken`."""
    tables = (Input(source, given, needs, rubric) for source in sources)
    rows = (row for table in tables for _, row in read_rows(table, rubric, say, broken))
    return [episode for row in rows for episode in row.episodes]


def read_rows(
    table: Input, rubric: Rubric, say: Callable[[str], object], broken: list[str] | None = None
) -> Iterator[tuple[str, ReadRow]]:
    """Each with its place."""
    say(table.describe())
    for note in rubric.check_rows(table.episodes(rubric)):
        say(note)
    for record in table.records():
        place = f"{table.source.name}:{record.line}"
        try:
            yield place, read_episodes(record, table.columns, rubric)
        except RowError as error:
            if broken is None:
                raise SetupError(f"{place}: {error}") from None
            broken.append(f"{place}: {error}")
    for note in table.source.notes:
        say(note)


class ReadRow(NamedTuple):
    row: Row
    episodes: list[Episode]
    """One for each sample in it."""
    kind: str
    """Empty unless the rubric sorts rows."""


def read_episodes(record: Record, columns: Columns, rubric: Rubric, scope: str = "") -> ReadRow:
    """Raises `RowError`. `scope` is as for `problem_key`."""
    row = cells = record.row()
    if rubric.sorts_rows:
        columns, cells = own_columns(row, columns), with_extra_info(row)
    response = _required(row, columns.response) if columns.response else ""
    gold = (
        _required(row, columns.gold)
        if columns.gold and rubric.needs_gold
        else get(row, columns.gold)
    )
    gold = as_written(gold)
    samples = response if _holds_samples(response, columns) else [response]
    try:
        prompt = get(row, columns.prompt)
        prompt = prompt if prompt and isinstance(prompt, (str, list)) else None
        details = {"prompt": prompt, "gold": gold, "columns": cells, **rubric.reading}
        details["group"] = problem_key(row, record.line, columns.group, prompt, gold, scope)
        if len(samples) == 1:
            details |= _measurements(row)
        episodes = [read_episode(_readable(sample), **details) for sample in samples]
        path = columns.response or ""
        if "finish_reason" in row or "choices" in path or not isinstance(samples[0], str):
            episodes = [_with_stop(episode, row, path, n) for n, episode in enumerate(episodes)]
        if KEY in row and columns.response == rollouts.COLUMNS["response"]:
            episodes = [rollouts.as_played(episode, row) for episode in episodes]
        return ReadRow(row, episodes, rubric.row_kind(episodes[0]))
    except KindError as error:
        raise RowError(str(error)) from None
    except SetupError:
        raise
    except (TypeError, ValueError, AttributeError, KeyError, RecursionError) as error:
        raise RowError(f"cannot read the response in {columns.response!r}: {error}") from None


def _required(row: Row, column: str) -> Any:
    try:
        return lookup(row, column)
    except KeyError:
        failure = row.get("error") or get(row, "response.body.error") or get(row, "result.error")
        cause = f"; the request failed: {failure!s:.200}" if failure else ""
        if len(row) == 1 and not failure:  # such as a footnote or a Markdown fence under a table
            cause = f"; the row holds only {next(iter(row.values()))!r:.60}"
        raise RowError(f"no column {column!r}{cause}") from None


def _measurements(row: Row) -> Row:
    """What a trainer recorded of the response. Other files use these names for other things."""
    found: Row = {}
    if type(tokens := row.get("tokens")) is int:
        found["tokens"] = tokens
    if type(spans := row.get("tool_spans")) is list and all(type(x) is list for x in spans):
        found["tool_spans"] = spans
    return found


def _with_stop(episode: Episode, row: Row, response: str, number: int) -> Episode:
    """Marked as cut short, if an API says so in its reply, beside its choice or in a column."""
    path = response.replace("*", str(number))
    homes = ("", f"{path}.choices.0.", *re.findall(r".*choices\W+\d+\]?\.", path))
    places = [f"{home}finish_reason" for home in homes] + _OTHER_STOPS
    for reason in (get(row, place) for place in places):
        if isinstance(reason, list):  # a scored row keeps one sample, and the reasons of all
            reason = dict(enumerate(reason)).get(get(row, f"{KEY}.sample") or number)
        if reason in ("length", "max_output_tokens", "max_tokens") and episode.turns:
            *earlier, last = episode.turns
            return replace(episode, turns=(*earlier, replace(last, stop="max_tokens")))
    return episode


def _holds_samples(response: Any, columns: Columns) -> bool:
    """A list of messages is one episode; a list of anything else is several."""
    if not isinstance(response, list) or not response:
        return False
    return "*" in str(columns.response) or not isinstance(response[0], dict)


def _readable(sample: Any) -> Any:
    return "" if sample is None else str(sample) if isinstance(sample, (int, float)) else sample
