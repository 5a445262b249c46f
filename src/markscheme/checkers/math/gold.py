"""Parse a gold and cache it, since every response in a group is checked against the same one."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from markscheme.checkers.choice import gold_options
from markscheme.checkers.math.names import value_of
from markscheme.limits import LimitError
from markscheme.parsers.answers.found import Kind
from markscheme.parsers.answers.gold import BadGoldError, gold_answer
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import (
    Ambiguous,
    Listing,
    Node,
    Quantity,
    Relation,
    Text,
    operators,
    variables,
)

_WHOLE_NUMBER = re.compile(r"[0-9]{1,99}")


class ReadGold(NamedTuple):
    text: str
    tree: Node
    kind: Kind


@lru_cache(maxsize=4096)
def read_gold(gold: str) -> ReadGold:
    if _WHOLE_NUMBER.fullmatch(gold):  # most golds are
        return ReadGold(gold, read_math(gold), "number")
    try:
        text = gold_answer(gold)
        tree = read_math(text)
    except LimitError as error:
        raise BadGoldError(f"the gold is unusable: {error}") from None
    return ReadGold(text, tree, "choice" if gold_options(text) else _kind(tree))


def _kind(tree: Node) -> Kind:
    value = value_of(tree)
    if isinstance(value, Ambiguous):
        value = value.args[0]
    if isinstance(value, Text):
        return "words"
    if isinstance(value, Listing) or operators(value) & {"pm", "mp"}:
        return "parts"
    if isinstance(value, Quantity) and value.unit:
        return "quantity"
    return "formula" if isinstance(value, Relation) or variables(value) else "number"
