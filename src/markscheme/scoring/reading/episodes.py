"""Turn one record into episodes: one for each sample that its response column holds."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple

from markscheme.parsers.json_numbers import as_written
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.rewards.kinds import KindError
from markscheme.rewards.rubric import Rubric
from markscheme.scoring import rollouts
from markscheme.scoring.reading.columns import Columns, own_columns, with_extra_info
from markscheme.scoring.reading.formats.flattened import KEY
from markscheme.scoring.reading.problem_keys import problem_key
from markscheme.scoring.reading.records import Record, Row, RowError, get, lookup
from markscheme.types import Episode, SetupError

_BATCH_STOP_REASONS = ("response.body.incomplete_details.reason", "result.message.stop_reason")
_OUT_OF_TOKENS = ("length", "max_output_tokens", "max_tokens")
_CHOICE = re.compile(r".*choices\W+\d+\]?\.")


class ReadRow(NamedTuple):
    row: Row
    episodes: list[Episode]
    """One for each sample in the row."""
    kind: str
    """Such as "math" or "code". Empty unless the rubric sorts rows into kinds."""


def read_episodes(record: Record, columns: Columns, rubric: Rubric, scope: str = "") -> ReadRow:
    """Raises `RowError`. `scope` is as for `problem_key`."""
    row = cells = record.row()
    if rubric.sorts_rows:
        columns, cells = own_columns(row, columns), with_extra_info(row)
    path = columns.response or ""
    response = _required(row, path) if path else ""
    if columns.gold and rubric.needs_gold:
        gold = as_written(_required(row, columns.gold))
    else:
        gold = as_written(get(row, columns.gold))
    samples = response if _holds_samples(response, path) else [response]
    try:
        prompt = get(row, columns.prompt)
        if not prompt or not isinstance(prompt, (str, list)):
            prompt = None
        details = {"prompt": prompt, "gold": gold, "columns": cells, **rubric.reading}
        details["group"] = problem_key(row, record.line, columns.group, prompt, gold, scope)
        if len(samples) == 1:
            details |= _measurements(row)
        episodes = [read_episode(_as_response(sample), **details) for sample in samples]
        # Most rows can have no finish reason, and looking for one is slow.
        if "finish_reason" in row or "choices" in path or not isinstance(samples[0], str):
            episodes = [_with_stop(episode, row, path, n) for n, episode in enumerate(episodes)]
        if KEY in row and path == rollouts.COLUMNS["response"]:
            episodes = [rollouts.as_played(episode, row) for episode in episodes]
        return ReadRow(row, episodes, rubric.row_kind(episodes[0]))
    except KindError as error:
        raise RowError(str(error)) from None
    except SetupError:
        raise
    except (TypeError, ValueError, AttributeError, KeyError, RecursionError) as error:
        raise RowError(f"cannot read the response in {columns.response!r}: {error}") from None


def _required(row: Row, column: str) -> Any:
    try:
        return lookup(row, column)
    except KeyError:
        message = f"no column {column!r}"
        failure = row.get("error") or get(row, "response.body.error") or get(row, "result.error")
        if failure:
            message += f"; the request failed: {failure!s:.200}"
        elif len(row) == 1:  # such as a footnote or a Markdown fence under a table
            message += f"; the row holds only {next(iter(row.values()))!r:.60}"
        raise RowError(message) from None


def _holds_samples(response: Any, path: str) -> bool:
    """A list of messages is one episode; a list of anything else is several."""
    if not isinstance(response, list) or not response:
        return False
    return "*" in path or not isinstance(response[0], dict)


def _as_response(sample: Any) -> Any:
    if sample is None:
        return ""
    return str(sample) if isinstance(sample, (int, float)) else sample


def _measurements(row: Row) -> Row:
    """The token count and tool spans that a trainer recorded.

    Their types are checked, since other files use these column names for other things.
    """
    found: Row = {}
    tokens, spans = row.get("tokens"), row.get("tool_spans")
    if type(tokens) is int:
        found["tokens"] = tokens
    if type(spans) is list and all(type(span) is list for span in spans):
        found["tool_spans"] = spans
    return found


def _with_stop(episode: Episode, row: Row, response_path: str, sample: int) -> Episode:
    """The episode, marked as cut short if the row says that the model ran out of tokens."""
    path = response_path.replace("*", str(sample))
    # The reason may be a column, lie within the response, or lie in the choice that holds that.
    prefixes = ("", f"{path}.choices.0.", *_CHOICE.findall(path))
    for place in (*(f"{prefix}finish_reason" for prefix in prefixes), *_BATCH_STOP_REASONS):
        reason = get(row, place)
        if isinstance(reason, list):  # a scored row keeps one sample, but the reasons of all
            reason = dict(enumerate(reason)).get(get(row, f"{KEY}.sample") or sample)
        if reason in _OUT_OF_TOKENS and episode.turns:
            *earlier, last = episode.turns
            return replace(episode, turns=(*earlier, replace(last, stop="max_tokens")))
    return episode
