"""Which mark is the final one. Boxes or tags that stand together are one answer in parts."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from markscheme.lazy import regex
from markscheme.limits import MAX_BOXES, MAX_LENGTH, LimitError
from markscheme.parsers.answers import marks
from markscheme.parsers.answers.beside import sentence_start
from markscheme.parsers.answers.content import content_of
from markscheme.parsers.answers.found import Mark, Wanted
from markscheme.parsers.answers.normal import ONLY_LAYOUT, normalised, without_layout
from markscheme.parsers.answers.options import read_options
from markscheme.parsers.answers.tokens import seen, shape, tokenize
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import Brackets, Listing, Text, variables
from markscheme.parsers.phrases import is_set_phrase
from markscheme.parsers.replies import NoAnswerError

_MAX_WORDS_BETWEEN = 40
_NAME = regex(r"(?<![\w^+*/-])(\\?[A-Za-z]+(?:_\{?\w+\}?)?)\s*=\s*$")
_PART_NUMBER = regex(r"\(?\b[a-z\d]\)")
_LISTS = regex(r"(?:(?:word|unit) ){0,2}(?:(?:comma|stop|and|sign|name) )*(?:word )?")
_OFFERS = regex(r"(?:^|stop )(?:\w+ )?(?:comma )?or |or (?:(?:plain|link|turn|comma) )*$")
_MOVES_ON = regex(r"\b(?:so|final|answer|marker|turn|not|wrong|right) |reason link |^link ")


def last_mark(reply: str, text: str, wanted: Wanted) -> Mark | None:
    """The mark of the final answer. `text` is `reply`, normalised."""
    start = 0
    try:
        mark = last_together(reply, marks.boxes(text))
    except NoAnswerError:  # an empty or broken box matters only if no other mark follows it
        later = last_mark(reply, text.replace("box", "   "), wanted)
        if later and later.start > max(text.rfind("boxed"), text.rfind("box{")):
            return later
        raise
    if mark:
        if wanted.kind == "parts" and not mark.text:
            if not isinstance(read_math(reply[slice(*mark.span)]), Listing | Brackets):
                mark = last_together(reply, marks.boxes(text), far_apart=True) or mark
        if not text[mark.end :].strip(ONLY_LAYOUT):
            return mark
        start = mark.end
    lowered = " " * start + text[start:].lower()
    mark = last_together(reply, marks.tags(lowered, start)) or mark
    if not (label := marks.last_label(text, lowered, mark.end if mark else 0)):
        return mark
    if label.rule == "phrase" and wanted.strict:  # "the answer is" is no mark to strict marking
        return mark or marks.last_label(text, lowered, 0, phrases=False) or label
    if mark and not _replaces(reply, text, label, mark, wanted):
        return mark
    return label


def _replaces(reply: str, text: str, label: Mark, earlier: Mark, wanted: Wanted) -> bool:
    """A later label replaces a box or a tag, unless it talks about it, rounds it or repeats it."""
    if label.rule == "field" or wanted.kind == "text":
        return label.rule != "phrase"
    found = content_of(reply, text, label, wanted).found
    lead = tokenize(text, sentence_start(text, label.start), label.start)
    if len(found.text) > MAX_LENGTH or text.startswith("?", found.span[1]) or "if " in shape(lead):
        return False
    if wanted.kind == "choice":
        return read_options(found.text, wanted.options) is not None
    if isinstance(node := read_math(found.text), Text):
        return wanted.kind == "words" and is_set_phrase(node.text)
    if any(t.role == "about" or t.text[0] == "≈" for t in tokenize(text, *found.span)[:1]):
        return False
    is_value = wanted.kind in ("formula", "parts") or not variables(node) or "=" in found.text
    return is_value and node != read_math(earlier.text or reply[slice(*earlier.span)])


def last_together(text: str, found: Iterator[Mark], far_apart: bool = False) -> Mark | None:
    """The last mark, merged with those that stand with it. `found` runs from last to first.

    With `far_apart`, marks in neighbouring sentences stand together, as an answer's parts often do.
    """
    if (last := next(found, None)) is None:
        return None
    if last.span[0] == last.span[1]:
        raise NoAnswerError(f"the last {last.rule} is empty")
    group = [last]
    joiners: list[str] = []  # what stands before each mark of the group but the earliest
    for mark in islice(found, 2 * MAX_BOXES):
        if mark.end > group[-1].start:  # it holds the later ones
            group, joiners = [mark], []
        elif text[slice(*mark.span)] in ("and", "..."):  # echoed from "in <answer> and </answer>"
            break
        elif joiner := _joiner(text[mark.end : group[-1].start], far_apart):
            group.append(mark)
            joiners.append(joiner)
        else:
            break
    if len(group) == 1:
        return group[0]
    whole = group[0]._replace(start=group[-1].start)
    if len({text[slice(*mark.span)] for mark in group} - {""}) == 1:
        return whole
    if len(group) > MAX_BOXES:
        raise LimitError(f"more boxes together than the limit of {MAX_BOXES}")
    joiners.append("")
    parts = [joiner + _named(text, mark) for mark, joiner in zip(group, joiners, strict=True)]
    return whole._replace(span=(group[-1].span[0], group[0].span[1]), text="".join(parts[::-1]))


def _joiner(gap: str, far_apart: bool) -> str | None:
    """How the text between two marks joins them; None if the second replaces the first."""
    if len(gap.split(maxsplit=_MAX_WORDS_BETWEEN)) > _MAX_WORDS_BETWEEN:
        return None
    gap = _PART_NUMBER.sub("", _NAME.sub("", gap.rstrip()[-MAX_LENGTH:]))
    plain = without_layout(normalised(f" {gap}"))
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
    if _MOVES_ON.search(outline) or (apart and not far_apart):
        return None
    return ", "


def _named(text: str, mark: Mark) -> str:
    r"""`y = \boxed{3}` keeps its name, so that the parts of an answer cannot trade places."""
    name, content = _NAME.search(text, max(mark.start - 24, 0), mark.start), text[slice(*mark.span)]
    return f"{name[1]} = {content}" if name and "=" not in content else content
