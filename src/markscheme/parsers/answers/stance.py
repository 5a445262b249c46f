"""Whether a reply stands behind its answer, rivals it, denies it, or says what we cannot follow.

Each rule is a pattern over the shape of a sentence, in which MARK is the answer and END the end.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from markscheme.parsers.answers.beside import (
    Beside,
    has_unit,
    retagged,
)
from markscheme.parsers.answers.found import Found, Stance, Wanted
from markscheme.parsers.answers.tokens import Token, seen, shape
from markscheme.parsers.math.units import unit_name

_DOUBTS = r"(?:not (?:link |verb )?(?:(?:plain )?(?:belief|reason)|right)|doubt) "
_NOUNS = r"(?:(?:word|unit|plain|counter|scale|name) ){0,4}"
_AT = r"(?:colon )?(?:equation )?MARK"
_CLAUSE = r"(?:(?!comma|but|so |colon)\w+ ){0,30}"
_ENDS = r"(?:END|comma|stop|ask|or|and|turn|reason)"
_OFFERS = r"(?:or|hedge) (?:(?:or|hedge|plain|link|comma|answer|final|option|turn) )*"

_Objection = tuple[Stance, str]
_DENIES: _Objection = ("denied", "the response denies its answer")
_BOUNDS: _Objection = ("not understood", "the answer is given only as a bound")
_CHANGES: _Objection = ("not understood", "words beside the answer change its value")
_OBJECTIONS: tuple[tuple[str, _Objection], ...] = (
    (rf"not (?:link |so )*(?:verb )?(?:(?:preposition|to|plain|option|answer) )*{_AT}", _DENIES),
    (
        rf"{_DOUBTS}{_CLAUSE}{_AT}",
        _DENIES,
    ),
    (rf"(?<!preposition )(?<!verb )(?<!link )wrong (?:(?:answer|option|link) )*{_AT}", _DENIES),
    (rf"MARK {_NOUNS}(?:(?:comma|reason|preposition) )*(?:link )*denial ", _DENIES),
    (rf"MARK {_NOUNS}(?:comma )?(?:reason )?link wrong |MARK (?:comma )?wrong {_ENDS}", _DENIES),
    (rf"MARK {_NOUNS}(?:link )?not (?:link )?(?:right|answer|(?:plain )?(?:END|stop))", _DENIES),
    (
        rf"bound {_AT}|range {_NOUNS}(?:value {_NOUNS}(?:and|to) MARK|MARK {_NOUNS}(?:and|to) )",
        _BOUNDS,
    ),
    (r"link value to MARK|(?<!preposition )MARK to value ", _BOUNDS),
    (rf"MARK {_NOUNS}(?:(?:link|comma|preposition) )*open ", _BOUNDS),
    (rf"(?:change|minus) (?:preposition )?MARK|value times MARK|MARK {_NOUNS}minus ", _CHANGES),
    (r"MARK (?:(?:unit|counter) )?(?:change |times value )", _CHANGES),
    (rf"MARK {_NOUNS}ask ", ("not understood", "the answer is put as a question")),
    (
        r"^(?:if|pending) (?:(?:answer|plain|final|right) )+link MARK",
        ("not understood", "it is only supposed"),
    ),
)
_RIVALS = (
    rf"MARK (?P<noun>{_NOUNS})(?:(?:comma|and|but|plain|value) )*{_OFFERS}(?P<rival>value) ",
    rf"(?P<rival>value) {_NOUNS}(?:comma |and )*{_OFFERS}{_AT}",
)
_LISTED = (
    r"MARK (?:comma |and )*(?P<rival>value) (?=END|comma|stop|or |and )",
    r"(?:^|link |colon )(?P<rival>value) (?:(?:comma|and) |value )+MARK",
)
_IS = r"(?:(?:link|verb|colon) )+(?:option )?"
_SUBJECT = r"(?:(?:plain|answer|right|final|comma|turn|so) )*"
_LAST = rf"(?P<rival>value|relation) {_NOUNS}(?=END|comma|stop|ask|or |turn|not|reason)"
# What a later clause does. After a turn, such as "wait", a value that it states is the new answer.
_TURNS = r"turn |^(?:but )?not (?:comma |stop |END)"
_TAKES_BACK = (
    r"^(?:(?:plain|answer|link|verb|turn|but|so|reason|comma) )*"
    r"(?:wrong |denial |not (?:link )?right )(?:(?:plain|answer|preposition) )*(?:END|stop|comma)"
)
_STATES = rf"(?:^(?:not |wrong )?{_SUBJECT}|{_IS}|(?:turn|option) (?:comma |colon )?){_LAST}"
_LATER_RIVALS = (
    rf"^(?:comma |but |plain )*{_OFFERS}(?:word )?(?:link )?(?P<rival>value) (?:\w+ )?{_ENDS}",
    rf"(?:^but {_SUBJECT}|right (?:plain|answer) |^{_SUBJECT}answer ){_IS}{_LAST}",
)
_BARE = r"^(?P<rival>value) (?:(?:comma|and|or|value|stop|ask) )*END"
_STRICT_RIVALS = (rf"^{_SUBJECT}{_IS}(?P<rival>value) (?:unit )?(?:END|stop)", rf"^so {_LAST}")
_ALTERNATIVE = rf"MARK {_NOUNS}(?:comma |and )*or |(?:^|comma )or (?:(?:hedge|plain|link) )*{_AT}"
_ALTERNATIVE += rf"|(?:word|unit|not|plain) or {_AT}"

_MARK, _END = Token("MARK", "", 0, 0), Token("END", "", 0, 0)


def with_stance(found: Found, beside: Beside, wanted: Wanted) -> Found:
    """`found` with its rivals, or with the reason not to take it, or else what replaces it."""
    before, after = (retagged(side, beside.text, wanted) for side in beside[1:3])
    in_text = wanted.kind == "text" and found.rule == "statement"
    found = _in_sentence(found, before, after, in_text)
    patterns = (
        _LATER_RIVALS + (() if in_text else (_BARE,)) + (_STRICT_RIVALS if wanted.strict else ())
    )
    turned = withdrawn = False
    for clause in later_clauses(beside):
        tokens = [*seen(retagged(clause, beside.text, wanted)), _END]
        outline = shape(tokens)
        withdrawn = withdrawn or _search(_TAKES_BACK, outline) is not None
        turned = turned or withdrawn or _search(_TURNS, outline) is not None
        if "if " in outline or "aside " in outline:
            continue
        if turned and (value := _rival(_STATES, outline, tokens)):
            if value.text == found.text:
                return found if not withdrawn else _refused(found, *_DENIES)
            if wanted.strict:  # a change of mind that is not marked only withdraws the mark
                return _rivalled(found, value.text)
            found = Found(value.text, (value.start, value.end), "statement").moved(beside.offset)
            turned = withdrawn = False
            continue
        for pattern in patterns:
            if value := _rival(pattern, outline, tokens):
                found = _rivalled(found, value.text)
    return _refused(found, *_DENIES) if withdrawn else found


def later_clauses(beside: Beside) -> Iterator[Sequence[Token]]:
    """What follows a comma in the answer's sentence, and each later sentence, cut at its "but"s."""
    comma = next((n for n, token in enumerate(beside.after) if token.role == "comma"), None)
    for sentence in ([] if comma is None else [beside.after[comma + 1 :]]) + beside.later:
        cuts = [n for n, token in enumerate(sentence) if n and token.role == "but"]
        for start, end in zip([0, *cuts], [*cuts, len(sentence)], strict=True):
            yield sentence[start:end]


