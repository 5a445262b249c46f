"""Which part of what a mark announces is the answer."""

from __future__ import annotations

from typing import Literal, NamedTuple

from markscheme.lazy import regex
from markscheme.limits import MAX_BOXES, MAX_LENGTH, limited
from markscheme.parsers.answers.found import Found, Mark, Span, Wanted
from markscheme.parsers.answers.marks import line_end, trimmed
from markscheme.parsers.answers.normal import without_inline_layout
from markscheme.parsers.answers.options import leading_labels, read_options
from markscheme.parsers.answers.tokens import PUNCTUATION, first_sentence
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import Text
from markscheme.parsers.replies import NoAnswerError

_PROSE_WORD = regex(r"(?<![\\a-z])[a-z]{3,} ")
_MAY_STOP = regex(r"\.(?!\d)|[!?。！？]")
_REMARK = regex(r"(?<=\w{4})\. +(?:I|It|This|That|The) ")  # not the stop of an abbreviation
_WITH_WORKING = regex(r"(-?[\d.,]+) \([^()a-z]+\)")  # "42 (7 × 6)" is no product
_BLOCK = regex(r"(?s)\\\[.*?\\\]|\$\$.*?\$\$")
_BULLET = regex(r"(?m)^[ \t]*(?:[-*•]|\d\d?[.)])[ \t]+(?=\S)")
_FIRST_BULLET = regex(r"[ \t]*(?:[-*•]|1[.)](?=.*\s+2[.)] ))[ \t]+(?=\S)")


class Content(NamedTuple):
    """What a mark announces."""

    found: Found
    edges: Span
    """The answer with its mark. The text outside this span is what stands beside it."""
    form: Literal["answer", "option and wording", "prose"] = "answer"


def content_of(reply: str, text: str, mark: Mark, wanted: Wanted) -> Content:
    """All that a box, a tag or a field holds; the list, display or sentence after a label."""
    if mark.is_open:
        found = _announced(reply, text, mark, wanted)
        edges = found.span
    else:
        found = Found(mark.text or reply[mark.span[0] : mark.span[1]], mark.span, mark.rule)
        edges = mark.start, mark.end
    if not found.text:
        raise NoAnswerError(f"the {mark.rule} for the answer is empty")
    if wanted.kind == "text" or not mark.is_open:
        limited(found.text)
    if wanted.kind == "text" or len(found.text) != found.span[1] - found.span[0]:
        return Content(found, edges)
    if wanted.kind == "choice" and (chosen := _chosen(reply, text, mark, found, wanted)):
        return chosen
    is_sentence = wanted.kind == "number" and found.text.startswith("The ")
    is_whole = mark.rule == "box" and not is_sentence
    is_value = is_whole or (wanted.kind != "choice" and is_mathematics(found.text))
    return Content(found, edges, "answer" if is_value else "prose")


def is_mathematics(text: str) -> bool:
    if len(text) > MAX_LENGTH or (len(text) > 80 and len(_PROSE_WORD.findall(text)) > 10):
        return False  # plainly prose, which the parser would be slow to find out
    return not isinstance(read_math(text), Text)


def _announced(reply: str, text: str, mark: Mark, wanted: Wanted) -> Found:
    """What follows a label: a display, the items of a list, or the first sentence of its line."""
    start, end = mark.span
    if text.endswith(":", start, end) and text[end:].strip():  # the value is set below
        start = trimmed(text, end, len(text))[0]
        end = line_end(text, start)
    if block := _BLOCK.match(text, start, start + MAX_LENGTH):
        end = block.end()
    items = _items(text, start, end, wanted)
    if len(items) > 1:
        joined = ", ".join(reply[first:last] for first, last in items)
        return Found(joined, (items[0][0], items[-1][1]), mark.rule)
    start, end = items[0]
    if wanted.kind != "text" and _MAY_STOP.search(text, start, end):
        sentence = first_sentence(text, start, end)
        if sentence and sentence[-1].role in ("stop", "ask"):
            start, end = _without_stray_bold(text, start, sentence[-1].start)
    elif wanted.strict and (remark := _REMARK.search(text, start, end)):
        end = remark.start()
    if wanted.kind == "number" and (worked := _WITH_WORKING.fullmatch(text, start, end)):
        end = worked.end(1)
    return Found(reply[start:end], (start, end), mark.rule)


