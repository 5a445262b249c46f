"""Replies on disk, in a SQLite file that any number of processes can share."""

from __future__ import annotations

import json
import os
import sqlite3
import time
import warnings
from pathlib import Path
from typing import Any

from markscheme.types import SetupError

FORMAT_VERSION = 1
_BUSY_SECONDS = 10


def default_path() -> Path:
    if chosen := os.environ.get("MARKSCHEME_CACHE"):
        return Path(chosen)
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home) / "markscheme" / "judge.sqlite"


class Cache:
    """Holds a hash of each request, never the request itself."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self.db = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._prepare()
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"cannot use {path} as the judge's cache: {error}") from None

    def _prepare(self) -> None:
        (version,) = self.db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise SetupError(f"{self.path} was written by a later markscheme (format {version})")
        for _ in range(100):  # SQLite does not wait for the lock that this one statement needs
            try:
                self.db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError:
                time.sleep(0.05)
        self.db.execute("PRAGMA synchronous = NORMAL")
        if not version:
            self.db.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT)")
            self.db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def get(self, key: str) -> Any:
        row = self._execute("SELECT reply FROM replies WHERE key = ?", key)
        try:
            return row and json.loads(row[0])
        except (TypeError, ValueError):  # a damaged entry is asked for again, and replaced
            return None

    def put(self, key: str, reply: object) -> None:
        self._execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", key, json.dumps(reply))

    def _execute(self, statement: str, *values: str) -> Any:
        try:
            return self.db.execute(statement, values).fetchone()
        except sqlite3.Error as error:  # a full disk should not cost a verdict that is paid for
            warnings.warn(f"the judge's cache {self.path} failed: {error}", stacklevel=1)
            return None
