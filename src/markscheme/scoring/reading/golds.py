"""Golds in a second file, joined to the rows by an id."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from markscheme.parsers.columns import plain_name
from markscheme.parsers.json_numbers import from_json, to_json
from markscheme.scoring.reading.columns import IDS, KNOWN_NAMES, Columns, find_columns, own_columns
from markscheme.scoring.reading.records import Record, Row, RowError, get, has, label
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
        self.by_row, self.lacking = by_row, ""
        """The complaint, for a rubric that needs a gold, if a file has no such column."""
        self.given_id, _, own_id = (id_column or "").partition("=")
        self.own_id = own_id or self.given_id
        self.db = sqlite3.connect("")
        self.db.execute("CREATE TABLE golds (id BLOB PRIMARY KEY, row BLOB)")
        for source in sources:
            self._load(source, gold)

    def id_for(self, sample: Sequence[Row]) -> str:
        """The rows' side of the join. The golds' own name for it beats any other id."""
        likely = [self.given_id] if self.given_id else ["custom_id", self.own_id, *IDS]
        return _first_present(likely, sample)

    def joined(self, record: Record, id_column: str) -> Record:
        try:
            row = record.row()
            key = _key(row, id_column)
            if (stored := self._find(key)) is None:
                raise RowError(f"no gold has the id {key!r}")
        except RowError as error:
            return Record(record.line, error)
        extra = from_json(stored.decode())
        added = {name: value for name, value in extra.items() if name not in row}
        return Record(record.line, {**row, **added, "gold": extra["gold"]})

    def _load(self, source: Source, gold: str | None) -> None:
        known = KNOWN_NAMES | {plain_name(name) for name in (gold, self.own_id) if name}
        sample = source.sample(known)
        try:
            columns = find_columns(sample, Columns(gold=gold), (), by_row=self.by_row)
            self.own_id = _first_present([self.own_id] if self.own_id else IDS, sample)
        except SetupError as error:
            raise SetupError(f"{source.name}: {error}") from None
        try:
            find_columns(sample, Columns(gold=gold), ["gold"])
        except SetupError as error:
            self.lacking = f"{source.name}: {error}"
        for record in source.records(known):
            try:
                row = record.row()
                own = own_columns(row, columns) if self.by_row else columns
                self._add(_key(row, self.own_id), {**row, "gold": get(row, own.gold)})
            except RowError as error:
                raise SetupError(f"{source.name}:{record.line}: {error}") from None

    def _add(self, key: str, row: Row) -> None:
        stored = _bytes(to_json(row))
        if self._find(key) not in (None, stored):
            raise RowError(f"a different row already has the id {key!r}")
        self.db.execute("INSERT OR IGNORE INTO golds VALUES (?, ?)", (_bytes(key), stored))

    def _find(self, key: str) -> bytes | None:
        found = self.db.execute("SELECT row FROM golds WHERE id = ?", (_bytes(key),)).fetchone()
        return bytes(found[0]) if found else None


def _first_present(names: Sequence[str], sample: Sequence[Row]) -> str:
    for name in names:
        if any(has(row, name) for row in sample):
            return name
    wanted = repr(names[0]) if len(names) == 1 else "of ids"
    raise SetupError(f"no column {wanted} to join on; give --id NAME, or --id IN_ROWS=IN_GOLDS")


def _key(row: Row, column: str) -> str:
    if not (key := label(get(row, column))):
        raise RowError(f"no id in {column!r}")
    return key


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
