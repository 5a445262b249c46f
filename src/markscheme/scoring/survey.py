"""With no rubric given: the one that a file's rows call for.

A number or a letter may answer a question of any kind, so the rest of the file decides. A file of
one kind gets that kind's preset, and only a mixed one is sorted row by row.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, cast

from markscheme.checkers.golds import answer_in, shape_of
from markscheme.parsers.json_numbers import as_written
from markscheme.parsers.transcripts.conversation import schemas_in
from markscheme.rewards.kinds import BY_GOLD, ByKind, Kind, has_options, kinds_of
from markscheme.rewards.loading import load_rubric
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.reading.columns import own_columns
from markscheme.scoring.reading.inputs import Input
from markscheme.scoring.reading.records import Row, RowError, get, has
from markscheme.types import Episode, SetupError

_PRESETS: dict[Kind, str] = {"math": "math", "text": "qa", "choice": "choice"}
_AT_HOME = {"math": ("math", "number"), "text": ("words", "number"), "choice": ()}
"""The shapes of gold that a file of each kind is expected to have."""
_YES_OR_NO = ("yes", "no", "true", "false")
_STRAYS = 0.1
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
    census = _Census(alike)
    for row, episode in _problems(table):
        census.add(row, episode)
    if alike and not census.is_mixed:
        return alike._replace(told=alike.told + census.overruled())
    if not census.kinds:
        return Choice(table, auto, "auto") if always_sorts else _alike(opened(None))
    # Without the kinds that wait on a sandbox, the rest is scored in several processes.
    sorter = cast(ByKind, auto.given[0])
    cases = {kind: reward for kind, reward in sorter.cases.items() if kind in census.kinds}
    return Choice(table, Rubric(replace(sorter, cases=cases)), f"auto ({', '.join(cases)})")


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


def _problems(table: Input) -> Iterator[tuple[Row, Episode]]:
    """Every row, since mixed files are often made by putting one data set after another."""
    for record in table.records():
        with suppress(RowError):
            row = record.row()
            gold = as_written(get(row, own_columns(row, table.columns).gold))
            yield row, Episode((), gold=gold, columns=row, tools=schemas_in(None, None, row))


class _Census:
    """The kinds in a file, and how well the preset `alike` would serve all of it."""

    def __init__(self, alike: Choice | None) -> None:
        self.alike = alike
        self.kinds = Counter[Kind]()
        self.rows = self.strays = self.misfits = 0
        self.spare = Counter[Kind]()
        """Of the rows that have a short answer as well as tests or the like."""

    def add(self, row: Row, episode: Episode) -> None:
        if not (kinds := kinds_of(episode)):
            return
        self.rows += 1
        for kind in kinds:
            self.kinds[kind] += 1
        if self.alike is None:
            return
        if len(kinds) > 1 and kinds[-1] in BY_GOLD:
            self.spare[kinds[0]] += 1
        usual, gold, column = self.alike.kind, episode.gold, str(self.alike.table.columns.gold)
        if kinds[-1] not in BY_GOLD or not has(row, column):
            self.misfits += 1
        elif shape_of(get(row, column)) == "unusable":  # its gold is in another column
            self.strays += 1
        elif kinds[-1] != usual:
            if _needs_its_own(kinds[-1], episode):
                self.misfits += 1
            elif shape_of(gold) not in _AT_HOME[usual]:
                self.strays += answer_in(gold).lower() not in _YES_OR_NO or usual == "choice"

    @property
    def is_mixed(self) -> bool:
        return self.misfits > self.spare.total() or self.strays > _STRAYS * self.rows

    def overruled(self) -> str:
        return "".join(f" (give --rubric {kind} to check that instead)" for kind in self.spare)


def _needs_its_own(kind: Kind, row: Episode) -> bool:
    """No other checker reads options, or takes a list for aliases."""
    if kind == "choice":
        return has_options(row)
    return kind == "text" and isinstance(row.gold, list | dict)
