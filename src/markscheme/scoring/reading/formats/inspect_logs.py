"""Inspect's logs. An `.eval` log is a zip file with one JSON file for each sample."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

from markscheme.parsers.json_numbers import from_json
from markscheme.scoring.reading.formats.files import File, ZipFile
from markscheme.scoring.reading.records import Record, Row, RowError, as_row, numbered

_ATTACHMENT = "attachment://"
_DROPPED = ("events", "events_data", "attachments")


def is_eval_log(file: File, members: Iterable[str]) -> bool:
    if file.suffix == ".eval":
        return True
    return any(PurePath(name).match("*_epoch_*.json") for name in _samples(members))


def eval_records(file: File) -> Iterator[Record]:
    with file.open() as raw, ZipFile(raw) as archive:
        samples = (from_json(archive.read(name).decode()) for name in _samples(archive.namelist()))
        yield from numbered(map(sample_row, samples))


def _samples(members: Iterable[str]) -> list[str]:
    """The samples' files, with 9 before 10."""
    names = {name for name in members if name.startswith("samples/")}
    return sorted(names, key=lambda name: (len(name), name))


def sample_row(sample: Row) -> Row | RowError:
    """The sample without its event log, and with its attachments (long texts) put back in place."""
    if failure := as_row(sample).get("error"):
        return RowError(f"Inspect could not run this sample: {failure!s:.200}")
    attachments = sample.get("attachments") or {}

    def resolved(value: Any) -> Any:
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            return attachments.get(value.removeprefix(_ATTACHMENT), value)
        if isinstance(value, dict):
            return {key: resolved(item) for key, item in value.items()}
        return list(map(resolved, value)) if isinstance(value, list) else value

    return {key: resolved(value) for key, value in sample.items() if key not in _DROPPED}
