"""The bar charts. A bar's `key` is the value of the chart's `facet` in the rows that it counts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping

from markscheme.scoring.reading.records import Row
from markscheme.scoring.report.ledger import Line, adds_up, paid_by_part

_MAX_BARS = 30
_BINS = 8


def status_chart(statuses: Mapping[str, int]) -> Row:
    counts = [(status, count) for status, count in Counter(statuses).most_common() if count]
    return _chart("Statuses", "status", "count", [_bar(name, n, n) for name, n in counts])


class RewardHistogram:
    """How many rows got each reward, or each range of rewards where there are many values."""

    def __init__(self) -> None:
        self._counts: Counter[float] = Counter()
        self._bins: dict[float, str] = {}

    def add(self, reward: float) -> None:
        self._counts[_rounded(reward)] += 1

    def bin_of(self, reward: float) -> str:
        """The label of the reward's bar. Call it only after every reward has been added."""
        self._bins = self._bins or _bins(sorted(self._counts))
        return self._bins.get(_rounded(reward), "")

    def chart(self) -> Row:
        counts: Counter[str] = Counter()
        for reward, count in sorted(self._counts.items(), reverse=True):
            counts[self.bin_of(reward)] += count
        return _chart("Rewards", "reward", "count", [_bar(key, n, n) for key, n in counts.items()])


def _rounded(reward: float) -> float:
    return float(f"{reward:.4g}") + 0.0  # which makes 0.0 of -0.0


def _bins(rewards: list[float]) -> dict[float, str]:
    if len(rewards) <= _BINS:
        return {reward: f"{reward:g}" for reward in rewards}
    low, width = rewards[0], (rewards[-1] - rewards[0]) / _BINS
    members: dict[int, list[float]] = {}
    for reward in rewards:
        members.setdefault(min(int((reward - low) / width), _BINS - 1), []).append(reward)
    labels = {}
    for values in members.values():
        name = f"{values[0]:g} to {values[-1]:g}" if len(values) > 1 else f"{values[0]:g}"
        labels.update(dict.fromkeys(values, name))
    return labels


class PartMeans:
    """What each of the rubric's rewards adds to the mean reward."""

    def __init__(self) -> None:
        self.weighted = True
        """Whether the parts have added up to the reward in every row."""
        self._rows = 0
        self._sums: dict[str, float] = defaultdict(float)
        self._paying_rows: Counter[str] = Counter()

    def add(self, lines: list[Line], reward: float) -> None:
        self._rows += 1
        self.weighted &= adds_up(lines, reward)
        for name, paid in paid_by_part(lines).items():
            self._sums[name] += paid
            if paid:
                self._paying_rows[name] += 1

    def chart(self) -> Row:
        """It has no bars if there is only one part."""
        bars = []
        if len(self._sums) > 1:
            for name, total in self._sums.items():
                bars.append(_bar(name, total / self._rows, self._paying_rows[name]))
        bars.sort(key=lambda bar: -bar["value"])
        if self.weighted:
            note = "Value × weight, which add up to the mean reward."
        else:
            note = "Before weighting, since these rows do not record their weights."
        note += " The count is of rows in which the part is not 0."
        return _chart("Mean of each part", "part", "number", bars, note)


def pass_chart(rates: Mapping[str, float]) -> Row:
    bars = [{"key": f"k = {k}", "value": rate} for k, rate in rates.items()]
    return _chart("pass@k", "", "percent", bars)


def breakdown_chart(name: str, facet: str, values: Mapping[str, Row]) -> Row:
    """Of too many values it shows the commonest, since the best and worst would be rare ones."""
    title, figure, interval, style = "Accuracy", "accuracy", "accuracy_interval", "percent"
    if all(figures["accuracy"] is None for figures in values.values()):
        title, figure, interval, style = "Mean reward", "mean_reward", "reward_interval", "number"
    bars = [
        _bar(value, figures[figure], figures["rows"]) | {"interval": figures[interval]}
        for value, figures in values.items()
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
