"""Describe a run's settings and data for its records, and find what has changed when it resumes."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import Field, fields, is_dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from markscheme.rl.config import Config
from markscheme.rl.records.secrets import without_secrets
from markscheme.rl.task import Task
from markscheme.scoring.fingerprint import digest, is_default, stored_text
from markscheme.types import VERSION

_MAY_CHANGE = re.compile(
    r"folder|data\.eval|logging\.|compute\.|sampling\.(?!temperature)"
    r"|environment\.(max_live|step_timeout)"
    r"|learning\.(steps|samples|refills|learning_rate|schedule|warmup_steps|kl|max_staleness)$"
)


def describe(task: Task, problems: Sequence[Any], held_out: Sequence[Any]) -> dict[str, Any]:
    """A line of `run.jsonl`: everything that the run was given, with its keys masked."""
    rows = {
        "data.train": problems,
        "data.eval": held_out,
        "warm_up": task.transcripts,
        "environment.passages": task.passages,
    }
    return {
        "versions": {
            "markscheme": VERSION,
            "torch": version("torch"),
            "transformers": version("transformers"),
        },
        "settings": without_secrets(_as_json(task.config)),
        "rubric": without_secrets(stored_text(task.rubric)),
        "weights": {reward.name: reward.weight for reward in task.rubric.rewards},
        "rows": {name: len(own) for name, own in rows.items()},
        "digests": {
            "rubric": digest([task.rubric]),
            **{name: _digest(own) for name, own in rows.items()},
        },
    }


def fixed_settings(config: Config) -> dict[str, str]:
    """The settings that may not change when a run resumes, as a checkpoint stores them."""
    return {name: _masked_text(name, value) for name, _, value in _fixed_fields(config)}


def changed_settings(config: Config, stored: dict[str, str]) -> Iterator[str]:
    """The names of those that differ. One that is newer than `stored` must be at its default."""
    for name, field, value in _fixed_fields(config):
        if name in stored:  # in format 1, keys are not masked
            is_same = stored[name] in (_masked_text(name, value), _text(value))
        else:
            # Such as `warm_up`, which is now None and was stored as `warm_up.steps` and so on.
            was_table = any(other.startswith(f"{name}.") for other in stored)
            is_same = is_default(field, value) and not was_table
        if not is_same:
            yield name


def changed_contents(now: dict[str, str], stored: dict[str, str]) -> Iterator[str]:
    """The names of the digests that differ, which show an edit to the data or the rubric."""
    return (name for name in stored if now[name] != stored[name] and not _MAY_CHANGE.match(name))


def _digest(rows: Sequence[Any]) -> str:
    hashed, encoder = hashlib.sha256(), json.JSONEncoder(skipkeys=True, default=_encodable)
    for row in rows:
        hashed.update(encoder.encode(row).encode())
    return hashed.hexdigest()


def _encodable(value: Any) -> Any:
    """An array becomes a list, since its `repr` leaves out the middle."""
    return value.tolist() if hasattr(value, "tolist") else stored_text(value)


def _as_json(value: Any, name: str = "") -> Any:
    if type(value).__module__ == Config.__module__ and is_dataclass(value):
        return {own.name: _as_json(getattr(value, own.name), own.name) for own in fields(value)}
    if isinstance(value, list) and name in ("train", "eval", "data", "passages"):
        return f"{len(value)} rows"
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return str(value) if isinstance(value, Path) else stored_text(value)


def _masked_text(name: str, value: object) -> str:
    """People share checkpoints. Only these two settings can name a server, and so hold its key."""
    if name in ("environment.mcp", "rubric"):
        return str(without_secrets(_text(without_secrets(value))))
    return _text(value)


def _text(value: object) -> str:
    return stored_text(value)[:2000]


def _fixed_fields(settings: Any, prefix: str = "") -> Iterator[tuple[str, Field[Any], object]]:
    """The dotted name, field and value of each setting that is not in `_MAY_CHANGE`."""
    for field in fields(settings):
        # A custom environment may be a dataclass itself, whose fields need have no value yet.
        name, value = prefix + field.name, getattr(settings, field.name, None)
        if is_dataclass(value) and name != "rubric":
            yield from _fixed_fields(value, f"{name}.")
        elif not _MAY_CHANGE.match(name):
            yield name, field, value
