"""The assignment problem: pair the calls made with those expected, for the most credit."""

from __future__ import annotations

import math
from collections.abc import Sequence


def best_pairs(worth: Sequence[Sequence[float]]) -> list[tuple[int, int]]:
    """The (row, column) pairs with the largest total `worth`, by the Hungarian method."""
    width = len(worth[0]) if worth else 0
    if len(worth) > width:
        return [(row, column) for column, row in best_pairs(list(zip(*worth, strict=True)))]
    row_price, column_price = [max(row) for row in worth], [0.0] * width
    owner: dict[int, int] = {}
    for start in range(len(worth)):
        # Grow the cheapest path from this row, through taken columns, until it meets a free one.
        slack = dict.fromkeys(range(width), math.inf)
        came_from: dict[int, int | None] = {}
        path: list[int] = []
        row, column = start, None
        while True:
            for other in slack:
                if (gap := row_price[row] + column_price[other] - worth[row][other]) < slack[other]:
                    slack[other], came_from[other] = gap, column
            column = min(slack, key=slack.__getitem__)
            step = slack.pop(column)
            row_price[start] -= step
            for taken in path:
                row_price[owner[taken]] -= step
                column_price[taken] += step
            slack = {other: gap - step for other, gap in slack.items()}
            if column not in owner:
                break
            path.append(column)
            row = owner[column]
        while column is not None:
            previous = came_from[column]
            owner[column] = start if previous is None else owner[previous]
            column = previous
    return sorted((row, column) for column, row in owner.items())
