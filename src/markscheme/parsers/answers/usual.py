"""A fast path for the usual reply: one that ends with a single mark, in a harmless sentence.

Whatever this accepts, `reader.read_fully` accepts in the same way.
"""

from __future__ import annotations

import re
from itertools import pairwise, takewhile

from markscheme.lazy import regex
from markscheme.parsers.answers.beside import PART_OF_VALUE, sentence_start
from markscheme.parsers.answers.found import Found, Wanted
from markscheme.parsers.answers.stance import QUIET
from markscheme.parsers.answers.tokens import IN_FORMULAS, role_of
from markscheme.parsers.lexicon import ROLES
from markscheme.parsers.math.vocabulary import words

_BOX = re.compile(
    r"\\boxed\{(?!The )([^{}\s](?:[^{}]|\{[^{}]*\})*(?<![\s\\]))\}(?:\$|\\\))?"
    r"((?: (?:a )?[A-Za-z][a-z]+)*)"
    r"[\s$*.]{0,8}(?:\\[])][\s*.]{0,8})?(?:(?<=\n)The answer is: \1)?"
)
_LABEL = regex(r"(?:####|A:|(?:\*\*)?(?:Final )?[aA]nswer:(?:\*\*)?) (-?[0-9]{1,20})\.?\s*")
_USUAL_LEADS = ("", "answer", "final answer", "the final answer is")
_LED = re.compile(r"(?:(?<![\\\w])[a-z]{2,}|(?<!\)) =)$")
_WORD = re.compile(r"(?<![\\a-z])[a-z']+")
_FAR_REACHING = words("not doubt or hedge pending range")
"""Only the rules for these reach the answer past a word that has no role."""
_BEFORE = QUIET | words("answer right if counter")
_AFTER = QUIET | words("to and times if")
_OF_VALUE = {*IN_FORMULAS, *PART_OF_VALUE}
_PHRASES = {
    tuple(phrase.split()[-2:]): role
    for phrase, role in ROLES.items()
    if " " in phrase and role not in QUIET
}
_LAST_WORDS = {last for _, last in _PHRASES}


def usual_answer(reply: str, wanted: Wanted) -> Found | None:
    """The answer, or None if the reply needs the full reading."""
    if wanted.kind in ("choice", "parts"):
        return None
    if (start := reply.rfind("\\boxed")) < 0:
        start = reply.rstrip().rfind("\n") + 1
        label = _LABEL.fullmatch(reply, start)
        if not label or wanted.kind == "text" or "box" in reply:
            return None
        opens_sentence = sentence_start(reply, label.start(1)) >= start - 1
        return Found(label[1], label.span(1), "label") if opens_sentence else None
    box = _BOX.fullmatch(reply, start) if len(reply) < start + 400 else None
    if not box or not box[0].isascii():
        return None
    if box[2] and (wanted.strict or wanted.kind != "number" or not _may_follow(box[2].lower())):
        return None
    earlier = reply.rfind("box", 0, start)
    if earlier >= 0 and len(reply[earlier:start].split(maxsplit=60)) < 60:
        return None
    lead = reply[sentence_start(reply, start) : start].rstrip(" \n$*\\[(:").lower()
    if lead.lstrip(" \n#*") not in _USUAL_LEADS and (wanted.strict or not _may_lead(lead)):
        return None
    return Found(box[1], box.span(1), "box")


def _may_follow(trail: str) -> bool:
    return _OF_VALUE.isdisjoint(trail.split()) and _AFTER.issuperset(_roles(trail))


def _may_lead(lead: str) -> bool:
    lead = lead.replace("’", "'")
    last = _LED.search(lead, len(lead) - 20)
    if not (last and lead.isascii()) or last[0] in _OF_VALUE:
        return False
    roles = _roles(lead)
    if not _FAR_REACHING.isdisjoint(roles) or "if" in roles[:3]:
        return False
    if "answer" in roles and roles[-1] != "link":
        return False
    if lead.endswith("="):
        return _BEFORE.issuperset(roles)
    return _BEFORE.issuperset(takewhile(lambda role: role != "word", reversed(roles)))


def _roles(text: str) -> list[str]:
    """The role of each word. The last word of a phrase, such as "at least", has the phrase's."""
    said = _WORD.findall(text)
    roles = list(map(role_of, said))
    if not _LAST_WORDS.isdisjoint(said):
        roles[1:] = map(_PHRASES.get, pairwise(said), roles[1:])
    return roles
