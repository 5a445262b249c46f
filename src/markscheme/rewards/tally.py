"""Counts of how each reward has fared in a run, so that no failure goes unseen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from markscheme.types import Marks, Score, SetupError

ENOUGH = 32
"""Episodes after which a reward that has never worked is taken to be broken."""


@dataclass
class Counts:
    episodes: int = 0
    total: float = 0.0
    abstained: int = 0
    failed: int = 0
    raised: int = 0
    first_traceback: str = ""
    first_abstention: str = ""

    def add(self, scores: Iterable[Score]) -> None:
        total, abstained, failed, raised = 0.0, False, False, False
        for score in scores:
            if score.value is None:
                abstained, self.first_abstention = True, self.first_abstention or score.reason
            else:
                total += score.value
            if score.error:
                raised, self.first_traceback = True, self.first_traceback or score.error
            failed |= score.failed
        self.episodes += 1
        self.total += 0.0 if abstained else total
        self.abstained += abstained
        self.failed += failed
        self.raised += raised

    @property
    def mean(self) -> float | None:
        scored = self.episodes - self.abstained
        return self.total / scored if scored else None


class Tally:
    def __init__(self, marks: Iterable[Marks] = ()) -> None:
        self.parts: dict[str, Counts] = defaultdict(Counts)
        for each in marks:
            self.add(each)

    def add(self, marks: Marks) -> None:
        for name, score in marks.scores.items():
            self.parts[name].add((score,))
        for name, scores in marks.turn_scores.items():
            self.parts[name].add(scores)

    def counts(self) -> dict[str, dict[str, Any]]:
        return {name: vars(counts) for name, counts in self.parts.items()}

    def merge(self, counts: dict[str, dict[str, Any]]) -> None:
        """Add the `counts` of another tally."""
        for name, more in counts.items():
            own = self.parts[name]
            for key, value in vars(own).items():
                setattr(
                    own, key, value or more[key] if isinstance(value, str) else value + more[key]
                )

    def check(self, after: int = ENOUGH, abstentions: bool = False) -> None:
        """Stop the run if a reward has raised, or if asked abstained, on every episode so far."""
        for name, counts in list(self.parts.items()):
            if counts.episodes < after:
                continue
            everything = f"on all {counts.episodes} episodes"
            if counts.raised == counts.episodes:
                raise SetupError(f"{name} raised {everything}:\n{counts.first_traceback.strip()}")
            if abstentions and counts.abstained == counts.episodes:
                raise SetupError(f"{name} abstained {everything}: {counts.first_abstention}")

    def summary(self) -> dict[str, dict[str, Any]]:
        hidden = ("episodes", "total")
        return {
            name: {"mean": counts.mean}
            | {k: v for k, v in vars(counts).items() if k not in hidden and v != ""}
            for name, counts in self.parts.items()
        }
