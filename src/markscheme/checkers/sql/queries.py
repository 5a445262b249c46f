"""What runs in a worker: a query on a database that it can only read."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path

from markscheme.checkers.sql.results import Result, compare
from markscheme.limits import WORKER_BYTES

_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)
_NATIVE_CODE = ("load_extension", "fts3_tokenizer")


def run_query(database: Path, query: str, max_rows: int) -> Result:
    """Fetch at most `max_rows + 1` rows, on a connection that is opened for this one query."""
    with closing(sqlite3.connect(_uri(database), uri=True)) as connection:
        connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")
        connection.execute("PRAGMA temp_store = MEMORY")  # or a large sort would fill the disk
        # Not every platform lets the worker cap its own memory.
        connection.execute(f"PRAGMA hard_heap_limit = {WORKER_BYTES}")
        connection.execute("SELECT 1 FROM sqlite_master")  # a file that is no database fails here
        connection.set_authorizer(_authorize)
        cursor = connection.execute(query)
        if cursor.description is None:
            raise ValueError("it is not a query")
        return Result(len(cursor.description), cursor.fetchmany(max_rows + 1))


def _uri(database: Path) -> str:
    """A URI that opens the database read-only.

    Even a reader makes files beside a WAL database, unless it is opened as `immutable`.
    """
    log, index, journal = (Path(f"{database}-{end}") for end in ("wal", "shm", "journal"))
    if journal.exists() or (log.exists() and index.exists()):  # `immutable` would ignore them
        return f"{database.as_uri()}?mode=ro"
    if log.exists() and log.stat().st_size:
        raise ValueError("part of the database is in its -wal file; checkpoint it first")
    return f"{database.as_uri()}?mode=ro&immutable=1"


def _authorize(action: int, table: str | None, name: str | None, *_: str | None) -> int:
    if action in _READING or (action == sqlite3.SQLITE_FUNCTION and name not in _NATIVE_CODE):
        return sqlite3.SQLITE_OK
    if action == sqlite3.SQLITE_UPDATE and table == "sqlite_master":
        return sqlite3.SQLITE_IGNORE  # SQLite itself asks, as it sets up `json_each`
    return sqlite3.SQLITE_DENY


def difference(database: Path, query: str, gold: str, expected: Result) -> str | None:
    """Run the query, and compare its result here, where the worker's limits bound that too."""
    return compare(run_query(database, query, len(expected.rows)), expected, gold)
