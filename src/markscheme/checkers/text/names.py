"""Names of places, and of people with more or less of the name than the gold has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from markscheme.checkers.text.spelling import spelled
from markscheme.checkers.text.words import FUNCTION_WORDS, Match, Word, split_words, texts
from markscheme.parsers.languages import english

TITLES, MODIFIERS = spelled(english.TITLES), spelled(english.MODIFIERS)
_PARTICLES = spelled(english.PARTICLES)
_NOT_NAMES = TITLES | _PARTICLES | {"junior", "senior"}
_NOT_PERSONAL = MODIFIERS | spelled(english.NOT_PERSONAL)
_SAME_NAMES = [spelled(names.replace("/", " ")) for names in english.SHORT_FORMS.split()]
_REGIONS = {texts(split_words(name)) for name in english.REGIONS.split()}
_MAX_WORDS_AROUND_A_SURNAME = 16


def is_region(phrase: Sequence[Word]) -> bool:
    return texts(phrase) in _REGIONS


def find_name(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """A person's name with other middle names, with initials or a short form, or as a surname."""
    name = [word.text for word in alias if word.text not in _NOT_NAMES]
    if len(name) < 2 or not _is_personal(alias, name):
        return
    for place, word in enumerate(text):
        if word.text != name[-1] or {"junior", "senior"} <= {*texts(alias), *texts(text)}:
            continue
        start = place
        while start and place - start < 4 and _is_in_name(text[start - 1], text[start]):
            start -= 1
        given = [w.text for w in text[start:place] if w.text not in _NOT_NAMES | FUNCTION_WORDS]
        if given and _agree(given, name[:-1], _is_surely_personal(alias, name)):
            yield Match(start, place + 1, "the same name, in part")
        elif not given and len(word.text) > 3 and _stands_alone(text, start, place):
            is_subject = start == 0 and len(text) > place + 3
            is_agent = texts(text[start - 1 : start]) == ("by",)
            if is_subject or is_agent or _is_surely_personal(alias, name):
                yield Match(start, place + 1, "the surname alone")


def _agree(given: list[str], expected: list[str], personal: bool) -> bool:
    """One given name in common, and no middle name against another, as in John F. and John Q."""
    if given == ["".join(x[0] for x in expected)] or expected == ["".join(x[0] for x in given)]:
        return True
    for place, one in enumerate(given):
        if _same_given_name(one, expected[0]):
            middles = zip(given[place + 1 :], expected[1:], strict=False)
            return all(a[0] == b[0] for a, b in middles)
    return any(one in expected[1:] for one in given) and (personal or len(expected[0]) > 3)


def _same_given_name(one: str, other: str) -> bool:
    """Equal, an initial, or a short form such as Bob for Robert."""
    short, long = sorted((one, other), key=len)
    if any(short in names and long in names for names in _SAME_NAMES):
        return True
    feminine = long.removeprefix(short) in ("a", "ia", "ina", "ine", "ette")
    return long.startswith(short) and (short == long or len(short) != 2) and not feminine


def _stands_alone(text: Sequence[Word], start: int, place: int) -> bool:
    if len(text) == place + 1 - start:
        return True
    continues = any(word.capital and word.gap == " " for word in text[place + 1 : place + 2])
    return text[place].capital and not continues and len(text) < _MAX_WORDS_AROUND_A_SURNAME


def _is_surely_personal(alias: Sequence[Word], name: list[str]) -> bool:
    """By a title, a particle, an initial or a common given name."""
    return len(name) < len(alias) or len(name[0]) == 1 or any(name[0] in x for x in _SAME_NAMES)


def _is_personal(alias: Sequence[Word], name: list[str]) -> bool:
    if len(alias) > 5 or any(w.is_number or "," in w.gap or w.text in ("of", "and") for w in alias):
        return False
    if any(name[0] in names for names in _SAME_NAMES):
        return name[-1] not in _NOT_PERSONAL - MODIFIERS or len(name) > 2
    if any(word.text in _NOT_PERSONAL for word in alias) or name[-1].endswith(("ism", "tion")):
        return False
    named = all(w.capital or w.text in _PARTICLES for w in alias) and not alias[0].article
    return "-" not in alias[-1].gap and (named or not _PARTICLES.isdisjoint(texts(alias[1:-1])))


def _is_in_name(word: Word, following: Word) -> bool:
    """Whether `word` belongs to the same name as the word that follows it."""
    stop = "." in following.gap and len(word.text) > 3
    in_name = word.capital or word.text in _PARTICLES or not following.capital
    return in_name and not stop and "," not in following.gap
