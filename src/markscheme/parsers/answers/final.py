"""Which of a response's boxes, markers and statements is its final answer."""

from __future__ import annotations

import re
from contextlib import suppress

from markscheme.limits import MAX_LENGTH
from markscheme.parsers.answers.beside import REACH, box_in_context, in_context
from markscheme.parsers.answers.boxes import Box, last_boxes
from markscheme.parsers.answers.found import Found, Kind
from markscheme.parsers.answers.markers import Marker, last_marker
from markscheme.parsers.answers.options import options_named, read_options
from markscheme.parsers.answers.prose import (
    PROSE_WORD,
    closing_value,
    is_mathematics,
    marked_value,
    value_in,
)
from markscheme.parsers.answers.sentences import sentences
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.spelling import restore_backslashes
from markscheme.parsers.math.tree import Brackets, Listing, Text, variables
from markscheme.parsers.phrases import is_set_phrase
from markscheme.parsers.replies import NoAnswerError

_IN_PASSING = 400
"""A loose "the answer is" with more characters than this after it was not the conclusion."""
_RETRACTION = re.compile(
    r"""(?:that|this)(?:\ is|'s|\ was)\ (?:wrong|incorrect|not\ (?:right|correct))
      | I\ made\ (?:a\ mistake|an\ error)(?!\ (?:earlier|before|above))
      | correction: | scratch\ that | just\ kidding
      | (?<=[.?!,])\s{1,2}(?:(?:no|actually|wait|sorry|oops)[,.!]?\ ){1,2}
        (?=it(?:\ is|'s|\ should\ be)(?!\ not)|I\ mean|[-$\d./]{1,20}(?:\n|$))""",
    re.IGNORECASE | re.VERBOSE,
)
_CONCLUSION = re.compile(r"(?:\n|\. )\**(?:Thus|Therefore|So|Hence|Finally)\b|\n(?:\\\[|\$\$)")
_APPROXIMATE = re.compile(r"\W*(?:approx|about|roughly|around|≈|约)")
_ONE_STATEMENT = re.compile(r"The [^.?!\n]{1,200}(?:\.\d+)?\.?")


def final_answer(reply: str, kind: Kind, strict: bool = False) -> Found:
    """The answer in a reply that has had its thinking removed.

    Raises `NoAnswerError` if there is none, and `LimitError` if it is too large.
    """
    if "\t" in reply or "\f" in reply or "\b" in reply:
        reply = restore_backslashes(reply)
    try:
        box = last_boxes(reply)
    except NoAnswerError:  # an empty or broken box matters only if no marker follows it
        reply = reply[reply.rfind("box") :]
        if (marker := last_marker(reply)) is None:
            raise
        return _from_marker(reply, marker, kind, strict)
    if box:
        return _from_box(reply, box, kind, strict)
    if marker := last_marker(reply):
        return _from_marker(reply, marker, kind, strict)
    _refuse_unmarked(strict)
    whole = reply.strip()
    return Found(whole) if _is_bare(whole, kind) else closing_value(reply, kind)


def _refuse_unmarked(strict: bool) -> None:
    if strict:
        raise NoAnswerError("strict marking needs a marked answer, such as a box")


def _from_box(reply: str, box: Box, kind: Kind, strict: bool) -> Found:
    if kind is Kind.PARTS and not isinstance(read_math(box.content), Listing | Brackets):
        box = last_boxes(reply, far_apart=True) or box
    boxed, tail = box_in_context(reply, box, kind), reply[box.end :]
    if kind is Kind.NUMBER and not strict and _ONE_STATEMENT.fullmatch(boxed.text):
        boxed = value_in(boxed.text, kind) or boxed
    if len(tail) <= len("\n\\]\n\n"):
        return boxed
    marker = last_marker(tail)
    later = _replacement(marker, tail, kind, strict) if marker else None
    marked = bool(later and marker and marker.firm)
    later = later or _after_retraction(tail, 0, 0, kind)
    if later is None or read_math(later.text) == read_math(boxed.text):
        return boxed
    # Under strict marking, a change of mind that is not marked only withdraws the box.
    return later if marked or not strict else Found(f"{boxed.text} or {later.text}")


def _replacement(marker: Marker, tail: str, kind: Kind, strict: bool) -> Found | None:
    """A marker after a box replaces it, unless it only talks about it or rounds it."""
    if _APPROXIMATE.match(marker.content):
        return None
    if marker.enclosed or any(_is_value(text, kind) for text in sentences(marker.content)[:1]):
        return _from_marker(tail, marker, kind, strict and marker.firm)
    return None


def _is_value(text: str, kind: Kind) -> bool:
    if len(text) > MAX_LENGTH or text.endswith("?"):
        return False
    if kind is Kind.CHOICE:
        return read_options(text) is not None
    node = read_math(text)
    if isinstance(node, Text):
        return kind is Kind.WORDS and is_set_phrase(node.text)
    return kind in (Kind.FORMULA, Kind.PARTS) or not variables(node) or "=" in text


def _from_marker(reply: str, marker: Marker, kind: Kind, strict: bool) -> Found:
    _refuse_unmarked(strict and not marker.firm)
    start = marker.end if marker.enclosed else marker.start
    if corrected := _after_retraction(reply, start, marker.end, kind):
        _refuse_unmarked(strict)
        return corrected
    found, rest = marked_value(marker, kind, strict)
    if not (strict or marker.enclosed) and _was_not_the_end(reply, marker, found, kind):
        with suppress(NoAnswerError):
            return closing_value(reply, kind)
    before = reply[max(marker.start - REACH, 0) : marker.start]
    after = rest[:REACH] or reply[marker.end : marker.end + REACH]
    return in_context(found, before, after, kind)


def _after_retraction(reply: str, start: int, end: int, kind: Kind) -> Found | None:
    """What a response concludes, if it takes back the answer that it has at `start:end`."""
    retraction = _RETRACTION.search(reply, start, end + _IN_PASSING)
    return closing_value(reply[retraction.end() :], kind) if retraction else None


def _was_not_the_end(reply: str, marker: Marker, found: Found, kind: Kind) -> bool:
    """Whether a marker is said in passing, or heads the working rather than its result."""
    if not marker.firm and len(reply) - marker.end > _IN_PASSING:
        return True
    if kind is not Kind.WORDS and not found.doubt and not is_mathematics(found.text):
        return not marker.firm or marker.end < len(reply.rstrip())  # "the answer is correct"
    if not _CONCLUSION.search(reply, max(marker.end, len(reply) - _IN_PASSING)):
        return False
    return bool(found.doubt or PROSE_WORD.search(marker.content.partition(found.text)[0]))


def _is_bare(text: str, kind: Kind) -> bool:
    """Whether a response is nothing but an answer."""
    if not 0 < len(text) <= MAX_LENGTH or "\n\n" in text:
        return False
    if kind is Kind.CHOICE:
        is_an_options_text = len(text.split()) <= 2 and not options_named(text)
        return is_an_options_text or read_options(text) is not None
    return is_mathematics(text) or (kind is Kind.WORDS and len(text.split()) <= 4)
