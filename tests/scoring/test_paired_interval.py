"""How often `compare`'s 95% interval holds the true difference in accuracy, by simulation.

Run as a script, it prints the table in docs/benchmarks.md.
"""

import random
from itertools import product
from statistics import fmean

import pytest

from markscheme.scoring.intervals import GroupedMean

TRIALS = 1000
ACCURACIES = [
    *[(0, 0.02), (0, 0.1), (0.02, 0.05), (0.1, 0.3), (0.5, 0.5)],
    *[(0.5, 0.6), (0.2, 0.8), (0.9, 1), (0.98, 1), (0.05, 0.95)],
]
draw = random.random


def independent(a: float, b: float, samples: int) -> int:
    return sum((draw() < b) - (draw() < a) for _ in range(samples))


def all_or_none(a: float, b: float, samples: int) -> int:
    return samples * independent(a, b, 1)


def same_difficulty(a: float, b: float, samples: int) -> int:
    difficulty = draw()
    return samples * ((difficulty < b) - (difficulty < a))


def coverage(problems: int, samples: int, a: float, b: float, gained) -> float:
    held = 0
    for _ in range(TRIALS):
        moved = GroupedMean()
        for _ in range(problems):
            moved.add(gained(a, b, samples), samples)
        low, high = moved.difference_interval(1)
        held += low <= b - a <= high
    return held / TRIALS


@pytest.mark.parametrize("gained", [independent, all_or_none, same_difficulty])
@pytest.mark.parametrize(("a", "b"), [(0, 0.02), (0.5, 0.6), (0.9, 1)])
def test_it_holds_the_truth_at_the_ends_as_in_the_middle(a, b, gained):
    random.seed(0)
    assert coverage(20, 4, a, b, gained) > 0.93


if __name__ == "__main__":
    random.seed(0)
    print("| Problems | Samples of each | Mean | Lowest |\n|---|---|---|---|")
    for problems, samples in product((5, 20, 100), (1, 8)):
        settings = product(ACCURACIES, (independent, all_or_none, same_difficulty))
        shares = [coverage(problems, samples, a, b, gained) for (a, b), gained in settings]
        print(f"| {problems} | {samples} | {fmean(shares):.1%} | {min(shares):.1%} |")
