"""Whether a reply stands behind its answer, rivals it, denies it, or says what we cannot follow.

Each rule is a pattern over the shape of a sentence, in which MARK is the answer and END the end.
Patterns are compiled on first use, since few replies need them all.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from markscheme.limits import MAX_LENGTH
from markscheme.parsers.answers.beside import Beside, has_unit, retagged
from markscheme.parsers.answers.found import Found, Wanted
from markscheme.parsers.answers.tokens import Token, seen, shape
from markscheme.parsers.math.units import unit_name
from markscheme.parsers.math.vocabulary import words

_NOUNS = r"(?:(?:word|unit|plain|counter|scale|name) ){0,4}"
_AT = r"(?:colon )?(?:equation )?MARK"
_ENDS = r"(?:END|comma|stop|ask|or|and|turn|reason)"
_OFFERS = r"(?:or|hedge) (?:(?:or|hedge|plain|link|comma|answer|final|option|turn) ){0,8}"
_DOUBTS = r"(?:not (?:link |verb )?(?:(?:plain )?belief|(?:plain |right )?reason)|doubt) "

_DENIES = "the response denies its answer"
_BOUNDS = "the answer is given only as a bound"
_CHANGES = "words beside the answer change its value"
_OBJECTIONS = (
    # "It is not 5", "I doubt that it is 5", "One wrong answer is 5"
    (rf"not (?:link |so )*(?:verb )?(?:(?:preposition|to|plain|option|answer) )*{_AT}", _DENIES),
    (rf"{_DOUBTS}(?:(?!comma|but|so |colon)\w+ ){{0,30}}{_AT}", _DENIES),
    (rf"(?<!preposition )(?<!verb )(?<!link )wrong (?:(?:answer|option|link) )*{_AT}", _DENIES),
    # "5 does not work", "5, which is wrong", "5 is not the answer"
    (rf"MARK {_NOUNS}(?:(?:comma|reason|preposition) )*(?:link )*denial ", _DENIES),
    (rf"MARK {_NOUNS}(?:comma |reason )*link wrong |MARK (?:comma |colon )?wrong {_ENDS}", _DENIES),
    (rf"MARK {_NOUNS}(?:link )?not (?:link )?(?:right|answer|(?:plain )?(?:END|stop))", _DENIES),
    # "at least 5", "It is 3 to 5", "between 3 and 5", "5 or more", "5 is less than the answer"
    (rf"(?:bound (?:link )?|open link ){_AT}", _BOUNDS),
    (r"link value to MARK|(?<!preposition )MARK to value", _BOUNDS),
    (rf"range {_NOUNS}(?:value {_NOUNS}(?:and|to) MARK|MARK {_NOUNS}(?:and|to) )", _BOUNDS),
    (rf"MARK {_NOUNS}(?:link |comma |preposition )*(?:open |bound {_ENDS})", _BOUNDS),
    (r"MARK (?:link )?bound (?:answer|value (?:END|stop))", _BOUNDS),
    # "half of 5", "5 squared", "5 times 3", "The answer is the opposite of 5"
    (r"(?:change|minus) (?:preposition |colon )?MARK|value times MARK", _CHANGES),
    (r"MARK (?:(?:unit|counter|comma|link|preposition) ){0,2}(?:change|minus|scale) ", _CHANGES),
    (r"MARK times (?:value|name)", _CHANGES),
    (r"answer link (?:\w+ ){1,4}(?:preposition|to|and|if) MARK", _CHANGES),
    (rf"MARK {_NOUNS}ask ", "the answer is put as a question"),
    (r"^(?:if|pending) (?:(?:answer|plain|final|right) )+link MARK", "it is only supposed"),
)
_OFFERED = (  # "5 or 6", "4 or maybe 5"
    rf"MARK {_NOUNS}(?:(?:comma|and|but|plain|value) )*{_OFFERS}(?P<rival>value) ",
    rf"(?P<rival>value) {_NOUNS}(?:comma |and )*{_OFFERS}{_AT}",
)
_LISTED = (  # "5, 6", "It is 3, 4, 5"
    r"MARK (?:comma |and |link )*(?P<rival>value) (?=END|comma|stop|ask|or |and )",
    r"(?:^|link |colon |plain preposition )(?P<rival>value) (?:comma |and |value ){1,30}MARK",
)
_LISTED_IF_STRICT = rf"(?P<rival>value) (?:{_NOUNS}(?:comma )?and|comma) MARK"  # "4 cats and 5"
_ALTERNATIVE = rf"MARK {_NOUNS}(?:comma |and )*or |or {_AT}|(?:^|comma )or (?:plain |link )*{_AT}"

# What a later clause does. After a turn, such as "wait", a value that it states is the new answer.
_IS = r"(?:(?:link|verb|colon) ){1,3}(?:option )?"
_SUBJECT = r"(?:(?:plain|answer|right|final|comma|turn|so) )*"
_LAST = rf"(?P<rival>value|relation) {_NOUNS}(?=END|comma|stop|ask|or |turn|not|reason|link stop)"
_TURNS = r"turn |^(?:but )?not (?:comma |stop |END)"
_TAKES_BACK = (
    r"^(?:(?:plain|answer|link|verb|turn|but|so|reason|comma|pending) )*(?:wrong |denial |open "
    r"|not (?:link )?(?:right|answer) )(?:(?:plain|answer|preposition|reason) )*(?:END|stop|comma)"
)
_STATES = rf"(?:^(?:not |wrong )?{_SUBJECT}|{_IS}|(?:turn|option) (?:comma |colon )?){_LAST}"
_LATER_RIVALS = (  # "Or maybe 6.", "The real answer is 6."
    rf"^(?:comma |but |plain )*{_OFFERS}(?:word )?(?:link )?(?P<rival>value) (?:\w+ )?{_ENDS}",
    rf"(?:^but {_SUBJECT}|right (?:plain|answer|option) |^{_SUBJECT}answer ){_IS}{_LAST}",
)
_LATER_BARE_RIVALS = (  # "6 is correct.", "6, 7."; prose about a name has such sentences anyway
    r"^(?:but )?(?:option )?(?P<rival>value) link right ",
    r"^(?P<rival>value) (?:(?:comma|and|or|value|stop|ask) )*END",
)
# A later sentence about something other than the answer, which may have values of its own.
OTHER_SUBJECT = (
    r"(?!.*(?:turn|hedge|answer|right) |(?:(?!option|value)\w+ )*(?:wrong|denial|doubt) )"
    r"(?:(?:\w+ )?aside |option value |value .*(?:not|wrong|denial) "
    r"|.*(?:word|noun|known|unit) (?:(?!comma)\w+ ){0,12}(?:link|colon|verb|not) (?!.*so ))"
)
_ANOTHER = r"(?<!not )(?P<rival>value|(?<=so )relation) (?=END|stop|comma|link|verb|and|hedge)"
QUIET = words(
    "word unit plain article filler so comma colon stop link verb preposition reason final"
)
"""No rule applies to a sentence that has only these."""
_MAX_RIVALS = 8
_MARK, _END = Token("MARK", "", 0, 0), Token("END", "", 0, 0)


def with_stance(found: Found, beside: Beside, wanted: Wanted) -> Found:
    """`found` with its rivals or the reason not to take it, or the answer that replaces it."""
    # The text checker asks about a name that it has found in running prose.
    in_text = wanted.kind == "text" and found.rule == "statement"
    roles = {token.role for token in (*beside.before, *beside.after)}
    if roles <= QUIET and not beside.later and wanted.kind in ("number", "quantity"):
        return found
    found = _in_sentence(found, beside, wanted, in_text)
    patterns = _LATER_RIVALS if in_text else _LATER_RIVALS + _LATER_BARE_RIVALS
    turned = withdrawn = False
    for clause in _later_clauses(beside):
        outline, tokens = _outlined(clause, beside, wanted)
        withdrawn = withdrawn or re.match(_TAKES_BACK, outline) is not None
        turned = turned or withdrawn or re.search(_TURNS, outline) is not None
        if outline.startswith(("if ", "aside colon if ")) or len(found.rivals) > _MAX_RIVALS:
            continue
        if turned and (value := _rival(_STATES, outline, tokens)):
            turned = False
            # Under strict marking, or this far on, it only withdraws the mark.
            if wanted.strict or value.text == found.text or value.end > MAX_LENGTH:
                found = _rivalled(found, value.text)
            else:
                found = Found(value.text, (value.start, value.end), "statement")
                found, withdrawn = found.moved(beside.offset), False
        for pattern in patterns:
            if value := _rival(pattern, outline, tokens):
                found = _rivalled(found, value.text)
    if withdrawn:
        return _refused(found, _DENIES)
    if found.stance == "asserted" and wanted.kind not in ("text", "words"):
        if other := _another_value(found, beside, wanted):
            if wanted.kind == "choice" and len(other.text) > 3:  # perhaps the option's own wording
                return _rivalled(found, other.text)
            return _refused(found, "another value is stated after the answer")
    return found


def _outlined(clause: Sequence[Token], beside: Beside, wanted: Wanted) -> tuple[str, list[Token]]:
    """A clause's shape, and the tokens that the shape shows."""
    tokens = [*seen(retagged(clause, beside.text, wanted)), _END]
    return shape(tokens), tokens


