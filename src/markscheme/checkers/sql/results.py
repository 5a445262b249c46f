"""Compare two queries' results as bags of rows, whose columns may be in any order."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from markscheme.limits import MAX_ARRANGEMENTS

Row = tuple[Any, ...]
Rows = list[Row]

_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?(?:\*/|\Z)|(?:[\w$]|[^\0-\x7f])+|[()]""",
    re.DOTALL,
)


class Result(NamedTuple):
    width: int
    rows: Rows


def compare(result: Result, expected: Result, gold: str) -> str | None:
    """How the result differs from that of the query `gold`: "" if not, None if we cannot tell."""
    width, rows = result
    count = len(expected.rows)
    if width != expected.width:
        return f"columns: the query gives {width}, and the gold {expected.width}"
    if len(rows) != count:
        given = "more" if len(rows) > count else f"{len(rows):,}"
        return f"rows: the query gives {given}, and the gold {count:,}"
    if rows == expected.rows:
        return ""
    rows, wanted = _merge_close_numbers(rows, expected.rows)
    if (is_same := _same_bag(rows, wanted)) is None:
        return None
    if not is_same:
        extra, lacking = Counter(rows) - Counter(wanted), Counter(wanted) - Counter(rows)
        ours, theirs = _row_to_show(extra, lacking), _row_to_show(lacking, extra)
        return f"the query gives the row {ours!r:.100} where the gold gives {theirs!r:.100}"
    if _has_order_by(gold) and Counter(_transposed(rows)) != Counter(_transposed(wanted)):
        return "the query gives the gold's rows, but not in the gold's order"
    return ""


def _row_to_show(rows: Iterable[Row], others: Iterable[Row]) -> Row:
    """Prefer a row that is not just one of the others with its columns moved."""
    contents = set(map(frozenset, others))
    return min(rows, key=lambda row: frozenset(row) in contents)


def _has_order_by(query: str) -> bool:
    """Whether the outermost query has ORDER BY. A column called `order` has to be quoted."""
    depth = 0
    for token in _TOKEN.findall(query):
        if token == "(":
            depth += 1
        elif token == ")":
            depth -= 1
        elif depth == 0 and token.lower() == "order":
            return True
    return False


def _merge_close_numbers(*tables: Rows) -> list[Rows]:
    """A float sum depends on the order of its terms, so numbers that nearly agree are made one.

    Rounding would not do, as it separates two that lie either side of a boundary. Whole numbers
    never merge.
    """
    numbers = {x for rows in tables for row in rows for x in row if isinstance(x, int | float)}
    merged, first = {}, -math.inf
    for number in sorted(numbers):
        if 0 < number - first <= min(1e-12 * abs(number), 1e-3):
            merged[number] = first
        else:
            first = number
    return [[tuple(map(merged.get, row, row)) for row in rows] for rows in tables]


def _same_bag(rows: Rows, wanted: Rows) -> bool | None:
    """Whether some order of the columns gives the wanted rows, each as many times.

    This is a depth-first search, which gives None after `MAX_ARRANGEMENTS` steps.
    """
    columns, targets = _transposed(rows), _transposed(wanted)
    bags = [dict(Counter(column)) for column in columns]
    target_bags = [dict(Counter(column)) for column in targets]
    stack: list[list[int]] = [[]]
    for _ in range(MAX_ARRANGEMENTS):
        if not stack:
            return False
        chosen = stack.pop()  # the columns that stand for the first of the targets
        done, options = len(chosen), {}
        for n, column in enumerate(columns):
            if n not in chosen and bags[n] == target_bags[done]:
                options[column] = n  # of identical columns, one is enough to try
        if len(options) != 1:  # at a fork or an end, check that the partial rows match
            partial = _transposed([columns[n] for n in chosen])
            if Counter(partial) != Counter(_transposed(targets[:done])):
                continue
        if done == len(targets):
            return True
        stack += [[*chosen, n] for n in reversed(options.values())]
    return None


def _transposed(rows: Rows) -> Rows:
    return list(zip(*rows, strict=True))
