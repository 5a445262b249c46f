"""Which columns hold the response, the gold and the rest."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from markscheme.checkers.math.verify import verify_math
from markscheme.parsers.columns import USUAL, cells_of, is_filled, plain_name
from markscheme.rewards.kinds import structures_in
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

# Each harness: the fields that give it away, and its columns.
_HARNESSES = {
    "lm-eval": (
        ("doc_id", "resps", "target"),
        Columns("resps.0", "target", "arguments.gen_args_0.arg_0", "doc_id"),
    ),
    "Inspect": (("epoch", "target", "messages"), Columns("messages", "target", "input", "id")),
    "NeMo Gym": (
        ("responses_create_params", "response"),
        Columns("response", None, "responses_create_params.input"),
    ),
    "ToRA": (("code", "gt"), Columns("code", "gt")),
    "OpenAI batch": (
        ("custom_id", "response"),
        Columns("response.body.choices.*.message", group="custom_id"),
    ),
    "verl": (("input", "output", "gts"), Columns("output", "gts", "input")),
}


def find_columns(
    rows: Sequence[Row],
    given: Columns,
    needs: Sequence[str],
    references: Collection[str] = (),
    by_row: bool = False,
) -> tuple[Columns, str]:
    """The columns, and the harness that wrote the rows if one is recognised.

    `references` are what a response is checked against, as a program's `outputs` are. With
    `by_row`, a gold or a prompt that is found by its name is left for `own_columns` to find.
    """
    names = list(dict.fromkeys(name for row in rows for name in row))
    for role, name in given.given.items():
        if not any(has(row, name) for row in rows):
            check_known(name, names, f"--{role}: there is no column")
    harness, found = "", Columns()
    for candidate, (signs, columns) in _HARNESSES.items():
        if any(
            all(sign in row for sign in signs) and has(row, str(columns.response)) for row in rows
        ):
            harness, found = candidate, columns
            break
    found = fixed = replace(found, **given.given)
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
    if by_row:
        gold = found.gold if plain_name(found.gold or "") == _LABEL else fixed.gold
        found = replace(found, gold=gold, prompt=fixed.prompt)
    return found, harness


def with_extra_info(row: Row) -> Row:
    """verl's rows keep their other columns there, and its adapter is given them as columns."""
    return cells_of(extra) | row if isinstance(extra := row.get("extra_info"), dict) else row


def own_columns(row: Row, columns: Columns) -> Columns:
    """In a mixed file, each kind of row may keep its gold and its prompt under another name."""
    golds, prompts = _candidates(tuple(row), columns)
    gold = columns.gold or _first_filled(row, golds)
    if gold and plain_name(gold) == _LABEL:
        if not is_filled(get(row, gold)) or structures_in(Episode((), columns=row)):
            gold = _first_filled(row, golds)
    return Columns(
        columns.response, gold, columns.prompt or _first_filled(row, prompts), columns.group
    )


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
    return next((name for name in names if is_filled(get(row, name))), None)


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
            if pairs and not _agree(pairs[:20], role):
                raise SetupError(
                    f"the {role} could be {present[0]!r} or {rival!r}; choose with --{role}"
                )
        if present:
            return present[0]
    return None


def _agree(pairs: Sequence[tuple[Any, Any]], role: str) -> bool:
    """Whether the choice makes no difference, as between an answer and its worked solution."""
    if role != "gold":
        return all(a == b for a, b in pairs)
    return sum(a == b or bool(verify_math(str(b), gold=a)) for a, b in pairs) > len(pairs) / 2
