"""Which rows are samples of one problem. Scored rows store the key, so it must stay as it is."""

from __future__ import annotations

import hashlib
import re
from functools import lru_cache
from typing import Any

from markscheme.parsers.columns import is_filled, plain_name, unpacked
from markscheme.parsers.json_numbers import to_json
from markscheme.parsers.transcripts.episode import prompt_text
from markscheme.scoring.reading.formats.flattened import KEY
from markscheme.scoring.reading.records import Row, get, has, label

_CONTEXT_COLUMN = re.compile(
    r"choices|options|table|(?:image|img|audio|video)s?(?:_?(?:path|url|id|\d+))?s?"
)
"""Two rows with one prompt are different problems if they differ in such a column."""
_MEDIA = ("image", "audio", "video", "input_image", "input_audio")


def problem_key(
    row: Row, line: int, id_column: str | None, prompt: Any, gold: Any, scope: str = ""
) -> str:
    """A hash of the gold and the row's id, or else its prompt, or else its line number.

    `scope` names the row's shard, and is given only if the ids start again in each shard.
    """
    row_id, earlier = label(get(row, id_column)), row.get(KEY) or {}
    if row_id and not prompt and earlier and has(earlier, "file"):
        # The run that scored this row knew which shard it came from, so its key is kept.
        if get(earlier, "columns.group") == id_column:
            return str(get(earlier, "group"))
    if row_id and not scope:
        return _digest(row_id, gold)
    if prompt and (text := prompt_text(prompt)):
        return _digest(f"{row_id}{text}{_context(row, prompt)}", gold)
    if row_id:
        return _digest(f"{row_id} {scope}", gold)
    # It is a problem by itself, unless it was split off a row of several samples in an earlier run.
    return str(get(earlier, "group") or _digest(f"line {line}{scope}", gold))


def _context(row: Row, prompt: Any) -> str:
    """The options, tables and media that the model was shown with the prompt."""
    cells = [unpacked(row[name]) for name in _context_columns(tuple(row)) if is_filled(row[name])]
    shown = [cell for cell in cells if not _is_api_reply(cell)]
    if isinstance(prompt, list):
        for message in prompt:
            content = get(message, "content")
            if isinstance(content, list):
                shown += [block for block in content if str(get(block, "type")).startswith(_MEDIA)]
    return to_json(shown) if shown else ""


def _is_api_reply(cell: Any) -> bool:
    """In an API's reply, `choices` holds the samples and not a question's options."""
    return any(has(cell, f"0.{name}") for name in ("message", "finish_reason", "index"))


@lru_cache(maxsize=256)
def _context_columns(names: tuple[str, ...]) -> list[str]:
    found = (name for name in names if _CONTEXT_COLUMN.fullmatch(plain_name(name)))
    return sorted(found, key=plain_name)


def _digest(problem: str, gold: Any) -> str:
    """With the gold in it, the ids of two different tasks do not collide."""
    return key_of(f"{problem}\n{gold}")


def key_of(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