def _items(text: str, start: int, end: int, wanted: Wanted) -> list[Span]:
    """The first line, and the lines after it that are items of the same list."""
    bulleted = _FIRST_BULLET.match(text, text.rfind("\n", 0, start) + 1)
    is_list = False
    if bulleted and bulleted.end() >= start:
        is_list, start = True, bulleted.end()
    items = [_without_stray_bold(text, start, end)]
    while len(items) <= MAX_BOXES:
        start = trimmed(text, end, len(text))[0]
        if start == len(text):
            break
        bullet, end = _BULLET.match(text, text.rfind("\n", 0, start) + 1), line_end(text, start)
        item = trimmed(text, bullet.end() if bullet else start, end)
        if not (is_list and bullet):
            if not _are_alike(text[slice(*items[0])], text[slice(*item)], wanted):
                break
        items.append(item)
    return items


def _are_alike(first: str, other: str, wanted: Wanted) -> bool:
    """Whether two lines without bullets look like items of one list: `x = 2` and `x = 3`."""
    if wanted.kind == "choice":
        one, two = (read_options(line[:200], wanted.options) for line in (first, other))
        return bool(one and two and bool(one.text) == bool(two.text) and len(two.text.split()) < 5)
    if wanted.kind in ("text", "words") or _PROSE_WORD.search(other.replace(":", " ")):
        return False
    same_form = first.count("=") == other.count("=") and any(map(str.isdigit, other))
    return same_form and is_mathematics(first) and is_mathematics(other)


def _without_stray_bold(text: str, start: int, end: int) -> Span:
    """Without the half of a pair that `**Answer: 5**` or `**Answer:** 5` leaves."""
    start, end = trimmed(text, start, end)
    if text.count("**", start, end) % 2:
        if text.startswith("**", start):
            return trimmed(text, start + 2, end)
        if text[start:end].rstrip(".。").endswith("**"):
            return trimmed(text, start, text.rfind("**", start, end))
    return start, end


def _chosen(reply: str, text: str, mark: Mark, found: Found, wanted: Wanted) -> Content | None:
    """The options that the content opens with, if any.

    Words after a label that are not the option's own are left outside `edges`, so that they are
    checked like any others beside an answer.
    """
    start = found.span[0]
    end, edges = found.span[1], (mark.start, mark.end)
    if mark.is_open:
        _, end = edges = _without_stray_bold(text, start, line_end(text, start))
    whole = read_options(reply[start:end][:MAX_LENGTH], wanted.options)
    if whole and whole.text.rstrip(".") in (wording.rstrip(".") for _, wording in wanted.options):
        return Content(found._replace(text=reply[start:end], span=(start, end)), edges)
    line = without_inline_layout(text[start:end])
    labels, length, set_off = leading_labels(line, wanted.options)
    if not labels:
        return None
    words = [token for token in first_sentence(line, length) if token.role not in PUNCTUATION]
    if line[length:].strip(" .\n") or mark.is_open:
        edges = edges[0], start + length
    is_worded = set_off and words and words[0].role not in ("link", "or", "and", "turn")
    if is_worded and len(labels) == 1:
        span = start, start + words[-1].end
        own = dict(wanted.options).get(labels[0], "").rstrip(".")
        if own and line.lower().startswith(own.lower(), words[0].start):
            edges = edges[0], start + words[0].start + len(own)
        return Content(Found(reply[slice(*span)], span, mark.rule), edges, "option and wording")
    span = trimmed(line, 0, length)
    return Content(Found(line[slice(*span)], span, mark.rule).moved(start), edges)
