"""Where a text mentions the gold, as against a part of something else: the York of New York."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from markscheme.checkers.text.aliases import GENERIC, Form
from markscheme.checkers.text.matching import find_alias
from markscheme.checkers.text.names import MODIFIERS, TITLES, is_region
from markscheme.checkers.text.spelling import MONTHS, spelled
from markscheme.checkers.text.words import FUNCTION_WORDS, Match, Word, texts
from markscheme.parsers.lexicon import ROLES, is_unspaced, segments

_EVERYDAY = FUNCTION_WORDS | spelled("a an the i me we us you who no not so up am can")
_BOUNDS = spelled("before after")
_SIGNS = spelled("+ ++ - # ♯ ♭ ^ sharp flat")
_CURRENCIES = frozenset("$£€¥")
_OPERATORS = frozenset("<>≤≥√^⁄/±")
_MAX_MATCHES = 8


def find_mentions(text: Sequence[Word], forms: list[Form], known: set[str]) -> Iterator[Match]:
    """The matches of the gold's forms that mean the gold. `known` has every form's words."""
    exact: list[Match] = []
    for form in forms:
        for match in islice(find_alias(form.words, text), _MAX_MATCHES):
            if _means_something_else(match, text, form, known):
                continue
            if match.exact:
                exact.append(match)
            elif any(_straddles(match, other) for other in exact):
                continue  # the "whale, blue" of "sperm whale, blue whale"
            yield match


def mentioned_positions(text: Sequence[Word], forms: list[Form], known: set[str]) -> set[int]:
    """The positions of the words that are within a mention of the gold."""
    return {n for match in find_mentions(text, forms, known) for n in range(match.start, match.end)}


def _straddles(a: Match, b: Match) -> bool:
    return a.start < b.start < a.end < b.end or b.start < a.start < b.end < a.end


def _means_something_else(match: Match, text: Sequence[Word], form: Form, known: set[str]) -> bool:
    """Whether a match is about something other than the gold."""
    first, alias = text[match.start], form.words
    before, after = text[max(match.start - 1, 0) : match.start], text[match.end : match.end + 1]
    if len(text[match.end - 1].text) < 3 and (_SIGNS - known).intersection(texts(after)):
        return True  # the C of C++ or C sharp
    if alias[0].is_number and _is_another_number(match, text, alias, known):
        return True
    if form.shortened and len(alias) == 1 and not match.exact:
        return True
    if len(text) == match.end - match.start or first.is_number:
        return False
    touching = [word for word in after if word.gap in ("", "^") and word.is_number]
    is_symbol = len(alias[-1].text) < 3 and alias[-1].text.isascii()  # a word may have a footnote
    if touching and (form.bracketed or is_symbol or any(word.is_number for word in alias)):
        return True  # H2O2 for H2O
    last = text[-1]
    if len(text) == match.end + 1 and last.gap in (" ", "-") and (last.capital or last.is_number):
        is_predicate = texts(text[: match.start]) in ((), ("it", "is"), ("it", "was"))
        if is_predicate and last.text not in known | GENERIC:
            return True  # "Toy Story 3" for "Toy Story"
    if is_unspaced(first.text[0]):
        return _is_inside_a_word(match, text)
    if len(alias) == 1 and first.text in _EVERYDAY and '"' not in first.gap:  # He for helium
        return not first.capital or (_opens_sentence(text, match.start) and _runs_on(text, match))
    if alias[0].article and any(len(word.text) < 3 and word.capital for word in before):
        return first.gap == " "  # "O positive" for "A positive"
    if any("(" in word.gap and word.text not in known for word in after) and not match.start:
        if form.bracketed and all(word.gap == " " for word in text[match.end + 1 :]):
            return True  # "Mercury (element)" for "Mercury (planet)"
    longer = (text[match.start - n : match.end] for n in (1, 2) if n <= match.start)
    if any(is_region(name) and not known.issuperset(texts(name)) for name in longer):
        return True  # the York of New York
    return form.shortened and _is_another_name(match, text, known)


def _is_inside_a_word(match: Match, text: Sequence[Word]) -> bool:
    """Without spaces, a short name may be part of a longer one: the 印度 of 印度尼西亚."""
    start, end = match.start, match.end
    while start and not text[start].gap and is_unspaced(text[start - 1].text[0]):
        start -= 1
    while end < len(text) and not text[end].gap and is_unspaced(text[end].text[0]):
        end += 1
    left, right = ("".join(texts(text[a:b])) for a, b in ((start, match.start), (match.end, end)))
    runs_to_the_end = end == len(text) and len(right) > 1 and segments(right) == [right]
    is_one_word = end - start == len(text) and len(segments(left + "_" + right)) == 1
    return match.end - match.start < 4 and (is_one_word or (runs_to_the_end and right not in ROLES))


def _is_another_number(
    match: Match, text: Sequence[Word], alias: Sequence[Word], known: set[str]
) -> bool:
    """Whether a number is a bound, in another currency, or part of a date, a range or the like."""
    word = text[match.start]
    before, after = text[max(match.start - 1, 0) : match.start], text[match.end : match.end + 1]
    signs = set(word.gap.strip(" =")[-1:]) - set(alias[0].gap)
    if signs & _OPERATORS or (signs & _CURRENCIES and _CURRENCIES.intersection(alias[0].gap)):
        return True
    if len(alias) > 1:
        return False
    if (_BOUNDS - known).intersection(texts(before)):
        return True
    joins = ("^", "⁄", ":", "/", "-") if len(word.text) < 3 else ("^", "⁄", ":")
    joined = [w for w in before if word.gap in joins] + [w for w in after if w.gap in joins]
    if any(w.is_number and w.text not in known for w in joined):
        return True
    if len(word.text) > 2:
        return False
    if word.gap.endswith("\n") and any(w.gap.startswith(". ") for w in after):
        return True  # the number of a list's item
    beside = [w for w in after if w.gap == " "]
    if word.gap == " ":
        beside += before
    if any(w.text in MONTHS and w.capital and w.text not in known for w in beside):
        return True
    is_numeral = word.capital and word.gap == " " and any(w.capital for w in before)  # Rocky II
    return (is_numeral and not alias[0].capital) or (word.text == "1" and texts(after) == ("of",))


def _is_another_name(match: Match, text: Sequence[Word], known: set[str]) -> bool:
    """Lake Victoria is not Victoria Falls, and the Black Sea is not whatever is black."""
    said = text[match.start : match.end]
    if len(said) == 1 and (said[0].text in MODIFIERS or (is_region(said) and len(text) > 8)):
        return True
    neighbours = list(text[match.end : match.end + 1]) if _runs_on(text, match) else []
    if said[0].gap == " " and match.start:
        # The capital of a word that opens a sentence does not show that it is a name.
        if len(text) < 4 or not _opens_sentence(text, match.start - 1):
            neighbours.append(text[match.start - 1])
    return any(
        word.capital and word.text not in known | TITLES | FUNCTION_WORDS for word in neighbours
    )


def _opens_sentence(text: Sequence[Word], place: int) -> bool:
    return (not place and not text[0].gap) or any(mark in text[place].gap for mark in ".!?\n")


def _runs_on(text: Sequence[Word], match: Match) -> bool:
    return match.end < len(text) and text[match.end].gap == " "


def contradicts_date(match: Match, text: Sequence[Word], aliases: list[list[Word]]) -> bool:
    """The match is the year of a date, and the gold gives that year with other dates only."""
    year = text[match.start].text
    if len(year) != 4 or not year.isdigit():
        return False
    said = _month_and_day(text[max(match.start - 2, 0) : match.start])
    dated = [date for alias in aliases if year in texts(alias) and (date := _month_and_day(alias))]
    return bool(said and dated) and not any(said <= date or date <= said for date in dated)


def _month_and_day(phrase: Sequence[Word]) -> set[str]:
    months = set(texts(phrase)).intersection(MONTHS)
    days = {word.text for word in phrase if word.is_number and len(word.text) < 3}
    return months | days if months else set()
