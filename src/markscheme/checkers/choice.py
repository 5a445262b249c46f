"""Multiple choice: one letter, several, a letter with its value, or an option's text."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from string import ascii_uppercase
from typing import TypeAlias

from markscheme.checkers.finding import Finding, at_most_unsure, differ, never_refuted, same, unsure
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.answers.options import Options, offers_several, read_options

Choices: TypeAlias = Sequence[str] | Mapping[str, str]
CompareTexts = Callable[[str, str], Finding]


def lettered(choices: Choices | None) -> dict[str, str]:
    """The text of each option, by its letter."""
    if choices is None:
        return {}
    if isinstance(choices, str):
        raise TypeError("choices must be a list of options or a dict by letter, not one string")
    if isinstance(choices, Mapping):
        return {str(letter).strip("(). ").upper(): str(text) for letter, text in choices.items()}
    options = {}
    for letter, text in zip(ascii_uppercase, map(str, choices), strict=False):
        own = read_options(text)
        options[letter] = own.text if own and own.letters == letter and own.text else text
    return options


def gold_options(gold: str) -> Options | None:
    """The gold as options, unless its letters more likely name points: BAC, or A, A, B."""
    options = read_options(gold)
    if options is None or len(options.letters) == 1:
        return options
    return options if list(options.letters) == sorted(set(options.letters)) else None


def option_with_text(
    text: str, choices: Mapping[str, str], compare: CompareTexts
) -> Options | None:
    """The only option whose text this is."""
    letters = [letter for letter, option in choices.items() if compare(option, text)]
    return Options(letters[0], text) if len(letters) == 1 else None


def options_of(
    own: Options | None, gold: str, choices: Mapping[str, str], compare: CompareTexts
) -> Options | None:
    """The options that a gold picks, by its `own` letters or by being the text of a choice."""
    if not choices or (own and set(own.letters) <= choices.keys()):
        return own
    if (options := option_with_text(gold, choices, compare)) is None:
        raise BadGoldError("the gold is not exactly one of the choices")
    return options


def compare_choices(
    gold: Options, gold_text: str, answer: str, choices: Mapping[str, str], compare: CompareTexts
) -> Finding:
    """The gold is one or more options, and the answer gives letters, an option's text or both."""
    value = gold.text or choices.get(gold.letters, "")
    given = read_options(answer.upper() if len(answer) == 1 else answer)
    if given is None or (choices and not set(given.letters) <= choices.keys()):
        if offers_several(answer):
            return differ("the answer offers several options")
        given = option_with_text(answer, choices, compare)
    if given is None and value:
        return compare(value, answer)
    if given is None:  # the gold's letter may be a variable after all
        reason = "the gold is an option's letter; pass choices= to decide"
        return never_refuted(compare(gold_text, answer), reason)
    if set(given.letters) != set(gold.letters):
        return differ(f"the answer picks {', '.join(given.letters)}, not {', '.join(gold.letters)}")
    finding = same("the same option" if len(gold.letters) == 1 else "the same options")
    if given.letters != gold.letters and given.letters in answer and len(gold.letters) > 1:
        return at_most_unsure(finding, "the same letters in another order, which may matter")
    if given.text and value and not (beside := compare(value, given.text)):
        if beside.refuted or option_with_text(given.text, choices, compare):
            return unsure("the right letter, beside the value of another option")
    return finding


def compare_value_of_option(gold: str, answer: str, compare: CompareTexts) -> Finding | None:
    """The gold is a value, and the answer has a letter: `(C) 48`. None if it has no letter."""
    given = read_options(answer)
    if given is None or len(given.letters) > 1:
        return None
    if given.text:
        return compare(gold, given.text)
    return never_refuted(compare(gold, answer), "an option's letter; pass choices= to decide")
