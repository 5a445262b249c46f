"""Whether a text stands behind a phrase in it, or denies it, or lists it among guesses."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from markscheme.checkers.text.places import country_of, is_region
from markscheme.checkers.text.spelling import MONTHS, spelled
from markscheme.checkers.text.words import FUNCTION_WORDS, Match, Word, texts

_NEGATIONS = spelled("not never neither nor isnt wasnt arent werent cannot cant except unlike non")
_SKIPPED = spelled(
    "be been in on at by from of city town country actually really definitely certainly called "
    "named"
)
_GUESSING = spelled("maybe perhaps possibly either alternatively")
_INSTEAD = (["rather", "than"], ["instead", "of"], ["other", "than"], ["anything", "but"])
_NAMING = spelled("called known mean meaning referred termed translate")
_OPEN_ENDS = spelled("older more later above higher over")
_LEAD_IN = (
    spelled("it its is was could might may be i think guess my answer are possible") | _GUESSING
)
_MAKES_A_SENTENCE = spelled("is was are were has have had by in on")
_EXPLAINS = spelled("also which who specifically known located aka")
_CORRECTING = {("no", "wait"), ("wait", "no"), ("no", "actually"), ("scratch", "that")}
_CORRECTING |= {("just", "kidding"), ("i", "mean"), ("i", "meant"), ("my", "mistake")}
_NOT_KNOWING = {
    (negation, verb)
    for negation in ("not", "dont", "couldnt", "cant", "cannot", "no")
    for verb in ("know", "find", "sure", "idea", "information", "say", "tell", "confirm")
}
_OFFERING = spelled("candidates options possibilities guesses")
_SHORT = 4
_MAX_NAMES = 5
_MAX_WORDS_WITHOUT_GRAMMAR = 24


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
    if tuple(after[:2]) in _CORRECTING or (after[:1] == ["no"] and "?" in text[match.end].gap):
        return True
    if after[:1] == ["but"] and "actually" in after:
        return True
    negated = after[:2] in (["is", "not"], ["was", "not"]) or after[:1] in (["isnt"], ["wasnt"])
    return negated and bool({"answer", "correct", "right", "it"} & set(after))


def is_disowned(match: Match, text: Sequence[Word]) -> bool:
    """Its sentence says that the writer does not know, as in "I could not find where Lyon is"."""
    start = match.start
    while start and match.start - start < 30 and not set(text[start].gap) & set(".!?:;,\n"):
        start -= 1
    clause = texts(text[start : match.start])
    last = max((n for n, pair in enumerate(pairwise(clause)) if pair in _NOT_KNOWING), default=None)
    return last is not None and "but" not in clause[last:]


def is_among_many(match: Match, text: Sequence[Word], known: set[str]) -> bool:
    """Guesses that no list marks: a bare run of numbers or names, or one sentence many times."""
    around = [*text[max(match.start - 6, 0) : match.start], *text[match.end : match.end + 6]]
    if text[match.start].is_number and len(around) > 1 and all(w.is_number for w in around):
        return True
    if FUNCTION_WORDS.isdisjoint(texts(text)):
        named = [word for word in text if not word.is_number]
        others = [word for word in named if word.text not in known]
        numbered = [word.text for word in text if word.is_number][:3] == ["1", "2", "3"]
        only_names = len(others) >= _MAX_NAMES and all(word.capital for word in others)
        only_names = only_names and ":" not in text[match.start].gap  # a heading, then the answer
        many = numbered or only_names or len(others) > _MAX_WORDS_WITHOUT_GRAMMAR
        if many and 2 * len(others) > len(named):
            return True
    lead = texts(text[max(match.start - 2, 0) : match.start])
    places = range(2, len(text))
    endings = {
        text[n].text
        for n in places
        if texts(text[n - 2 : n]) == lead and (n + 1 == len(text) or "." in text[n + 1].gap)
    }
    return len(endings) > 1 and text[match.start].text in endings and _LEAD_IN.issuperset(lead)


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
    items, place = _items_around(match, text)
    rivals = sum(_is_rival(item, known) for item in items)
    if any(word.text in _MAKES_A_SENTENCE or ":" in word.gap for word in outside[1:] or outside):
        return rivals if _is_shortlist(items, text) else 0
    if len(items) == 2 and items[place][0].article != items[1 - place][0].article:
        if len(items[1 - place]) > 1 and not _opens_with_a_joiner(items[1]):
            return 0  # "Mars, the red planet"
    if (
        len(text) - lead > sum(map(len, items)) < 40
        or len(items[0]) - lead > _SHORT + match.end - match.start
    ):
        return 0
    in_a_country = len(items) == 2 and country_of(items[1]) and not country_of(items[0])
    located = len(items) <= 3 and all(map(is_region, items[1:]))
    located = located and bool(in_a_country or not is_region(items[0]))
    in_one_place = located and not any(map(_opens_with_a_joiner, items))
    return 0 if in_one_place else rivals


def _is_shortlist(items: list[Sequence[Word]], text: Sequence[Word]) -> bool:
    """A sentence that is little but a list, which is offered to choose from or never closed."""
    if len(items) < 3 or len(text) - sum(map(len, items[1:])) > 10:
        return False
    opening = texts(items[0])
    if not _OFFERING.isdisjoint(opening) or ("1", "of") in pairwise(opening):
        return True
    closed = any(_opens_with_a_joiner(item) or is_region(item) for item in items[1:])
    bare = all(FUNCTION_WORDS.isdisjoint(texts(item)) for item in items[1:])
    return len(items) > 3 and bare and not closed


def _is_rival(item: Sequence[Word], known: set[str]) -> bool:
    content = [word.text for word in item if word.text not in {"and", "or"} | _GUESSING]
    return (
        bool(content)
        and content[0] not in _OPEN_ENDS | _NEGATIONS | _EXPLAINS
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
