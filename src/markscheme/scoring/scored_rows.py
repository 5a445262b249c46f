"""Scored rows in memory, and how a notebook shows them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from importlib import import_module
from typing import Any

from markscheme.scoring.reading.formats.flattened import HEADLINE, KEY
from markscheme.scoring.reading.records import Row, encodable, get
from markscheme.scoring.scored import part_totals

_WHERE_KNOWN = ("group", "sample", "kind", "rule", "file")
_SHOWN_ROWS, _SHOWN_CHARS = 10, 120


@dataclass(frozen=True, repr=False)
class ScoredRows:
    """What `score_rows` returns. It can stand wherever a list of scored rows can."""

    rows: list[Row]
    """As `score --out` writes them."""
    summary: Row
    """As `score --json` prints it."""

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def to_pandas(self) -> Any:
        """The rows' own columns, then `markscheme.reward` and the like, and one for each part."""
        return import_module("pandas").DataFrame(map(_flat, self.rows))

    def __repr__(self) -> str:
        return f"<ScoredRows: {self._headline()}>"

    def _repr_html_(self) -> str:
        names = ("prompt", "response", "gold", *HEADLINE[:4])
        lines = [_line("th", names), *(_line("td", _shown(row)) for row in self.rows[:_SHOWN_ROWS])]
        caption = self._headline()
        if len(self) > _SHOWN_ROWS:
            caption += f". The first {_SHOWN_ROWS}:"
        # The classes keep MathJax from reading model text as formulas.
        opening = f'<table class="tex2jax_ignore mathjax_ignore"><caption>{caption}</caption>'
        return f"{opening}{''.join(lines)}</table>"

    def _headline(self) -> str:
        facts = [f"{len(self):,} rows"]
        if (accuracy := self.summary["accuracy"]) is not None:
            facts.append(f"accuracy {accuracy:.1%}")
        if (reward := self.summary["mean_reward"]) not in (None, accuracy):
            facts.append(f"mean reward {reward:.3f}")
        for key, what in (("abstained", "abstained"), ("errors", "could not be read")):
            if self.summary[key]:
                facts.append(f"{self.summary[key]:,} {what}")
        return ", ".join(facts)


def _flat(row: Row) -> Row:
    result, flat = row[KEY], {name: cell for name, cell in row.items() if name != KEY}
    flat |= {f"{KEY}.{name}": result[name] for name in (*HEADLINE, *_WHERE_KNOWN) if name in result}
    return flat | {f"{KEY}.scores.{name}": value for name, value in part_totals(result).items()}


def _shown(row: Row) -> list[Any]:
    result = row[KEY]
    given = [get(row, result["columns"].get(role)) for role in ("prompt", "response", "gold")]
    return given + [result[name] for name in HEADLINE[:4]]


def _line(tag: str, cells: Iterable[Any]) -> str:
    texts = (_shortened("" if cell is None else str(cell)) for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"


def _shortened(text: str) -> str:
    """An answer stands at the end. A lone surrogate would break the notebook's connection."""
    half = _SHOWN_CHARS // 2
    short = text if len(text) <= _SHOWN_CHARS else f"{text[:half]} … {text[-half:]}"
    return encodable(short)
