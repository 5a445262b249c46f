"""A gold's aliases, and the shorter forms that people accept for each."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from markscheme.checkers.text.names import TITLES
from markscheme.checkers.text.places import is_region
from markscheme.checkers.text.spelling import spelled
from markscheme.checkers.text.words import FUNCTION_WORDS, Word, split_words, texts
from markscheme.limits import MAX_LENGTH
from markscheme.parsers.answers.gold import BadGoldError, gold_text

_GENERIC = spelled(
    "river mount mountain lake loch ocean sea desert island isle county company corporation inc "
    "limited plc fc football club year old language family dynasty project planet tree "
    "magazine newspaper airport stadium hotel constellation colour number degree"
)
_LEADING = TITLES | FUNCTION_WORDS - {"c"}
_SAME_THING = (
    "United States/United States of America/America",
    "United Kingdom/Great Britain/Britain",
    "Netherlands/Holland",
    "Soviet Union/USSR",
    "Myanmar/Burma",
    "Czech Republic/Czechia",
    "United Arab Emirates/UAE",
    "New York City/NYC",
    "World War 1/First World War/WWI/WW1",
    "World War 2/Second World War/WWII/WW2",
)
_BRACKETED = re.compile(r" ?[(\[]([^()\[\]]*)[)\]]")
_DESCRIBED_NAME = re.compile(
    r"\b(?:actress|band|group|poet|physician|[a-z]{3,}(?:er|or|ist)) ([A-Z][^,]*)$"
)
_EITHER = re.compile(r" / | or | OR |(?<=[A-Za-z]{4})/(?=[A-Za-z]{4})")


class Form(NamedTuple):
    words: list[Word]
    shortened: bool = False
    """Part of a name is left out, so the rest may belong to something else."""


def aliases_of(gold: Any) -> list[str]:
    """The gold's spellings, from a string, a number, a list, or a data set's table of aliases."""
    if hasattr(gold, "tolist"):
        gold = gold.tolist()
    if isinstance(gold, dict):
        gold = [gold.get(key) for key in ("value", "aliases", "text", "target")]
    items = gold if isinstance(gold, list | tuple | set) else [gold]
    nested = (x.tolist() if hasattr(x, "tolist") else x for x in items if x is not None)
    given = [gold_text(x) for item in nested for x in (item if isinstance(item, list) else [item])]
    if not (aliases := [text.strip()[:MAX_LENGTH] for text in given if text.strip()]):
        raise BadGoldError("the gold is empty")
    return aliases


@lru_cache(maxsize=4096)
def forms_of(alias: str, lenient: bool) -> list[Form]:
    """The alias as words, and then, if `lenient`, without the parts that only describe it."""
    wordings = [alias, alias.lower()] if alias.isupper() else [alias]  # US may be "us"
    if lenient:
        wordings += _EITHER.split(_BRACKETED.sub("", alias))
        wordings += [inside for inside in _BRACKETED.findall(alias) if _is_acronym(inside, alias)]
        place, _, region = alias.rpartition(", ")
        if place and is_region(split_words(region)):
            wordings.append(place)
    phrases = {texts(found): found for text in wordings[::-1] if (found := split_words(text))}
    forms = [Form(phrase) for phrase in reversed(phrases.values())]
    if lenient:
        others = [other for key in phrases for other in _other_names().get(key, ())]
        others += filter(None, map(_core, phrases.values()))
        others += map(split_words, _DESCRIBED_NAME.findall(alias))
        forms += [Form(other, shortened=True) for other in others if other]
    return forms


def _is_acronym(inside: str, alias: str) -> bool:
    return inside.isupper() and not alias.isupper() and not is_region(split_words(inside))


def _core(phrase: list[Word]) -> list[Word]:
    """The Nile of "River Nile", and the Victoria of "Queen Victoria"."""
    core = [word for word in phrase if word.text not in _GENERIC]
    while len(core) > 1 and core[0].text in _LEADING and core[1].gap != "-":
        core.pop(0)
    distinctive = any(len(word.text) > 2 or word.is_number for word in core)
    return core if distinctive and len(core) < len(phrase) else []


@cache
def _other_names() -> dict[tuple[str, ...], list[list[Word]]]:
    rows = [list(map(split_words, row.split("/"))) for row in _SAME_THING]
    return {texts(name): row for row in rows for name in row}
