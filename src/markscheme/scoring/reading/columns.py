"""Which columns hold the response, the gold and the rest."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from markscheme.parsers.columns import USUAL, cells_of, is_filled, plain_name
from markscheme.rewards.kinds import structures_in
from markscheme.scoring.reading.ambiguous_columns import agree, fuller_responses, truer_golds
from markscheme.scoring.reading.layouts import layout_of
from markscheme.scoring.reading.records import Row, get, has
from markscheme.settings import check_known
from markscheme.types import Episode, SetupError


class NoColumnError(SetupError):
    """No column can have the role."""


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
"""As often someone's verdict as a gold, so in a mixed file it is one only if nothing else is."""


def find_columns(
    rows: Sequence[Row],
    given: Columns,
    needs: Sequence[str],
    references: Collection[str] = (),
    by_row: bool = False,
) -> Columns:
    """Those that are given, then those of the rows' layout, then those of a usual name.

    `references` are what a response is checked against, as a program's `outputs` are. With
    `by_row`, a gold or a prompt that is found by its name is left for `own_columns` to find.
    """
    names = list(dict.fromkeys(name for row in rows for name in row))
    for role, name in given.given.items():
        if not any(has(row, name) for row in rows):
            check_known(name, names, f"--{role}: there is no column")
    found = fixed = Columns(**{**layout_of(rows).columns, **given.given})
    for role in USUAL:
        if getattr(found, role) is None and (role != "response" or role in needs):
            taken = set(found.given.values())
            if role == "response":
                taken |= {name for name in names if plain_name(name) in references}
            found = replace(found, **{role: _usual(rows, role, taken, by_row)})
    if "response" in needs and found.response is None and found.gold:
        answers = (name for name in names if plain_name(name) == "answer" and name != found.gold)
        found = replace(found, response=next(answers, None))
    for role in needs:
        if getattr(found, role) is None:
            raise NoColumnError(
                f"no {role} column among {', '.join(names[:20])}; name it with --{role}"
            )
    free = [name for name in names if name not in found.given.values()]
    free = [name for name in free if plain_name(name) not in references]
    for role, rivals in (("response", fuller_responses), ("gold", truer_golds)):
        chosen, is_used = getattr(found, role), role in needs or by_row
        if chosen and is_used and not getattr(fixed, role):
            if rival := next(rivals(rows, chosen, free), None):
                raise _either(role, chosen, rival)
    if by_row:
        gold = found.gold if plain_name(found.gold or "") == _LABEL else fixed.gold
        found = replace(found, gold=gold, prompt=fixed.prompt)
    return found


def with_extra_info(row: Row) -> Row:
    """verl's rows keep their other columns there, and its adapter is given them as columns."""
    return cells_of(extra) | row if isinstance(extra := row.get("extra_info"), dict) else row


def own_columns(row: Row, columns: Columns) -> Columns:
    """In a mixed file, each kind of row may keep its gold and its prompt under another name."""
    prompt = columns.prompt or _first_filled(row, _candidates(tuple(row), columns)[1])
    return Columns(columns.response, gold_column(row, columns), prompt, columns.group)


def gold_column(row: Row, columns: Columns) -> str | None:
    if gold := columns.gold:
        if plain_name(gold) != _LABEL:
            return gold
        if is_filled(get(row, gold)) and not structures_in(Episode((), columns=row)):
            return gold
    return _first_filled(row, _candidates(tuple(row), columns)[0])


@lru_cache(maxsize=256)
def _candidates(names: tuple[str, ...], columns: Columns) -> list[list[str]]:
    spelled, taken = {plain_name(name): name for name in names}, columns.given.values()
    usual = (_spelled(" ".join(USUAL[role]), spelled) for role in ("gold", "prompt"))
    return [
        [name for name in own if name not in taken and plain_name(name) != _LABEL] for own in usual
    ]


def _spelled(line: str, spelled: Mapping[str, str]) -> list[str]:
    return [spelled.get(name, name) for name in line.split() if name.split(".")[0] in spelled]


def _first_filled(row: Row, names: Sequence[str]) -> str | None:
    for name in names:
        if is_filled(get(row, name)):
            return name
    return None


def _usual(rows: Sequence[Row], role: str, taken: Collection[str], by_row: bool) -> str | None:
    spelled = {plain_name(name): name for row in rows for name in row}
    for line in USUAL[role]:
        names = _spelled(line, spelled)
        present = [name for name in names if name not in taken and any(has(r, name) for r in rows)]
        filled = [name for name in present if any(get(r, name) not in (None, "") for r in rows)]
        present = filled or present
        for rival in present[1:]:
            pairs = [(get(row, present[0]), get(row, rival)) for row in rows]
            if by_row and role in ("gold", "prompt"):
                pairs = [pair for pair in pairs if all(map(is_filled, pair))]
            if pairs and not agree(pairs, role):
                raise _either(role, present[0], rival)
        if present:
            return present[0]
    return None


def _either(role: str, one: str, other: str) -> SetupError:
    return SetupError(f"the {role} could be {one!r} or {other!r}; choose with --{role}")
