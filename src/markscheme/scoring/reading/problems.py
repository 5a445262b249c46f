"""Which rows are samples of one problem. Scored rows store the key, so it must stay as it is."""

from __future__ import annotations

import hashlib
import re
from functools import lru_cache
from typing import Any

from markscheme.parsers.columns import is_filled, plain_name, unpacked
from markscheme.parsers.json_numbers import to_json
from markscheme.parsers.transcripts.episode import prompt_text
from markscheme.scoring.reading.flat import KEY
from markscheme.scoring.reading.records import Row, get, has, label

_SHOWN = re.compile(
    r"choices|options|table|(?:image|img|audio|video)s?(?:_?(?:path|url|id|\d+))?s?"
)
"""Columns that make the same wording another problem."""
_MEDIA = ("image", "audio", "video", "input_image", "input_audio")


def problem_key(
    row: Row, line: int, id_column: str | None, prompt: Any, gold: Any, scope: str = ""
) -> str:
    """`scope` names the row's shard, where ids start again in each."""
    name, earlier = label(get(row, id_column)), row.get(KEY) or {}
    if name and not prompt and earlier and has(earlier, "file"):
        if get(earlier, "columns.group") == id_column:  # that run could tell the shards apart
            return str(get(earlier, "group"))
    if name and not scope:
        return _digest(name, gold)
    if prompt and (asked := prompt_text(prompt)):
        return _digest(f"{name}{asked}{_shown(row, prompt)}", gold)
    if name:
        return _digest(f"{name} {scope}", gold)
    # It is a problem by itself, unless it was split off a row of several samples in an earlier run.
    return str(get(earlier, "group") or _digest(f"line {line}{scope}", gold))


def _shown(row: Row, prompt: Any) -> str:
    shown = [unpacked(row[name]) for name in _showing(tuple(row)) if is_filled(row[name])]
    shown = [own for own in shown if not _is_reply(own)]
    if isinstance(prompt, list):
        blocks = (own for message in prompt for own in _blocks(message))
        shown += [own for own in blocks if str(get(own, "type")).startswith(_MEDIA)]
    return to_json(shown) if shown else ""


def _blocks(message: Any) -> list[Any]:
    return content if isinstance(content := get(message, "content"), list) else []


def _is_reply(cell: Any) -> bool:
    """An API's `choices` are its samples, and no options."""
    return any(has(cell, f"0.{name}") for name in ("message", "finish_reason", "index"))


@lru_cache(maxsize=256)
def _showing(names: tuple[str, ...]) -> list[str]:
    return sorted((name for name in names if _SHOWN.fullmatch(plain_name(name))), key=plain_name)


def _digest(problem: str, gold: Any) -> str:
    """With the gold in it, the ids of two different tasks do not collide."""
    return key_of(f"{problem}\n{gold}")


def key_of(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
