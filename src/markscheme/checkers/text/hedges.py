"""Whether a text stands behind a phrase in it, or denies it, or lists it among guesses."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from markscheme.checkers.text.matching import Match
from markscheme.checkers.text.places import is_region
from markscheme.checkers.text.words import MONTHS, Word
from markscheme.parsers.math.vocabulary import words

_NEGATIONS = words("not never neither nor isnt wasnt arent werent cannot cant except unlike non")
_SKIPPED = words("be been in on at by from actually really definitely certainly called named")
_GUESSING = words("maybe perhap possibly either alternatively")
_INSTEAD = (["rather", "than"], ["instead", "of"], ["other", "than"], ["anything", "but"])
_NAMING = words("called known mean meaning referred termed translate")
_OPEN_ENDS = words("older more later above higher over")
_LEAD_IN = (
    words("it its is was could might may be i think guess my answer are possible") | _GUESSING
)
_MAKES_A_SENTENCE = words("is was are were has have had by in on")
_SHORT = 4


def is_denied(match: Match, text: Sequence[Word]) -> bool:
    before = [word.text for word in text[max(match.start - 4, 0) : match.start]]
    while before and before[-1] in _SKIPPED:
        before.pop()
    if text[match.start].gap.strip(" \"'*-“") == "":
        if _NEGATIONS.intersection(before[-1:]) or before[-2:] in _INSTEAD:
            return True
        if {"dont", "not"} & set(before) and {"think", "believe"} & set(before):
            return True
    after = [word.text for word in text[match.end : match.end + 4]]
    if after[:1] in (["is"], ["was"]) and after[1:2] in (["wrong"], ["incorrect"]):
        return True
    negated = after[:2] in (["is", "not"], ["was", "not"]) or after[:1] in (["isnt"], ["wasnt"])
    return negated and bool({"answer", "correct", "right", "it"} & set(after))


def contradicts_date(match: Match, text: Sequence[Word], aliases: list[list[Word]]) -> bool:
    """The match is a bare year after a month, and the gold puts that year in other months only."""
    year = text[match.start].text
    said = {word.text for word in text[max(match.start - 2, 0) : match.start]}.intersection(MONTHS)
    dated = (alias for alias in aliases if any(word.text == year for word in alias))
    months = {word.text for alias in dated for word in alias}.intersection(MONTHS)
    return len(year) == 4 and year.isdigit() and bool(said and months and not said & months)


def offers_alternatives(match: Match, text: Sequence[Word], known: set[str]) -> bool:
    """As in "Oslo, Bergen or Molde". An alternative of `known` words is only another alias."""
    if _NAMING.intersection(word.text for word in text[max(match.start - 6, 0) : match.start]):
        return False  # "it is called X or Y" gives two names for one thing
    items, place = _items_around(match, text)
    joined = [
        item[0].text == "or" or item[0].text in _GUESSING or "/" in item[0].gap for item in items
    ]
    rivals = [item for item in items if item is not items[place] and _is_rival(item, known)]
    return any(joined[max(place, 1) :]) and bool(rivals)


def rival_items(match: Match, text: Sequence[Word], known: set[str]) -> int:
    """For a text that is only a list, how many of its items are neither the gold nor its place."""
    lead = next((n for n, word in enumerate(text) if word.text not in _LEAD_IN), 0)
    outside = [*text[lead : match.start], *text[match.end :]]
    if any(word.text in _MAKES_A_SENTENCE or ":" in word.gap for word in outside[1:] or outside):
        return 0
    items, _ = _items_around(match, text)
    if (
        len(text) - lead > sum(map(len, items)) < 40
        or len(items[0]) - lead > _SHORT + match.end - match.start
    ):
        return 0
    located = len(items) <= 3 and not is_region(items[0]) and all(map(is_region, items[1:]))
    in_one_place = located and not any(map(_opens_with_a_joiner, items))
    return 0 if in_one_place else sum(_is_rival(item, known) for item in items)


def _is_rival(item: Sequence[Word], known: set[str]) -> bool:
    content = [word.text for word in item if word.text not in {"and", "or"} | _GUESSING]
    return (
        bool(content)
        and content[0] not in _OPEN_ENDS | _NEGATIONS
        and not known.issuperset(content[-1:])
    )


def _opens_with_a_joiner(item: Sequence[Word]) -> bool:
    return item[0].text in ("and", "or") or item[0].text in _GUESSING


def _items_around(match: Match, text: Sequence[Word]) -> tuple[list[Sequence[Word]], int]:
    """The list of short items that the match stands in, and its own place in that list."""
    first, last = max(match.start - 40, 0), min(match.end + 40, len(text))
    cuts = [n for n in range(first + 1, last) if not match.start < n < match.end and _cut(text, n)]
    items = [text[a:b] for a, b in pairwise([first, *cuts, last])]
    start = end = place = sum(cut <= match.start for cut in cuts)
    if match.start - [first, *cuts][place] <= 2:
        while start and (start == place or len(items[start]) <= _SHORT):
            start -= 1
    if [*cuts, last][place] - match.end <= 1:
        while end + 1 < len(items) and (
            len(items[end + 1]) <= _SHORT or items[end + 1][0].text == "or"
        ):
            end += 1
    return items[start : end + 1], place - start


def _cut(text: Sequence[Word], index: int) -> bool:
    word, previous = text[index], text[index - 1]
    if previous.text == "or" or (word.is_number and text[index - 2].text in MONTHS):
        return False
    stops = "." in word.gap and len(previous.text) > 3 and word.text != "or"
    marked = any(mark in word.gap for mark in ",;|/?\n") or (stops and len(text) < 12)
    return marked or _opens_with_a_joiner([word])
