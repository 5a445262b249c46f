r"""Find the last \boxed answer, with any boxes that stand together with it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from markscheme.limits import MAX_BOXES, MAX_LENGTH, LimitError
from markscheme.parsers.replies import NoAnswerError

_COMMAND = re.compile(r"(?:(?<![a-zA-Z])boxed|\\fbox|\\framebox)(?![a-zA-Z])\s{0,8}")
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_ANY_BRACE = re.compile(r"[{}]")
_FLAT = re.compile(r"\{([^{}\\]*)\}")
_UNBRACED = re.compile(r"(?<=\s)[-\d][^\s$]{0,40}")
_MAX_GAP = 240

_LAYOUT = re.compile(
    r"\\(?:q?quad|text(?:bf|rm)?|(?:begin|end)\{\w+\*?\}|[\[\](),;: \\])|[$*{}&~]"
    r"|^[ \t]*(?:[-•]|\(?[a-z\d]\)|\d\.)(?=\s)",
    re.MULTILINE,
)
_NAME = re.compile(r"(?<![\w^+*/-])(\\?[A-Za-z]+(?:_\{?\w+\}?)?)\s*=\s*$")
_ONLY_PUNCTUATION = re.compile(r"(?:[\s,;.，；、/|-]|and|和)*")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[\n。]")
_OFFERS_ANOTHER = re.compile(
    r"^\W*(?:\w+,? )?(?:or|alternatively|otherwise|another|option \d)\b"
    r"|\bor(?:\W+(?:it|is|could|might|may|be|else|even|rather))*\W*$"
    r"|\b(?:maybe|perhaps|possibly|(?:could|might|may) also)\b|或",
    re.IGNORECASE,
)
_MOVES_ON = re.compile(
    r"\b(?:so|thus|hence|therefore|then|final(?:ly)?|answer|wait|actually|no|not|rather|sorry"
    r"|instead|correct(?:ion|ed)?|mean|mistake|wrong|which|giv(?:es|ing)|get|step)\b"
    r"|\\(?:implies|Rightarrow|to)\b|所以|因此|答案",
    re.IGNORECASE,
)


class Box(NamedTuple):
    content: str
    start: int
    end: int


def last_boxes(text: str, far_apart: bool = False) -> Box | None:
    """The last box and those that stand with it, as one answer.

    With `far_apart`, boxes in neighbouring sentences stand together too, as the parts of an
    answer often do.
    """
    boxes = _boxes_from_the_end(text)
    if (last := next(boxes, None)) is None:
        return None
    if not last.content:
        raise NoAnswerError("the last box is empty")
    group = [last]
    joiners: list[str] = []
    for box in boxes:
        if box.end > group[-1].start:  # it holds the later ones
            group, joiners = [box], []
        elif joiner := _joiner(text[box.end : group[-1].start], far_apart):
            group.append(box if box.content else box._replace(content=group[-1].content))
            joiners.append(joiner)
        else:
            break
        if len(group) > MAX_BOXES:
            if len({box.content for box in group}) > 1:
                raise LimitError(f"more boxes together than the limit of {MAX_BOXES}")
            break
    if len(group) == 1:
        return group[0]
    if len({box.content for box in group}) == 1:
        return Box(group[0].content, group[-1].start, group[0].end)
    pieces = [joiner + _named(text, box) for box, joiner in zip(group, [*joiners, ""], strict=True)]
    return Box("".join(reversed(pieces)), group[-1].start, group[0].end)


def _boxes_from_the_end(text: str) -> Iterator[Box]:
    """Boxes by falling start, for as long as each is near enough to the last to matter."""
    floor, position, first = 0, len(text), True
    while (position := text.rfind("box", floor, position)) >= 0:
        match = _COMMAND.search(text, max(position - 7, 0), position + 16)
        if match is None or not match.start() <= position < match.end():
            continue
        box = _box_at(text, match.start(), match.end())
        if box is None:
            if first and (text.startswith("{", match.end()) or match.end() == len(text)):
                raise NoAnswerError("the last box is never closed")
            continue
        yield box
        floor, first = max(box.start - MAX_LENGTH, 0), False


def _box_at(text: str, start: int, opening: int) -> Box | None:
    start -= text[start - 1 : start] == "\\"
    if not text.startswith("{", opening):
        bare = _UNBRACED.match(text, opening) if text[start] == "\\" else None
        return Box(bare[0], start, bare.end()) if bare else None
    if flat := _FLAT.match(text, opening, opening + MAX_LENGTH):
        return Box(flat[1].strip(), start, flat.end())
    for braces in (_BRACE, _ANY_BRACE):  # the second, for \boxed{5\}
        depth = 0
        for brace in braces.finditer(text, opening, opening + MAX_LENGTH + 2):
            depth += (brace[0] == "{") - (brace[0] == "}")
            if not depth:
                return Box(text[opening + 1 : brace.start()].strip(), start, brace.end())
    if text.find("}", opening + MAX_LENGTH) >= 0:
        raise LimitError(f"longer than the limit of {MAX_LENGTH:,} characters")
    return None


def _joiner(gap: str, far_apart: bool) -> str | None:
    """How the text between two boxes joins them; None if the second replaces the first."""
    if len(gap) > _MAX_GAP:
        return None
    words = _LAYOUT.sub("", _NAME.sub("", gap))
    if words.strip() in ("=", r"\approx", "≈"):
        return f" {words.strip()} "
    if _ONLY_PUNCTUATION.fullmatch(words):
        return ", "
    if _OFFERS_ANOTHER.search(_SENTENCE_END.split(words.rstrip())[-1] + " "):
        return " or "
    if _MOVES_ON.search(words) or (not far_apart and _SENTENCE_END.search(words)):
        return None
    return ", "


def _named(text: str, box: Box) -> str:
    r"""`y = \boxed{3}` keeps its name, so that the parts of an answer cannot trade places."""
    name = _NAME.search(text, max(box.start - 24, 0), box.start)
    return f"{name[1]} = {box.content}" if name and "=" not in box.content else box.content
