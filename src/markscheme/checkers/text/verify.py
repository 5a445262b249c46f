"""Check a short answer in words against a gold and its aliases."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from markscheme.checkers.finding import (
    FAILURES,
    Finding,
    differ,
    failure,
    same,
    unsure,
    verdict_on,
    withheld,
)
from markscheme.checkers.text.aliases import Form, aliases_of, forms_of
from markscheme.checkers.text.context import contradicts_date, find_mentions, mentioned_positions
from markscheme.checkers.text.matching import find_alias, find_date, find_whole
from markscheme.checkers.text.passing import among_guesses, in_passing
from markscheme.checkers.text.spelling import spelled
from markscheme.checkers.text.words import Match, Word, split_words, texts
from markscheme.lazy import sealed
from markscheme.parsers.answers.beside import surroundings
from markscheme.parsers.answers.found import Found, Wanted
from markscheme.parsers.answers.normal import normalised, without_styling
from markscheme.parsers.answers.reader import read_answer
from markscheme.parsers.answers.stance import with_stance
from markscheme.parsers.replies import NoAnswerError, not_one_response
from markscheme.types import Verdict

_YES_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_NAMING = spelled("called known mean meaning referred termed translate")
_SIGNS = re.compile(r"[^\w\s.。,，;:'\"!?*%&°$£€¥\\-]|!(?=\S)")
_SHORT = 8


@sealed
def verify_text(
    response: str, *, gold: str | Sequence[str], strict: bool = False, thinking: bool = False
) -> Verdict:
    """Does the answer in `response` say the gold, or one of its aliases?

    Args:
        response: What the model wrote, without the prompt.
        gold: The right answer, or a list of ways to give it.
        strict: Mark for training. The answer must be marked, and must equal an alias.
        thinking: The prompt opened a thinking block, so the response must close it.
    """
    if not isinstance(response, str):
        raise not_one_response(response, "a string")
    found = None
    try:
        aliases = aliases_of(gold)
        found = read_answer(response, Wanted("text", strict, gold=aliases[0]), thinking)
        if found.why:
            return withheld(found)
        if not all(_compare(rival, aliases, strict) for rival in found.rivals):
            return verdict_on(found, differ("the answer is offered as one guess among others"))
        return verdict_on(found, _compare(found.text, aliases, strict))
    except FAILURES as error:
        return failure(error, found)


def mentions_gold(text: str, gold: Any, in_part: bool = False) -> bool:
    """Whether an alias stands in `text` by whole words; `in_part` takes looser forms too."""
    said = split_words(text)
    finders = (find_alias,) if in_part else (find_whole, find_date)
    aliases = [form.words for alias in aliases_of(gold) for form in forms_of(alias, in_part)]
    return any(next(find(alias, said), None) for alias in aliases for find in finders)


def _compare(answer: str, aliases: list[str], strict: bool) -> Finding:
    if answer.casefold() in map(str.casefold, aliases):
        return same("the same as the gold")
    text = without_styling(normalised(answer))
    if not (said := split_words(text)):
        raise NoAnswerError("the answer has no words in it")
    forms = [form for alias in aliases for form in forms_of(alias, lenient=not strict)]
    polar = {_YES_NO.get(" ".join(texts(form.words)), "") for form in forms}
    if polar in ({"yes"}, {"no"}):
        return _compare_yes_no(said, polar.pop(), strict)
    signs = [_SIGNS.findall(without_styling(normalised(x))) for x in (answer, *aliases)]
    if strict and signs[0] not in signs[1:]:
        return unsure("the answer and the gold differ in their signs or brackets")
    known = {word.text for form in forms for word in form.words}
    objection = None
    for match in find_mentions(said, forms, known):
        finding = _weigh_mention(match, said, text, forms, known)
        if strict and finding:
            finding = _weigh_strictly(match, said)
        if finding or finding.refuted:
            return finding
        objection = objection or finding.reason
    if not objection and all(map(_is_only_a_number, [said, *(form.words for form in forms)])):
        if forms and all(texts(form.words) != texts(said) for form in forms):
            return differ("another number than the gold")
    return unsure(objection or "no alias of the gold is in the answer, but it may mean the same")


def _is_only_a_number(phrase: Sequence[Word]) -> bool:
    """Whether it is one whole number. Decimals are left out, as they may differ by rounding."""
    return len(phrase) == 1 and phrase[0].text.lstrip("-").isdigit()


def _weigh_mention(
    match: Match, said: list[Word], text: str, forms: list[Form], known: set[str]
) -> Finding:
    """A mention of the gold counts only if the text stands behind it."""
    if match.end - match.start == len(said):
        return same(match.how)
    span = said[match.start].start, said[match.end - 1].end
    mention = Found(text[slice(*span)], span, "statement")
    found = with_stance(mention, surroundings(text, *span), Wanted("text"))
    if found.stance == "denied":
        return differ("the answer denies the gold")
    names_it = not _NAMING.isdisjoint(texts(said[max(match.start - 6, 0) : match.start]))
    if names_it or known.issuperset(set(texts(said)) - {"or"}):
        found = mention  # "it is called X or Y" gives two names for one thing
    others = [*found.rivals, *([] if found.span == span else [found.text])]
    if others and not _repeat_gold(others, said, forms, known):
        # A longer answer may give two names, and so may "Marie Curie, or Madame Curie".
        may_be_gold = len(said) >= _SHORT or all(
            known.issuperset(texts(split_words(other))[-1:]) for other in others
        )
        finding = unsure if may_be_gold else differ
        return finding("the answer offers another beside the gold")
    if found.why:
        return unsure(found.why)
    if among_guesses(match, said, text, forms, known):
        return unsure("the answer is a list, of which the gold is only one item")
    if in_passing(match, said, text):
        return unsure("the gold comes up after another answer, perhaps in passing")
    if contradicts_date(match, said, [form.words for form in forms]):
        return unsure("the right year, but on another date than the gold's")
    return same(match.how)


def _repeat_gold(rivals: list[str], said: list[Word], forms: list[Form], known: set[str]) -> bool:
    """Whether each rival is only the gold again, or a piece of it.

    Sharing a word is not enough, as "Atlantic Ocean" does with "Pacific Ocean". Nor is being a part
    of the gold, since the rival of "Bay of Biscay" is read only as far as "Bay". So its last word
    must stand nowhere but in mentions of the gold.
    """
    last_words = {word.text for rival in rivals for word in split_words(rival)[-1:]}
    if not last_words <= known:
        return False
    mentioned = mentioned_positions(said, forms, known)
    return all(n in mentioned for n, word in enumerate(said) if word.text in last_words)


def _weigh_strictly(match: Match, said: list[Word]) -> Finding:
    extra = len(said) - (match.end - match.start)
    if extra > 2:
        return differ("strict marking does not pay for merely containing the gold")
    if extra or not match.exact:
        return unsure("close to an alias, but strict marking needs it whole and alone")
    return same(match.how)


def _compare_yes_no(said: list[Word], expected: str, strict: bool) -> Finding:
    given = _YES_NO.get(said[0].text)
    stands_alone = len(said) == 1 or (not strict and said[1].gap.strip() != "")
    wavers = any(_YES_NO.get(w.text, given) != given and w.gap.strip() for w in said[1:])
    if given is None or wavers or not stands_alone:
        return unsure("the gold is yes or no, and the answer does not plainly open with either")
    return same(f"both say {given}") if given == expected else differ(f"it says {given}")
