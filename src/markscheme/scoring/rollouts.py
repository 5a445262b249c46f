"""Save a rollout as a row, and read it back as the very episode that was scored."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any

from markscheme.parsers.columns import USUAL
from markscheme.parsers.json_numbers import to_json
from markscheme.parsers.transcripts.conversation import turns_chat
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.parsers.transcripts.stored import (
    read_turn,
    with_setting,
    write_played_turn,
    write_setting,
)
from markscheme.scoring.reading.formats.flattened import KEY
from markscheme.scoring.reading.records import Row
from markscheme.types import Episode, Turn

COLUMNS = {"response": "messages", "gold": "gold", "prompt": "prompt"}

_RESPONSE_NAMES = frozenset(" ".join(USUAL["response"]).split())
_OF_THE_RUN = ("group", "messages", "tokens", "stop")
_GROUP_NAME = re.compile(r"(eval|step\d+)-\d+")


def write_rollout(episode: Episode, facts: Row) -> tuple[Row, Row]:
    """The row, and its `markscheme.episode`: all that a reward may read and the row cannot hold."""
    own = {"prompt": episode.prompt, "gold": episode.gold, "group": episode.group}
    own |= {"messages": turns_chat(episode.turns), "tokens": episode.tokens, **facts}
    kept = {name: value for name, value in episode.columns.items() if name not in _RESPONSE_NAMES}
    row = {**kept, **own}
    displaced = {
        name: value
        for name, value in episode.columns.items()
        if name != KEY and (name not in row or name in _OF_THE_RUN or row[name] is not value)
    }
    saved = {"turns": list(map(write_played_turn, episode.turns)), "thinking": episode.thinking}
    return row, {**saved, **write_setting(episode), "columns": displaced}


def saved_episode(row: Row) -> Row | None:
    result = row.get(KEY)
    saved = result.get("episode") if isinstance(result, dict) else None
    return saved if isinstance(saved, dict) else None


def is_played(row: Row) -> bool:
    """Whether `train` or `eval` wrote it. Rows from version 0.1 have no saved episode."""
    if saved_episode(row):
        return True
    return row.keys() >= {KEY, *_OF_THE_RUN} and bool(_GROUP_NAME.fullmatch(str(row["group"])))


def turns_of(row: Row) -> tuple[Turn, ...]:
    return as_played(read_episode(row.get("messages") or []), row).turns


def problem_in(row: Row) -> Row:
    """A rollout's row without the columns that its run added, so that it can be played again."""
    if not is_played(row):
        return row
    saved = saved_episode(row) or {"added": ["step"]}
    own = {name: value for name, value in row.items() if name not in _OF_THE_RUN}
    own |= saved.get("columns", {})
    return {name: value for name, value in own.items() if name not in saved.get("added", ())}


def as_played(episode: Episode, row: Row) -> Episode:
    """`episode`, which was read from the row's messages, with what reading them cannot recover.

    Messages that someone has edited are taken as they now stand.
    """
    if (saved := saved_episode(row)) is None:
        return episode
    columns = {**episode.columns, **saved["columns"]}
    episode = replace(with_setting(episode, saved), columns=columns)
    turns = tuple(map(read_turn, saved["turns"]))
    if _comparable(turns_chat(turns)) != _comparable(row.get("messages")):
        return replace(episode, thinking=episode.thinking or saved["thinking"])
    return replace(episode, turns=turns, thinking=saved["thinking"], response=None)


def _comparable(messages: Any) -> Any:
    """Parquet gives every message every key, with nulls."""
    return json.loads(to_json(messages), object_hook=_without_nulls)


def _without_nulls(fields: Row) -> Row:
    return {name: value for name, value in fields.items() if value is not None}
