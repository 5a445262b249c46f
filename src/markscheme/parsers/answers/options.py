"""Labels that name the options of a multiple-choice question."""

from __future__ import annotations

import re
from typing import NamedTuple

from markscheme.lazy import regex
from markscheme.parsers.answers.normal import normalised, without_inline_layout
from markscheme.parsers.answers.tokens import opens_sentence
from markscheme.parsers.lexicon import ROLES, qualifies

Table = tuple[tuple[str, str], ...]
"""The label and text of each option."""

_USUAL = frozenset("ABCDEFGHIJ")
_LABEL = regex(
    r"[\s*_']*(?:(?i:option|choice|letter)s?\s*:?\s*|选项|\\textcircled\{)?"
    r"(?P<opens>[(\[]\s*'?)?(?P<label>[A-Z]+|[a-z]|\d\d?)(?!'[a-z]|[a-zA-Z\d_^])"
    r"(?P<closes>'?\s*[)\]}])?[*_']*"
)
_JOINS = regex(r"\s*(?:[,;，&/=]\s*)?(?:(?P<word>[a-z]{3}\b|et\b|y\b|[和与及])\s*)?")
_SETS_OFF = regex(r"[.:](?:\s|$|(?=[^\W\d]))|\s+-\s|\s*$|，")
_LABEL_LAST = regex(r"(.+?)\s+\(\s*(?:[Oo]ption )?([A-Z])\s*\)\.?\s*", re.DOTALL)


class Options(NamedTuple):
    labels: tuple[str, ...]
    """In the order written."""
    text: str = ""
    """The value or wording given beside a single label."""


def leading_labels(text: str, options: Table = ()) -> tuple[tuple[str, ...], int, bool]:
    """The labels that `text` opens with, where they end, and whether wording may follow them."""
    valid = {label for label, _ in options} or _USUAL
    labels: list[str] = []
    start = end = 0
    closed = False
    while match := _LABEL.match(text, start):
        written = match["label"].upper()
        named = [written] if written in valid else list(written)
        set_off = bool(match["closes"] or _SETS_OFF.match(text, match.end()))
        is_listed = bool(labels) or text.startswith(",", match.end())
        stands_out = match["label"].isupper() or set_off or is_listed
        is_word = written in "AI" and not set_off and opens_sentence(text, match.end())
        if not (valid.issuperset(named) and stands_out) or is_word or set(named) & set(labels):
            break
        labels, end, closed = labels + named, match.end(), set_off
        joins = _JOINS.match(text, end)
        if not joins or (joins["word"] and ROLES.get(joins["word"]) != "and"):
            start = end
        else:
            start = joins.end()
    return tuple(labels), end, closed


def read_options(text: str, options: Table = ()) -> Options | None:
    """`(B)`, `A, C`, `ACD`, `(C) 48`, `48 (C)` or an option's own text. None for anything else."""
    plain = without_inline_layout(normalised(text))
    labels, end, set_off = leading_labels(plain, options)
    is_bare = bool(labels) and not plain[end:].strip(" \n.。")
    own = [label for label, wording in options if _key(wording) == _key(text)]
    if len(own) == 1 and not (is_bare and len(labels) == 1):
        return Options((own[0],), text)
    if is_bare:
        return Options(labels)
    if len(labels) == 1 and set_off and not re.match(r"\s*[+=*/]\s", plain[end:]):
        return Options(labels, _wording(text[end:]))
    last = _LABEL_LAST.fullmatch(plain) if plain.rstrip(". ").endswith(")") else None
    if not last or not leading_labels(last[2], options)[0]:
        return None
    if any(map(qualifies, last[1].split()[-2:])):  # "anything except (C)"
        return None
    return Options((last[2],), _wording(text[: last.end(1)]))


def _key(text: str) -> str:
    return "".join(without_inline_layout(normalised(text)).split()).rstrip(".。")


def _wording(text: str) -> str:
    """Without what is left of the styling and punctuation that set the label off."""
    text = re.sub(r"^(?:[\s.:}*]|-\s|–\s|\\[ ,;:]|\\q?quad|~)+", "", text).rstrip()
    spare = text.count("}") - text.count("{")
    return text[:-spare] if spare > 0 and text.endswith("}" * spare) else text