def _in_sentence(found: Found, before: list[Token], after: list[Token], in_text: bool) -> Found:
    tokens = [*seen(before), _MARK, *seen(after), _END]
    outline = shape(tokens)
    objection = _objection(outline)
    if objection and not (
        in_text and objection in (_BOUNDS, _CHANGES) and not found.text[0].isdigit()
    ):
        return _refused(found, *objection)
    if not _may_have_rivals(outline):
        return found
    restated = False
    for pattern in _RIVALS if in_text else _RIVALS + _LISTED:
        if rival := _rival(pattern, outline, tokens):
            if _in_other_units(found, tokens, rival):
                restated = True
            elif rival in after and after[after.index(rival) - 1].role == "about":
                found, restated = found._replace(text=f"{found.text} ≈ {rival.text}"), True
            else:
                found, restated = _rivalled(found, rival.text), True
    if not restated and _search(_ALTERNATIVE, outline):
        return _refused(found, "not understood", "the answer is offered as one alternative")
    return found


def _in_other_units(found: Found, tokens: list[Token], rival: Token) -> bool:
    """As in "2 hours, or 120 minutes", which restates a value and does not rival it."""
    own, other = (tokens[tokens.index(token) + 1] for token in (_MARK, rival))
    if not unit_name(other.text):
        return False
    if unit_name(own.text):
        return unit_name(own.text) != unit_name(other.text)
    return has_unit(found.text) and other.text.rstrip("s") not in found.text


@lru_cache(maxsize=4096)
def _objection(outline: str) -> _Objection | None:
    return next((result for pattern, result in _OBJECTIONS if _search(pattern, outline)), None)


def _may_have_rivals(outline: str) -> bool:
    return "value " in outline or "or " in outline


def _rival(pattern: str, outline: str, tokens: Sequence[Token]) -> Token | None:
    match = _search(pattern, outline) if "value " in outline or "relation " in outline else None
    return match and tokens[outline.count(" ", 0, match.start("rival"))]


def _search(pattern: str, outline: str) -> re.Match[str] | None:
    return re.search(pattern, outline)  # compiled on first use, as few replies need every rule


def _rivalled(found: Found, rival: str) -> Found:
    if rival in (found.text, *found.rivals):
        return found
    stance = "rivalled" if found.stance == "asserted" else found.stance
    return found._replace(rivals=(*found.rivals, rival), stance=stance)


def _refused(found: Found, stance: Stance, why: str) -> Found:
    return found._replace(stance=stance, why=why)
