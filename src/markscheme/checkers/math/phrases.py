"""Answers in words. Rules settle only set phrases; other wording is for a judge."""

from __future__ import annotations

import re

from markscheme.checkers.finding import Finding, differ, same, unsure
from markscheme.parsers.math.show import show
from markscheme.parsers.math.tree import INFINITY, REALS, Apply, Listing, Node, Symbol, Text
from markscheme.parsers.phrases import CLOSED_CLASSES, meaning_of

_VALUES: dict[str, Node] = {
    "no solution": Listing("set", ()),
    "all reals": REALS,
    "infinity": INFINITY,
}


def as_mathematics(node: Node) -> Node:
    """A set phrase as the value that it names: "no solutions" is the empty set."""
    return _VALUES.get(meaning_of(node.text), node) if isinstance(node, Text) else node


def compare_phrases(gold: Node, answer: Node) -> Finding:
    """At least one side is `Text`."""
    expected, given = (meaning_of(_spelling(node)) for node in (gold, answer))
    if expected == given:
        return same("the same words")
    if any(expected in members and given in members for members in CLOSED_CLASSES):
        return differ(f'"{given}" is not "{expected}"')
    if isinstance(answer, Text) and isinstance(gold, Text):
        return unsure("the wording differs, and only a reader can say whether the meaning does")
    if given == "does not exist" and re.fullmatch(r"[-\d./]+", expected):
        return differ("the gold is a number, and the answer says that there is none")
    side, text = ("answer", answer) if isinstance(answer, Text) else ("gold", gold)
    assert isinstance(text, Text)
    return unsure(f"the {side} could not be read as mathematics: {text.problem}")


def _spelling(node: Node) -> str:
    match node:
        case Text(text):
            return text
        case Apply("run", letters):
            return "".join(letter.name for letter in letters if isinstance(letter, Symbol)).lower()
    return show(node)
