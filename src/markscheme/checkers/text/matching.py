"""Where in a text an alias is said: in full, as a date, as part of a name, or reworded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markscheme.checkers.text.words import MONTHS, Word
from markscheme.parsers.math.vocabulary import words

FUNCTION_WORDS = words(
    "of in on at to for from by with and or as is are was were be it its his her their that this "
    "between during about around approximately roughly circa c over"
)
_RUN_ON = words("of in on at as and by for from with was who")
_MAX_WORDS_AROUND_A_SURNAME = 16
_TITLES = words("sir dame lord lady doctor mr mrs ms king queen president general junior senior")
_NOT_PERSONAL = words(
    "new old north south east west northern southern eastern western central great little upper "
    "lower saint san santa los las la el united republic kingdom state city island isle river lake "
    "mount mountain ocean sea bay gulf desert park street road bridge tower house hall church "
    "university college school company party war day cup award prize league club band red white "
    "black blue green golden royal national american british french world empire act"
)


class Match(NamedTuple):
    start: int
    end: int
    how: str
    exact: bool = False
    """Another spelling of the whole alias, rather than a part or a rewording of it."""


def find_whole(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """The alias word for word, though its words may be joined or split: Spider-Man, Spiderman."""
    wanted = "".join(word.text for word in alias)
    numeric = any(word.is_number for word in alias)
    for start, word in enumerate(text):
        if wanted.startswith(word.text):
            joined, end = word.text, start + 1
            while len(joined) < len(wanted) and end < len(text):
                joined, end = joined + text[end].text, end + 1
            same_words = [w.text for w in text[start:end]] == [w.text for w in alias]
            if joined == wanted and (same_words or (not numeric and len(wanted) > 5)):
                yield Match(start, end, "the same words", exact=True)
            elif len(alias) > 1 and joined.removeprefix(wanted) in _RUN_ON and not numeric:
                yield Match(start, end, "the same words, with a space lost after them")


def find_date(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """4 July 1976 as July 4th, 1976, and July 1976 as either."""
    wanted = {word.text for word in alias if word.text not in FUNCTION_WORDS}
    months = wanted.intersection(MONTHS)
    if len(months) != 1 or len(wanted) == 1 or not all(map(str.isdigit, wanted - months)):
        return
    for place, word in enumerate(text):
        if word.text in months:
            start = max(place - 2, 0)
            near = [n for n in range(start, min(place + 3, len(text))) if text[n].text in wanted]
            if {text[n].text for n in near} == wanted:
                yield Match(
                    near[0],
                    near[-1] + 1,
                    "the same date",
                    exact=near[-1] - near[0]
                    < len(wanted) + ("of" in [w.text for w in text[near[0] : near[-1]]]),
                )


def find_name(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """A person's name with more or fewer middle names, with initials, or by surname alone."""
    name = [word.text for word in alias if word.text not in _TITLES]
    if not _is_personal(alias) or len(name) < 2:
        return
    for place, word in enumerate(text):
        if word.text != name[-1]:
            continue
        start = place
        while start and place - start < 4 and _runs_on(text[start - 1], text[start]):
            start -= 1
        given = [w.text for w in text[start:place] if w.text not in _TITLES | FUNCTION_WORDS]
        if any(_same_given_name(one, name[0]) or one in name[1:-1] for one in given):
            yield Match(start, place + 1, "the same name, in part")
        elif not given and len(word.text) > 3 and _stands_alone(text, place):
            yield Match(start, place + 1, "the surname alone")


def _stands_alone(text: Sequence[Word], place: int) -> bool:
    if len(text) == 1:
        return True
    continues = any(word.capital and word.gap == " " for word in text[place + 1 : place + 2])
    return text[place].capital and not continues and len(text) < _MAX_WORDS_AROUND_A_SURNAME


def _is_personal(alias: Sequence[Word]) -> bool:
    plain = not any(w.is_number or w.text in _NOT_PERSONAL or "," in w.gap for w in alias)
    plain = plain and "-" not in alias[-1].gap and not alias[-1].text.endswith(("ism", "tion"))
    return plain and len(alias) <= 5 and all(word.capital for word in alias)


def _runs_on(word: Word, following: Word) -> bool:
    stop = "." in following.gap and len(word.text) > 3
    return (word.capital or not following.capital) and not stop and "," not in following.gap


def _same_given_name(one: str, other: str) -> bool:
    """Equal, or one is the start of the other: an initial, or Chris for Christopher."""
    short, long = sorted((one, other), key=len)
    return long.startswith(short) and len(short) != 2


def find_reworded(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """Every content word of the alias, close together in any order."""
    wanted = {word.text for word in alias} - FUNCTION_WORDS
    if not wanted or len(alias) == 1 or (all(word.capital for word in alias) and len(alias) == 2):
        return
    width = len(alias) + 3
    for start, word in enumerate(text):
        if word.text in wanted:
            near = [
                n for n in range(start, min(start + width, len(text))) if text[n].text in wanted
            ]
            between = text[start : near[-1] + 1]
            contradicted = any(w.is_number and w.text not in wanted for w in between)
            if {text[n].text for n in near} == wanted and not contradicted:
                yield Match(start, near[-1] + 1, "the same words, rearranged")


def find_alias(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    for find in (find_whole, find_date, find_name, find_reworded):
        yield from find(alias, text)
