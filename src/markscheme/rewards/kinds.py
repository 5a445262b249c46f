"""Tell which kind of problem a row holds, such as math or code, and route it by that."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import lru_cache
from numbers import Integral
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from markscheme.checkers.calls import rows as calls
from markscheme.checkers.code import rows as code
from markscheme.checkers.golds import is_short_answer, is_text, options_for, shape_of
from markscheme.checkers.instructions import rows as instructions
from markscheme.checkers.text.aliases import listed_aliases
from markscheme.parsers.answers.markers import is_marker
from markscheme.parsers.columns import cells_of, plain_name
from markscheme.parsers.plain import plain_items
from markscheme.rewards import sql
from markscheme.rewards.base import Reward
from markscheme.rewards.combine import Member, Router
from markscheme.settings import settings
from markscheme.types import Episode, SetupError

Kind: TypeAlias = Literal["math", "text", "choice", "code", "sql", "instructions", "calls"]
BY_GOLD = ("math", "text", "choice")

# For each kind that takes more than a gold: the columns that it reads, and whether a row is one.
_STRUCTURED: dict[Kind, tuple[Sequence[str], Callable[[Episode], bool]]] = {
    "code": ((*code.TESTS, "base_input"), lambda row: code.holds_tests(row.columns, row.gold)),
    "sql": (sql.DATABASES, lambda row: sql.holds_query(row.columns, row.gold)),
    "instructions": (
        instructions.COLUMNS,
        lambda row: instructions.holds_instructions(row.columns, row.gold),
    ),
    "calls": (calls.COLUMNS, lambda row: calls.holds_calls(row.columns, row.gold, row.tools)),
}
COLUMNS = frozenset(name for names, _ in _STRUCTURED.values() for name in names)
_OPTIONS = ("choices", "options")


class KindError(SetupError):
    """A row fits no kind, or two."""


def kinds_of(row: Episode) -> list[Kind]:
    """Every kind that the row fits. Beside tests or the like, only a short gold adds a kind."""
    if (kinds := structures_in(row)) and not _is_answer(row, kinds):
        return kinds
    return kinds + _kinds_by_gold(row)


def structures_in(row: Episode) -> list[Kind]:
    """The kinds that the row fits by holding tests, a query, instructions or calls."""
    names, is_packed = _known_columns(tuple(row.columns)), _may_be_packed(row.gold)
    if not names and not is_packed:  # as most rows are, which spares them the readers below
        return []
    return [
        kind
        for kind, (columns, holds) in _STRUCTURED.items()
        if (is_packed or not names.isdisjoint(columns)) and holds(row)
    ]


def is_bare(gold: Any, columns: Mapping[str, Any]) -> bool:
    """A quick test that a row has one plain gold, and no aliases, options, tests or the like."""
    is_one = isinstance(gold, str | int | float) and not _may_be_packed(gold)
    return is_one and not _known_columns(tuple(columns))


def _may_be_packed(gold: Any) -> bool:
    """Whether the gold itself may hold tests or calls: as JSON, tags, asserts or zlib ("eJ")."""
    if isinstance(gold, list) and gold:
        return any(map(_may_be_packed, gold))
    if isinstance(gold, str):
        return gold.lstrip().startswith(("[", "{", "<", "eJ")) or "assert" in gold or "</" in gold
    return not isinstance(gold, int | float)


def has_options(row: Episode) -> bool:
    if _known_columns(tuple(row.columns)).isdisjoint(_OPTIONS):
        return False
    cells = cells_of(row.columns)
    is_whole = isinstance(row.gold, Integral)
    choices = options_for(row.gold, cells.get("choices"), is_sure=is_whole)
    return bool(choices or options_for(row.gold, cells.get("options")))


@lru_cache(maxsize=256)
def _known_columns(names: tuple[Any, ...]) -> frozenset[str]:
    """The names that some kind reads, except `ground_truth`, which is usually just the gold."""
    plain = frozenset(plain_name(str(name)) for name in names)
    return (plain & COLUMNS.union(_OPTIONS)) - {"ground_truth"}


def _is_answer(row: Episode, kinds: list[Kind]) -> bool:
    """Whether the gold is a short answer of its own, and not the row's query, test or call."""
    if not is_short_answer(row.gold):
        return False
    if "sql" in kinds:
        return not sql.is_query(row.gold)
    if "code" in kinds:
        return not code.holds_tests({}, row.gold)
    return "calls" not in kinds or "(" not in str(row.gold)


def _kinds_by_gold(row: Episode) -> list[Kind]:
    if has_options(row):
        return ["choice"]
    if is_text(gold := plain_items(row.gold), row.prompt):
        return ["text"]
    if (shape := shape_of(gold)) == "unusable":
        return []
    return ["choice" if shape == "letter" else "math"]


def _is_error_marker(gold: Any) -> bool:
    """Whether the gold is like `#N/A`. Such a row should abstain, and not stop the run."""
    return any(map(is_marker, listed_aliases(gold) or [str(gold)]))


@settings
class ByKind(Router):
    """Score each row with the reward that `cases` gives for its kind.

    The kinds are "math", "text", "choice", "code", "sql", "instructions" and "calls", and a row's
    is told from its columns and its gold. A row that fits no kind, or two, or one with no case,
    stops the run.

    >>> rubric = Rubric(ByKind({"math": MathAnswer(), "text": TextAnswer()}))
    >>> rubric.score("2/4", gold="0.5").reward, rubric.score("Oslo", gold="Oslo").reward
    (1.0, 1.0)
    """

    cases: Annotated[dict[Kind, Member], Field(min_length=1)] = field(kw_only=False)

    @property
    def members(self) -> Sequence[Reward]:
        return list(self.cases.values())

    def mapped(self, change: Callable[[Reward], Reward]) -> Reward:
        return replace(self, cases={kind: change(own) for kind, own in self.cases.items()})

    def required(self) -> Iterator[Reward]:
        yield self

    @property
    def sorts_rows(self) -> bool:
        return True

    def row_kind(self, episode: Episode) -> str:
        return self.key_of(episode)

    def key_of(self, episode: Episode) -> Kind:
        kinds = kinds_of(episode)
        if len(kinds) == 1 and kinds[0] in self.cases:
            return kinds[0]
        if not kinds and _is_error_marker(episode.gold):
            for kind in self.cases:
                if kind in BY_GOLD:
                    return kind
        fault = "has no usable gold, tests, query, instructions or calls, so it fits no kind"
        if len(kinds) == 1:
            fault = f"is of the kind {kinds[0]}, for which the rubric has no case"
        elif kinds:
            fault = f"fits both {kinds[0]} and {kinds[1]}"
        named = f" that asks {episode.prompt[:60]!r}" if episode.prompt else ""
        columns = ", ".join(map(str, cells_of(episode.columns))) or "none"
        raise KindError(f"the row{named} {fault}. Its filled columns: {columns:.400}")

    def reward_for(self, value: Any) -> Reward:
        return self.cases[value]
