"""What stands beside a marked answer and changes its meaning: a denial, a rival or a unit."""

from __future__ import annotations

import re

from markscheme.parsers.answers.boxes import Box
from markscheme.parsers.answers.found import Found, Kind
from markscheme.parsers.answers.mentions import Mention, mentions
from markscheme.parsers.answers.sentences import sentences
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import Ambiguous, Quantity, Text
from markscheme.parsers.replies import NoAnswerError

REACH = 120
"""How many characters on each side of an answer count as beside it."""

_MAX_UNIT_WORDS = 4
_LAYOUT = re.compile(r"\\text(?:bf|rm)?\{|\\[][() ,;]|\\q?quad|\*\*|</?answer>|\\?\$|~")

# Most answers have none of these beside them, and need none of the slower patterns below.
_CUE_BEFORE = re.compile(
    r"not|n't|never|\\ne|but|except|than|instead|wrong|incorr|doubt|or\b|[≠不或]"
)
_CUE_AFTER = re.compile(
    r"[Oo][Rr]\b|not|n't|wrong|incorr|aybe|erhaps|ossibl|lternat|therwis| be|或"
)
_DENIAL_BEFORE = re.compile(
    r"""(?: (?:\b(?:can)?not|n't|\bnever|\\neq?|≠|不是|不等于) (?:\ (?:be|equal|to|exactly))*
          | \b(?:anything\ (?:but|except)|(?:other|rather)\ than|instead\ of)
          | \bthe\ (?:wrong|incorrect)\ answer\ is
          | (?:(?:not|n't)\ (?:think|believe)|\bdoubt)(?:\ that)?\ (?:it\ is|it's|the\ answer\ is)
        )$""",
    re.VERBOSE,
)
_DENIAL_AFTER = re.compile(
    r"[!\s]*(?:is|was|would be)(?: wrong| incorrect|(?: not|n't) "
    r"(?:correct|right|it\b|the (?:\w+ )?(?:answer|solution)))"
)
_BOUND_BEFORE = re.compile(r"\b(?:answer|it) is (?:strictly )?(?:more|less|\w+er) than$")
_BOUND_AFTER = re.compile(r"or (?:more|less|fewer|so|higher|lower|above|below)\b")

_MIGHT_BE = r"(?:it|the answer) (?:could|might|may)(?: also)? be"
_HEDGE = rf"(?:maybe|perhaps|possibly|alternatively|otherwise|{_MIGHT_BE})\b"
_FILLER = rf"(?:[ ,]+(?:{_HEDGE}|else\b|even\b|it is\b|the(?: final)?$))*"
_OR_BEFORE = re.compile(rf"[ ,(]*(?:\bor\b|或者?){_FILLER}$", re.IGNORECASE)
_OR_AFTER = re.compile(
    rf"(?P<noun>[a-z]+(?=,? or ))?[ ,;.(]*(?:(?:but|though|although) )?"
    rf"(?:or\b|或者?|{_HEDGE}){_FILLER}[ ,]*",
    re.IGNORECASE,
)
_RELATION = re.compile(r"[=<>≤≥]|\\[lg]e")

_PERCENT_AFTER = re.compile(r"(?:[\s$}]|\\[)\] ,]|\\text\{){0,8}(?:\\?%|percent\b)")
_UNIT_AFTER = re.compile(r"(?:[ $*}]|\\[)\]]){0,12}\$?((?:\\,|[^\n.,$]){1,40})")

# A box may be only one operand of a formula: -\boxed{3}, or \boxed{3}\sqrt{2}.
_OPERATOR_BEFORE = re.compile(
    r"(?:(?<!-)-|\d\(?|[\d})] ?[+/] ?|(?:\\times|\\cdot) ?|(?:\^|sqrt|frac)\{)$"
)
_OPERATOR_AFTER = re.compile(
    r"[\^_][\w{\\]|\.?\d| ?(?:[-+/] ?[\d\\(]|\\(?:pi|sqrt|times|cdot)\b)"
    r"| ?(?:=|\\approx) ?-?[\d.]+ ?(?:\$|\\[)\]]|$)"
)
_FORMULA_START = re.compile(r".*(?:[$=\n:,;&]|\\[(\[]|\\approx|\*\*|(?<![\\a-z])[a-z]{2,} )", re.S)
_FORMULA_END = re.compile(r"[$\n]|\\[)\]]|[.,;](?!\d)|\*\*| [a-z]{2,}\b|$")


