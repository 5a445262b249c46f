"""Multiple choice: one label, several, a label with its value, or an option's text."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from string import ascii_uppercase
from typing import Any, TypeAlias

from markscheme.checkers.finding import (
    Finding,
    at_most_unsure,
    differ,
    every,
    never_refuted,
    same,
    unsure,
)
from markscheme.parsers.answers.found import Found
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.answers.markers import is_marker
from markscheme.parsers.answers.options import Options, Table, leading_labels, read_options
from markscheme.parsers.plain import plain_items

Choices: TypeAlias = Sequence[str] | Mapping[str, str]
CompareTexts = Callable[[str, str], Finding]

_SET_OFF = re.compile(r"(?<![^\s(])([A-J])(?:\)|[.:]\s)")


def labelled(choices: Choices | None) -> Table:
    """The label and text of each option."""
    choices = plain_items(choices)
    if not choices:
        return ()
    if isinstance(choices, str):
        raise TypeError("choices must be a list of options or a dict by letter, not one string")
    if isinstance(choices, Mapping):
        return tuple((str(key).strip("(). ").upper(), str(text)) for key, text in choices.items())
    table = tuple(zip(ascii_uppercase, map(str, choices), strict=False))
    # The texts may carry their own labels, as in "A. Venus", which are then taken off.
    read = [read_options(text, tuple((label, "") for label, _ in table)) for _, text in table]
    own = [(each.labels[0], each.text) for each in read if each and each.text]
    return tuple(own) if [pair[0] for pair in own] == [pair[0] for pair in table] else table


def offered_marker(gold: Any, table: Table) -> Any:
    """The gold, or its label if it is a marker such as `NaN` that the question offers."""
    if isinstance(gold, str) and is_marker(gold):
        return next((label for label, text in table if text == gold), gold)
    return gold


def gold_options(gold: str) -> Options | None:
    """The gold as options, unless its letters more likely name points: BAC, or A, A, B."""
    options = read_options(gold)
    if options is None or (options.labels[0] not in gold[:12] and (options.text or len(gold) == 1)):
        return None
    return options if list(options.labels) == sorted(options.labels) else None


def _option_with_text(text: str, table: Table, compare: CompareTexts) -> Options | None:
    """The only option whose text has this value: 50% is neither of 50 and 0.5."""
    labels = tuple(label for label, option in table if compare(option, text))
    return Options(labels, text) if len(labels) == 1 else None


def compare_choices(gold: str, found: Found, table: Table, compare: CompareTexts) -> Finding:
    """The gold is one or more options, and the answer gives labels, an option's text or both."""
    options = read_options(gold, table) or _option_with_text(gold, table, compare)
    if options is None:
        raise BadGoldError("the gold is not exactly one of the choices")
    findings = [_compare(options, gold, x, table, compare) for x in (found.text, *found.rivals)]
    return every(findings, findings[0].reason)


def _compare(
    gold: Options, gold_text: str, answer: str, table: Table, compare: CompareTexts
) -> Finding:
    value = dict(table).get(",".join(gold.labels), gold.text)
    given = read_options(answer, table) or _option_with_text(answer, table, compare)
    if given is None and value:
        finding = compare(value, answer)
        return at_most_unsure(finding, "the answer fits several options") if table else finding
    if given is None and leading_labels(answer, table)[0]:
        return unsure("the answer opens with an option's letter, and goes on in another way")
    if given is None:  # the gold's letter may be a variable after all
        reason = "the gold is an option's letter; pass choices= to decide"
        return never_refuted(compare(gold_text, answer), reason)
    if set(given.labels) != set(gold.labels):
        return differ(f"the answer picks {', '.join(given.labels)}, not {', '.join(gold.labels)}")
    if given.labels != gold.labels and "".join(given.labels) in answer:
        return unsure("the same letters in another order, which may matter")
    others = set(_SET_OFF.findall(given.text)) - {*given.labels, *_SET_OFF.findall(value)}
    if others:
        return unsure("the right letter, with another option after it")
    if given.text and value and not (beside := compare(value, given.text)):
        if beside.refuted or _names_another(given, table, compare):
            return unsure("the right letter, beside the value of another option")
    return same("the same option" if len(gold.labels) == 1 else "the same options")


def _names_another(given: Options, table: Table, compare: CompareTexts) -> bool:
    """Whether the wording beside a label, which is not that option's own, names another option."""
    words = re.findall(r"\w+", given.text.lower())
    items = re.split(r" ?[,;/] ?| and ", given.text.lower().rstrip("."))
    named = [label for label, text in table if text.lower() in words][:1]
    named += [label for label, text in table if text.lower() in items]
    return bool(set(named) - {given.labels[0]} or _option_with_text(given.text, table, compare))


def compare_value_of_option(gold: str, answer: str, compare: CompareTexts) -> Finding | None:
    """The gold is a value, and the answer has a letter: `(C) 48`. None if it has no letter."""
    given = read_options(answer)
    if given is None or len(given.labels) > 1:
        return None
    if given.labels[0] not in answer:  # in lower case, (b) numbers a part of the question
        return None
    if given.text:
        return compare(gold, given.text)
    return never_refuted(compare(gold, answer), "an option's letter; pass choices= to decide")
