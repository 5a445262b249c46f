"""Strict marking: all that stands beside a mark must be something that is allowed there."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from markscheme.parsers.answers.beside import Beside
from markscheme.parsers.answers.found import Wanted
from markscheme.parsers.answers.normal import normalised
from markscheme.parsers.answers.stance import later_clauses
from markscheme.parsers.answers.tokens import MATHEMATICS, PUNCTUATION, Token, seen, shape, tokenize
from markscheme.parsers.lexicon import ROLES, in_known_language, is_unspaced
from markscheme.parsers.math.units import unit_name

_NOUN = r"(?:noun|plain|answer|final|right|option)"
_LEAD = re.compile(
    r"(?:^|(?:link|verb|colon|so|comma|and|or|reason|known|answer|marker|final|right|option|plain) "
    rf"|(?:value|name) (?:noun )*|(?:^|(?:{_NOUN}|known|link|verb|(?<!link )word) )"
    r"(?:preposition|to) )$"
)
_CLAUSE = re.compile(r".*\b(?:so|but) (?!(?:comma )?$)")
# A negation may describe what is counted, as in "the number that are not red is".
_DESCRIBING = re.compile(r"(?:preposition|reason|if) .*(?:link|comma (?:\w+ )*verb|name|value) ")
_UNSAFE = re.compile(r"\b(?:not|wrong|denial|doubt|hedge|word answer) ")
_TRAIL = re.compile(
    rf"(?:(?:{_NOUN}|known|counter(?: word)?) |times )*"
    rf"(?:$|stop|comma|colon|and|or |so |reason|if |verb|(?:to|bound) (?!value|stop|$)"
    rf"|preposition (?!value (?:stop |$))|link (?!word|value))"
)
_UNSAFE_AFTER = re.compile(
    r"\b(?:wrong|denial|doubt|turn|open|ask) |^(?:\w+ ){1,3}(?:scale|change)"
)
_UNSAFE_LATER = re.compile(r"^(?:(?:plain|reason|answer) )+link word (?:stop )?$|^not (?:stop )?$")
_PLURAL = re.compile(r"(?!(?:[mbz]|tr|quadr)il+[ijy])[a-z]{2,}[^isu\W]s(?<!ths)")


def not_allowed(beside: Beside, wanted: Wanted, explained: bool = False) -> str:
    """Why the words around a mark are not understood, or "". An option may be `explained`."""
    before, after = (shape(_tagged(seen(side), wanted)) for side in beside[1:3])
    clause = _DESCRIBING.sub("link ", _CLAUSE.sub("", before))
    if not _LEAD.search(before[-200:]) or _UNSAFE.search(clause):
        return "strict marking does not understand what stands before the answer"
    if not _is_known(beside.before, beside.text, wanted):
        return "strict marking does not know the language of the answer's sentence"
    if explained:
        return ""
    if beside.later and not beside.after:  # a line break ends nothing
        after = shape(_tagged(beside.later[0][:1], wanted))
        after = after if after in ("word ", "sign ") else ""
    if not _TRAIL.match(after) or _UNSAFE_AFTER.search(after.partition("comma ")[0]):
        return "strict marking does not understand what stands after the answer"
    for later in later_clauses(beside):
        if not _is_known(later, beside.text, wanted) or _UNSAFE_LATER.search(shape(seen(later))):
            return "strict marking does not understand what is said after the answer"
    return ""


def may_be_dropped(word: str, wanted: Wanted) -> bool:
    """A unit, a word of the question or of the gold, or a plain noun."""
    if role := ROLES.get(word):
        return role in (
            "plain",
            "counter",
            "article",
            "filler",
            "preposition",
            "answer",
            "final",
            "times",
        )
    return bool(unit_name(word) or _PLURAL.fullmatch(word)) or _is_given(word, wanted)


def _tagged(tokens: Sequence[Token], wanted: Wanted) -> list[Token]:
    """Words of the question become "known", and others that may be dropped, "noun"."""
    result = []
    for token in tokens:
        if token.role in ("word", "unit") and may_be_dropped(token.text, wanted):
            token = token._replace(role="known" if _is_given(token.text, wanted) else "noun")
        result.append(token)
    return result


def _is_given(word: str, wanted: Wanted) -> bool:
    given = _given_words(wanted.question, wanted.gold)
    if is_unspaced(word[0]):
        return any(word in other for other in given)
    return not given.isdisjoint((word, f"{word}s", f"{word}es", word.removesuffix("s")))


@lru_cache(maxsize=256)
def _given_words(question: str, gold: str) -> frozenset[str]:
    """In a language that has no table, any word of the question might be its "not"."""
    asked, answer = (tokenize(normalised(text)) for text in (question, gold))
    words = [token.text for token in asked if token.role not in PUNCTUATION + MATHEMATICS]
    trusted = words if in_known_language(words, share=0.3) else []
    return frozenset([*trusted, *(token.text for token in answer)])


def _is_known(tokens: Sequence[Token], text: str, wanted: Wanted) -> bool:
    """Names, units, plurals and the question's words tell nothing of a sentence's language."""
    words = [
        token.text
        for index, token in enumerate(tokens)
        if token.role not in PUNCTUATION + MATHEMATICS
        and not (token.role in ("word", "unit") and _is_neutral(token, index, text, wanted))
    ]
    return in_known_language(words)


def _is_neutral(token: Token, index: int, text: str, wanted: Wanted) -> bool:
    return (index > 0 and text[token.start].isupper()) or may_be_dropped(token.text, wanted)
