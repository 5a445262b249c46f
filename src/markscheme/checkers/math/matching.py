"""Pair off the items of two collections."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from markscheme.checkers.finding import Finding, best, differ, every, same
from markscheme.parsers.math.show import brief
from markscheme.parsers.math.tree import Node

Compare = Callable[[Node, Node], Finding]


def match_in_order(golds: Sequence[Node], answers: Sequence[Node], compare: Compare) -> Finding:
    if len(golds) != len(answers):
        return miscounted(golds, answers)
    return every(map(compare, golds, answers), "every part matches, in order")


def match_unordered(golds: Sequence[Node], answers: Sequence[Node], compare: Compare) -> Finding:
    """Each gold item needs an answer item of its own."""
    if len(golds) != len(answers):
        return miscounted(golds, answers)
    left = list((Counter(answers) - Counter(golds)).elements())
    result = same("every part matches")
    for gold in (Counter(golds) - Counter(answers)).elements():
        tried = []
        for index, answer in enumerate(left):
            tried.append(compare(gold, answer))
            if tried[-1]:
                del left[index]
                break
        finding = best(tried)
        if finding.refuted:
            return finding if len(golds) == 1 else differ(f"no part matches {brief(gold)}")
        result = finding if result and not finding else result
    return result


def distinct(items: Sequence[Node], equal: Callable[[Node, Node], object]) -> list[Node]:
    """The first of each group of equal items."""
    kept: list[Node] = []
    for item in dict.fromkeys(items):
        if not any(equal(earlier, item) for earlier in kept):
            kept.append(item)
    return kept


def miscounted(golds: Sequence[Node], answers: Sequence[Node]) -> Finding:
    parts = "part" if len(answers) == 1 else "parts"
    return differ(f"the answer has {len(answers)} {parts} and the gold has {len(golds)}")
