"""Which columns hold the response, the gold and the rest."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from markscheme.parsers.columns import USUAL, cells_of, is_filled, plain_name
from markscheme.rewards.kinds import structures_in
from markscheme.scoring.reading.ambiguous_columns import agree, could_be_gold, could_be_response
from markscheme.scoring.reading.layouts import layout_of
from markscheme.scoring.reading.records import Row, get, has
from markscheme.settings import check_known
from markscheme.types import Episode, SetupError


class NoColumnError(SetupError):
    """No column was found for a role that is needed, such as the gold."""


@dataclass(frozen=True, slots=True)
class Columns:
    """Each is a column's name, or a path such as `doc.answer`. None is found from the rows."""

    response: str | None = None
    gold: str | None = None
    prompt: str | None = None
    group: str | None = None
    """What the samples of one problem share."""

    @property
    def given(self) -> dict[str, str]:
        return {role: name for role in USUAL if (name := getattr(self, role))}


IDS = (
    *("custom_id", "id", "idx", "uid", "unique_id"),
    *("doc_id", "problem_id", "question_id", "task_id"),
)
KNOWN_NAMES = frozenset(IDS).union(*(line.split() for tiers in USUAL.values() for line in tiers))

_LABEL = "label"
"""A `label` may be someone's verdict, so in a mixed file it is the gold only as a last resort."""


def names_to_expect(*given: str | None) -> frozenset[str]:
    """The usual names and those that the user gave. A table's header and golds are read by them."""
    return KNOWN_NAMES.union(plain_name(name) for name in given if name)


def find_columns(
    rows: Sequence[Row],
    given: Columns,
    needs: Sequence[str],
    references: Collection[str] = (),
    by_row: bool = False,
) -> Columns:
    """Choose each role's column: the given one, or the layout's, or one that has a usual name.

    Args:
        needs: The roles for which a column must be found.
        references: Columns that a response is checked against, such as a program's `outputs`.
            None of them is taken for the response, whatever its name.
        by_row: The rows may be of several kinds, so a gold or a prompt that is found only by its
            name is left as None, for `own_columns` to find in each row.
    """
    names = list(dict.fromkeys(name for row in rows for name in row))
    for role, name in given.given.items():
        if not any(has(row, name) for row in rows):
            check_known(name, names, f"--{role}: there is no column")
    reference_names = {name for name in names if plain_name(name) in references}
    fixed = {**layout_of(rows).columns, **given.given}
    found = dict(fixed)
    for role in USUAL:
        if role in found or (role == "response" and role not in needs):
            continue
        taken = set(found.values())
        if role == "response":
            taken |= reference_names
        if usual := _usual_column(rows, role, taken, by_row):
            found[role] = usual
    if "response" in needs and "response" not in found and "gold" in found:
        answers = [name for name in names if plain_name(name) == "answer" and name != found["gold"]]
        if answers:
            found["response"] = answers[0]
    for role in needs:
        if role not in found:
            raise NoColumnError(
                f"no {role} column among {', '.join(names[:20])}; name it with --{role}"
            )
    unused = [name for name in names if name not in found.values() and name not in reference_names]
    for role, could_be in (("response", could_be_response), ("gold", could_be_gold)):
        if role in found and role not in fixed and (role in needs or by_row):
            for other in unused:
                if could_be(rows, found[role], other):
                    raise _ambiguous(role, found[role], other)
    columns = Columns(**found)
    if by_row:
        gold = columns.gold if plain_name(columns.gold or "") == _LABEL else fixed.get("gold")
        return replace(columns, gold=gold, prompt=fixed.get("prompt"))
    return columns


def with_extra_info(row: Row) -> Row:
    """The row with the fields of verl's `extra_info` as columns, as verl's adapter reads it."""
    extra = row.get("extra_info")
    return cells_of(extra) | row if isinstance(extra, dict) else row


def own_columns(row: Row, columns: Columns) -> Columns:
    """The columns of one row of a mixed file, where the gold's and prompt's names may vary."""
    prompt = columns.prompt or _first_filled(row, _candidates(tuple(row), columns, "prompt"))
    return Columns(columns.response, gold_column(row, columns), prompt, columns.group)


def gold_column(row: Row, columns: Columns) -> str | None:
    if gold := columns.gold:
        if plain_name(gold) != _LABEL:
            return gold
        if is_filled(get(row, gold)) and not structures_in(Episode((), columns=row)):
            return gold
    return _first_filled(row, _candidates(tuple(row), columns, "gold"))


@lru_cache(maxsize=512)
def _candidates(names: tuple[str, ...], columns: Columns, role: str) -> list[str]:
    """Those of a row's columns that have a usual name for the role, likeliest first."""
    usual = _as_spelled(" ".join(USUAL[role]), {plain_name(name): name for name in names})
    taken = columns.given.values()
    return [name for name in usual if name not in taken and plain_name(name) != _LABEL]


def _as_spelled(usual: str, spellings: Mapping[str, str]) -> list[str]:
    """Those of the usual names that the rows have, spelt as there: `Gold-Answer`."""
    return [spellings.get(name, name) for name in usual.split() if name.split(".")[0] in spellings]


def _first_filled(row: Row, names: Sequence[str]) -> str | None:
    for name in names:
        if is_filled(get(row, name)):
            return name
    return None


def _usual_column(
    rows: Sequence[Row], role: str, taken: Collection[str], by_row: bool
) -> str | None:
    """The likeliest by its name. Raises if another is as likely and holds something else."""
    spellings = {plain_name(name): name for row in rows for name in row}
    for equally_likely in USUAL[role]:
        names = _as_spelled(equally_likely, spellings)
        present = [name for name in names if name not in taken and any(has(r, name) for r in rows)]
        filled = [name for name in present if any(get(r, name) not in (None, "") for r in rows)]
        present = filled or present
        for other in present[1:]:
            pairs = [(get(row, present[0]), get(row, other)) for row in rows]
            if by_row and role in ("gold", "prompt"):
                pairs = [pair for pair in pairs if all(map(is_filled, pair))]
            if pairs and not agree(pairs, role):
                raise _ambiguous(role, present[0], other)
        if present:
            return present[0]
    return None


def _ambiguous(role: str, one: str, other: str) -> SetupError:
    return SetupError(f"the {role} could be {one!r} or {other!r}; choose with --{role}")
