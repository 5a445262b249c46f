"""With no rubric given: the one that a file's rows call for.

A number or a letter may answer a question of any kind, so the rest of the file decides. A file of
one kind gets that kind's preset, and only a mixed one is sorted row by row.
"""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, cast

from markscheme.checkers.golds import answer_in, is_text, shape_of
from markscheme.checkers.text.aliases import listed_aliases
from markscheme.parsers.columns import plain_name
from markscheme.parsers.json_numbers import as_written
from markscheme.parsers.transcripts.conversation import schemas_in
from markscheme.rewards.kinds import (
    BY_GOLD,
    ByKind,
    Kind,
    has_options,
    is_bare,
    kinds_of,
    structures_in,
)
from markscheme.rewards.loading import load_rubric
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.reading.columns import Columns, gold_column, with_extra_info
from markscheme.scoring.reading.inputs import Input
from markscheme.scoring.reading.records import Row, RowError, get, has
from markscheme.types import Episode, SetupError

_PRESETS: dict[Kind, str] = {"math": "math", "text": "qa", "choice": "choice"}
_AT_HOME = {"math": ("math", "number"), "text": ("words", "number"), "choice": ("letter",)}
"""The shapes of gold that a file of each kind is expected to have."""
_YES_OR_NO = ("yes", "no", "true", "false")
_IN_FULL = 500
_STRAYS = 0.15
"""The share of other golds, such as "even" among math problems, that makes a file mixed."""


class Choice(NamedTuple):
    table: Input
    rubric: Rubric
    told: str = ""
    kind: str = ""
    """That of every row, where the rubric does not sort them."""


def choose(opened: Callable[[Rubric | None], Input], always_sorts: bool) -> Choice:
    """`opened` finds the file's columns for a rubric, or for one that needs a gold."""
    auto = load_rubric("auto")
    try:
        table = opened(auto)
    except SetupError:  # such as when the responses are in `outputs`, which code keeps for tests
        if always_sorts:
            raise
        return _alike(opened(None))
    alike = None
    with suppress(SetupError):
        alike = None if always_sorts else _alike(opened(None))
    census = _Census(table.columns, alike)
    for record in table.records():  # a mix may be one data set after another, so all count
        with suppress(RowError):
            census.add(record.row())
    if alike and not census.is_mixed:
        others = (f" (for its {kind}, give --rubric {kind})" for kind in census.beside_answers)
        return alike._replace(told=alike.told + "".join(others))
    if not (always_sorts or census.structured or census.sampled):
        return _alike(opened(None))  # which says that there is no gold
    if alike and "code" not in census.structured:
        table.columns = replace(table.columns, response=alike.table.columns.response)
    # Without the kinds that wait on a sandbox, the rest is scored in several processes.
    sorter, kinds = cast(ByKind, auto.given[0]), {*BY_GOLD, *census.structured}
    cases = {kind: reward for kind, reward in sorter.cases.items() if kind in kinds}
    return Choice(table, Rubric(replace(sorter, cases=cases)), "auto")


def _alike(table: Input) -> Choice:
    """Going by most of the first rows' golds."""
    shapes = Counter(_shape(get(row, table.columns.gold), "choices" in row) for row in table.sample)
    either = shapes["number"] + shapes["letter"]  # a year or a letter answers trivia too
    kind: Kind = "text" if shapes["words"] > shapes["math"] + either / 2 else "math"
    if shapes["letter"] > 0.9 * (shapes.total() - shapes["unusable"]):
        kind = "choice"
    return Choice(table, load_rubric(_PRESETS[kind]), _PRESETS[kind], kind)


def _shape(gold: object, has_choices: bool) -> str:
    shape = shape_of(gold)
    if has_choices and shape != "unusable" and not isinstance(gold, dict):
        if type(gold) is int or not answer_in(gold).isdigit():
            return "letter"
    return shape


class _Census:
    """What is in a file, and how well the preset `alike` would serve all of it."""

    def __init__(self, columns: Columns, alike: Choice | None) -> None:
        self.columns, self.alike = columns, alike
        self.structured = set[Kind]()
        self.beside_answers = Counter[Kind]()
        """Tests and the like in rows that have a short answer too, which `alike` can score."""
        self.rows = self.misfits = 0
        """Misfits are the rows that it cannot score at all."""
        self.sampled = self.strays = 0
        """Estimates of the rows with a usable gold, and of those whose gold is of another kind."""
        self._random = random.Random(0)

    def add(self, row: Row) -> None:
        self.rows += 1
        column, cells = gold_column(row, self.columns), with_extra_info(row)
        gold = as_written(get(row, column))
        is_usual = self.alike and column == self.alike.table.columns.gold and is_bare(gold, cells)
        if not (is_usual or self._add_unusual(column, _problem(gold, cells))):
            return
        # Reading a gold is slow, so further into a file one row stands for several.
        weight = 1 + self.rows // _IN_FULL
        if self._random.random() * weight < 1 and (kinds := kinds_of(_problem(gold, cells))):
            self.sampled += weight
            if self.alike and _is_stray(self.alike, cells, kinds[-1]):
                self.strays += weight

    def _add_unusual(self, column: str | None, episode: Episode) -> bool:
        """False if the row has nothing to be checked against."""
        if structures := structures_in(episode):
            self.structured.update(structures)
            if kinds_of(episode) == structures:
                self.misfits += 1
            else:
                self.beside_answers[structures[0]] += 1
        elif episode.gold is None or (self.alike and _stands_in(column, self.alike)):
            return False
        elif self.alike and _needs_more(self.alike, episode):
            self.misfits += 1
        return True

    @property
    def is_mixed(self) -> bool:
        return self.misfits > self.beside_answers.total() or self.strays > _STRAYS * self.sampled


def _problem(gold: Any, cells: Row) -> Episode:
    return Episode((), gold=gold, columns=cells, tools=schemas_in(None, None, cells))


def _stands_in(column: str | None, alike: Choice) -> bool:
    """A worked solution where the gold is missing is a hole in the data, and no other kind."""
    return column != alike.table.columns.gold and plain_name(column or "") == "solution"


def _needs_more(alike: Choice, row: Episode) -> bool:
    """It keeps its gold elsewhere, or has options or aliases that the preset would not read."""
    if not has(row.columns, str(alike.table.columns.gold)):
        return True
    if alike.kind != "choice" and has_options(row):
        return True
    aliases = [] if alike.kind == "text" else listed_aliases(row.gold)
    return any(map(is_text, aliases)) or (alike.kind != "text" and isinstance(row.gold, dict))


def _is_stray(alike: Choice, row: Mapping[str, Any], kind: Kind) -> bool:
    gold = get(row, alike.table.columns.gold)
    if (shape := shape_of(gold)) == "unusable":  # so it has one in another column
        return True
    is_yes_or_no = alike.kind != "choice" and answer_in(gold).lower() in _YES_OR_NO
    return kind != alike.kind and shape not in _AT_HOME[alike.kind] and not is_yes_or_no
