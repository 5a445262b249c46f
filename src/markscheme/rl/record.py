"""What a run was given, so that it can be told later, and so that it resumes only as it began."""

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
from markscheme.rl.secrets import without_secrets
from markscheme.rl.task import Task
from markscheme.scoring.fingerprint import digest, is_default, stored_text
from markscheme.types import VERSION

_MAY_CHANGE = re.compile(
    r"folder|data\.eval|logging\.|compute\.|sampling\.(?!temperature)"
    r"|environment\.(max_live|step_timeout)"
    r"|learning\.(steps|samples|refills|learning_rate|schedule|warmup_steps|kl|max_staleness)$"
)


def describe(task: Task, problems: Sequence[Any], held_out: Sequence[Any]) -> dict[str, Any]:
    rows = {
        "data.train": problems,
        "data.eval": held_out,
        "warm_up": task.transcripts,
        "environment.passages": task.passages,
    }
    return {
        "versions": {"markscheme": VERSION}
        | {own: version(own) for own in ("torch", "transformers")},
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
    return {name: _fixed_text(name, value) for name, _, value in _deciding(config)}


def changed_settings(config: Config, stored: dict[str, str]) -> Iterator[str]:
    """An option that the checkpoint does not know was at its default, in effect."""
    for name, field, value in _deciding(config):
        if name in stored:
            is_same = stored[name] in (_fixed_text(name, value), _text(value))
        else:
            was_table = any(other.startswith(f"{name}.") for other in stored)
            is_same = is_default(field, value) and not was_table
        if not is_same:
            yield name


def changed_contents(now: dict[str, str], stored: dict[str, str]) -> Iterator[str]:
    """Of the files and objects that the settings name."""
    return (name for name in stored if now[name] != stored[name] and not _MAY_CHANGE.match(name))


def _digest(rows: Sequence[Any]) -> str:
    hashed, encoder = hashlib.sha256(), json.JSONEncoder(skipkeys=True, default=_lasting)
    for row in rows:
        hashed.update(encoder.encode(row).encode())
    return hashed.hexdigest()


def _lasting(value: Any) -> Any:
    """An array's own text leaves out its middle."""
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


def _fixed_text(name: str, value: object) -> str:
    """A checkpoint gets shared. Only these two can name a server, and so hold its key."""
    if name in ("environment.mcp", "rubric"):
        return str(without_secrets(_text(without_secrets(value))))
    return _text(value)


def _text(value: object) -> str:
    return stored_text(value)[:2000]


def _deciding(settings: Any, prefix: str = "") -> Iterator[tuple[str, Field[Any], object]]:
    """The settings that decide what is learned, by their dotted names."""
    for field in fields(settings):
        # A custom environment may be a dataclass itself, whose fields need have no value yet.
        name, value = prefix + field.name, getattr(settings, field.name, None)
        if is_dataclass(value) and name != "rubric":
            yield from _deciding(value, f"{name}.")
        elif not _MAY_CHANGE.match(name):
            yield name, field, value
