"""Choose a rubric from a file's rows, when the user has given none.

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
"""So many rows have their golds read. Later ones are sampled."""
_STRAYS = 0.15
"""The share of other golds, such as "even" among math problems, that makes a file mixed."""


class Plan(NamedTuple):
    """How one file is to be scored."""

    table: Input
    rubric: Rubric
    chosen: str = ""
    """The preset's name, if we chose it."""
    kind: str = ""
    """The kind of all its rows, unless the rubric goes row by row."""


def choose_rubric(opened: Callable[[Rubric | None], Input], always_sorts: bool) -> Plan:
    """One preset if the file is of one kind and not `always_sorts`, and otherwise `auto`.

    `opened(rubric)` finds the file's columns for that rubric; with None, for any that needs a gold.
    """
    auto = load_rubric("auto")
    try:
        table = opened(auto)
    except SetupError:  # such as when the responses are in `outputs`, which code keeps for tests
        if always_sorts:
            raise
        return _one_preset(opened(None))
    preset = None
    if not always_sorts:
        with suppress(SetupError):
            preset = _one_preset(opened(None))
    census = _Census(table.columns, preset)
    for record in table.records():  # a mix may be one data set after another, so all count
        with suppress(RowError):
            census.add(record.row())
    if preset and not census.is_mixed:
        others = (f" (for its {kind}, give --rubric {kind})" for kind in census.beside_answers)
        return preset._replace(chosen=preset.chosen + "".join(others))
    if not (always_sorts or census.structured or census.sampled):
        return _one_preset(opened(None))  # which says that there is no gold
    if preset and "code" not in census.structured:
        table.columns = replace(table.columns, response=preset.table.columns.response)
    # Without the kinds that wait on a sandbox, the rest is scored in several processes.
    sorter, kinds = cast(ByKind, auto.given[0]), {*BY_GOLD, *census.structured}
    cases = {kind: reward for kind, reward in sorter.cases.items() if kind in kinds}
    return Plan(table, Rubric(replace(sorter, cases=cases)), "auto")


def _one_preset(table: Input) -> Plan:
    """The preset that suits most of the first rows' golds."""
    shapes = Counter(_shape(get(row, table.columns.gold), "choices" in row) for row in table.sample)
    either = shapes["number"] + shapes["letter"]  # a year or a letter answers trivia too
    kind: Kind = "text" if shapes["words"] > shapes["math"] + either / 2 else "math"
    if shapes["letter"] > 0.9 * (shapes.total() - shapes["unusable"]):
        kind = "choice"
    return Plan(table, load_rubric(_PRESETS[kind]), _PRESETS[kind], kind)


def _shape(gold: object, has_choices: bool) -> str:
    shape = shape_of(gold)
    if has_choices and shape != "unusable" and not isinstance(gold, dict):
        if type(gold) is int or not answer_in(gold).isdigit():
            return "letter"
    return shape


class _Census:
    """What is in a file, and how well one preset would serve all of it."""

    def __init__(self, columns: Columns, preset: Plan | None) -> None:
        self.columns, self.preset = columns, preset
        self.structured = set[Kind]()
        self.beside_answers = Counter[Kind]()
        """Tests and the like in rows that have a short answer too, which the preset can score."""
        self.rows = self.misfits = 0
        """Misfits are the rows that the preset cannot score at all."""
        self.sampled = self.strays = 0
        """Estimates of the rows with a usable gold, and of those whose gold is of another kind."""
        self._random = random.Random(0)

    def add(self, row: Row) -> None:
        self.rows += 1
        column, cells = gold_column(row, self.columns), with_extra_info(row)
        gold = as_written(get(row, column))
        is_usual = self.preset and column == self.preset.table.columns.gold and is_bare(gold, cells)
        if not (is_usual or self._add_unusual(column, _problem(gold, cells))):
            return
        # Reading a gold is slow, so further into a file one row stands for several.
        weight = 1 + self.rows // _IN_FULL
        if self._random.random() * weight < 1 and (kinds := kinds_of(_problem(gold, cells))):
            self.sampled += weight
            if self.preset and _is_stray(self.preset, cells, kinds[-1]):
                self.strays += weight

    def _add_unusual(self, column: str | None, episode: Episode) -> bool:
        """False if the row has nothing to be checked against."""
        if structures := structures_in(episode):
            self.structured.update(structures)
            if kinds_of(episode) == structures:
                self.misfits += 1
            else:
                self.beside_answers[structures[0]] += 1
        elif episode.gold is None or (self.preset and _stands_in(column, self.preset)):
            return False
        elif self.preset and _needs_more(self.preset, episode):
            self.misfits += 1
        return True

    @property
    def is_mixed(self) -> bool:
        return self.misfits > self.beside_answers.total() or self.strays > _STRAYS * self.sampled


def _problem(gold: Any, cells: Row) -> Episode:
    return Episode((), gold=gold, columns=cells, tools=schemas_in(None, None, cells))


def _stands_in(column: str | None, preset: Plan) -> bool:
    """A worked solution where the gold is missing is a hole in the data, and no other kind."""
    return column != preset.table.columns.gold and plain_name(column or "") == "solution"


def _needs_more(preset: Plan, row: Episode) -> bool:
    """It keeps its gold elsewhere, or has options or aliases that the preset would not read."""
    if not has(row.columns, str(preset.table.columns.gold)):
        return True
    if preset.kind != "choice" and has_options(row):
        return True
    aliases = [] if preset.kind == "text" else listed_aliases(row.gold)
    return any(map(is_text, aliases)) or (preset.kind != "text" and isinstance(row.gold, dict))


def _is_stray(preset: Plan, row: Mapping[str, Any], kind: Kind) -> bool:
    gold = get(row, preset.table.columns.gold)
    if (shape := shape_of(gold)) == "unusable":  # so it has one in another column
        return True
    is_yes_or_no = preset.kind != "choice" and answer_in(gold).lower() in _YES_OR_NO
    return kind != preset.kind and shape not in _AT_HOME[preset.kind] and not is_yes_or_no
