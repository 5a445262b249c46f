"""The problems of a scored file, by how often they are solved."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from markscheme.parsers.transcripts.episode import read_episode
from markscheme.scoring.reading.records import Row, get
from markscheme.scoring.reading.sources import Source
from markscheme.scoring.rollouts import problem_in
from markscheme.scoring.scored import KEY, read_scored
from markscheme.scoring.statistics import Statistics, observe
from markscheme.types import SetupError


class Band:
    """The problems whose pass rate is from `low` to `high`."""

    def __init__(self, sources: Sequence[Source], low: float, high: float) -> None:
        statistics = Statistics()
        statistics.add(observe(row, result) for row, result in read_scored(sources))
        self.sources, self.problems = sources, 0
        self.rates: dict[str, tuple[float, int]] = {}
        for group, rate, size in statistics.pass_rates():
            self.problems += 1
            if low <= rate <= high:
                self.rates[group] = rate, size
        if not self.problems:
            raise SetupError("no row is marked correct or not, so there are no pass rates")

    def rows(self) -> Iterator[Row]:
        """The first row of each, without its response."""
        waiting = dict(self.rates)
        for row, result in read_scored(self.sources):
            if result["group"] in waiting:
                rate, size = waiting.pop(result["group"])
                yield _problem(row, result["columns"]) | {"pass_rate": rate, "sample_count": size}


def _problem(row: Row, columns: dict[str, str]) -> Row:
    """The field that holds the response goes, and whatever else is needed from it stays."""
    response = columns["response"]
    holder = response if response in row else response.partition(".")[0]
    kept = {name: value for name, value in problem_in(row).items() if name not in (KEY, holder)}
    for role in ("prompt", "gold"):
        if role in columns and columns[role] not in kept:
            kept[role] = get(row, columns[role])
    if "prompt" not in columns and (asked := _asked(get(row, response))):
        kept["prompt"] = asked
    return kept


def _asked(response: object) -> str:
    try:
        return read_episode(response).prompt
    except (TypeError, ValueError, AttributeError):
        return ""
