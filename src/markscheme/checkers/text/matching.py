"""Where in a text an alias is said: in full, as a date, as part of a name, or reworded."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import count, groupby, pairwise

from markscheme.checkers.text.names import MODIFIERS, find_name, is_region
from markscheme.checkers.text.spelling import MONTHS
from markscheme.checkers.text.words import FUNCTION_WORDS, Match, Word, texts
from markscheme.parsers.languages import english
from markscheme.parsers.lexicon import is_unspaced

_OPERATOR = re.compile(r"[+/^=<>{}]|^:$")
_AND = ("and", "和", "与")
_MAX_PARTS = 12
_KINDRED = [set(endings.split("/")) for endings in english.KINDRED_ENDINGS.split()]


def find_whole(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """The alias word for word, though its words may be joined or split: Spider-Man, Spiderman."""
    wanted = "".join(texts(alias))
    shortest = 4 if any(word.gap == "-" for word in alias) else 6
    may_regroup = len(wanted) >= shortest and not any(word.is_number for word in alias)
    for start, word in enumerate(text):
        if wanted.startswith(word.text):
            joined, end = "", start
            while len(joined) < len(wanted) and end < len(text):
                joined, end = joined + text[end].text, end + 1
            if joined == wanted and (may_regroup or texts(text[start:end]) == texts(alias)):
                if _operators(text[start:end]) == _operators(alias):
                    yield Match(start, end, "the same words", exact=True)


def _operators(phrase: Sequence[Word]) -> list[str]:
    """The signs beside its numbers, which are no mere punctuation: 3/4 is not 3-4 or 3:4."""
    gaps = (b.gap for a, b in pairwise(phrase) if a.is_number or b.is_number or "\\" in a.gap)
    return [sign for gap in gaps for sign in _OPERATOR.findall(gap)]


def find_date(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """4 July 1976 as July 4th, 1976, and July 1976 as either."""
    wanted = set(texts(alias)) - FUNCTION_WORDS
    months = wanted.intersection(MONTHS)
    if len(months) != 1 or len(wanted) == 1 or not all(map(str.isdigit, wanted - months)):
        return
    for place, word in enumerate(text):
        if word.text in months:
            window = range(max(place - 2, 0), min(place + 3, len(text)))
            near = [n for n in window if text[n].text in wanted]
            if {text[n].text for n in near} == wanted:
                parts = [part for part in texts(text[near[0] : near[-1] + 1]) if part != "of"]
                yield Match(near[0], near[-1] + 1, "the same date", sorted(parts) == sorted(wanted))


def find_reworded(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """Every content word of the alias, close together, in any order and in any of its forms."""
    wanted = set(texts(alias)) - FUNCTION_WORDS
    if _operators(alias) or (len(alias) < 4 and is_unspaced(alias[0].text[0])):
        return
    initials = {word[0] for word in wanted}
    found = {}  # the wanted word that each of the text's is a form of, by its position
    for place, word in enumerate(text):
        if word.text[0] in initials and (meant := _meant(word, wanted)):
            found[place] = meant
    for start in found:
        window = reversed(range(start, start + len(alias) + 3))
        first_places = {found[n]: n for n in window if n in found}
        if len(first_places) < len(wanted):
            continue
        end = max(first_places.values()) + 1
        others = [text[n] for n in range(start, end) if n not in found]
        order = sorted(first_places, key=first_places.__getitem__)
        apart = any(". " in b.gap and len(a.text) > 3 for a, b in pairwise(text[start:end]))
        if "or" in texts(others) and "or" not in texts(alias):
            continue  # "Pacific or Atlantic Ocean" is no rewording of "Pacific Ocean"
        if apart or any(w.is_number for w in others) or not _order_fits(order, alias, others):
            continue
        is_alone = len(text) < len(alias) + 3 or len(text) < end - start + 2
        is_longer_name = is_alone and any(w.capital or is_unspaced(w.text[0]) for w in others)
        if not (is_longer_name or _is_rearranged_name(alias, text[start:end])):
            yield Match(start, end, "the same words, in another form or order")


def find_parts(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    """Each item of a list, wherever it stands."""
    cuts = [n for n, word in enumerate(alias) if n and ("," in word.gap or word.text in _AND)]
    parts = [alias[a:b] for a, b in pairwise([0, *cuts, len(alias)])]
    parts = [part[1:] if part[0].text in _AND else part for part in parts]
    if not 1 < len(parts) <= _MAX_PARTS or not all(parts) or any(p[0].is_number for p in parts[1:]):
        return
    matches = (next(find_whole(p, text), None) or next(find_name(p, text), None) for p in parts)
    places = {(match.start, match.end) for match in matches if match}
    if len(places) == len(parts):
        yield Match(min(places)[0], max(places)[1], "each part of the gold")


def _order_fits(order: list[str], alias: Sequence[Word], others: list[Word]) -> bool:
    """Whether the alias's words may come in this order. Numbers and bare sequences keep theirs."""
    expected = [word for word in dict.fromkeys(texts(alias)) if word in order]
    if [word for word in order if word.isdigit()] != [word for word in expected if word.isdigit()]:
        return False
    joined = len(expected) < len(alias) or any(word.gap.strip() for word in alias[1:])
    return order == expected or joined or bool(others) or len(alias) < 3


def _is_rearranged_name(alias: Sequence[Word], phrase: Sequence[Word]) -> bool:
    """George Michael is neither Michael George nor "George Best and Michael Caine"."""
    if len(alias) != 2 or len(phrase) < 2:
        return False
    if alias[0].text in MODIFIERS and alias[1].capital:  # a sea that is black is no Black Sea
        return phrase[0].text != alias[0].text or len(phrase) > 2
    if not (phrase[0].capital and phrase[-1].capital) or texts(phrase[1:-1]) == ("of",):
        return False
    return phrase[0].text[0] != alias[0].text[0] or len(phrase) > 3 or phrase[1].text == "and"


def _meant(word: Word, wanted: set[str]) -> str | None:
    """The wanted word that this one is a form of. Only a name of several words may be misspelt."""
    if word.text in wanted:
        return word.text
    if word.is_number or len(word.text) > 40:
        return None
    forgiving = word.capital and len(wanted) > 1 and not is_region([word])
    return next((other for other in sorted(wanted) if _akin(word, other, forgiving)), None)


def _akin(word: Word, other: str, forgiving: bool) -> bool:
    """Whether two words differ only by an ending or a slip. With `forgiving`, by any one letter.

    Buddhist is akin to Buddhism, and Phillipines to Philippines. Brown is not akin to Browning.
    """
    one = word.text
    shared = next(n for n in count() if one[n : n + 1] != other[n : n + 1])
    a, b, length = one[shared:], other[shared:], min(len(one), len(other))
    if length > 6 and [key for key, _ in groupby(one)] == [key for key, _ in groupby(other)]:
        return True
    # One letter added, changed or swapped, away from the ends, where it would change the sense.
    if forgiving and length > 5 and shared and one[-2:] == other[-2:]:
        if a[1:] == b or a == b[1:] or (a[1:] == b[1:] and a[3:]) or a == b[1::-1] + b[2:]:
            return True
    if shared < 5 or {a, b} == {"", "ing"} or ({a, b} == {"", "n"} and shared == 5):
        return shared >= 5 and not word.capital
    return any({one[n:], other[n:]} <= x for n in range(shared - 2, shared + 1) for x in _KINDRED)


def find_alias(alias: Sequence[Word], text: Sequence[Word]) -> Iterator[Match]:
    for find in (find_whole, find_date, find_name, find_reworded, find_parts):
        yield from find(alias, text)
