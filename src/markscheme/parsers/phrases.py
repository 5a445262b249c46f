"""Set phrases that answer math questions, and the ways that they are worded."""

from __future__ import annotations

import re

from markscheme.lazy import regex

_WORDINGS = {
    "yes": r"yes|true|correct|是|(?:it is )?possible",
    "no": r"no|false|not true|incorrect|否|不是|(?:it is )?(?:impossible|not possible)",
    "no solution": r"(?:there (?:are|is) )?no (?:real )?(?:solutions?|roots?)(?: exists?)?"
    r"|(?:the )?empty(?: set)?|none|no such \w+(?: exists?)?|无解",
    "infinity": r"infinite(?:ly many)?|positive ∞|无穷大?",
    "does not exist": r"(?:(?:the limit|it) )?(?:does not|doesn ' t) exist|dne|d n e|不存在",
    "all reals": r"(?:the set of )?(?:all|any|every) real(?:s| numbers?| x| values?)",
    "converges": r"(?:it |the series )?(?:converges|(?:is )?convergent)",
    "diverges": r"(?:it |the series )?(?:diverges|(?:is )?divergent)",
}
_PATTERNS = [(meaning, regex(pattern)) for meaning, pattern in _WORDINGS.items()]

CLOSED_CLASSES = tuple(
    frozenset(members.split())
    for members in (
        "yes no",
        "converges diverges",
        "even odd neither",
        "increasing decreasing constant",
        "north south east west northeast northwest southeast southwest",
        "monday tuesday wednesday thursday friday saturday sunday",
        "january february march april may june july august september october november december",
        "circle parabola ellipse hyperbola line point",
        "acute right obtuse",
    )
)
"""Words that rule each other out."""
_CLOSED_WORDS = frozenset().union(*CLOSED_CLASSES) - {"yes", "no", "right", "point", "line", "may"}

# "Yes, because ..." is yes, unless what follows takes it back.
_EXPLAINED = regex(r"(yes|no|true|false) [,.:-] (.*)", re.DOTALL)
_WAVERING = regex(
    r"\b(?:yes|true|false|or|maybe|perhaps|probably|but|(?:al)?though|however|unless|wait"
    r"|actually|kidding)\b|\bno(?: [,.]|$)"
)
_CONTRARY = regex(r"\b(?:not|never|impossible)(?: \w+)?$")
_ARTICLE = regex(r"(?:an?|the) (?=[a-z]{3})")


def leading_verdict(text: str) -> str | None:
    """The "yes" of "yes, because ...". Takes `Text.text`."""
    if not (explained := _EXPLAINED.fullmatch(text)) or _WAVERING.search(explained[2]):
        return None
    affirms = explained[1] in ("yes", "true")
    return None if affirms and _CONTRARY.search(explained[2]) else explained[1]


def meaning_of(text: str) -> str:
    """The usual name of a set phrase, or else `text` without its article. Takes `Text.text`."""
    text = leading_verdict(text) or text
    for meaning, pattern in _PATTERNS:
        if pattern.fullmatch(text):
            return meaning
    return text[article.end() :] if (article := _ARTICLE.match(text)) else text


def is_set_phrase(text: str) -> bool:
    """Whether rules can settle this wording. Takes `Text.text`."""
    return meaning_of(text) in _WORDINGS or named_in(text) is not None


def names_a_value(text: str) -> bool:
    """Whether it is a set phrase that could be written in symbols too, such as "no solution"."""
    return meaning_of(text) in _WORDINGS.keys() - {"yes", "no"}


def named_in(text: str) -> str | None:
    """The only word of `CLOSED_CLASSES` in `text`, such as the "east" of "facing east"."""
    found = {word for word in re.findall("[a-z]+", text.lower()) if word in _CLOSED_WORDS}
    return found.pop() if len(found) == 1 else None
