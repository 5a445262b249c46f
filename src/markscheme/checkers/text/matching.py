"""Where in a text an alias is said: in full, as a date, as part of a name, or reworded."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from markscheme.checkers.text.given_names import GIVEN_NAMES
from markscheme.checkers.text.names import MODIFIERS, find_name
from markscheme.checkers.text.places import country_of
from markscheme.checkers.text.spelling import MONTHS, spelled
from markscheme.checkers.text.words import FUNCTION_WORDS, LOST_SPACE, Match, Word, texts

_STUCK_BEFORE = ("", "is", "was", "are", "the", "called")
_STUCK_AFTER = spelled("is was are and of by for from with who which")
_BEFORE_A_YEAR = spelled("in since year until") | set(MONTHS)
_FOOTNOTED_YEAR = re.compile(r"(1\d{3}|20\d\d)(?:[1-5]|1[2-4]|2[34]|123)")
_DOUBLED = re.compile(r"([a-z])\1")
_KINDRED_ENDINGS = (
    {"ism", "ist"},
    {"ing", "er"},
    {"y", "ist", "er", "ic", "ical"},
    {"a", "an", "anism"},
    {"u", "uism"},
)


def find_whole(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """The alias word for word, though its words may be joined or split: Spider-Man, Spiderman."""
    wanted = "".join(texts(alias))
    shortest = 4 if any(word.gap == "-" for word in alias) else 6
    may_regroup = len(wanted) >= shortest and not any(word.is_number for word in alias)
    for start, word in enumerate(text):
        if wanted.startswith(word.text):
            joined, end = _joined(text, start, len(wanted))
            if joined == wanted and (may_regroup or texts(text[start:end]) == texts(alias)):
                yield Match(start, end, "the same words", exact=True)


def _joined(text: Sequence[Word], start: int, length: int) -> tuple[str, int]:
    """The words from `start` on as one, until they are `length` long, and where they end."""
    joined, end = "", start
    while len(joined) < length and end < len(text):
        joined, end = joined + text[end].text, end + 1
    return joined, end


def find_stuck(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """Text copied from a page loses the spaces around bold words and before footnote marks."""
    wanted = "".join(texts(alias))
    if len(text) < len(alias) + 3:
        return
    for start, word in enumerate(text):
        if word.is_number:
            if _year_with_footnote(text, start) == wanted:
                yield Match(start, start + 1, "the same year, with a footnote mark after it")
        elif len(wanted) > 4 and alias[0].text in word.text:
            before = word.text.partition(alias[0].text)[0]
            joined, end = _joined(text, start, len(before + wanted))
            if before in _STUCK_BEFORE and joined.startswith(before + wanted):
                after = joined.removeprefix(before + wanted)
                lost_both = word.gap == LOST_SPACE and len(after) > 1 and len(alias) > 1
                if after in _STUCK_AFTER or lost_both or (before and not after):
                    yield Match(start, end, "the same words, with a space lost beside them")


def _year_with_footnote(text: Sequence[Word], place: int) -> str | None:
    year = _FOOTNOTED_YEAR.fullmatch(text[place].text)
    dated = year and _BEFORE_A_YEAR.intersection(texts(text[max(place - 2, 0) : place]))
    ends_clause = place + 1 == len(text) or text[place + 1].gap.strip()
    return year[1] if year and dated and ends_clause else None


def find_date(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """4 July 1976 as July 4th, 1976, and July 1976 as either."""
    wanted = set(texts(alias)) - FUNCTION_WORDS
    months = wanted.intersection(MONTHS)
    if len(months) != 1 or len(wanted) == 1 or not all(map(str.isdigit, wanted - months)):
        return
    for place, word in enumerate(text):
        if word.text in months:
            window = range(max(place - 2, 0), min(place + 3, len(text)))
            said = {n: _year_with_footnote(text, n) or text[n].text for n in window}
            near = [n for n in window if said[n] in wanted]
            if {said[n] for n in near} == wanted:
                parts = [part for part in texts(text[near[0] : near[-1] + 1]) if part != "of"]
                yield Match(near[0], near[-1] + 1, "the same date", sorted(parts) == sorted(wanted))


def find_reworded(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """Every content word of the alias, close together, in any order and in any of its forms."""
    wanted = set(texts(alias)) - FUNCTION_WORDS
    initials = {word[0] for word in wanted}
    found = {
        place: meant
        for place, word in enumerate(text)
        if word.text[0] in initials and (meant := _meant(word, wanted))
    }
    is_list = "and" in texts(alias)
    width = len(alias) + (10 if is_list else 3)
    for start in found:
        first_places = {found[n]: n for n in reversed(range(start, start + width)) if n in found}
        if len(first_places) < len(wanted):
            continue
        end = max(first_places.values()) + 1
        others = [text[n] for n in range(start, end) if n not in found]
        if not any(word.is_number for word in others):
            if is_list or not _is_another_name(alias, text[start:end]):
                yield Match(start, end, "the same words, in another form or order")


def _is_another_name(alias: Sequence[Word], phrase: Sequence[Word]) -> bool:
    """George Michael is neither Michael George nor "George Best and Michael Caine"."""
    if len(alias) != 2 or len(phrase) < 2:
        return False
    if alias[0].text in MODIFIERS and alias[1].capital:  # a sea that is black is no Black Sea
        return phrase[0].text != alias[0].text or len(phrase) > 2
    if not (phrase[0].capital and phrase[-1].capital):
        return False
    if len(phrase) == 3 and phrase[1].text == "of":
        return False
    return phrase[0].text[0] != alias[0].text[0] or len(phrase) > 3 or phrase[1].text == "and"


def _meant(word: Word, wanted: set[str]) -> str | None:
    """The wanted word that this one is a form of. Only a longer name may be misspelt."""
    if word.text in wanted:
        return word.text
    if word.is_number or len(word.text) > 40:
        return None
    forgiving = word.capital and len(wanted) > 1 and not country_of([word])
    for other in sorted(wanted):
        if _akin(word, other) or (forgiving and _one_slip(word.text, other)):
            return other
    return None


def _akin(word: Word, other: str) -> bool:
    """Buddhist and Buddhism, or Philippines and Phillipines. Brown is not Browning."""
    one = word.text
    if min(len(one), len(other)) > 6 and _DOUBLED.sub(r"\1", one) == _DOUBLED.sub(r"\1", other):
        return True
    shared = _shared_start(one, other)
    if shared < 5 or not GIVEN_NAMES.isdisjoint((one, other)):
        return False
    if {one[shared:], other[shared:]} == {"", "ing"}:
        return not word.capital
    stems = range(shared - 2, shared + 1)
    return any({one[n:], other[n:]} <= endings for n in stems for endings in _KINDRED_ENDINGS)


def _shared_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))


def _one_slip(one: str, other: str) -> bool:
    """One letter added, changed or swapped, away from the ends, where it would change the sense."""
    if min(len(one), len(other)) < 6 or one[0] != other[0] or one[-2:] != other[-2:]:
        return False
    shared = _shared_start(one, other)
    a, b = one[shared:], other[shared:]
    changed = a[1:] == b[1:] and len(a) > 3
    return changed or a[1:] == b or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def find_nationality(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """Norway for Norwegian and the reverse, in a text that names no other country."""
    if (country := country_of(alias)) is None:
        return
    spans = [(n, n + size) for size in (1, 2) for n in range(len(text) + 1 - size)]
    named = {(a, b): found for a, b in spans if (found := country_of(text[a:b]))}
    if set(named.values()) == {country}:
        yield Match(*min(named), "the same country")


def find_count(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """A bare 8 for "8 legs", where the question has named what is counted."""
    if len(text) == 1 and len(alias) == 2 and alias[0].is_number and text[0].text == alias[0].text:
        if not alias[1].is_number and alias[1].text not in (*MONTHS, "bc", "am", "pm", "dozen"):
            yield Match(0, 1, "the same number, without what it counts")


def find_alias(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    yield from find_whole(alias, text)
    for find in (find_date, find_name, find_reworded, find_stuck, find_nationality, find_count):
        yield from find(alias, text)
