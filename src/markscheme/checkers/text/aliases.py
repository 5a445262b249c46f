"""A gold's aliases, and the shorter forms that people accept for each."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from markscheme.checkers.text.places import is_region
from markscheme.checkers.text.words import Word, split_words
from markscheme.limits import MAX_LENGTH
from markscheme.parsers.answers.gold import BadGoldError, gold_text
from markscheme.parsers.math.vocabulary import words

_GENERIC = words(
    "river mount mountain lake ocean sea desert island county company corporation inc limited ltd "
    "fc football club sir dame saint doctor year old language"
)
_BRACKETED = re.compile(r"\s*\(([^()]*)\)")
_DESCRIBED_NAME = re.compile(
    r"\b(?:author|writer|singer|actor|actress|band|group|director|composer|poet|artist|player"
    r"|\w+er|\w+ist) ([A-Z][^,]*)$"
)


def aliases_of(gold: Any) -> list[str]:
    """The gold's spellings, from a string, a number, a list, or a data set's table of aliases."""
    if hasattr(gold, "tolist"):
        gold = gold.tolist()
    if isinstance(gold, dict):
        gold = [gold.get(key) for key in ("value", "aliases", "text", "target")]
    items = gold if isinstance(gold, list | tuple | set) else [gold]
    nested = (x.tolist() if hasattr(x, "tolist") else x for x in items if x is not None)
    texts = [gold_text(x) for item in nested for x in (item if isinstance(item, list) else [item])]
    if not (aliases := [text.strip()[:MAX_LENGTH] for text in texts if text.strip()]):
        raise BadGoldError("the gold is empty")
    return aliases


@lru_cache(maxsize=4096)
def forms_of(alias: str, shortened: bool) -> list[list[Word]]:
    """The alias as words, and then, if `shortened`, without the parts that only describe it."""
    texts = [alias]
    if shortened:
        texts += re.split(" / | or ", _BRACKETED.sub("", alias))
        texts += [inside for inside in _BRACKETED.findall(alias) if inside.isupper()]
        texts += _DESCRIBED_NAME.findall(alias)
        place, _, region = alias.rpartition(", ")
        if place and is_region(split_words(region)):
            texts.append(place)
    forms = [found for text in dict.fromkeys(texts) if (found := split_words(text))]
    if shortened and forms and len(forms[0]) > 1:
        core = [word for word in forms[0] if word.text not in _GENERIC]
        distinctive = len(core) > 1 or any(len(w.text) > 4 or w.is_number for w in core)
        if distinctive and len(core) < len(forms[0]) and not is_region(core):
            forms.append(core)
    return forms
