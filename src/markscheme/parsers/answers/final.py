"""Which of a response's boxes, markers and statements is its final answer."""

from __future__ import annotations

import re
from typing import NamedTuple

from markscheme.limits import MAX_LENGTH, LimitError
from markscheme.parsers.answers.boxes import Box, last_boxes
from markscheme.parsers.answers.markers import Marker, last_marker
from markscheme.parsers.answers.mentions import mentions
from markscheme.parsers.answers.options import options_named, read_options
from markscheme.parsers.answers.sentences import closing_sentences, sentences
from markscheme.parsers.answers.statement import Asserted, Kind, asserted_value
from markscheme.parsers.answers.thinking import NoAnswerError
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.spelling import restore_backslashes
from markscheme.parsers.math.tree import Brackets, Listing, Quantity, Text, variables
from markscheme.parsers.phrases import named_in

_IN_PASSING = 400
"""A loose "the answer is" with more characters than this after it was not the conclusion."""
_CLOSERS = r"(?:[\s$*}]|\\[)\]]){0,12}"
_DENIAL_BEFORE = re.compile(
    r"(?:\bnot|n't|\bnever|\\neq?|≠|不是)(?: be| equal(?: to)?)?[\s$*\\(\[]*$"
)
_DENIAL_AFTER = re.compile(
    rf"{_CLOSERS}(?:is|was|would be) (?:not (?:the|corr|right)|wrong|incorrect)"
)
_RIVAL_BEFORE = re.compile(r"(?<![\w.}^/])(-?\d[\d./]*)[$\s,]*or(?: maybe)?[\s$\\(]*$")
_RIVAL_AFTER = re.compile(
    rf"{_CLOSERS}[,.(\s]*(?:\\text\{{\s*)?(?:[Oo]r|或)\b[\s}}]*([^\n]{{1,80}})"
)
_PERCENT_AFTER = re.compile(rf"{_CLOSERS}\\?%")
_UNIT_AFTER = re.compile(rf"{_CLOSERS}((?:[^\n.,$]|\\,){{1,40}})")
_RETRACTION = re.compile(
    r"(?:(?:that|this)(?: is|'s| was) (?:wrong|incorrect|not (?:right|correct))"
    r"|I made (?:a mistake|an error)|correction:"
    r"|(?:actually|wait|no),(?= it(?: is|'s| should be)))",
    re.IGNORECASE,
)
_APPROXIMATE = re.compile(r"\W*(?:approx|about|roughly|around|≈|约)")
_BOLD_WORDS = re.compile(r"\*\*([^*:]{1,40})\*\*(?!:)")
_PREDICATE = re.compile(r"\b(?:is|are|be) ([^,;:]{1,40})$")


class Found(NamedTuple):
    text: str
    source: str
    """Where it was found, for a person to read."""
    doubt: str = ""
    """Why rules cannot take this for one value, if they cannot."""


def final_answer(reply: str, kind: Kind, strict: bool = False) -> Found:
    """The answer in a reply that has had its thinking removed.

    Raises `NoAnswerError` if there is none, and `LimitError` if it is too large.
    """
    if "\t" in reply or "\f" in reply or "\b" in reply:
        reply = restore_backslashes(reply)
    try:
        box = last_boxes(reply)
    except NoAnswerError:  # an empty or broken box matters only if nothing follows it
        marker = last_marker(reply[reply.rfind("box") :])
        if marker is None:
            raise
        return _from_marker(marker, kind, strict)
    if box is None:
        return _without_box(reply, kind, strict)
    if kind is Kind.PARTS and not isinstance(read_math(box.content), Listing | Brackets):
        box = last_boxes(reply, far_apart=True) or box
    boxed, tail = _from_box(reply, box, kind), reply[box.end :]
    later = _later_answer(tail, kind) if len(tail) > 8 else None
    if later is None or read_math(later.text) == read_math(boxed.text):
        return boxed
    if strict and later.source.startswith(('"answer ', "the closing")):
        return boxed._replace(text=f"{boxed.text} or {later.text}")
    return later


def _from_box(reply: str, box: Box, kind: Kind) -> Found:
    """The box, with what stands beside it and changes its meaning."""
    text, before = box.content, reply[max(box.start - 28, 0) : box.start]
    if _DENIAL_BEFORE.search(before) or _DENIAL_AFTER.match(reply, box.end):
        raise NoAnswerError("the response denies what is in its last box")
    if _PERCENT_AFTER.match(reply, box.end) and "%" not in text:
        text += "%"
    elif kind is Kind.QUANTITY and (words := _UNIT_AFTER.match(reply, box.end)):
        text = _with_unit(text, words[1])
    if "or" in before and (rival := _RIVAL_BEFORE.search(before)):
        text = f"{rival[1]} or {text}"
    if rest := _RIVAL_AFTER.match(reply, box.end):
        offered = mentions(sentences(rest[1])[0] if rest[1].strip(".*-_` ") else "")
        if offered and len(offered[0].before) < 3 and (offered[0].numeric or kind is Kind.CHOICE):
            measured = _with_unit(offered[0].text, " ".join(offered[0].after))
            if measured == offered[0].text or isinstance(read_math(text), Quantity):
                text = f"{text} or {measured}"
    return Found(text, "the last box")


def _with_unit(value: str, following: str) -> str:
    """`value` with as many of the following words as make up its unit."""
    if isinstance(read_math(value), Quantity):
        return value
    words = following.split()
    for count in range(min(len(words), 4), 0, -1):
        measured = read_math(text := " ".join([value, *words[:count]]))
        measured = (
            getattr(measured, "args", [measured])[0]
            if not isinstance(measured, Quantity)
            else measured
        )
        if isinstance(measured, Quantity) and measured.unit and not measured.label:
            return text
    return value


