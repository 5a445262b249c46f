"""What strict marking allows around a mark. Anything that is not listed here is not understood.

The patterns are over the roles of a sentence's tokens, as `tokens.shape` gives them.
"""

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
    """Which part of the reply strict marking does not understand. Empty if there is none.

    With `has_wording`, the answer is an option's label followed by its wording. The options are
    not known, so any words may stand there.
    """
    text, before, after, later, _ = beside
    if max(map(len, (before, after, *later))) > _MAX_TOKENS:
        return "so long a sentence"
    labels = (n for n, t in enumerate(before) if t.role == "answer" and text[t.start].isupper())
    own = before[max(labels, default=0) :]  # a label with a capital opens its own clause
    if not _may_precede(found, beside, own, wanted):
        return "what stands before the answer"
    if has_wording:
        if len(after) == 1:  # only the stop of "B.", so the wording is the next sentence
            later = later[1:]
        after = []
    elif not _may_follow(found, beside, wanted):
        return "what stands after the answer"
    for sentence in (after, *later):
        tagged = _tagged(sentence, text, wanted)
        outline = shape(tagged)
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


def _may_precede(found: Found, beside: Beside, own: list[Token], wanted: Wanted) -> bool:
    """Whether the words before the mark lead up to a value. `own` are those of its own clause."""
    lead = shape(_tagged(beside.before, beside.text, wanted))
    clause = _DESCRIBING.sub("link ", _EARLIER.sub("", lead, count=1), count=1)
    names_a_thing = wanted.kind == "text" and lead.endswith(("word preposition ", "word to "))
    is_led = names_a_thing or _LEAD.search(lead) is not None
    # A tag needs no lead when it follows a line of reasoning that has no stop.
    if found.rule == "tag" and len(own) > 3 and not lead.endswith(("link word ", "link noun ")):
        is_led = True
    if wanted.kind == "text" and lead.endswith("value "):
        is_led = is_led and beside.before[-1].text in found.text.lower()  # not "New [York]"
    return is_led and bool(_CLAUSE.fullmatch(clause)) and "word answer" not in shape(own)


def _may_follow(found: Found, beside: Beside, wanted: Wanted) -> bool:
    """Whether the first words after the mark leave it as it is, even if they are on a new line."""
    text, _, after, later, _ = beside
    if not after:
        if not later or later[0][0].text in ROLES:
            return True
        return not re.match("word (?!colon)|sign", shape(_tagged(later[0][:2], text, wanted)))
    trail = shape(_tagged(after, text, wanted))
    runs_on = found.rule == "label" and not trail.startswith("stop")
    if wanted.kind == "text" and (runs_on or trail.startswith(("noun", "known"))):
        return False  # they may be the rest of a longer name
    return bool(_TRAIL.match(trail))


def _closes_with_another(sentence: list[Token], found: Found) -> bool:
    """Whether the sentence states another value, of any subject: "The number of cards is 48"."""
    said = (token.text.lower() for token in sentence if token.role == "value")
    return bool(_PREDICATE.match(shape(sentence))) and next(said) != found.text.lower()


def may_be_dropped(word: str, wanted: Wanted) -> bool:
    """Whether a word beside a value is harmless: a unit, a question's or gold's word, a plural."""
    if word in ROLES or re.fullmatch(MAGNITUDES, word):
        return word in ROLES and not qualifies(word)
    return bool(unit_name(word) or re.fullmatch(PLURAL, word)) or _is_given(word, wanted)


def _tagged(tokens: Sequence[Token], text: str, wanted: Wanted) -> list[Token]:
    """The tokens, with the question's words as "known" and other harmless ones as "noun"."""
    tagged = []
    for token in seen(retagged(tokens, text, wanted)):
        if token.role in ("word", "unit") and may_be_dropped(token.text, wanted):
            token = token.with_role("known" if _is_given(token.text, wanted) else "noun")
        tagged.append(token)
    return tagged


def _is_given(word: str, wanted: Wanted) -> bool:
    given = _given_words(wanted.question, wanted.gold)
    if is_unspaced(word[0]):
        return any(word in other for other in given)
    return not given.isdisjoint((word, f"{word}s", f"{word}es", word.removesuffix("s")))


@lru_cache(maxsize=256)
def _given_words(question: str, gold: str) -> frozenset[str]:
    """The words of the gold, and those of the question if its language has a table.

    In any other language, a word of the question might mean "not".
    """
    asked, answer = ([token.text for token in words_in(tokenize(x))] for x in (question, gold))
    is_known = in_known_language(asked, share=0.3) or "asking" in map(ROLES.get, asked)
    return frozenset([*asked, *answer] if is_known else answer)


def _is_known(tokens: Sequence[Token], text: str, wanted: Wanted) -> bool:
    """Whether a sentence's language has a table. Names, units and given words do not count."""
    said = words_in(tokens)
    names = {token.text for token in said[1:] if text[token.start].isupper()}
    others = {t.text for t in said if t.role != "word" or _is_given(t.text, wanted)}
    neutral = {word for word in names | others if word not in ROLES}
    return in_known_language([token.text for token in said if token.text not in neutral])
