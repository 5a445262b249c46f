"""Pair off the items of two collections."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from markscheme.checkers.finding import Finding, best, differ, every, same
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.numeric.sampling import fingerprint
from markscheme.parsers.math.show import brief
from markscheme.parsers.math.tree import Node

Compare = Callable[[Node, Node], Finding]
_FEW = 4


def match_in_order(golds: Sequence[Node], answers: Sequence[Node], compare: Compare) -> Finding:
    if len(golds) != len(answers):
        return miscounted(golds, answers)
    return every(map(compare, golds, answers), "every part matches, in order")


def match_unordered(
    golds: Sequence[Node], answers: Sequence[Node], context: Context, compare: Compare | None = None
) -> Finding:
    """Each gold item needs an answer item of its own."""
    if len(golds) != len(answers):
        return miscounted(golds, answers)
    compare = compare or context.compare
    left = _Candidates(list((Counter(answers) - Counter(golds)).elements()), context)
    result = same("every part matches")
    misses = 0
    for gold in (Counter(golds) - Counter(answers)).elements():
        tried = []
        for place, answer in left.likeliest_first(gold):
            tried.append(compare(gold, answer))
            if tried[-1]:
                del left.items[place]
                break
        finding = best(tried)
        if finding.refuted:
            return finding if len(golds) == 1 else differ(f"no part matches {brief(gold)}")
        if not finding:
            misses += 1
            if result:
                result = finding
        if misses > _FEW:  # each miss costs a pass over all that are left
            break
    return result


def all_among(golds: Sequence[Node], answers: Sequence[Node], context: Context) -> bool:
    """Whether every answer item is one of the gold's."""
    candidates = _Candidates(golds, context)
    return all(
        any(context.compare(gold, answer) for _, gold in candidates.likeliest_first(answer))
        for answer in answers
    )


class _Candidates:
    """Items to find a match among. In a long list, those of the same value are tried first."""

    def __init__(self, items: Sequence[Node], context: Context) -> None:
        self.items = dict(enumerate(items))
        self.budget = context.budget
        self.places: dict[object, list[int]] = {}
        if len(items) > _FEW:
            for place, item in enumerate(items):
                self.places.setdefault(fingerprint(item, self.budget), []).append(place)

    def likeliest_first(self, node: Node) -> Iterator[tuple[int, Node]]:
        likely = self.places.get(fingerprint(node, self.budget), []) if self.places else []
        for place in dict.fromkeys([*likely, *self.items]):
            if place in self.items:
                yield place, self.items[place]


def distinct(items: Sequence[Node], context: Context) -> list[Node]:
    """The first of each group of equal items."""
    kept: list[Node] = []
    for item in dict.fromkeys(items):
        if not any(context.compare(earlier, item) for earlier in kept):
            kept.append(item)
    return kept


def miscounted(golds: Sequence[Node], answers: Sequence[Node]) -> Finding:
    parts = "part" if len(answers) == 1 else "parts"
    return differ(f"the answer has {len(answers)} {parts} and the gold has {len(golds)}")
