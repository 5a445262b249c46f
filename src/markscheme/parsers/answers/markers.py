"""Find the last marker, other than a box, that announces an answer."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from markscheme.limits import MAX_LENGTH
from markscheme.parsers.replies import NoAnswerError

_MAX_TRIES = 64

_TAG = re.compile(r"<(?:final[_ ]?)?answer>|<\|begin_of_box\|>", re.IGNORECASE)
_TAG_END = re.compile(r"</(?:final[_ ]?)?answer>|<\|end_of_box\|>", re.IGNORECASE)
_JSON_FIELD = re.compile(r"""["'](?:final[_ ]?)?answer["']\s{0,8}:\s{0,8}""", re.IGNORECASE)
_JSON_VALUE = re.compile(
    r""""(.*?)"(?=\s*(?:[,}]|$))|'(.*?)'(?=\s*[,}])|(\[.*?\])(?=\s*(?:,\s*"|}))"""
    r"""|([^\s"'](?:[^,}\n]|,(?=\ ?[-\d]))*)""",
    re.DOTALL,
)
_PHRASE = re.compile(
    r"""(?P<final>final\ )?answers?
        (?: [*_}]{0,3}[ \t]?(?P<colon>[:：])
          | (?P<heading>[*_}\ \t]{0,6}(?=\r?\n))
          | [*_]{0,2}(?:\ (?:to|for)\ [^.:\n]{1,60}?)?,?
            \ (?:is|are|(?:would|should|must|will)\ be)\b
            (?P<then_colon>[*_]{0,2}\ ?:)? )""",
    re.IGNORECASE | re.VERBOSE,
)
_HEADING_START = re.compile(r"(?:^|\n)[#*_ \d.]*(?:the )?$", re.IGNORECASE)
_OWN_ANSWER = re.compile(
    r"(?:^|[^\w\s]|\n|\b(?:the|our|my|so|correct|right|exact))[\s*]*$", re.IGNORECASE
)
_OTHER_ANSWER = re.compile(
    r"(?:\b(?:wrong|incorrect|previous|your|(?:each|every|per|a) (?:correct|right))"
    r"|(?:\b(?:if|whether|suppose|doubt|false)|(?:not|n't) (?:think|believe))(?: that)? the) $",
    re.IGNORECASE,
)
_CHINESE = re.compile(
    r"【答案】[:：]?|答案(?:应该?|就)?(?:[是为][:：]?|\**[:：])|故选[:：]?|答[:：]"
)
_HASHES = re.compile(r"####(?!#)")
_LETTER_A = re.compile(r"(?m)^A:(?!.*\bB:)")
_LEADING = re.compile(r"(?:[\s}]|[*_]{1,3}(?=\s))*")
_BLOCK = re.compile(r"\\\[.*?\\\]|\$\$.*?\$\$|(?:[-*•] [^\n]+\n?){2,}", re.DOTALL)
_LINE_END = re.compile(r"\n|<eo[ae]>|<\||</s>")


class Marker(NamedTuple):
    content: str
    name: str
    """What to call it in a message."""
    start: int
    end: int
    firm: bool = True
    """False for "the answer is", which models also say in passing."""
    enclosed: bool = False
    """True for a tag or a field, whose content has a marked end."""


def last_marker(text: str) -> Marker | None:
    found = [
        marker
        for needle, read in _READERS
        if needle in text and (marker := _last(text, needle, read))
    ]
    # A tag or a JSON field ends after any phrase inside it, and so outranks it.
    return max(found, key=lambda marker: (marker.end, -marker.start), default=None)


def _last(text: str, needle: str, read: Callable[[str, int], Marker | None]) -> Marker | None:
    position = len(text)
    for _ in range(_MAX_TRIES):
        if (position := text.rfind(needle, 0, position)) < 0:
            break
        if marker := read(text, position):
            return marker
    return None


def _around(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str] | None:
    """The match that covers `position`."""
    matches = pattern.finditer(text, max(position - 10, 0), position + 90)
    return next((match for match in matches if match.start() <= position < match.end()), None)


def _tag(text: str, position: int) -> Marker | None:
    if not (opening := _around(_TAG, text, position)):
        return None
    if not (closing := _TAG_END.search(text, opening.end())):
        raise NoAnswerError("the last <answer> tag is never closed")
    content, start = text[opening.end() : closing.start()].strip(), opening.start()
    for _ in range(8):  # tags that stand together are one answer, as boxes are
        before = text[max(start - MAX_LENGTH, 0) : start].rstrip(" \t\r\n,;")
        before = before.removesuffix(" or").removesuffix(" and")
        earlier = before.rfind(opening[0])
        if earlier < 0 or not before.endswith(closing[0]):
            break
        part = before[earlier + len(opening[0]) : -len(closing[0])].strip()
        content = content if part == content else f"{part}, {content}"
        start = max(start - MAX_LENGTH, 0) + earlier
    return Marker(content, "the <answer> tag", start, closing.end(), enclosed=True)


def _json_field(text: str, position: int) -> Marker | None:
    """Read by hand, since models seldom escape LaTeX well enough to write valid JSON."""
    field = _around(_JSON_FIELD, text, position)
    value = field and _JSON_VALUE.match(text, field.end(), field.end() + 2 * MAX_LENGTH)
    if not (field and value):
        return None
    content = value[value.lastindex or 0]
    if value[3]:
        content = content.replace('"', "")
    return Marker(content.strip(), 'the "answer" field', field.start(), value.end(), enclosed=True)


def _phrase(text: str, position: int) -> Marker | None:
    if not (match := _around(_PHRASE, text, position)):
        return None
    before = text[max(match.start() - 24, 0) : match.start()]
    if match["heading"] is not None and not _HEADING_START.search(before):
        return None
    firm = bool(match["final"] or match["colon"] or match["heading"] is not None)
    if _OTHER_ANSWER.search(before) or not (firm or _OWN_ANSWER.search(before)):
        return None
    return _rest_of_line(text, match, f'"{match[0].strip(" *_}")}"', firm)


def _chinese(text: str, position: int) -> Marker | None:
    match = _around(_CHINESE, text, position)
    return match and _rest_of_line(text, match, f'"{match[0]}"')


def _hashes(text: str, position: int) -> Marker | None:
    """GSM8K's marker, which is also a Markdown heading if words or more lines follow."""
    if not (match := _HASHES.match(text, position)):
        return None
    marker = _rest_of_line(text, match, '"####"')
    if marker is None or re.match(r"\**(?:Step|Part|Case|\d+[.)] )", marker.content):
        return None
    is_last_line = not text[marker.end :].strip()
    return marker if is_last_line or not re.search("[a-z]{3}", marker.content) else None


def _letter_a(text: str, position: int) -> Marker | None:
    """`A:` on the last line. Anywhere else it more likely starts a list of options."""
    match = _LETTER_A.match(text, position)
    marker = match and _rest_of_line(text, match, '"A:"')
    return marker if marker and not text[marker.end :].strip() else None


def _rest_of_line(text: str, match: re.Match[str], name: str, firm: bool = True) -> Marker | None:
    leading = _LEADING.match(text, match.end())
    start = leading.end() if leading else match.end()
    limit = min(start + 2 * MAX_LENGTH, len(text))
    block = _BLOCK.match(text, start, limit)
    line_end = _LINE_END.search(text, block.end() - 1 if block else start, limit)
    end = line_end.start() if line_end else limit
    if text.endswith((":", r"\[", "$$"), start, end) and not block:  # the value is set below
        below = _LEADING.match(text, end if text[end - 1] == ":" else end - 2)
        block = _BLOCK.match(text, below.end(), limit) if below else None
        line_end = _LINE_END.search(text, below.end() if below else end, limit)
        end = block.end() if block else line_end.start() if line_end else limit
    content = re.sub(r"\n[-*•] ", ", ", "\n" + text[start:end]).lstrip(", ").strip()
    return Marker(content, name, match.start(), end, firm) if content else None


def _english(text: str, position: int) -> Marker | None:
    return _json_field(text, position) or _phrase(text, position)


_READERS: tuple[tuple[str, Callable[[str, int], Marker | None]], ...] = (
    ("nswer>", _tag),
    ("NSWER>", _tag),
    ("gin_of_box|>", _tag),
    ("nswer", _english),
    ("NSWER", _english),
    ("####", _hashes),
    ("A:", _letter_a),
    ("答", _chinese),
    ("故选", _chinese),
)
