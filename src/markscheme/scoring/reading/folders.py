"""Which of the files in a folder or an archive hold rows."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from pathlib import PurePath

from markscheme.scoring.reading.formats.files import COMPRESSED, suffix_of
from markscheme.scoring.reading.layouts import BESIDE

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".eval")
_COPIES = (".xlsx", ".zip", ".arrow", *COMPRESSED[1:])
"""Beside plain files, these are as a rule the same rows again."""


def with_rows(paths: Iterable[PurePath]) -> tuple[list[PurePath], list[PurePath]]:
    """Those to read, and those that are left out though their format could be read."""
    shown = [p for p in sorted(paths) if not any(part.startswith((".", "~$")) for part in p.parts)]
    readable = [path for path in shown if suffix_of(path) in (*SUFFIXES, *_COPIES)]
    beside = {
        (pattern, folder)
        for own, patterns in BESIDE.items()
        for path in readable
        if (home := _home(path, own))
        for pattern, folder in product(patterns, (home, *home.parents))
    }
    patterns = {pattern for pattern, _ in beside}
    kept = [path for path in readable if all((x, _home(path, x)) not in beside for x in patterns)]
    kept = [path for path in kept if path.suffix.lower() not in _COPIES] or kept
    return kept, sorted(set(readable).difference(kept))


def _home(path: PurePath, pattern: str) -> PurePath | None:
    """The folder from which the pattern leads to the path, if it does."""
    return path.parents[pattern.count("/")] if path.match(pattern) else None
