"""LaTeX in model text, as trees from which the page builds MathML. No markup is ever made."""

from __future__ import annotations

import html
import re
from functools import lru_cache
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

_SPAN = re.compile(
    r"\$\$([^$]{1,600})\$\$|\\\[(.{1,600}?)\\\]|\\\((.{1,300}?)\\\)"
    r"|(?<!\\)\$(?!\s)([^$\n]{1,300})(?<![\s\\])\$(?!\d)"
    r"|(\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,99}\}){0,99}\}){1,200}\})",
    re.DOTALL,
)
_TAG = re.compile(
    "math|mrow|mi|mn|mo|mtext|mspace|mfrac|msqrt|mroot|msub|msup|msubsup|munder|mover|munderover"
    "|mtable|mtr|mtd|mstyle|menclose"
)
_MACRO = re.compile(r"\\(?:def|(?:re)?new(?:command|environment)|Declare)")
"""These can expand without limit."""
_ATTRIBUTES = ("stretchy", "linethickness", "mathvariant", "accent")
_CLOSERS = (")", "]", "}", "|", "!")
_MAX_FORMULAS = 60
_MAX_DEPTH = 40


def pieces(text: str) -> list[Any]:
    """Plain strings, and for each formula a pair of its source and its tree."""
    result: list[Any] = []
    position = 0
    for match in list(_SPAN.finditer(text))[-_MAX_FORMULAS:]:
        if tree := formula(match[match.lastindex or 0]):
            result += [text[position : match.start()], [match[0], tree]]
            position = match.end()
    return [*result, text[position:]]


def as_formula(text: str) -> list[Any]:
    """`pieces` for a gold or an answer, which may be LaTeX with no delimiters."""
    bare = re.search(r"[\\^]", text) and "$" not in text and len(text) < 300
    return [[text, tree]] if bare and (tree := formula(text)) else pieces(text)


@lru_cache(maxsize=8192)
def formula(latex: str) -> list[Any] | None:
    if _MACRO.search(latex):
        return None
    try:
        return _tree(convert_to_element(latex))
    except Exception:  # the converter has many ways to refuse, and the source is shown instead
        return None


def _tree(element: Element, depth: int = 0) -> list[Any]:
    """[tag, attributes, *children], where a child is a string or another such list."""
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    attributes = {name: element.get(name) for name in _ATTRIBUTES if name in element.attrib}
    text = [html.unescape(element.text)] if element.text else []
    tag = element.tag if _TAG.fullmatch(element.tag) else "mrow"
    children = [_tree(child, depth + 1) for child in element]
    # Browsers space a sign, and infinity, as if they stood between two operands.
    for before, child in pairwise(children):
        if before[0] == "mo" and before[-1] not in _CLOSERS and child[-1] == "−":
            child[1]["form"] = "prefix"
    return ["mi" if text == ["∞"] else tag, attributes, *text, *children]
