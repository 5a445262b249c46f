"""What runs in a worker: a query on a database that it can only read, and the comparison."""

from __future__ import annotations

import math
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from markscheme.limits import MAX_ARRANGEMENTS, WORKER_BYTES

Row = tuple[Any, ...]
Rows = list[Row]

_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)
_NATIVE_CODE = ("load_extension", "fts3_tokenizer")
_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?(?:\*/|\Z)|(?:[\w$]|[^\0-\x7f])+|[()]""",
    re.DOTALL,
)


class Result(NamedTuple):
    width: int
    rows: Rows


def run_query(database: Path, query: str, max_rows: int) -> Result:
    """It stops at one row more than `max_rows`. Each query has a connection of its own."""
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
    """Even a reader makes files beside a WAL database, unless it is told that nothing changes."""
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
    """How its result differs from the gold's: "" if it does not, None if we cannot tell."""
    count = len(expected.rows)
    width, rows = run_query(database, query, count)
    if width != expected.width:
        return f"columns: the query gives {width}, and the gold {expected.width}"
    if len(rows) != count:
        given = "more" if len(rows) > count else f"{len(rows):,}"
        return f"rows: the query gives {given}, and the gold {count:,}"
    if rows == expected.rows:
        return ""
    rows, wanted = _without_noise(rows, expected.rows)
    if (is_same := _same_bag(rows, wanted)) is None:
        return None
    if not is_same:
        extra, lacking = Counter(rows) - Counter(wanted), Counter(wanted) - Counter(rows)
        ours, theirs = _most_unlike(extra, lacking), _most_unlike(lacking, extra)
        return f"the query gives the row {ours!r:.100} where the gold gives {theirs!r:.100}"
    if _orders(gold) and Counter(_columns(rows)) != Counter(_columns(wanted)):
        return "the query gives the gold's rows, but not in the gold's order"
    return ""


def _most_unlike(rows: Iterable[Row], others: Iterable[Row]) -> Row:
    """If there is one, a row that is none of the others with its columns moved."""
    contents = set(map(frozenset, others))
    return min(rows, key=lambda row: frozenset(row) in contents)


def _orders(query: str) -> bool:
    """Whether the outermost query has ORDER BY. The word is reserved, so a name is quoted."""
    depth = 0
    for token in _TOKEN.findall(query):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if depth == 0 and token.lower() == "order":
            return True
    return False


def _without_noise(*tables: Rows) -> list[Rows]:
    """A sum depends on the order of its terms, so numbers that all but agree are made one.

    Rounding would part two that lie either side of a boundary. Whole numbers never merge.
    """
    numbers = {x for rows in tables for row in rows for x in row if isinstance(x, int | float)}
    merged, first = {}, -math.inf
    for number in sorted(numbers):
        if 0 < number - first <= min(1e-12 * abs(number), 1e-3):
            merged[number] = first
        else:
            first = number
    return [[tuple(map(merged.get, row, row)) for row in rows] for rows in tables]


def _same_bag(rows: Rows, wanted: Rows) -> bool | None:
    """Whether some arrangement of the columns gives the wanted rows, each as many times."""
    columns, targets = _columns(rows), _columns(wanted)
    bags, target_bags = ([dict(Counter(own)) for own in each] for each in (columns, targets))
    waiting: list[list[int]] = [[]]
    for _ in range(MAX_ARRANGEMENTS):
        if not waiting:
            return False
        chosen = waiting.pop()
        done, options = len(chosen), {}
        for n, column in enumerate(columns):
            if n not in chosen and bags[n] == target_bags[done]:
                options[column] = n  # of identical columns, one is enough to try
        if len(options) != 1:  # at a fork or an end, see whether the rows hold together so far
            if Counter(_columns([columns[n] for n in chosen])) != Counter(_columns(targets[:done])):
                continue
        if done == len(targets):
            return True
        waiting += [[*chosen, n] for n in reversed(options.values())]
    return None


def _columns(rows: Rows) -> Rows:
    return list(zip(*rows, strict=True))
