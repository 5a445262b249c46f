"""Check a short answer in words against a gold and its aliases."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

from markscheme.checkers.finding import Finding, differ, same, unsure
from markscheme.checkers.text.aliases import aliases_of, forms_of
from markscheme.checkers.text.hedges import (
    contradicts_date,
    is_denied,
    offers_alternatives,
    rival_items,
)
from markscheme.checkers.text.matching import FUNCTION_WORDS, find_alias, find_date, find_whole
from markscheme.checkers.text.words import Word, split_words
from markscheme.limits import MAX_LENGTH, LimitError
from markscheme.parsers.answers.boxes import last_boxes
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.answers.markers import last_marker
from markscheme.parsers.answers.thinking import NoAnswerError, after_thinking
from markscheme.types import Status, Verdict

_STYLING = re.compile(r"\\(?:text|math)[a-z]*\s*\{|\\[ ,;]")
_YES_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_SIMILAR = 0.8
_MAX_MATCHES = 8
_IN_PASSING = 90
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
    forms = [form for alias in aliases for form in forms_of(alias, shortened=not strict)]
    status, reason = _compare(said, forms, strict)
    return Verdict(status, answer, reason)


def text_answer(reply: str, strict: bool) -> str:
    """The marked answer, or else, unless `strict`, the whole reply."""
    box = last_boxes(reply)
    marker = last_marker(reply[box.end :] if box else reply)
    if marker and marker.firm:
        answer = marker.content
    elif box:
        before = reply[: box.start].rstrip(" $\\(")
        answer = _STYLING.sub(" ", box.content).replace("}", "")
        answer = f"not {answer}" if before.endswith((" not", "n't")) else answer
    elif strict:
        raise NoAnswerError("strict marking needs a marked answer, such as <answer> tags")
    else:
        answer = marker.content if marker else reply
    if len(answer) > MAX_LENGTH:
        raise LimitError(f"longer than the limit of {MAX_LENGTH:,} characters")
    if not answer.strip():
        raise NoAnswerError("the answer is empty")
    return answer.strip()


def mentions_gold(text: str, gold: Any, in_part: bool = False) -> bool:
    """Whether an alias stands in `text` by whole words; `in_part` takes looser forms too."""
    said = split_words(text)
    finders = (find_alias,) if in_part else (find_whole, find_date)
    aliases = [form for alias in aliases_of(gold) for form in forms_of(alias, in_part)]
    return any(next(find(alias, said), None) for alias in aliases for find in finders)


def _compare(said: list[Word], aliases: list[list[Word]], strict: bool) -> Finding:
    polar = {_YES_NO.get(alias[0].text) for alias in aliases if len(alias) == 1}
    if len(polar) == 1 and None not in polar and all(len(alias) == 1 for alias in aliases):
        return _compare_yes_no(said, polar.pop() == "yes", strict)
    known = {word.text for alias in aliases for word in alias}
    objection = None
    for alias in aliases:
        for match in islice(find_alias(alias, said), _MAX_MATCHES):
            if is_denied(match, said):
                objection = differ("the answer denies the gold")
            elif offers_alternatives(match, said, known):
                objection = differ("the answer offers the gold as one guess among others")
            elif (rivals := rival_items(match, said, known)) > 1:
                objection = differ("the answer is a list, of which the gold is only one item")
            elif rivals:
                objection = unsure("the answer adds a second item, which may be a rival guess")
            elif match.start > _IN_PASSING:
                objection = unsure("the gold comes up late in a long answer, perhaps in passing")
            elif contradicts_date(match, said, aliases):
                objection = unsure("the right year, but on another date than the gold's")
            elif not strict or (match.end - match.start == len(said) and match.exact):
                return same(match.how)
            elif match.end - match.start + 2 < len(said):
                objection = differ("strict marking does not pay for merely containing the gold")
            else:
                objection = unsure("close to an alias, but strict marking needs it whole and alone")
    if objection is not None:
        return objection
    if any(_is_near(alias, said) for alias in aliases):
        return unsure("the answer is close to the gold, and only a reader can say if it will do")
    return differ("no alias of the gold is in the answer")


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