def _later_clauses(beside: Beside) -> Iterator[Sequence[Token]]:
    """What follows a comma in the answer's sentence, and later sentences, cut at each "but"."""
    commas = (n for n, token in enumerate(beside.after, 1) if token.role == "comma")
    rest = beside.after[next(commas, len(beside.after)) :]
    sentences = beside.later
    if rest and rest[0].role != "or":
        sentences = [rest, *sentences]
    for sentence in sentences:
        cuts = [n for n, token in enumerate(sentence) if n and token.role == "but"]
        yield from (sentence[start:end] for start, end in pairwise([0, *cuts, len(sentence)]))


def _another_value(found: Found, beside: Beside, wanted: Wanted) -> Token | None:
    """A different value that is stated after the answer, and not of another subject.

    When lenient, the only later sentence that counts is a short closing one, since an explanation
    has many values.
    """
    if wanted.strict:
        sentences = [beside.after, *beside.later]
    else:
        sentences = [sentence for sentence in beside.later[-1:] if len(sentence) < 16]
        if found.rule != "statement":
            sentences.insert(0, beside.after)
    for sentence in sentences:
        outline, tokens = _outlined(sentence, beside, wanted)
        values = [token.text for token in tokens if token.role in ("value", "relation")]
        if not values or values[-1].rpartition("= ")[2] in found.text.split(" ≈ "):
            continue
        if sentence is beside.after and not wanted.strict:  # givens and reasons do not count
            outline = outline.partition("reason")[0]
            outline = re.sub(r"\b(preposition|if|link) value", r"\1 name", outline)
        elif sentence is not beside.after and re.match(OTHER_SUBJECT, outline):
            continue
        if (other := _rival(_ANOTHER, outline, tokens)) and (wanted.strict or "if " not in outline):
            return other
    return None


