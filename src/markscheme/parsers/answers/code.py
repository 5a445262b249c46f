"""Find the one program or query that a reply offers."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from textwrap import dedent
from typing import NamedTuple

from markscheme.limits import MAX_CODE, LimitError
from markscheme.parsers.answers.found import Found, Rule, Span
from markscheme.parsers.replies import NoAnswerError, reply_bounds

_FENCE = re.compile(r"(?<!`)(`{3,})(?!`)[ \t]{0,4}([\w+#-]{0,20})")
_REST_OF_LINE = re.compile(r"[ \t\r]{0,200}(?:\n|\Z)")
_SENTENCE = re.compile(r"\s*[A-Z][a-z']*[ ,!.][^=]")
_MAX_BLOCKS = 32
_INLINE = re.compile(r"\s*(`{1,3})([^`\n]+)\1[\s.]*")


class _Block(NamedTuple):
    span: Span
    language: str
    indented: bool = False
    """The fence is indented, as in a list, and the code with it."""


def read_code(
    response: str,
    languages: Collection[str],
    fits: Callable[[str], object] | None,
    thinking: bool = False,
) -> Found:
    """The last block that `fits`, or else the last in the language, or a tag's text, or all.

    Only one block is ever run, so offering several gains nothing.

    Args:
        languages: What a fence may call the language, in lower case.
        fits: What tells a solution from an example of its use.

    Raises:
        NoAnswerError, LimitError: There is no code, or too much.
    """
    start, end = reply_bounds(response, thinking)
    rule: Rule = "whole"
    if tagged := _tagged(response, start, end, ["answer", "solution"]):
        inside = response[slice(*tagged)]
        # Beside a block, a tag that holds no code is only a remark.
        if not fits or fits(inside) or "`" in inside or response.find("```", start, end) < 0:
            (start, end), rule = tagged, "tag"
    block = _Block((start, end), "")
    inline = _INLINE.fullmatch(response, start, end)
    if inline and inline[2].split(" ")[0].lower() not in languages:
        block, rule = _Block(inline.span(2), ""), "fence"
    elif blocks := list(_blocks(response, start, end, languages)):
        usable = [block for block in blocks if block.language in ("", *languages)]
        if not usable:
            raise NoAnswerError(f"the reply's code is marked as {blocks[-1].language}")
        block, rule = _likeliest(response, usable[-_MAX_BLOCKS:], fits), "fence"
    elif tagged := _tagged(response, start, end, ["code", *languages, *map(str.upper, languages)]):
        block, rule = _Block(tagged, ""), "tag"
    code = response[slice(*block.span)]
    if not code.strip():
        raise NoAnswerError("the reply holds no code")
    if len(code) > MAX_CODE:
        raise LimitError(f"longer than the limit of {MAX_CODE:,} characters")
    return Found(dedent(code) if block.indented else code, block.span, rule)


def _likeliest(text: str, blocks: list[_Block], fits: Callable[[str], object] | None) -> _Block:
    """The block most likely to be the solution, and not a part of it that an explanation quotes."""
    codes = [text[slice(*block.span)] for block in blocks]
    words = [" ".join(code.split()) for code in codes]

    def rank(place: int) -> tuple[bool, bool, bool, int]:
        part = words[place]
        is_quoted = any(len(part) < 0.8 * len(whole) and part in whole for whole in words[:place])
        return not is_quoted, bool(fits and fits(codes[place])), bool(blocks[place].language), place

    return blocks[max(range(len(blocks)), key=rank)]


def _tagged(text: str, start: int, end: int, tags: list[str]) -> Span | None:
    """The content of the last such tag, unless it is in the middle of a line, and so is code."""
    for tag in tags:
        opened = text.rfind(f"<{tag}>", start, end)
        closed = text.rfind(f"</{tag}>", max(opened, start), end)
        if 0 <= opened < closed:
            before = text[start:opened].rpartition("\n")[2]
            if not before.strip() or _REST_OF_LINE.match(text, closed + len(tag) + 3, end):
                return opened + len(tag) + 2, closed
    return None


def _blocks(text: str, start: int, end: int, languages: Collection[str]) -> Iterator[_Block]:
    """The fenced blocks. A fence may open after a sentence, close after code, or never close."""
    opener, inside, depth, is_first = None, start, 0, True
    for fence in _FENCE.finditer(text, start, end):
        before = text[max(start, fence.start() - 80) : fence.start()].rpartition("\n")[2]
        starts_line, language = not before.strip(), fence[2].lower()
        ends_line = _REST_OF_LINE.match(text, fence.end(), end)
        if opener:
            is_quoted = len(fence[1]) < len(opener[1]) or (starts_line and len(before) >= depth + 4)
            if is_quoted or not (starts_line or ends_line):
                continue
            yield _Block((inside, fence.start()), opener[2].lower(), depth > 0)
            opener = None
            if not (language in languages and ends_line):
                continue
        elif is_first and not language and _closes_prompts_block(text, start, fence, end):
            yield _Block((start, fence.start()), "")
            is_first = False
            continue
        if ends_line or language in languages or (starts_line and language):
            opener, is_first = fence, False
            depth = len(before) if starts_line else 0
            inside = ends_line.end() if ends_line else fence.end()
            if not ends_line and not text.startswith(" ", inside):  # as in ```python:main.py
                inside = text.find("\n", inside, end) + 1 or end
    if opener and text[inside:end].strip():
        yield _Block((inside, end), opener[2].lower(), depth > 0)


def _closes_prompts_block(text: str, start: int, fence: re.Match[str], end: int) -> bool:
    """Whether this first fence closes a block that the prompt opened, as a base model's does."""
    before = text[start : fence.start()].rstrip()
    if not before or before.endswith(":") or _SENTENCE.match(before):
        return False
    return before.lstrip("\r\n").startswith(("  ", "\t")) or text.find("```", fence.end(), end) < 0
