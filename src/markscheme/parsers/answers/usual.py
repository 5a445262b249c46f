"""The usual reply, read at a glance: it ends with one mark, in a sentence that no rule objects to.

This is only a short cut. Whatever it accepts, the full reading accepts in the same way.
"""

from __future__ import annotations

import re
from collections.abc import Set
from itertools import pairwise

from markscheme.lazy import regex
from markscheme.parsers.answers.beside import PART_OF_VALUE, sentence_start
from markscheme.parsers.answers.found import Found, Wanted
from markscheme.parsers.lexicon import ROLES
from markscheme.parsers.math.number_words import CARDINALS
from markscheme.parsers.math.vocabulary import words

_BOX = re.compile(
    r"\\boxed\{(?!The )([^{}\s](?:[^{}]|\{[^{}]*\})*(?<![\s\\]))\}(?:\$|\\\))?"
    r"((?: [A-Za-z][a-z]+\b(?<!ths)(?<!ion)(?<!ions))*)"
    r"[\s$*.]{0,8}(?:\\[])][\s*.]{0,8})?(?:(?<=\n)The answer is: \1)?"
)
_LABEL = regex(r"(?:####|A:|Answer:|Final [aA]nswer:) (-?[0-9]{1,20})\.?")
_WORD = re.compile(r"[a-z']+")
_LED = re.compile(r"(?:(?<![\\\w])[a-z]{2,}|(?<!\)) =)$")
_USUAL_LEADS = ("", "answer", "final answer", "the final answer is")
# No rule applies without one of these: anywhere before the answer, just before it, or after it.
_BEFORE, _NEAR, _AFTER = (
    {tuple(x.split()[-2:]) if " " in x else x for x, role in ROLES.items() if role in roles}
    for roles in (
        words("not wrong doubt or hedge pending range bound open"),
        words("change minus times and to filler article about"),
        words("not wrong denial or hedge turn but answer open bound change minus scale times to"),
    )
)
_AFTER.update(PART_OF_VALUE, CARDINALS)


def usual_answer(reply: str, wanted: Wanted) -> Found | None:
    if wanted.kind in ("choice", "parts"):
        return None
    if (start := reply.rfind("box") - 1) < -1:
        label = _LABEL.fullmatch(reply, start := reply.rfind("\n") + 1)
        opens_sentence = label and sentence_start(reply, label.start(1)) >= start - 1
        return Found(label[1], label.span(1), "label") if label and opens_sentence else None
    box = _BOX.fullmatch(reply, max(start, 0)) if len(reply) < start + 400 else None
    if not box or not box[0].isascii():
        return None
    if box[2] and (wanted.strict or wanted.kind != "number" or _holds(box[2], _AFTER)):
        return None
    earlier = reply.rfind("box", 0, start)
    if earlier >= 0 and len(reply[earlier:start].split(maxsplit=60)) < 60:
        return None
    lead = reply[sentence_start(reply, start) : start].rstrip(" \n$*\\[(:").lower()
    if lead.lstrip(" \n#*") not in _USUAL_LEADS:
        if wanted.strict or not (lead.isascii() and _LED.search(lead, len(lead) - 20)):
            return None
        near = "" if lead.endswith((" is", " are", " be")) else " ".join(lead.split()[-3:])
        roles = list(map(ROLES.get, _WORD.findall(lead)))
        is_indirect = roles[:1] == ["if"] or (near and "answer" in roles)
        if is_indirect or _holds(lead, _BEFORE) or _holds(near, _NEAR):
            return None
    return Found(box[1], box.span(1), "box")


def _holds(text: str, alarms: Set[object]) -> bool:
    said = _WORD.findall(text.lower())
    return not (alarms.isdisjoint(said) and alarms.isdisjoint(pairwise(said)))