def in_context(found: Found, before: str, after: str, kind: Kind) -> Found:
    """A marked answer, with any rival that the text around it offers.

    Raises `NoAnswerError` if that text denies it.
    """
    cued = _CUE_BEFORE.search(before[-40:].lower())
    if not (cued or _CUE_AFTER.search(after, 0, 48)):
        return found
    before, after = _plain(before.rpartition("\n\n")[2]) if cued else "", _plain(after)
    if _DENIAL_BEFORE.search(before.lower()) or _DENIAL_AFTER.match(after):
        raise NoAnswerError("the response denies the answer that it marks")
    if _BOUND_BEFORE.search(before.lower()) or _BOUND_AFTER.match(after):
        return Found(found.text, "the answer is given only as a bound")
    offered = (
        _rival_before(before, after, kind),
        found.text,
        _rival_after(found.text, after, kind),
    )
    return Found(" or ".join(filter(None, offered)), found.doubt)


def box_in_context(reply: str, box: Box, kind: Kind) -> Found:
    """A box, with the rest of the formula that it is part of, and its unit."""
    before, after = reply[max(box.start - REACH, 0) : box.start], reply[box.end : box.end + REACH]
    text = box.content
    if _OPERATOR_BEFORE.search(before[-7:]) or _OPERATOR_AFTER.match(after):
        before, text, after = _whole_formula(before, text, after)
    if "%" not in text and _PERCENT_AFTER.match(after):
        text += "%"
    elif kind is Kind.QUANTITY and (following := _UNIT_AFTER.match(after)):
        text = _with_unit(text, following[1].split())
    return in_context(Found(text), before, after, kind)


def _whole_formula(before: str, content: str, after: str) -> tuple[str, str, str]:
    """The same text, cut at the ends of the formula and not at those of the box."""
    opening, closing = _FORMULA_START.match(before), _FORMULA_END.search(after)
    start, end = opening.end() if opening else 0, closing.start() if closing else 0
    if before[start:].strip() and "=" in after[:end]:  # a blank filled in: 6 + [18] = 24
        return before, content, after
    operand = content if content.isdigit() and not before[-1:].isdigit() else f"{{{content}}}"
    return before[:start], (before[start:] + operand + after[:end]).strip(), after[end:]


def _plain(text: str) -> str:
    """Without delimiters, styling or line breaks."""
    text = " ".join(_LAYOUT.sub(" ", text).split())
    return re.sub(r"(?<=[a-z]{2}) ?\}|^\}", "", text).strip()


def _rival_before(before: str, after: str, kind: Kind) -> str | None:
    """The 15 of "15 or [16]", but not the 2 of "2 hours, or [120] minutes"."""
    if not (link := _OR_BEFORE.search(before)) or not (said := sentences(before[: link.start()])):
        return None
    offered = mentions(said[-1])
    if not offered or not _could_answer(offered[-1], kind) or _RELATION.search(offered[-1].text):
        return None
    noun = re.match(r"[a-z]*", after)
    return offered[-1].text if noun and " ".join(offered[-1].after) == noun[0] else None


def _rival_after(answer: str, after: str, kind: Kind) -> str | None:
    """The 17 of "[16] or 17", but not the 2 of "[120], or 2 hours"."""
    if not (link := _OR_AFTER.match(after)) or not (said := sentences(after[link.end() :])):
        return None
    if kind is Kind.WORDS:
        return said[0] if len(said[0].split()) <= 2 else None
    offered = mentions(said[0])
    if not offered or len(offered[0].before) > 1 or not _could_answer(offered[0], kind):
        return None
    rival = offered[0]
    if "." in link[0] and (rival.before or rival.after[:1] not in ((), ("instead",))):
        return None  # a new sentence that only mentions a number
    if link["noun"]:
        return rival.text if rival.after[:1] == (link["noun"],) else None
    measured = _with_unit(rival.text, list(rival.after))
    return measured if measured == rival.text or _has_unit(answer) else None


def _could_answer(mention: Mention, kind: Kind) -> bool:
    of_this_kind = mention.numeric or kind in (Kind.CHOICE, Kind.FORMULA)
    return of_this_kind and not isinstance(read_math(mention.text), Text)


def _with_unit(value: str, following: list[str]) -> str:
    """`value` with as many of the following words as make up its unit."""
    if not _has_unit(value):
        for count in range(min(len(following), _MAX_UNIT_WORDS), 0, -1):
            if _has_unit(text := " ".join([value, *following[:count]])):
                return text
    return value


def _has_unit(text: str) -> bool:
    node = read_math(text)
    readings = node.args if isinstance(node, Ambiguous) else (node,)
    return any(isinstance(x, Quantity) and x.unit and not x.label for x in readings)
