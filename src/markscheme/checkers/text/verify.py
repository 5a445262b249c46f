"""Check a short answer in words against a gold and its aliases."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

from markscheme.checkers.finding import Finding, differ, same, unsure
from markscheme.checkers.text.aliases import Form, aliases_of, forms_of
from markscheme.checkers.text.context import contradicts_date, means_something_else
from markscheme.checkers.text.hedges import (
    is_among_many,
    is_denied,
    is_disowned,
    offers_alternatives,
    rival_items,
)
from markscheme.checkers.text.matching import find_alias, find_date, find_whole
from markscheme.checkers.text.words import FUNCTION_WORDS, Match, Word, split_words
from markscheme.limits import MAX_LENGTH, LimitError
from markscheme.parsers.answers.boxes import last_boxes
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.answers.markers import last_marker
from markscheme.parsers.replies import NoAnswerError, after_thinking
from markscheme.types import Status, Verdict

_STYLING = re.compile(r"\\(?:text|math)[a-z]*\s*\{|\\[ ,;]")
_YES_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_SIMILAR = 0.8
_MAX_MATCHES = 8
_IN_PASSING = 60
"""Words before the first mention of the gold."""


def verify_text(
    response: str, *, gold: str | Sequence[str], strict: bool = False, thinking: bool = False
) -> Verdict:
    """Does the answer in `response` say the gold, or one of its aliases?

    Args:
        response: What the model wrote, without the prompt.
        gold: The right answer, or a list of ways to give it.
        strict: Mark for training. The answer must be marked, and must equal an alias.
        thinking: The prompt opened a `<think>` block, so the response must close it.
    """
    if not isinstance(response, str):
        raise TypeError(f"response must be a string, not {type(response).__name__}")
    try:
        aliases = aliases_of(gold)
        answer = text_answer(after_thinking(response, thinking), strict)
    except BadGoldError as error:
        return Verdict(Status.BAD_GOLD, None, str(error))
    except NoAnswerError as error:
        return Verdict(Status.NO_ANSWER, None, str(error))
    except LimitError as error:
        return Verdict(Status.UNDECIDED, None, str(error), past_limit=True)
    if answer.casefold() in map(str.casefold, aliases):
        return Verdict(Status.CORRECT, answer, "the same as the gold")
    if not (said := split_words(answer)):
        return Verdict(Status.NO_ANSWER, None, "the answer has no words in it")
    forms = [form for alias in aliases for form in forms_of(alias, lenient=not strict)]
    status, reason = _compare(said, forms, strict)
    return Verdict(status, answer, reason)


def text_answer(reply: str, strict: bool) -> str:
    """The marked answer, or else, unless `strict`, the whole reply."""
    if (answer := marked_answer(reply, strict)) is None:
        if strict:
            raise NoAnswerError("strict marking needs a marked answer, such as <answer> tags")
        answer = reply
    if len(answer) > MAX_LENGTH:
        raise LimitError(f"longer than the limit of {MAX_LENGTH:,} characters")
    if not answer.strip():
        raise NoAnswerError("the answer is empty")
    return answer.strip()


def marked_answer(reply: str, strict: bool) -> str | None:
    box = last_boxes(reply)
    marker = last_marker(reply[box.end :] if box else reply)
    if marker and marker.firm:
        return marker.content
    if box:
        answer = _STYLING.sub(" ", box.content).replace("}", "")
        denied = reply[: box.start].rstrip(" $\\(").endswith((" not", "n't"))
        return f"not {answer}" if denied else answer
    return marker.content if marker and not strict else None


def mentions_gold(text: str, gold: Any, in_part: bool = False) -> bool:
    """Whether an alias stands in `text` by whole words; `in_part` takes looser forms too."""
    said = split_words(text)
    finders = (find_alias,) if in_part else (find_whole, find_date)
    aliases = [form.words for alias in aliases_of(gold) for form in forms_of(alias, in_part)]
    return any(next(find(alias, said), None) for alias in aliases for find in finders)


def _compare(said: list[Word], forms: list[Form], strict: bool) -> Finding:
    aliases = [form.words for form in forms]
    polar = {_YES_NO.get(alias[0].text) for alias in aliases if len(alias) == 1}
    if len(polar) == 1 and None not in polar and all(len(alias) == 1 for alias in aliases):
        return _compare_yes_no(said, polar.pop() == "yes", strict)
    known = {word.text for alias in aliases for word in alias}
    objection = None
    for form in forms:
        for match in islice(find_alias(form.words, said), _MAX_MATCHES):
            if means_something_else(match, said, form, known):
                continue
            if is_denied(match, said):
                return differ("the answer denies the gold")
            objection = _objection(match, said, aliases, known)
            if objection is None and strict:
                objection = _strict_objection(match, said)
            if objection is None:
                return same(match.how)
    if objection is not None:
        return objection
    if any(_is_near(alias, said) for alias in aliases):
        return unsure("the answer is close to the gold, and only a reader can say if it will do")
    return differ("no alias of the gold is in the answer")


def _objection(
    match: Match, said: list[Word], aliases: list[list[Word]], known: set[str]
) -> Finding | None:
    if offers_alternatives(match, said, known):
        return differ("the answer offers the gold as one guess among others")
    if (rivals := rival_items(match, said, known)) > 1:
        return differ("the answer is a list, of which the gold is only one item")
    if rivals or is_among_many(match, said, known):
        return unsure("the answer adds other items, which may be rival guesses")
    if is_disowned(match, said):
        return unsure("the answer names the gold only to say that it does not know")
    if match.start > _IN_PASSING:
        return unsure("the gold comes up late in a long answer, perhaps in passing")
    if contradicts_date(match, said, aliases):
        return unsure("the right year, but on another date than the gold's")
    return None


def _strict_objection(match: Match, said: list[Word]) -> Finding | None:
    extra = len(said) - (match.end - match.start)
    if extra > 2:
        return differ("strict marking does not pay for merely containing the gold")
    if extra or not match.exact:
        return unsure("close to an alias, but strict marking needs it whole and alone")
    return None


def _compare_yes_no(said: list[Word], expected: bool, strict: bool) -> Finding:
    given = _YES_NO.get(said[0].text)
    stands_alone = len(said) == 1 or (not strict and said[1].gap.strip() != "")
    wavers = any(_YES_NO.get(w.text, given) != given and w.gap.strip() for w in said[1:])
    if given is None or wavers or not stands_alone:
        return unsure("the gold is yes or no, and the answer does not plainly open with either")
    return same(f"both say {given}") if (given == "yes") == expected else differ(f"it says {given}")


def _is_near(alias: list[Word], said: list[Word]) -> bool:
    """A word shared, nearly shared or abbreviated, and no number that contradicts the gold's."""
    wanted, given = ({w.text for w in side} - FUNCTION_WORDS for side in (alias, said))
    numbers, others = ({w.text for w in side if w.is_number} for side in (alias, said))
    if numbers and others and not (numbers <= others or others <= numbers):
        return False
    initials = (
        "".join(w.text[0] for w in s if w.text not in FUNCTION_WORDS) for s in (alias, said)
    )
    if wanted & given or next(initials) in given or next(initials) in wanted:
        return True
    pairs = ((a, b) for a in wanted - numbers for b in given if a[0] == b[0] and len(a) > 3)
    return any(SequenceMatcher(None, a[:40], b[:40]).ratio() >= _SIMILAR for a, b in pairs)