def _later_answer(tail: str, kind: Kind) -> Found | None:
    """What replaces a box: a marked value of the right kind, or whatever follows a retraction."""
    marker = last_marker(tail)
    if marker and not _APPROXIMATE.match(marker.content):
        if marker.name.startswith("the "):  # a tag or a field
            return _from_marker(marker, kind, strict=False)
        if _is_value(first := sentences(marker.content + "\n")[:1], kind):
            return Found(first[0].rstrip("."), marker.name)
    if retraction := _RETRACTION.search(tail, 0, _IN_PASSING):
        return _from_closing(tail[retraction.end() :], kind)
    return None


def _is_value(texts: list[str], kind: Kind) -> bool:
    if not texts or len(texts[0]) > MAX_LENGTH or texts[0].endswith("?"):
        return False
    if kind is Kind.CHOICE:
        return read_options(texts[0]) is not None
    node = read_math(texts[0])
    if isinstance(node, Text):
        return kind is Kind.WORDS and named_in(node.text) is not None
    return kind in (Kind.FORMULA, Kind.PARTS) or not variables(node) or "=" in texts[0]


def _without_box(reply: str, kind: Kind, strict: bool) -> Found:
    marker = last_marker(reply)
    if strict:
        if marker is None or not marker.firm:
            raise NoAnswerError("strict marking needs a marked answer, such as a box")
        return _from_marker(marker, kind, strict)
    if marker is None:
        whole = reply.strip()
        if 0 < len(whole) <= MAX_LENGTH and "\n\n" not in whole and _is_bare(whole, kind):
            return Found(whole, "the whole response")
        return _from_closing(reply, kind)
    if retraction := _RETRACTION.search(reply, marker.start, marker.end + _IN_PASSING):
        return _from_closing(reply[retraction.end() :], kind)
    found = _from_marker(marker, kind, strict)
    if not marker.firm and (len(reply) - marker.end > _IN_PASSING or _is_empty_talk(found, kind)):
        try:
            return _from_closing(reply, kind)
        except NoAnswerError:
            if marker.content.endswith("?"):
                raise
    return found


def _is_bare(text: str, kind: Kind) -> bool:
    """Whether a response is nothing but an answer."""
    if kind is Kind.CHOICE and read_options(text):
        return True
    if len(text) > 200 and len(re.findall(r"(?<![\\a-z])[a-z]{3,} ", text)) > 8:
        return False
    if isinstance(read_math(text), Text):
        return kind is Kind.WORDS and len(text.split()) <= 4
    return True


def _is_empty_talk(found: Found, kind: Kind) -> bool:
    """As in "the answer is correct" or "the answer is a whole number"."""
    return kind is not Kind.WORDS and isinstance(read_math(found.text), Text) and not found.doubt


def _from_marker(marker: Marker, kind: Kind, strict: bool) -> Found:
    content = marker.content
    if not content:
        raise NoAnswerError(f"{marker.name} is empty")
    if len(content) > MAX_LENGTH:
        raise LimitError(f"longer than the limit of {MAX_LENGTH:,} characters")
    if kind is Kind.CHOICE and read_options(content):
        return Found(content, marker.name)
    if not isinstance(read_math(content), Text) or not (parts := sentences(content)):
        return Found(content.rstrip("."), marker.name)
    enclosed = marker.name.startswith("the ")
    if any(re.match(r"\W*(?:or|maybe|alternatively)\b", part, re.IGNORECASE) for part in parts):
        return Found(content, marker.name, "the answer offers alternatives")
    if enclosed and strict:
        return Found(content, marker.name)
    first = _without_stray_bold(parts[-1 if enclosed else 0])
    if strict or not isinstance(read_math(first), Text) or read_options(first):
        return Found(first.rstrip(".。"), marker.name)
    value = _value_in(first if kind in (Kind.CHOICE, Kind.WORDS) else f"is {first}", kind)
    if value is None and enclosed:
        value = _value_in(parts[0], kind)
    if value is None or (value.doubt and value.text.startswith("is ")):
        return Found(first.rstrip(".。"), marker.name, value.doubt if value else "")
    return Found(value.text, marker.name, value.doubt)


def _without_stray_bold(text: str) -> str:
    """The closing half of **Answer: 5**."""
    return re.sub(r"\*\*(?=[.。]?$)", "", text) if text.count("**") % 2 else text


def _from_closing(reply: str, kind: Kind) -> Found:
    for sentence in closing_sentences(reply):
        if value := _value_in(sentence, kind):
            return Found(value.text, "the closing statement", value.doubt)
        if kind is Kind.WORDS:
            return Found(sentence, "the closing statement")
    raise NoAnswerError("no answer is marked, and the closing statement asserts none")


def _value_in(sentence: str, kind: Kind) -> Asserted | None:
    if kind is Kind.CHOICE and (letters := options_named(sentence)):
        return Asserted(letters)
    if kind is not Kind.WORDS:
        return asserted_value(sentence, kind)
    if re.search(r"\b(?:not|never|or|neither)\b|n't", sentence):
        return None
    if len(bold := _BOLD_WORDS.findall(sentence)) == 1:
        return Asserted(bold[0])
    if predicate := _PREDICATE.search(sentence.rstrip(".*")):
        return Asserted(named_in(predicate[1]) or predicate[1])
    word = named_in(" ".join(sentence.split()[-3:]))
    return Asserted(word) if word else None
