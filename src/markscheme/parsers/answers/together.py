"""Boxes or tags that stand together are one answer, so that a spray of them matches no one gold."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markscheme.limits import MAX_BOXES, LimitError
from markscheme.parsers.answers.found import Mark
from markscheme.parsers.answers.normal import normalised, without_layout
from markscheme.parsers.answers.tokens import seen, shape, tokenize
from markscheme.parsers.replies import NoAnswerError

_MAX_WORDS_BETWEEN = 40
_NAME = re.compile(r"(?<![\w^+*/-])(\\?[A-Za-z]+(?:_\{?\w+\}?)?)\s*=\s*$")
_PART_NUMBER = re.compile(r"\(?\b[a-z\d]\)")
_LISTS = re.compile(r"(?:(?:comma|stop|and|sign|name) )*")
_OFFERS = re.compile(r"(?:^|stop )(?:\w+ )?(?:comma )?or |or (?:(?:plain|link|turn|comma) )*$")
_MOVES_ON = re.compile(r"\b(?:so|final|answer|marker|turn|not|wrong|right) |reason link |^link ")


def last_together(text: str, marks: Iterator[Mark], far_apart: bool = False) -> Mark | None:
    """The first of `marks`, which run from the end of `text`, with those that stand with it.

    With `far_apart`, marks in neighbouring sentences stand together, as an answer's parts often do.
    """
    if (last := next(marks, None)) is None:
        return None
    if last.span[0] == last.span[1]:
        raise NoAnswerError(f"the last {last.rule} is empty")
    group, pieces = [last], [""]
    for mark in marks:
        if mark.end > group[-1].start:  # it holds the later ones
            group, pieces = [mark], [""]
        elif joiner := _joiner(text[mark.end : group[-1].start], far_apart):
            group.append(mark)
            pieces[-1:] = [joiner, ""]
        else:
            break
        if len(group) > MAX_BOXES:
            break
    if len(group) == 1:
        return group[0]
    whole = group[0]._replace(start=group[-1].start)
    if len({text[slice(*mark.span)] for mark in group} - {""}) == 1:
        return whole
    if len(group) > MAX_BOXES:
        raise LimitError(f"more boxes together than the limit of {MAX_BOXES}")
    parts = [joiner + _named(text, mark) for mark, joiner in zip(group, pieces, strict=True)]
    return whole._replace(span=(group[-1].span[0], group[0].span[1]), text="".join(parts[::-1]))


def _joiner(gap: str, far_apart: bool) -> str | None:
    """How the text between two marks joins them; None if the second replaces the first."""
    if len(gap.split(maxsplit=_MAX_WORDS_BETWEEN)) > _MAX_WORDS_BETWEEN:
        return None
    plain = without_layout(
        normalised(" " + _PART_NUMBER.sub("", _NAME.sub("", gap[-4000:].rstrip())))
    )
    if plain.strip() in ("=", r"\approx", "≈"):
        return f" {plain.strip()} "
    tokens = tokenize(plain)
    outline = shape(seen(tokens))
    if _LISTS.fullmatch(outline) and r"\implies" not in plain:
        return ", "
    closing = outline.removesuffix("stop ").rpartition("stop ")[2]
    if _OFFERS.search(closing) or "hedge " in closing:
        return " or "
    apart = "stop " in outline or any(token.role == "break" for token in tokens)
    return None if _MOVES_ON.search(outline) or (apart and not far_apart) else ", "


def _named(text: str, mark: Mark) -> str:
    r"""`y = \boxed{3}` keeps its name, so that the parts of an answer cannot trade places."""
    name, content = _NAME.search(text, max(mark.start - 24, 0), mark.start), text[slice(*mark.span)]
    return f"{name[1]} = {content}" if name and "=" not in content else content
