"""The way in to the parser: `read_math` turns text into a tree."""

from __future__ import annotations

import re
from functools import lru_cache

from markscheme.limits import MAX_NESTING, LimitError, limited
from markscheme.parsers.math.cursor import UnreadableError
from markscheme.parsers.math.grammar import Grammar
from markscheme.parsers.math.numerals import literal
from markscheme.parsers.math.spelling import respell
from markscheme.parsers.math.tokens import Token, kinds_of, tokenize
from markscheme.parsers.math.tree import Ambiguous, Apply, Listing, Node, Number, Text, children

_SIMPLE = re.compile(r"(-?[0-9]+)|([0-9]+\.[0-9]+)|\\[dt]?frac\{([0-9]+)\}\{([0-9]+)\}")
_TIGHT_COMMAS = r"[1-9][0-9]*(?:\.[0-9]+)?(?:,[1-9][0-9]*(?:\.[0-9]+)?)+"
_LAKHS = r"[0-9]{1,2}(?:,[0-9]{2})+,[0-9]{3}(?:\.[0-9]+)?"
_MAX_HEIGHT = 4 * MAX_NESTING


def read_math(text: str) -> Node:
    """Read all of `text`. What is not wholly mathematics comes back as `Text`.

    Raises `LimitError` for text that is too long, too deep or holds too large a number.
    """
    return _read(limited(text))


@lru_cache(maxsize=8192)
def _read(text: str) -> Node:
    if simple := _SIMPLE.fullmatch(text):  # the commonest answers need no grammar
        whole, decimal, top, bottom = simple.groups()
        if top:
            return Apply("div", (literal(top), literal(bottom)))
        return literal(decimal) if decimal else Number(int(whole))
    text = respell(text)
    tokens = _trimmed(tokenize(text))
    try:
        node = Grammar(tokens).answer()
    except UnreadableError as error:
        return Text(_normal_text(tokens), str(error))
    if len(tokens) > _MAX_HEIGHT:
        _check_height(node)
    # 12,345 may be one number or two, and 1,12,144 three numbers or one in Indian grouping.
    if "," in text and re.fullmatch(_TIGHT_COMMAS, digits := text.strip("$ .")):
        if isinstance(node, Number) and "." not in digits.rpartition(",")[2]:
            return Ambiguous((node, Listing(",", tuple(map(literal, digits.split(","))))))
        if re.fullmatch(_LAKHS, digits):
            return Ambiguous((node, literal(digits.replace(",", ""))))
    return node


def _trimmed(tokens: list[Token]) -> list[Token]:
    """Without the sentence's punctuation, quotation marks, and braces that close nothing."""
    kinds = kinds_of(tokens)
    spare = kinds.count("}") - kinds.count("{")
    while tokens and (tokens[-1].text in '.,"' or (spare > 0 and tokens[-1].kind == "}")):
        if tokens.pop().kind == "}":
            spare -= 1
    return tokens[1:] if tokens and tokens[0].text == '"' else tokens


def _check_height(node: Node) -> None:
    """Chains such as 1/2/3/4 make a deep tree with no brackets for the parser to count."""
    level = [node]
    for _ in range(_MAX_HEIGHT):
        level = [child for parent in level for child in children(parent)]
    if level:
        raise LimitError(f"nested deeper than the limit of {MAX_NESTING} levels")


def _normal_text(tokens: list[Token]) -> str:
    """A spelling that ignores styling, spacing and the case of words, but not of variables."""
    return " ".join(
        token.text.lower() if token.kind == "word" and len(token.text) > 1 else token.text
        for token in tokens
    )
