"""Strict marking: all that stands beside a mark must be something that is allowed there."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from markscheme.lazy import regex
from markscheme.parsers.answers.beside import Beside, retagged
from markscheme.parsers.answers.found import Found, Wanted
from markscheme.parsers.answers.stance import OTHER_SUBJECT
from markscheme.parsers.answers.tokens import Token, seen, shape, tokenize, words_in
from markscheme.parsers.languages.english import MAGNITUDES, PLURAL
from markscheme.parsers.lexicon import ROLES, in_known_language, is_unspaced, qualifies
from markscheme.parsers.math.units import unit_name

_MAX_TOKENS = 200
_NOUN = "(?:noun|known|plain|answer|final|right|option)"
_HARMLESS = rf"{_NOUN}|word|link|verb|so|preposition|to|and|reason|comma|colon|stop|counter|marker"
_HARMLESS += "|if|aside|question|asking|belief|pending|value|name|relation|equation|sign"

# Before the mark: a clause of harmless words, whose last one leads up to a value. Any word may
# describe what is counted, as in "the number that are not red is".
_EARLIER = regex(r"not comma |.*value but |.*\b(?:so|but) (?!(?:comma )?$)|")
_DESCRIBING = regex(
    r"(?:preposition|reason|if|(?:change|bound|range|minus)(?! link| answer)|wrong(?= word link)) "
    r".*(?:link|comma (?:\w+ )*verb|equation) |hedge verb "
)
_CLAUSE = regex(rf"(?:(?:{_HARMLESS}|turn|but|times|or(?= $)) )*(?<!name and )(?<!word and )")
_LEAD = regex(
    rf"(?:^|(?:link|verb|colon|so|comma|and|or|value but|reason|marker|turn|equation) "
    rf"|(?!noun){_NOUN} |(?:value|name|relation) (?:noun )*|(?<!link )word preposition "
    rf"|(?:^|(?:{_NOUN}|link|verb) )(?:preposition|(?<!noun )to) )$"
)
# After it: what the value counts, and then harmless words.
_TRAIL = regex(
    rf"(?:(?:{_NOUN}|counter(?: word)?|times(?! name)) )*"
    r"(?:$|stop|comma|colon|or |so |reason|verb|to|bound|preposition|if "
    r"|and (?!value)|link (?!word|bound))"
)
_REST = regex(rf"(?:(?:{_HARMLESS}|or|but|times|bound(?= word| value)|not(?= value)) )*")
_DOUBTFUL = regex(r"(?:^|comma )(?:plain|reason|answer) link word (?:stop )?$|pending (?:stop )?$")
_PREDICATE = regex(r"(?:(?!value)\w+ )*link (?:option )?value (?:noun |known )?(?:stop )?$")
_ABOUT_TEXT = regex(r".*(?:turn|hedge|not comma|link wrong) |(?:\w+ )?(?:link )?value (?:stop )?$")


def not_allowed(found: Found, beside: Beside, wanted: Wanted, has_wording: bool) -> str:
    """What strict marking does not understand, if anything. Unknown wording may be any words."""
    text, before, after, later, _ = beside
    if max(map(len, (before, after, *later))) > _MAX_TOKENS:
        return "so long a sentence"
    labels = (n for n, t in enumerate(before) if t.role == "answer" and text[t.start].isupper())
    own = before[max(labels, default=0) :]  # a label with a capital opens its own clause
    lead = shape(_tagged(before, text, wanted))
    clause = _DESCRIBING.sub("link ", _EARLIER.sub("", lead, count=1), count=1)
    names_a_thing = wanted.kind == "text" and lead.endswith(("word preposition ", "word to "))
    is_led = names_a_thing or _LEAD.search(lead) is not None
    # A tag speaks for itself, after a line of reasoning that has no stop.
    if found.rule == "tag" and len(own) > 3 and not lead.endswith(("link word ", "link noun ")):
        is_led = True
    if wanted.kind == "text" and lead.endswith("value "):
        is_led = is_led and before[-1].text in found.text.lower()  # not "New [York]"
    if not (is_led and _CLAUSE.fullmatch(clause)) or "word answer" in shape(own):
        return "what stands before the answer"
    if has_wording:
        after, later = [], later[len(after) == 1 :]
    opening = later[0][:2] if later and not (has_wording or later[0][0].text in ROLES) else []
    trail = shape(_tagged(after or opening, text, wanted))
    runs_on = found.rule == "label" and not trail.startswith("stop")
    is_longer = wanted.kind == "text" and (runs_on or trail.startswith(("noun", "known")))
    if (is_longer or not _TRAIL.match(trail)) if after else re.match("word (?!colon)|sign", trail):
        return "what stands after the answer"  # whatever the white space between them
    for sentence in (after, *later):
        outline = shape(tagged := _tagged(sentence, text, wanted))
        if wanted.kind == "text" and sentence is not after:  # its later sentences are full of names
            is_allowed = not _ABOUT_TEXT.match(outline)
        else:
            is_allowed = bool(_REST.fullmatch(outline)) and not _DOUBTFUL.search(outline)
        if not (is_allowed or (sentence is not after and re.match(OTHER_SUBJECT, outline))):
            return "what is said after the answer"
    if later and _closes_with_another(tagged, found):
        return "why the reply closes with another value"
    if not all(_is_known(sentence, text, wanted) for sentence in ([*own, *after], *later)):
        return "the language around the answer"
    return ""


def _closes_with_another(sentence: list[Token], found: Found) -> bool:
    """Whatever its subject, which may be the question's own: "The number of cards is 48"."""
    said = (token.text.lower() for token in sentence if token.role == "value")
    return bool(_PREDICATE.match(shape(sentence))) and next(said) != found.text.lower()


def may_be_dropped(word: str, wanted: Wanted) -> bool:
    """A unit, a word of the question or of the gold, or a plain noun."""
    if word in ROLES or re.fullmatch(MAGNITUDES, word):
        return word in ROLES and not qualifies(word)
    return bool(unit_name(word) or re.fullmatch(PLURAL, word)) or _is_given(word, wanted)


def _tagged(tokens: Sequence[Token], text: str, wanted: Wanted) -> list[Token]:
    """Words of the question become "known", and others that may be dropped, "noun"."""
    return [
        token.with_role("known" if _is_given(token.text, wanted) else "noun")
        if token.role in ("word", "unit") and may_be_dropped(token.text, wanted)
        else token
        for token in seen(retagged(tokens, text, wanted))
    ]


def _is_given(word: str, wanted: Wanted) -> bool:
    given = _given_words(wanted.question, wanted.gold)
    if is_unspaced(word[0]):
        return any(word in other for other in given)
    return not given.isdisjoint((word, f"{word}s", f"{word}es", word.removesuffix("s")))


@lru_cache(maxsize=256)
def _given_words(question: str, gold: str) -> frozenset[str]:
    """In a language that has no table, any word of the question might be its "not"."""
    asked, answer = ([token.text for token in words_in(tokenize(x))] for x in (question, gold))
    is_known = in_known_language(asked, share=0.3) or "asking" in map(ROLES.get, asked)
    return frozenset([*asked, *answer] if is_known else answer)


def _is_known(tokens: Sequence[Token], text: str, wanted: Wanted) -> bool:
    """Names, units and the question's words tell nothing of a sentence's language."""
    said = words_in(tokens)
    names = {token.text for token in said[1:] if text[token.start].isupper()}
    others = {t.text for t in said if t.role != "word" or _is_given(t.text, wanted)}
    neutral = {word for word in names | others if word not in ROLES}
    return in_known_language([token.text for token in said if token.text not in neutral])
