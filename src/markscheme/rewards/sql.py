"""The reward for a SQL query, and how a row names its database and its gold."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from markscheme.checkers.finding import failure
from markscheme.checkers.sql.verify import verify_sql
from markscheme.lazy import regex
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.columns import cells_of
from markscheme.rewards.answers import RowAnswer, by_rules
from markscheme.rewards.base import Scores
from markscheme.settings import settings
from markscheme.types import Episode, Score, SetupError, Verdict

_GOLDS = ("query", "sql", "gt_sql")  # as in Spider, BIRD and NeMo Gym
DATABASES = ("database", "db_id")
_QUERY = regex(r"(?is)(?:\s|\(|--[^\n]*\n)*(?:select\b|with\b.*\bselect\b)")
_served = ContextVar[tuple[bool, str | Path | None]]("served", default=(False, None))


@contextmanager
def serving(databases: str | Path | None) -> Iterator[None]:
    """Mark the rows scored inside as a client's, which must not choose the files that are opened.

    A reward with no `folder` of its own then uses `databases`, or refuses to score.
    """
    token = _served.set((True, databases))
    try:
        yield
    finally:
        _served.reset(token)


@settings
class SqlAnswer(RowAnswer):
    """1 if the reply's query returns the same result as the gold query, and otherwise 0.

    Both run read-only on the row's SQLite database: the file in its `database` column, or the one
    under `folder` that its `db_id` names.

        Rubric(SqlAnswer(folder="spider/database")).score(reply, gold=query, db_id="pets_1")
    """

    folder: str | Path | None = None
    """Where the databases are. If it is set, no file outside it is opened."""
    seconds: Annotated[float, Field(gt=0, le=3600)] = 10.0
    """Processor time for each query."""
    max_rows: Annotated[int, Field(gt=0, le=10**9)] = 100_000
    """The limit on the gold's result. The reply's query stops when it passes the gold's count."""

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return ("gold", *DATABASES, *_GOLDS)

    @property
    def waits(self) -> bool:
        return True

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        return await self._score_on_cores(episodes)

    def check_setup(self) -> str:
        folder = self._folder()
        return f"SQL databases are opened only under {folder}" if folder else ""

    def score(self, episode: Episode) -> Score:
        return by_rules(self.verify(episode))

    def verify(self, episode: Episode) -> Verdict:
        folder = self._folder()
        try:
            gold = gold_query(episode)
            database = _database(cells_of(episode.columns) | _gold_cells(episode.gold), folder)
        except BadGoldError as error:
            return failure(error, None)
        return verify_sql(
            episode.reply,
            gold=gold,
            database=database,
            seconds=self.seconds,
            max_rows=self.max_rows,
            strict=bool(self.strict),
            thinking=episode.thinking,
        )

    def _folder(self) -> Path | None:
        is_served, databases = _served.get()
        if folder := self.folder or databases:
            if not Path(folder).is_dir():
                raise SetupError(f"{self.name}: there is no folder {folder} to hold the databases")
            return Path(folder).resolve()
        if is_served:
            raise SetupError(
                "a server opens SQL databases only under a folder that you name: "
                "give --databases DIR, or set the reward's `folder`"
            )
        return None


def _gold_cells(gold: Any) -> dict[str, Any]:
    """The gold as cells. A host that passes only a label may put a whole row in it, or its JSON."""
    if isinstance(gold, str) and gold.lstrip().startswith("{"):
        try:
            gold = json.loads(gold)
        except (ValueError, RecursionError):
            raise BadGoldError("the gold is neither a query nor valid JSON") from None
    return cells_of(gold if isinstance(gold, Mapping) else {"gold": gold})


def holds_query(columns: Mapping[str, Any], gold: Any) -> bool:
    """Whether a row names a database, and has a query for its gold."""
    with suppress(BadGoldError):
        if not (cells_of(columns) | _gold_cells(gold)).keys().isdisjoint(DATABASES):
            return is_query(gold_query(Episode((), gold=gold, columns=columns)))
    return False


def is_query(gold: Any) -> bool:
    return isinstance(gold, str) and bool(_QUERY.match(gold))


def gold_query(episode: Episode) -> str:
    row = _gold_cells(episode.gold) or cells_of(episode.columns)
    # Only text counts: beside `query`, Spider has its parse tree as `sql`.
    names = ["gold"] if "gold" in row else _GOLDS
    queries: set[str] = {row[name] for name in names if isinstance(row.get(name), str)}
    if len(queries) > 1:
        raise BadGoldError("the row needs one query as its gold, and has two: name it `gold`")
    if not queries:
        raise BadGoldError(
            "the row needs one query as its gold: `gold`, `query`, `SQL` or `gt_sql`"
        )
    return queries.pop()


def _database(row: Mapping[str, Any], folder: Path | None) -> Path:
    stated = {key: str(row[key]).strip() for key in DATABASES if key in row}
    if not stated:
        raise BadGoldError("the row names no database: it needs 'database' or 'db_id'")
    if not folder and "database" not in stated:
        raise SetupError(
            "rows with a `db_id` need the sql_answer reward's `folder`. Give as the rubric a TOML "
            'file of three lines: [[reward]], type = "sql_answer" and folder = "DIR"'
        )
    name = stated.get("database") or stated["db_id"]
    names = [name] if "database" in stated else []
    if folder and stated.get("db_id", name) == name:
        names += [f"{name}/{name}.sqlite", f"{name}.sqlite"]
    for own in names:
        with suppress(OSError, ValueError, RuntimeError):  # missing, no valid name, a loop of links
            # Collapse `..` first, or a path that leaves and returns would reveal outside folders.
            path = Path(os.path.normpath(folder / own) if folder else own).resolve(strict=True)
            if path.is_file() and (folder is None or path.is_relative_to(folder)):
                return path
    # The same words for a file outside the folder as for none at all.
    raise BadGoldError(f"there is no database {name!r:.200}" + (" in the folder" if folder else ""))
