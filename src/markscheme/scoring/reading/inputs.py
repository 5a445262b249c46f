"""A source, together with which of its columns hold the response, the gold and the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from markscheme.parsers.json_numbers import as_written
from markscheme.rewards.rubric import Rubric
from markscheme.scoring import rollouts
from markscheme.scoring.reading.columns import (
    IDS,
    Columns,
    find_columns,
    names_to_expect,
    own_columns,
)
from markscheme.scoring.reading.episodes import ReadRow, read_episodes
from markscheme.scoring.reading.gold_notes import notes_on_golds
from markscheme.scoring.reading.golds import Golds
from markscheme.scoring.reading.layouts import layout_of
from markscheme.scoring.reading.records import Record, RowError, get, has
from markscheme.scoring.reading.sources import Source, first_rows
from markscheme.types import Episode, SetupError


class Input:
    """Finds the layout and the columns from the source's first rows, which it keeps as `sample`.

    Args:
        given: The columns that the user has named.
        needs: The roles, such as "gold", for which a column must be found.
        golds: A second file to join to the rows.
    """

    def __init__(
        self,
        source: Source,
        given: Columns,
        needs: Sequence[str],
        rubric: Rubric | None,
        golds: Golds | None = None,
    ) -> None:
        self.source = source
        self._golds, self._id_column = golds, ""
        self._known_names = names_to_expect(*given.given.values())
        self._response_is_given = bool(given.response)
        self._by_row = bool(rubric and rubric.sorts_rows)
        self.sample = source.sample(self._known_names)
        self.layout = layout_of(self.sample)
        self._first_repeat = get(self.sample[0], self.layout.repeats_by)
        if golds:
            if "gold" in needs and golds.no_gold_message:
                raise SetupError(golds.no_gold_message)
            self._id_column = golds.id_column_of(self.sample, f"{source.name}:1")
            given = replace(given, gold="gold")
        if golds or self.layout.derive:  # sample again, now with the columns that these add
            self.sample = first_rows(self.records(), source.name)
        try:
            self.columns = self._find_columns(given, needs, rubric)
        except SetupError as error:
            raise type(error)(f"{source.name}:1: {error}") from None

    def records(self) -> Iterator[Record]:
        records = self.source.records(self._known_names)
        if self.layout.derive:
            records = map(self._with_derived_columns, records)
        if self._first_repeat:
            records = filter(self._is_first_repeat, records)
        if golds := self._golds:
            records = (golds.joined(record, self._id_column) for record in records)
        return records

    def episodes(self, rubric: Rubric) -> Iterator[tuple[str, Episode]]:
        """The first episode of each row that can be read, after its place, as `file:line`."""
        for record in self.records():
            with suppress(RowError):
                episode = read_episodes(record, self.columns, rubric).episodes[0]
                yield f"{self.source.name}:{record.line}", episode

    def check(self, rubric: Rubric) -> list[str]:
        """Raise if the rubric cannot score these rows. Otherwise return its notes on them."""
        rubric.check_columns(episode for _, episode in self.episodes(rubric))
        return self.notes_for(rubric)

    def notes_for(self, rubric: Rubric) -> list[str]:
        """What the user should know before the rubric scores these rows."""
        golds = [as_written(get(row, self.columns.gold)) for row in self.sample]
        notes = [f"{self.source.name}: {note}" for note in notes_on_golds(golds, rubric)]
        return [*rubric.check_rows(self.episodes(rubric)), *notes]

    def describe(self) -> str:
        facts = [f"{self.layout.name} format"] if self.layout.name else []
        facts += [f"{role} = {name}" for role, name in self.columns.given.items()]
        if self._by_row and not self.columns.gold:
            facts.append("gold = each row's own")
        if self._golds:
            facts.append(f"joined where {self._id_column} is the golds' {self._golds.id_in_golds}")
        return f"{self.source.name}: {', '.join(facts)}"

    def _find_columns(self, given: Columns, needs: Sequence[str], rubric: Rubric | None) -> Columns:
        if rollouts.saved_episode(self.sample[0]):
            given = Columns(**{**rollouts.COLUMNS, "group": "group", **given.given})
        checkers = [reward for reward in rubric.walk() if reward.checks_answer] if rubric else []
        references = {name for reward in checkers for name in reward.optional_columns}
        columns = find_columns(self.sample, given, needs, references, self._by_row)
        first = own_columns(self.sample[0], columns) if self._by_row else columns
        if first.group or first.prompt:
            return columns
        # Only an id is left to say which rows are samples of one problem.
        ids = (name for name in IDS if any(has(row, name) for row in self.sample))
        return replace(columns, group=next(ids, None))

    def _with_derived_columns(self, record: Record) -> Record:
        try:
            return Record(record.line, self.layout.completed(record.row()))
        except RowError as error:
            # If the user has named the response, a row need not fit the layout.
            return record if self._response_is_given else Record(record.line, error)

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
    """Every episode of small files, in memory. `broken` is as for `read_rows`."""
    episodes = []
    for source in sources:
        for _, row in read_rows(Input(source, given, needs, rubric), rubric, say, broken):
            episodes += row.episodes
    return episodes


def read_rows(
    table: Input, rubric: Rubric, say: Callable[[str], object], broken: list[str] | None = None
) -> Iterator[tuple[str, ReadRow]]:
    """Each row, after its place, as `file:line`.

    A row that cannot be read raises, unless there is a list `broken` to add its error to.
    """
    say(table.describe())
    for note in table.notes_for(rubric):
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
