"""Golds in a second file, joined to the rows by an id."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from markscheme.parsers.json_numbers import from_json, to_json
from markscheme.scoring.reading.columns import (
    IDS,
    Columns,
    find_columns,
    names_to_expect,
    own_columns,
)
from markscheme.scoring.reading.records import Record, Row, RowError, encodable, get, has, label
from markscheme.scoring.reading.sources import Source
from markscheme.types import SetupError


class Golds:
    """The second file's rows by id, kept on disk.

    `id_column` is one name for both files, or the rows' and the golds' with "=" between.
    The file may hold no gold but only other columns, such as a program's tests.
    """

    def __init__(
        self, sources: Sequence[Source], gold: str | None, id_column: str | None, by_row: bool
    ) -> None:
        self.no_gold_message = ""
        """Set if a file has no gold column, which is an error only if the rubric needs a gold."""
        self._id_in_rows, _, id_in_golds = (id_column or "").partition("=")
        self.id_in_golds = id_in_golds or self._id_in_rows
        self._db = sqlite3.connect("")  # a temporary file
        self._db.execute("CREATE TABLE golds (id TEXT PRIMARY KEY, row TEXT)")
        for source in sources:
            self._load(source, gold, by_row)

    def id_column_of(self, sample: Sequence[Row], where: str) -> str:
        """The column of these rows to join on. The one that the golds use beats other ids."""
        names = [self._id_in_rows] if self._id_in_rows else ["custom_id", self.id_in_golds, *IDS]
        return _first_present(names, sample, where)

    def joined(self, record: Record, id_column: str) -> Record:
        try:
            row = record.row()
            key = _key(row, id_column)
            if (stored := self._find(key)) is None:
                raise RowError(f"no gold has the id {key!r}")
        except RowError as error:
            return Record(record.line, error)
        extra = from_json(stored)
        added = {name: value for name, value in extra.items() if name not in row}
        return Record(record.line, {**row, **added, "gold": extra["gold"]})

    def _load(self, source: Source, gold: str | None, by_row: bool) -> None:
        known = names_to_expect(gold, self.id_in_golds)
        sample = source.sample(known)
        try:
            columns = find_columns(sample, Columns(gold=gold), (), by_row=by_row)
        except SetupError as error:
            raise SetupError(f"{source.name}: {error}") from None
        names = [self.id_in_golds] if self.id_in_golds else IDS
        self.id_in_golds = _first_present(names, sample, source.name)
        try:
            find_columns(sample, Columns(gold=gold), ["gold"])
        except SetupError as error:
            self.no_gold_message = f"{source.name}: {error}"
        for record in source.records(known):
            try:
                row = record.row()
                own = own_columns(row, columns) if by_row else columns
                self._add(_key(row, self.id_in_golds), {**row, "gold": get(row, own.gold)})
            except RowError as error:
                raise SetupError(f"{source.name}:{record.line}: {error}") from None

    def _add(self, key: str, row: Row) -> None:
        stored = encodable(to_json(row))
        if self._find(key) not in (None, stored):
            raise RowError(f"a different row already has the id {key!r}")
        self._db.execute("INSERT OR IGNORE INTO golds VALUES (?, ?)", (encodable(key), stored))

    def _find(self, key: str) -> str | None:
        found = self._db.execute("SELECT row FROM golds WHERE id = ?", (encodable(key),)).fetchone()
        return found[0] if found else None


def _first_present(names: Sequence[str], sample: Sequence[Row], where: str) -> str:
    for name in names:
        if any(has(row, name) for row in sample):
            return name
    wanted = repr(names[0]) if len(names) == 1 else "of ids"
    raise SetupError(
        f"{where}: no column {wanted} to join on; give --id NAME, or --id IN_ROWS=IN_GOLDS"
    )


def _key(row: Row, column: str) -> str:
    if not (key := label(get(row, column))):
        raise RowError(f"no id in {column!r}")
    return key
