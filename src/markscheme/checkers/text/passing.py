"""Whether a text gives a phrase as its answer, or only among guesses or in passing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from markscheme.checkers.text.aliases import Form
from markscheme.checkers.text.context import mentioned_positions
from markscheme.checkers.text.names import is_region
from markscheme.checkers.text.words import FUNCTION_WORDS, Match, Word, texts
from markscheme.parsers.answers.beside import sentence_start
from markscheme.parsers.answers.tokens import first_sentence, seen, shape, tokenize

_ITEM = r"(?:(?:word|unit|value|name|plain) ){1,4}"
_LIST = re.compile(
    rf"(?:(?:\w+ ){{0,3}}?(?P<opens>(?:link|colon) )(?P<among>(?:plain|value) preposition )?)?"
    rf"(?P<items>{_ITEM}(?:(?:(?:comma|and|sign|ask) )+{_ITEM})+)(?:stop |ask )?"
)
_BREAK = re.compile(r"[,;|/?\n，]")
_SAME_OPENINGS = re.compile(r"((?:\w+ ){1,4})\w+\.(?:\s+\1\w+\.)+")  # "It is Nice. It is Lyon."
_DESCRIBES_ANOTHER = re.compile(  # "Portugal, which borders Spain"
    r"(?:It (?:is|was) )?(?:[A-Z]\w+ ?){1,3}, "
    r"(?:(?:which|who) (?!is )\w+ (?:\w+ )?|(?:the )?[a-z]+ of )"
)
_MAX_BARE = 4
_OPENING_ENDS = re.compile(r"""(?<=[a-z\d)"*]{3})\.\s+[A-Z]|(?<!:)\n|。""")
_LATE = 60
"""A mention after the opening sentence, and after more words than this, is in passing."""


def among_guesses(
    match: Match, said: Sequence[Word], text: str, forms: list[Form], known: set[str]
) -> bool:
    """The text is little but a list, with items that are neither the gold nor where it is."""
    others = [word for word in said if word.text not in known]
    is_bare = text.isascii() and ":" not in text and FUNCTION_WORDS.isdisjoint(texts(said))
    if is_bare and len(others) > _MAX_BARE:
        if len(others) > 24 or len({word.capital for word in said if not word.is_number}) < 2:
            return True  # names or numbers with nothing between them
    if _SAME_OPENINGS.fullmatch(text):
        return True
    listed = _LIST.fullmatch(shape(seen(tokenize(text.replace("/", ", ").replace("\n", ", ")))))
    breaks = (n for n, word in enumerate(said) if word.text == "and" or _BREAK.search(word.gap))
    cuts = [n for n in breaks if n and not match.start < n < match.end]
    items = [said[a:b] for a, b in pairwise([0, *cuts, len(said)])]
    if not (listed and cuts):
        return False
    is_offered = listed["among"] or "option " in listed[0]
    if listed["opens"] and not is_offered and ("and " in listed["items"] or len(items) < 3):
        return False  # "It is by Lennon and McCartney"
    if len(items) == 2 and items[0][0].article != items[1][0].article and len(items[1]) > 1:
        return False  # "Mars, the red planet"
    longest_address = 2 if is_region(items[0]) else 3
    if len(items) <= longest_address and all(map(is_region, items[1:])):
        return False  # "Lyon, France"
    mentioned = mentioned_positions(said, forms, known)
    for item, end in zip(items, [*cuts, len(said)], strict=True):
        is_gold = known.issuperset(texts(item)) or (item[-1].text in known and end - 1 in mentioned)
        if not is_gold and item[0].is_number == said[match.start].is_number:
            return True
    return False


def in_passing(match: Match, said: Sequence[Word], text: str) -> bool:
    """The text has already given something else as its answer."""
    word = said[match.start]
    end = _OPENING_ENDS.search(text)
    opening = text[: end.start()] if end else text
    is_later = word.start > len(opening)
    if is_later and shape(first_sentence(text, sentence_start(text, word.start))[:1]) == "so ":
        return False
    if is_later and (match.start > _LATE or "**" in opening.strip("*")):
        return True
    if _DESCRIBES_ANOTHER.fullmatch(text, 0, word.start):
        return True
    if match.end - match.start > 1 or not word.is_number:
        return False
    # Another number of as many digits may be the answer: "in 1819, after a fire in 1815".
    alike = [n for n, w in enumerate(said) if w.is_number and len(w.text) == len(word.text)]
    alike = [n for n in alike if said[n].text != word.text]
    if any(abs(n - match.start) == 2 and said[(n + match.start) // 2].text == "and" for n in alike):
        return True
    if not (earlier := [said[n] for n in alike if n < match.start]):
        return False
    clause = re.split(r"[,.;]", text[earlier[-1].end : word.start])[-1]
    return is_later or any(token.role == "if" for token in tokenize(clause)[:1])
