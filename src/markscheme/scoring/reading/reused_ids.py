"""Notice ids that start again in each shard or task, so that one id names several problems."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from markscheme.parsers.json_numbers import as_written
from markscheme.scoring.reading.columns import own_columns
from markscheme.scoring.reading.inputs import Input
from markscheme.scoring.reading.problem_keys import key_of
from markscheme.scoring.reading.records import RowError, get, label

_WATCHED_IDS = 200
"""Only so many ids at the top of each file are kept. Ids that start again come back to these."""
_TOLERATED = 0.1
"""The share of repeated ids that may differ by accident, as where a gold was corrected."""


class _Occurrence(NamedTuple):
    file: int
    prompt: str
    gold: str


def ids_restart(tables: Sequence[Input], is_named: bool) -> bool:
    """Whether the same id stands for different problems.

    `is_named` says that the user chose the id column, perhaps to pool two wordings of the same
    problems. Then a different prompt proves nothing unless the gold differs too.
    """
    first: dict[str, _Occurrence] = {}
    repeated, conflicting = set[str](), set[str]()
    for file, table in enumerate(tables):
        for number, (row_id, found) in enumerate(_occurrences(file, table, len(tables) > 1)):
            if row_id in first:
                repeated.add(row_id)
                if _is_another_problem(first[row_id], found, is_named):
                    conflicting.add(row_id)
            elif number < _WATCHED_IDS:
                first[row_id] = found
    return len(conflicting) > _TOLERATED * len(repeated)


def shard_of(table: Input) -> str:
    """A hash of a shard's first golds, so it is the same in any order of files, for any model."""
    golds = (get(row, own_columns(row, table.columns).gold) for row in table.sample)
    return key_of("\n".join(str(as_written(gold)) for gold in golds))


def _is_another_problem(first: _Occurrence, later: _Occurrence, is_named: bool) -> bool:
    other_file, other_gold = first.file != later.file, first.gold != later.gold
    if not (first.prompt and later.prompt):
        return other_file and other_gold
    if first.prompt == later.prompt:
        return False
    return other_gold or (other_file and not is_named)


def _occurrences(file: int, table: Input, several_files: bool) -> Iterator[tuple[str, _Occurrence]]:
    has_prompts = own_columns(table.sample[0], table.columns).prompt is not None
    if table.columns.group and has_prompts:
        records = table.records()  # all of them, since shards may have been joined into one file
    elif several_files and not has_prompts:
        records = islice(table.records(), _WATCHED_IDS)
    else:
        return
    for record in records:
        with suppress(RowError):
            row = record.row()
            columns = own_columns(row, table.columns)
            prompt, gold = get(row, columns.prompt) or "", as_written(get(row, columns.gold))
            row_id = label(get(row, columns.group)) or f"line {record.line}"
            yield row_id, _Occurrence(file, str(prompt), str(gold))
