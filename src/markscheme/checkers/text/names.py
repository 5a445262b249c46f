"""Where in a text a person is named, with more or less of the name than the gold has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from markscheme.checkers.text.given_names import GIVEN_NAMES, same_given_name
from markscheme.checkers.text.spelling import spelled
from markscheme.checkers.text.words import FUNCTION_WORDS, Match, Word

TITLES = spelled(
    "sir dame lord lady doctor mr mrs ms king queen prince princess emperor empress pope president "
    "general admiral captain colonel professor justice reverend saint"
)
MODIFIERS = spelled(
    "new old north south east west northern southern eastern western central great little upper "
    "lower red white black blue green yellow golden dead long royal national united"
)
_PARTICLES = spelled("van von der den de da di del della du la le bin ibn al")
_NOT_NAMES = TITLES | _PARTICLES | {"junior", "senior"}
_NOT_PERSONAL = MODIFIERS | spelled(
    "saint san santa los las la el republic kingdom state city island isle river lake mount "
    "mountain ocean sea bay gulf desert park street road bridge tower house hall church university "
    "college school company party war day cup award prize league club band american british french "
    "world empire act of and"
)
_MAX_WORDS_AROUND_A_SURNAME = 16


def find_name(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """With more or fewer middle names, with initials or a short form, or by surname alone."""
    name = [word.text for word in alias if word.text not in _NOT_NAMES]
    if len(name) < 2 or not _is_personal(alias, name):
        return
    for place, word in enumerate(text):
        if word.text != name[-1]:
            continue
        start = place
        while start and place - start < 4 and _runs_on(text[start - 1], text[start]):
            start -= 1
        given = [w.text for w in text[start:place] if w.text not in _NOT_NAMES | FUNCTION_WORDS]
        if given and _agree(given, name[:-1]):
            yield Match(start, place + 1, "the same name, in part")
        elif not given and len(word.text) > 3 and _stands_alone(text, start, place):
            yield Match(start, place + 1, "the surname alone")


def _agree(given: list[str], expected: list[str]) -> bool:
    """One given name in common, and no middle name against another, as in John F. and John Q."""
    if given == ["".join(x[0] for x in expected)] or expected == ["".join(x[0] for x in given)]:
        return True
    for place, one in enumerate(given):
        if same_given_name(one, expected[0]):
            middles = zip(given[place + 1 :], expected[1:], strict=False)
            return len(given) - place != len(expected) or all(a[0] == b[0] for a, b in middles)
    return any(one in expected[1:] for one in given)


def _stands_alone(text: Sequence[Word], start: int, place: int) -> bool:
    if len(text) == place + 1 - start:
        return True
    continues = any(word.capital and word.gap == " " for word in text[place + 1 : place + 2])
    return text[place].capital and not continues and len(text) < _MAX_WORDS_AROUND_A_SURNAME


def _is_personal(alias: Sequence[Word], name: list[str]) -> bool:
    if len(alias) > 5 or any(w.is_number or "," in w.gap or w.text in ("of", "and") for w in alias):
        return False
    if name[0] in GIVEN_NAMES:
        return name[-1] not in _NOT_PERSONAL - MODIFIERS
    if any(word.text in _NOT_PERSONAL for word in alias) or name[-1].endswith(("ism", "tion")):
        return False
    return "-" not in alias[-1].gap and all(w.capital or w.text in _PARTICLES for w in alias)


def _runs_on(word: Word, following: Word) -> bool:
    stop = "." in following.gap and len(word.text) > 3
    in_name = word.capital or word.text in _PARTICLES or not following.capital
    return in_name and not stop and "," not in following.gap
