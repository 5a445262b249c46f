"""The bar charts. A bar's `key` is the value of the chart's `facet` in the rows that it counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from markscheme.scoring.reading.records import Row

_MAX_BARS = 30
_BINS = 8


def status_chart(statuses: Mapping[str, int]) -> Row:
    counts = [(status, count) for status, count in Counter(statuses).most_common() if count]
    return _chart("Statuses", "status", "count", [_bar(name, n, n) for name, n in counts])


class Rewards:
    """How many rows got each reward, or each stretch of rewards where they are many."""

    def __init__(self) -> None:
        self._counts: Counter[float] = Counter()
        self._bins: dict[float, str] = {}

    def add(self, reward: float) -> None:
        self._counts[_rounded(reward)] += 1

    def bin_of(self, reward: float) -> str:
        """Once all have been added."""
        self._bins = self._bins or _bins(sorted(self._counts))
        return self._bins.get(_rounded(reward), "")

    def chart(self) -> Row:
        counts: Counter[str] = Counter()
        for reward, count in sorted(self._counts.items(), reverse=True):
            counts[self.bin_of(reward)] += count
        return _chart("Rewards", "reward", "count", [_bar(own, n, n) for own, n in counts.items()])


def _rounded(reward: float) -> float:
    return float(f"{reward:.4g}") + 0.0


def _bins(rewards: list[float]) -> dict[float, str]:
    if len(rewards) <= _BINS:
        return {reward: f"{reward:g}" for reward in rewards}
    low, width = rewards[0], (rewards[-1] - rewards[0]) / _BINS
    members: dict[int, list[float]] = {}
    for reward in rewards:
        members.setdefault(min(int((reward - low) / width), _BINS - 1), []).append(reward)
    labels = {}
    for own in members.values():
        name = f"{own[0]:g} to {own[-1]:g}" if own[1:] else f"{own[0]:g}"
        labels.update(dict.fromkeys(own, name))
    return labels


def part_chart(means: Mapping[str, float], paying: Mapping[str, int], weighted: bool) -> Row:
    """`paying` counts the rows to whose reward a part added something."""
    bars = [_bar(name, mean, paying[name]) for name, mean in means.items()]
    bars.sort(key=lambda bar: -bar["value"])
    if weighted:
        note = "Value × weight, which add up to the mean reward."
    else:
        note = "Before weighting, since these rows do not record their weights."
    note += " The count is of rows in which the part is not 0."
    return _chart("Mean of each part", "part", "number", bars, note)


def pass_chart(rates: Mapping[str, float]) -> Row:
    bars = [{"key": f"k = {k}", "value": rate} for k, rate in rates.items()]
    return _chart("pass@k", "", "percent", bars)


def breakdown_chart(name: str, facet: str, values: Mapping[str, Row]) -> Row:
    """Where there are too many values, the commonest: the extremes would be the smallest."""
    title, figure, interval, style = "Accuracy", "accuracy", "accuracy_interval", "percent"
    if all(own["accuracy"] is None for own in values.values()):
        title, figure, interval, style = "Mean reward", "mean_reward", "reward_interval", "number"
    bars = [
        _bar(value, own[figure], own["rows"]) | {"interval": own[interval]}
        for value, own in values.items()
    ]
    bars.sort(key=lambda bar: -bar["rows"])
    bars, rest = bars[:_MAX_BARS], bars[_MAX_BARS:]
    bars.sort(key=lambda bar: (bar["value"] is None, -(bar["value"] or 0)))
    note = "With 95% intervals." if any(bar["interval"] for bar in bars) else ""
    if rest:
        rows = sum(bar["rows"] for bar in rest)
        note += f" The {_MAX_BARS} commonest values; {len(rest):,} more, of {rows:,} rows,"
        note += " are left out. Search finds their rows."
    return _chart(f"{title} by {name}", facet, style, bars, note.strip())


def _bar(key: str, value: float | None, rows: int) -> Row:
    return {"key": key, "value": value, "rows": rows}


def _chart(title: str, facet: str, style: str, bars: list[Row], note: str = "") -> Row:
    return {"title": title, "facet": facet, "style": style, "bars": bars, "note": note}
