"""Answers with several parts: lists, sets, tuples, vectors and matrices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from markscheme.checkers.finding import Finding, at_most_unsure, differ, unsure
from markscheme.checkers.math.chains import compare_forms, is_rounding
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.matching import (
    all_among,
    distinct,
    match_in_order,
    match_unordered,
    miscounted,
)
from markscheme.checkers.math.names import as_named, value_of
from markscheme.checkers.math.regions import names_a_region
from markscheme.checkers.math.rewrite import fill_ellipsis
from markscheme.parsers.math.show import show
from markscheme.parsers.math.tree import (
    ELLIPSIS,
    ONE,
    ZERO,
    Apply,
    Brackets,
    Listing,
    Matrix,
    Node,
    Relation,
    Symbol,
    Text,
    substitute,
    variables,
    walk,
)

_BASIS = ("vec i", "vec j", "vec k")


def compare_listings(gold: Node, answer: Node, context: Context) -> Finding | None:
    """At least one side is a list or set. None if the other is words, whose parts are unknown."""
    if isinstance(gold, Text) or isinstance(answer, Text):
        return None
    golds, answers = _items(gold), _items(answer)
    if ELLIPSIS in golds or ELLIPSIS in answers:
        finding = match_in_order(golds, answers, context.compare)
        return finding if finding else unsure("a sequence with an ellipsis, written another way")
    if len(golds) == 1 < len(answers) or len(answers) == 1 < len(golds):
        if (as_tuple := _tuple_against_parts(gold, answer, context)) is not None:
            return as_tuple
    if len(golds) != len(answers):
        return _compare_different_lengths(gold, answer, context)
    finding = _compare_items(golds, answers, context)
    if _joined_differently(gold, answer):
        return at_most_unsure(finding, 'the same parts, but only one side joins them by "or"')
    return finding


def _joined_differently(gold: Node, answer: Node) -> bool:
    """Whether "or" on one side changes the meaning. It does for conditions, but not for roots."""
    if not (isinstance(gold, Listing) and isinstance(answer, Listing)):
        return False
    if {gold.joiner, answer.joiner} == {"and", "or"} and names_a_region(gold):
        return True
    if answer.joiner != "or" or gold.joiner == "or":
        return False
    separate = names_a_region(gold) and not set.intersection(*map(variables, gold.args))
    return separate or _names_each_part(_items(gold))


def _compare_items(golds: Sequence[Node], answers: Sequence[Node], context: Context) -> Finding:
    names = _names(golds)
    if len(names) == len(set(names)) > 1 and set(names) == set(_names(answers)):
        if all("_" not in show(name) for name in names):  # x_1 and x_2 may trade places
            by_name = dict(zip(_names(answers), answers, strict=True))
            return match_in_order(golds, [by_name[name] for name in names], context.compare)
    finding = match_unordered(golds, answers, context)
    if finding and _names_each_part(golds) and not any(map(as_named, answers)):
        if not match_in_order(golds, answers, context.compare):
            return unsure("the right values, but neither named nor in the gold's order")
    return finding


def _items(node: Node) -> Sequence[Node]:
    return _group_solutions(fill_ellipsis(node.args)) if isinstance(node, Listing) else (node,)


def _names(items: Sequence[Node]) -> list[Node]:
    """The name of each item, or nothing unless all are named."""
    names = [named.name for item in items if (named := as_named(item))]
    return names if len(names) == len(items) else []


def _names_each_part(items: Sequence[Node]) -> bool:
    """Whether the items name different unknowns, as a = 2, b = 7 do and x_1 = 2, x_2 = 7 do not."""
    return len({show(name).partition("_")[0] for name in _names(items)}) > 1


def _group_solutions(items: Sequence[Node]) -> Sequence[Node]:
    """Group x = 1, y = 2 or x = 3, y = 4 into two points, so that each x keeps its y."""
    names = _names(items)
    width = len(set(names))
    if not 1 < width < len(names) or names != names[:width] * (len(names) // width):
        return items
    return [_as_point(items[start : start + width]) for start in range(0, len(items), width)]


def _as_point(items: Sequence[Node]) -> Node:
    """Named parts as one tuple. Single letters go in alphabetical order: y = 2, x = 9 is (9, 2)."""
    names = _names(items)
    pairs = list(zip(names, map(value_of, items), strict=True))
    letters = sorted(name.name for name in names if isinstance(name, Symbol))
    if len(letters) == len(names) and "".join(letters) in "abcdefghijklmnopqrstuvwxyz":
        pairs.sort(key=lambda pair: show(pair[0]))
    columns = (Brackets("()", column) for column in zip(*pairs, strict=True))
    return Relation(("=",), tuple(columns))


def _tuple_against_parts(gold: Node, answer: Node, context: Context) -> Finding | None:
    """(9, 2) against 9, 2 or x = 9, y = 2. None unless the lone side is such a tuple."""
    gold_is_lone = len(_items(gold)) == 1
    lone, listing = (gold, answer) if gold_is_lone else (answer, gold)
    (whole,), parts = _items(lone), _items(listing)
    entries = _entries(value_of(whole))
    if entries is None or len(entries) != len(parts):
        return None
    if isinstance(listing, Listing) and listing.joiner in ("set", "or"):
        return None
    if any(_entries(value_of(part)) for part in parts) and not any(map(_entries, entries)):
        return None
    if len(set(_names(parts))) == 1:  # x = 2, x = 5 are two roots, not one point
        return None
    if _names_each_part(parts):
        point = _as_point(parts)
        return context.compare(whole, point) if gold_is_lone else context.compare(point, whole)
    sides = (entries, parts) if gold_is_lone else (parts, entries)
    finding = match_in_order(*sides, context.compare)
    square = isinstance(whole, Brackets) and whole.ends == "[]"
    if square and len(entries) == 2:
        finding = at_most_unsure(finding, "an interval, or a list of its two ends")
    if finding or (gold_is_lone and not square):
        return finding
    return at_most_unsure(match_unordered(*sides, context), "the parts may have no order")


def _compare_different_lengths(gold: Node, answer: Node, context: Context) -> Finding:
    """The sides have different numbers of parts, so they match only if some parts are repeats."""
    golds, answers = _items(gold), _items(answer)
    if len(golds) == 1 and answers:  # "1/4 or 0.25" is one answer; a list of guesses is not
        findings = [context.compare(golds[0], item) for item in dict.fromkeys(answers)]
        if any(findings) and _one_value(answers, context):
            return compare_forms(golds[0], list(dict.fromkeys(answers)), context)
        if any(finding.refuted for finding in findings):
            return miscounted(golds, answers)
        return unsure("several parts, which may or may not be one answer")
    if isinstance(gold, Listing) and gold.joiner == "or" and len(answers) == 1:
        if len(distinct(golds, context)) == 1:  # the gold gives two forms of one value
            return context.compare(golds[0], answers[0])
    if any(map(variables, map(value_of, (*golds, *answers)))):
        if all_among(golds, answers, context):
            return miscounted(golds, answers)
        return unsure("a different number of parts, which may cover the same cases")
    golds, answers = distinct(golds, context), distinct(answers, context)
    finding = match_unordered(golds, answers, context)
    if isinstance(gold, Listing) and gold.joiner == "set":
        return finding
    return at_most_unsure(finding, "the same values, but not as many times each")


def _one_value(items: Sequence[Node], context: Context) -> bool:
    """2/3 or 0.67: forms of one value, of which some are rounded."""
    lenient = replace(context, strict=False, rel_tol=None)
    return all(
        lenient.compare(a, b) or is_rounding(a, b, lenient) or is_rounding(b, a, lenient)
        for a, b in combinations(dict.fromkeys(items), 2)
    )


def _entries(node: Node) -> Sequence[Node] | None:
    """The coordinates of a tuple or vector."""
    if isinstance(node, Brackets):
        return node.args
    if isinstance(node, Matrix) and node.columns in (1, len(node.args)):
        return node.args
    return None


def compare_arrays(gold: Node, answer: Node, context: Context) -> Finding:
    """At least one side is a tuple, interval, vector or matrix."""
    gold, answer = _as_array(gold, like=answer), _as_array(answer, like=gold)
    match gold, answer:
        case Matrix(columns, cells), Matrix(other_columns, other_cells):
            finding = match_in_order(cells, other_cells, context.compare)
            if columns == other_columns:
                return finding
            if _entries(gold) and _entries(answer):
                return at_most_unsure(finding, "a row against a column")
            return differ("the matrices have different shapes")
        case Brackets(ends, (_, _)), Brackets(other_ends, (_, _)):
            if ends != other_ends and "⟨⟩" not in (ends, other_ends):
                return differ(f"the brackets are {other_ends}, not {ends}")
    golds, answers = _entries(gold), _entries(answer)
    if golds is not None and answers is not None:
        return match_in_order(golds, answers, context.compare)
    other = answer if isinstance(gold, Brackets | Matrix) else gold
    if isinstance(other, Apply) and any(isinstance(x, Brackets | Matrix) for x in walk(other)):
        return unsure("arithmetic on vectors or matrices is left undone")
    return differ("one side has several entries and the other does not")


def _as_array(node: Node, like: Node) -> Node:
    """[[1, 2], [3, 4]] as a matrix, and 3i - 2j in bold as a vector, if the other side is one."""
    if isinstance(like, Matrix) and isinstance(node, Brackets):
        rows = [row.args for row in node.args if isinstance(row, Brackets)]
        if len(rows) == len(node.args) and len(set(map(len, rows))) == 1:
            return Matrix(len(rows[0]), tuple(cell for row in rows for cell in row))
    axes = _BASIS[: len(_entries(like) or ())]
    used = variables(node) & set(_BASIS)
    if isinstance(node, Apply) and used and used <= set(axes):
        units = (dict.fromkeys(axes, ZERO) | {axis: ONE} for axis in axes)
        return Brackets("⟨⟩", tuple(substitute(node, unit) for unit in units))
    return node
