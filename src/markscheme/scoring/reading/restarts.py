"""Ids that start again in each shard or task, and so do not tell one problem from another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from markscheme.parsers.json_numbers import as_written
from markscheme.scoring.reading.columns import own_columns
from markscheme.scoring.reading.inputs import Input
from markscheme.scoring.reading.problems import key_of
from markscheme.scoring.reading.records import RowError, get, label

_WATCHED = 200
"""The ids at the top of each file. Any that start again will come back to these."""
_SLIPS = 0.1
"""The share of returning ids that may differ by a slip, such as a gold that was corrected."""


class _Use(NamedTuple):
    file: int
    prompt: str
    gold: str


def ids_restart(tables: Sequence[Input], is_named: bool) -> bool:
    """If the user has named the column, as to pool two wordings, only the golds can show it."""
    first: dict[str, _Use] = {}
    returning, reused = set[str](), set[str]()
    for file, table in enumerate(tables):
        for number, (name, use) in enumerate(_uses(file, table, len(tables) > 1)):
            if name in first:
                returning.add(name)
                if _is_another_problem(first[name], use, is_named):
                    reused.add(name)
            elif number < _WATCHED:
                first[name] = use
    return len(reused) > _SLIPS * len(returning)


def shard_of(table: Input) -> str:
    """Its first golds name a shard alike in any order of files, and in another model's run."""
    golds = (get(row, own_columns(row, table.columns).gold) for row in table.sample)
    return key_of("\n".join(str(as_written(gold)) for gold in golds))


def _is_another_problem(first: _Use, later: _Use, is_named: bool) -> bool:
    is_elsewhere, has_other_gold = first.file != later.file, first.gold != later.gold
    if first.prompt and later.prompt:
        return first.prompt != later.prompt and (has_other_gold or (is_elsewhere and not is_named))
    return is_elsewhere and has_other_gold


def _uses(file: int, table: Input, has_others: bool) -> Iterator[tuple[str, _Use]]:
    has_prompts = own_columns(table.sample[0], table.columns).prompt is not None
    if table.columns.group and has_prompts:
        records = table.records()  # the shards may have been joined
    elif has_others and not has_prompts:
        records = islice(table.records(), _WATCHED)
    else:
        return
    for record in records:
        with suppress(RowError):
            row = record.row()
            columns = own_columns(row, table.columns)
            prompt, gold = get(row, columns.prompt) or "", as_written(get(row, columns.gold))
            name = label(get(row, columns.group)) or f"line {record.line}"
            yield name, _Use(file, str(prompt), str(gold))
