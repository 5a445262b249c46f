"""A config's rows, each with its prompt under `prompt` and its gold under `gold`."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

from markscheme.rewards.rubric import Rubric
from markscheme.rl.config import Config, Rows
from markscheme.scoring.reading.columns import (
    Columns,
    find_columns,
    names_to_expect,
    own_columns,
    with_extra_info,
)
from markscheme.scoring.reading.records import Row, get
from markscheme.scoring.reading.sources import HUB, Source, find_sources
from markscheme.settings import import_object
from markscheme.types import Episode, SetupError


def load_problems(source: Rows, config: Config, rubric: Rubric, added: Row) -> list[Row]:
    """Read the rows, and refuse any that the rubric could not score.

    `added` has the columns that each episode will get later, such as `step`.
    """
    data = config.data
    rows = load_rows(source, config.folder, data.gold, data.prompt)
    where = source if isinstance(source, str) else "the data"
    if not rows or not all(isinstance(row, dict) for row in rows):
        raise SetupError(f"{where} must hold at least one row, each with named columns")
    custom = config.environment.custom  # it may give the prompt, and set any column
    needs, by_row = [], rubric.sorts_rows
    if not custom:
        needs = ["gold", "prompt"] if rubric.needs_gold else ["prompt"]
    try:
        given = Columns(gold=data.gold, prompt=data.prompt)
        columns = find_columns(rows[:200], given, needs, by_row=by_row)
    except SetupError as error:
        raise SetupError(f"{where}: {str(error).replace('--', 'data.')}") from None
    problems = []
    for row in rows:
        own = columns
        if by_row:
            own, row = own_columns(row, columns), with_extra_info(row)
        problems.append({**row, "prompt": get(row, own.prompt), "gold": get(row, own.gold)})
    if not custom:
        if empty := [n for n, problem in enumerate(problems, 1) if not problem["prompt"]]:
            raise SetupError(f"{where}: row {empty[0]} has no prompt")
        rubric.check_columns(Episode((), columns=added | row) for row in problems)
        rubric.check_rows(
            (f"{where}: row {n}", empty_episode(row, rubric)) for n, row in enumerate(problems, 1)
        )
    return problems


def empty_episode(problem: Row, rubric: Rubric) -> Episode:
    """The problem with no response, for asking the rubric how it would be scored."""
    return rubric.read("", gold=problem["gold"], columns=problem)


def files_of(source: Rows | None, folder: Path) -> list[Source]:
    """The files that `source` names. A list of rows or a `module:object` has none."""
    if not isinstance(source, str):
        return []
    if source.startswith(HUB):
        return find_sources([source])
    if ":" in source and source.rpartition(":")[2].isidentifier():
        return []
    return find_sources([folder / Path(source).expanduser()])


def load_rows(source: Rows, folder: Path, *columns: str | None) -> list[Any]:
    """`columns` are any that the config names, without which a table may be misread."""
    if not isinstance(source, str):
        return source
    if files := files_of(source, folder):
        rows = [row for file in files for row in file.rows(names_to_expect(*columns))]
        for file in files:
            for note in file.notes:
                logging.getLogger("markscheme.rl").warning(note)
        return rows
    found = import_object(source, folder)
    try:
        return list(found() if callable(found) else found)
    except Exception as error:
        raise SetupError(f"cannot get rows from {source}: {error!r}") from error
