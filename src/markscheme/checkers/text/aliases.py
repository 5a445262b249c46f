"""A gold's aliases, and the shorter forms that people accept for each."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple

from markscheme.checkers.text.names import TITLES, is_region
from markscheme.checkers.text.spelling import spelled
from markscheme.checkers.text.words import FUNCTION_WORDS, Word, split_words, texts
from markscheme.limits import MAX_LENGTH
from markscheme.parsers.answers.gold import BadGoldError, gold_text, unwrapped
from markscheme.parsers.answers.markers import is_marker
from markscheme.parsers.answers.normal import normalised
from markscheme.parsers.columns import unpacked
from markscheme.parsers.languages import english
from markscheme.parsers.lexicon import UNSPACED, is_unspaced
from markscheme.parsers.literals import printed_strings
from markscheme.parsers.plain import plain_items

GENERIC = spelled(english.GENERIC)
_LEADING = TITLES | FUNCTION_WORDS
_SAME_THING = [list(map(split_words, row.split("/"))) for row in english.SAME_THING.split()]
_OTHER_NAMES = {texts(name): row for row in _SAME_THING for name in row}
# Brackets that touch a word are part of it, as in O(n) or (R)-carvone.
_BRACKETED = re.compile(rf"(?:(?<=\S) |(?<=[{UNSPACED}\"]))[(\[]([^()\[\]]*)[)\]](?![\w-])")
_DESCRIBED_NAME = re.compile(
    r"\b(?:actress|band|group|poet|physician|[a-z]{3,}(?:er|or|ist)) ([A-Z][^,]*)$"
)
_EITHER = re.compile(r" / | or | OR |(?<=[A-Za-z]{4})/(?=[A-Za-z]{4})")


class Form(NamedTuple):
    words: list[Word]
    shortened: bool = False
    """Part of a name is left out, so the rest may belong to something else."""
    bracketed: bool = False
    """The alias has a remark in brackets."""


def aliases_of(gold: Any) -> list[str]:
    """The gold's spellings, from a string, a number, a list, or a data set's table of aliases."""
    gold = listed_aliases(gold) or plain_items(gold)
    if isinstance(gold, dict):
        gold = [gold.get(key) for key in ("value", "aliases", "text", "target")]
    items = gold if isinstance(gold, list | tuple | set) else [gold]
    flat = [x for item in items for x in (item if isinstance(item, list) else [item])]
    filled = [x for x in flat if x is not None]
    # Markers may pad a short list. If there is nothing else, `gold_text` says what is wrong.
    real = [x for x in filled if not (isinstance(x, str) and is_marker(x))]
    given = map(gold_text, real or filled)
    if not (aliases := [text[:MAX_LENGTH] for text in map(unwrapped, given) if text]):
        raise BadGoldError("the gold is empty")
    return aliases


def listed_aliases(gold: Any) -> list[str]:
    """A list of strings, even as the text that a column of mixed golds makes of it."""
    if isinstance(items := unpacked(gold), str):
        return printed_strings(items)
    if not isinstance(items, list):
        return []
    filled = [x for x in plain_items(items) if x is not None]
    return filled if all(isinstance(x, str) for x in filled) else []


@lru_cache(maxsize=4096)
def forms_of(alias: str, lenient: bool) -> list[Form]:
    """The alias as words, and then, if `lenient`, without the parts that only describe it."""
    alias = normalised(alias)
    wordings = [alias, alias.lower()] if alias.isupper() else [alias]  # US may be "us"
    if lenient:
        wordings += _EITHER.split(_BRACKETED.sub("", alias))
        wordings += [x for x in _BRACKETED.findall(alias) if _is_alias(x, alias)]
        place, _, region = alias.rpartition(", ")
        if place and is_region(split_words(region)):
            wordings.append(place)
    phrases = {texts(found): found for text in wordings[::-1] if (found := split_words(text))}
    forms = [Form(phrase, bracketed="(" in alias) for phrase in reversed(phrases.values())]
    if lenient:
        others = [other for key in phrases for other in _OTHER_NAMES.get(key, ())]
        others += filter(None, map(_core, phrases.values()))
        others += map(split_words, _DESCRIBED_NAME.findall(alias))
        forms += [Form(other, True, "(" in alias) for other in others if other]
    return forms


def _is_alias(inside: str, alias: str) -> bool:
    """An acronym, or the name in another script."""
    if is_unspaced(alias.lstrip('"')[0]) and inside.isascii():
        return not inside[:1].isdigit()
    return inside.isupper() and not alias.isupper() and not is_region(split_words(inside))


def _core(phrase: list[Word]) -> list[Word]:
    """The Nile of "River Nile", and the Victoria of "Queen Victoria"."""
    core = [word for word in phrase if word.text not in GENERIC]
    while len(core) > 1 and core[0].text in _LEADING and core[1].gap != "-":
        core.pop(0)
    distinctive = any(len(word.text) > 2 or word.is_number for word in core)
    return core if distinctive and len(core) < len(phrase) else []
