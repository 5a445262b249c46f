"""Which columns hold the response, the gold and the rest, and which checker suits the golds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from markscheme.checkers.choice import gold_options
from markscheme.checkers.math.verify import verify_math
from markscheme.limits import LimitError
from markscheme.parsers.answers.gold import BadGoldError, gold_answer, gold_text
from markscheme.parsers.columns import USUAL, plain_name
from markscheme.parsers.math.vocabulary import FUNCTIONS, SYMBOL_WORDS
from markscheme.scoring.reading.records import Row, get, has
from markscheme.settings import check_known
from markscheme.types import SetupError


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
    rows: Sequence[Row], given: Columns, needs: Sequence[str], references: Collection[str] = ()
) -> tuple[Columns, str]:
    """The columns, and the harness that wrote the rows if one is recognised.

    `references` are what a response is checked against, as a program's `outputs` are.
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
    found = replace(found, **given.given)
    for role in USUAL:
        if getattr(found, role) is None and (role != "response" or role in needs):
            taken = set(found.given.values())
            if role == "response":
                taken |= {name for name in names if plain_name(name) in references}
            found = replace(found, **{role: _usual(rows, role, taken)})
    if "response" in needs and found.response is None and found.gold:
        answers = (name for name in names if plain_name(name) == "answer" and name != found.gold)
        found = replace(found, response=next(answers, None))
    for role in needs:
        if getattr(found, role) is None:
            raise SetupError(
                f"no {role} column among {', '.join(names[:20])}; name it with --{role}"
            )
    return found, harness


def _usual(rows: Sequence[Row], role: str, taken: Collection[str]) -> str | None:
    spelled = {plain_name(name): name for row in rows for name in row}
    for line in USUAL[role]:
        names = (spelled.get(name, name) for name in line.split() if name.split(".")[0] in spelled)
        present = [name for name in names if name not in taken and any(has(r, name) for r in rows)]
        filled = [name for name in present if any(get(r, name) not in (None, "") for r in rows)]
        present = filled or present
        for rival in present[1:]:
            if not _agree(rows, present[0], rival, role):
                raise SetupError(
                    f"the {role} could be {present[0]!r} or {rival!r}; choose with --{role}"
                )
        if present:
            return present[0]
    return None


def _agree(rows: Sequence[Row], one: str, other: str, role: str) -> bool:
    """Whether the choice makes no difference, as between an answer and its worked solution."""
    pairs = [(get(row, one), get(row, other)) for row in rows[:20]]
    if role != "gold":
        return all(a == b for a, b in pairs)
    return sum(a == b or bool(verify_math(str(b), gold=a)) for a, b in pairs) > len(pairs) / 2


def choose_checker(rows: Sequence[Row], gold: str | None) -> str:
    """The preset that suits most of the golds: "math", "choice" or "qa"."""
    kinds = Counter(_kind(get(row, gold), "choices" in row) for row in rows)
    usable = kinds.total() - kinds["unusable"]
    if kinds["choice"] > 0.9 * usable:
        return "choice"
    either = kinds["number"] + kinds["choice"]  # a year or a letter answers trivia too
    return "qa" if kinds["words"] > kinds["math"] + either / 2 else "math"


def _kind(gold: Any, has_choices: bool) -> str:
    if isinstance(gold, dict):  # aliases, as in TriviaQA
        return "words"
    try:
        text = gold_answer(gold_text(gold))
    except (BadGoldError, LimitError):
        return "unusable"
    if gold_options(text) or (has_choices and (type(gold) is int or not text.isdigit())):
        return "choice"
    if re.search(r"[\\^=+*<>]", text):
        return "math"
    spelled = set(re.findall(r"[^\W\d_]{3,}", text)) - FUNCTIONS.keys() - SYMBOL_WORDS.keys()
    starts_with_a_number = re.fullmatch(r"[-$\d.,/]+(?: [a-z/]+)*", text)
    return "words" if (spelled and not starts_with_a_number) or text.lower() == "no" else "number"
