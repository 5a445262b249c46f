"""Which of the files in a folder or an archive hold rows."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from pathlib import PurePath

from markscheme.scoring.reading.formats.files import COMPRESSED, suffix_of
from markscheme.scoring.reading.layouts import SIDE_FILES

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".eval")
_LIKELY_COPIES = (".xlsx", ".zip", ".arrow", *(each for each in COMPRESSED if each != ".gz"))
"""These are read only if there is nothing else. Beside plain files they tend to repeat the rows."""


def data_files(paths: Iterable[PurePath]) -> tuple[list[PurePath], list[PurePath]]:
    """The files to read, and those that are left out though their format could be read."""
    visible = [path for path in sorted(paths) if not _is_hidden(path)]
    readable = [path for path in visible if suffix_of(path) in (*SUFFIXES, *_LIKELY_COPIES)]
    side_files = _side_files(readable)
    kept = [path for path in readable if path not in side_files]
    kept = [path for path in kept if path.suffix.lower() not in _LIKELY_COPIES] or kept
    return kept, sorted(set(readable).difference(kept))


def _is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "~$")) for part in path.parts)  # "~$" is Excel's lock file


def _side_files(paths: list[PurePath]) -> set[PurePath]:
    """The settings, figures and copies that a harness has written beside its rows."""
    found = set()
    for rows_pattern, side_patterns in SIDE_FILES.items():
        roots = {_root(path, rows_pattern) for path in paths if path.match(rows_pattern)}
        if not roots:
            continue
        folders = roots.union(*(root.parents for root in roots))
        for path, pattern in product(paths, side_patterns):
            if path.match(pattern) and _root(path, pattern) in folders:
                found.add(path)
    return found


def _root(path: PurePath, pattern: str) -> PurePath:
    """Where the pattern starts: `run`, for `run/reviews/a/b.json` and `reviews/*/*.json`."""
    return path.parents[pattern.count("/")]
