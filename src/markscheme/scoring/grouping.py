"""Which scored rows answer the same problem, across the steps and files of training runs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from markscheme.scoring.reading.problem_keys import key_of
from markscheme.scoring.reading.records import Row
from markscheme.scoring.reading.sources import Source
from markscheme.scoring.rollouts import is_played, problem_in, saved_episode
from markscheme.scoring.scored import KEY, read_scored

_NOT_CONTENT = (KEY, "pass_rate", "sample_count", "mean_reward", "reward_spread")
"""A problem is the same one after `filter` has added its figures."""


class Grouped(NamedTuple):
    source: str
    row: Row
    result: Row
    problem: str
    batch: str
    """What the samples that were drawn together share. Empty outside a run."""


def read_grouped(sources: Iterable[Source]) -> Iterator[Grouped]:
    """A run names each group by its place in a step, so its problems are known by their content."""
    for number, source in enumerate(sources):
        in_environments: dict[str, str] = {}
        for row, result in read_scored([source]):
            problem, batch = result["group"], ""
            if is_played(row):
                batch = f"{number} {row.get('step')} {row.get('group')}"
            if batch and result["columns"].get("group", "group") == "group":  # no --group was given
                problem = _digest(problem_in(row))
                if (saved_episode(row) or {}).get("interactive"):
                    # Each episode may have changed a column in its own way.
                    problem = in_environments.setdefault(batch, problem)
            yield Grouped(source.name, row, result, problem, batch)


def _digest(problem: Row) -> str:
    cells = {name: x for name, x in problem.items() if name not in _NOT_CONTENT and x is not None}
    return key_of(json.dumps(cells, sort_keys=True, default=str))