def _in_sentence(found: Found, beside: Beside, wanted: Wanted, in_text: bool) -> Found:
    """`found` with the objections and rivals in its own sentence."""
    before, after = (retagged(side, beside.text, wanted) for side in (beside.before, beside.after))
    if in_text and before and before[-1].text == "no":  # Portuguese for "in the"
        before.pop()
    tokens = [*seen(before), _MARK, *seen(after), _END]
    outline = shape(tokens)
    why = _objection(outline)
    if why and not (in_text and why in (_BOUNDS, _CHANGES) and not found.text[0].isdigit()):
        return _refused(found, why)
    patterns = list(_OFFERED)
    if not in_text:
        patterns += _LISTED
        if wanted.strict:
            patterns.append(_LISTED_IF_STRICT)
    rivals = [rival for pattern in patterns if (rival := _rival(pattern, outline, tokens))]
    for rival in dict.fromkeys(rivals):
        if rival in after and after[after.index(rival) - 1].role == "about":
            found = found._replace(text=f"{found.text} ≈ {rival.text}")
        elif not _in_other_units(found, tokens, rival):
            found = _rivalled(found, rival.text)
    if not rivals and "or " in outline and re.search(_ALTERNATIVE, outline):
        return _refused(found, "the answer is offered as one alternative")
    return found


def _in_other_units(found: Found, tokens: list[Token], rival: Token) -> bool:
    """As in "2 hours, or 120 minutes", which restates a value and does not rival it."""
    own, other = (tokens[tokens.index(token) + 1].text for token in (_MARK, rival))
    if unit_name(own):
        return unit_name(other) not in (None, unit_name(own))
    return bool(unit_name(other)) and has_unit(found.text) and other.rstrip("s") not in found.text


@lru_cache(maxsize=4096)
def _objection(outline: str) -> str:
    return next((why for pattern, why in _OBJECTIONS if re.search(pattern, outline)), "")


def _rival(pattern: str, outline: str, tokens: Sequence[Token]) -> Token | None:
    """The token that the pattern's group `rival` matches."""
    if "value " not in outline and "relation " not in outline:
        return None
    match = re.search(pattern, outline)
    return tokens[outline.count(" ", 0, match.start("rival"))] if match else None


def _rivalled(found: Found, rival: str) -> Found:
    if rival in (found.text, *found.rivals):
        return found
    stance = "rivalled" if found.stance == "asserted" else found.stance
    return found._replace(rivals=(*found.rivals, rival), stance=stance)


def _refused(found: Found, why: str) -> Found:
    return found._replace(stance="denied" if why == _DENIES else "not understood", why=why)
