"""Whether the words that match an alias are, where they stand, about something else."""

from __future__ import annotations

from collections.abc import Sequence

from markscheme.checkers.text.aliases import Form
from markscheme.checkers.text.given_names import GIVEN_NAMES
from markscheme.checkers.text.names import MODIFIERS, TITLES
from markscheme.checkers.text.places import country_of, is_region
from markscheme.checkers.text.spelling import MONTHS, spelled
from markscheme.checkers.text.words import FUNCTION_WORDS, Match, Word, texts

_EVERYDAY = FUNCTION_WORDS - {"c"} | spelled("a an the i me we us you who no not so up am can")
_BOUNDS = spelled("before after under below")
_SIGNS = spelled("+ ++ - # ♯ ♭ sharp flat")
_CURRENCIES = frozenset("$£€¥")
_OPERATORS = frozenset("<≤≥√^⁄")


def means_something_else(match: Match, text: Sequence[Word], form: Form, known: set[str]) -> bool:
    """`known` holds the words of all the aliases."""
    first = text[match.start]
    if len(form.words) == 1 and form.words[0].is_number:
        return _is_another_number(match, text, form.words[0], known)
    if form.shortened and len(form.words) == 1 and not match.exact:
        return True
    if len(text) == match.end - match.start:
        return False
    if len(first.text) < 3 and (_SIGNS - known).intersection(
        texts(text[match.end : match.end + 1])
    ):
        return True  # the C of C++ or C sharp
    if len(form.words) == 1 and first.text in _EVERYDAY:  # He for helium, or It for the novel
        return not first.capital or (_opens_sentence(text, match.start) and _runs_on(text, match))
    longer = (text[match.start - n : match.end] for n in (1, 2) if n <= match.start)
    if any(is_region(name) and not known.issuperset(texts(name)) for name in longer):
        return True  # the York of New York
    return form.shortened and _is_another_name(match, text, known)


def _is_another_number(match: Match, text: Sequence[Word], alias: Word, known: set[str]) -> bool:
    """Another currency, a bound, a day of the month, an end of a range, or "one of them"."""
    word = text[match.start]
    before, after = text[max(match.start - 2, 0) : match.start], text[match.end : match.end + 1]
    signs = set(word.gap.strip()[-1:]) - set(alias.gap)
    if signs & _CURRENCIES and _CURRENCIES.intersection(alias.gap):
        return True
    if signs & _OPERATORS or (word.gap.strip() == ">" != alias.gap.strip()):
        return True
    if any(following.gap in ("^", "⁄") and len(text) == 2 for following in after):
        return True
    if texts(before) in (("less", "than"), ("fewer", "than")):
        return "than" not in known
    if (_BOUNDS - known).intersection(texts(before[-1:])):
        return True
    if len(word.text) > 2:
        return False
    beside = [*(before[-1:] if word.gap == " " else []), *(w for w in after if w.gap == " ")]
    if any(w.text in MONTHS and w.capital and w.text not in known for w in beside):
        return True
    in_range = [w for w in before[-1:] if word.gap in ("-", "–")]
    in_range += [w for w in after if w.gap in ("-", "–")]
    if any(w.is_number and w.text not in known for w in in_range):
        return True
    return texts(before[-1:]) == ("war",) or (word.text == "1" and texts(after) == ("of",))


def _is_another_name(match: Match, text: Sequence[Word], known: set[str]) -> bool:
    """Lake Victoria is not Victoria Falls, and the Black Sea is not whatever is black."""
    said = text[match.start : match.end]
    if len(said) == 1 and (said[0].text in MODIFIERS or is_region(said) or country_of(said)):
        if not is_region(said) or len(text) > 8:
            return True
    neighbours = list(text[match.end : match.end + 1]) if _runs_on(text, match) else []
    if said[0].gap == " " and match.start:
        before = text[match.start - 1]
        if (
            len(text) < 4
            or before.text in GIVEN_NAMES
            or not _opens_sentence(text, match.start - 1)
        ):
            neighbours.append(before)
    harmless = known | TITLES | FUNCTION_WORDS
    if known & TITLES and said[0].text not in GIVEN_NAMES:  # a title may give way to a given name
        harmless |= GIVEN_NAMES
    return any(word.capital and word.text not in harmless for word in neighbours)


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
    return months and months | {w.text for w in phrase if w.is_number and len(w.text) < 3}
