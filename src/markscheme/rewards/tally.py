"""Counts of how each reward has fared in a run, so that no failure goes unseen."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from markscheme.judges.failures import UNREADABLE
from markscheme.types import Marks, Score, SetupError, inner_parts, scores_by_reward

ENOUGH = 32
"""Episodes after which a reward that has never worked is taken to be broken."""

_LOCK = threading.Lock()  # one for all, since a Watch must pickle


@dataclass
class Counts:
    """One reward's totals. The field names are stored in an unfinished output's resume file."""

    episodes: int = 0
    total: float = 0.0
    abstained: int = 0
    failed: int = 0
    raised: int = 0
    judged: int = 0
    unjudged: int = 0
    """Scores for which a judge was needed, and gave no verdict."""
    unread: int = 0
    """How many of the judge's replies have been unreadable since its last verdict."""
    first_traceback: str = ""
    first_abstention: str = ""
    first_unjudged: str = ""

    def add(self, scores: Iterable[Score]) -> None:
        """Count one episode, given all of this reward's scores for it."""
        total, abstained, failed, raised = 0.0, False, False, False
        for score in scores:
            if score.value is None:
                abstained = True
                self.first_abstention = self.first_abstention or score.reason
            else:
                total += score.value
            if score.error:
                raised = True
                self.first_traceback = self.first_traceback or score.error
            if score.by == "judge" and score.failed:
                self.unjudged += 1
                self.unread += UNREADABLE in score.reason
                self.first_unjudged = self.first_unjudged or score.reason
            elif score.by == "judge":
                self.judged += 1
                self.unread = 0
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
    """The `Counts` of each reward, and of each part that a reward reports, by name."""

    def __init__(self, marks: Iterable[Marks] = ()) -> None:
        self.parts: dict[str, Counts] = defaultdict(Counts)
        for each in marks:
            self.add(each)

    def add(self, marks: Marks) -> None:
        for name, scores in scores_by_reward(marks):
            self.parts[name].add(scores)
            for part, value in inner_parts(name, scores).items():
                self.parts[part].add((Score(value),))

    def counts(self) -> dict[str, dict[str, Any]]:
        return {name: vars(counts) for name, counts in self.parts.items()}

    def merge(self, counts: dict[str, dict[str, Any]]) -> None:
        """Add the `counts()` of another tally. One from an earlier release may lack some keys."""
        for name, more in counts.items():
            own = vars(self.parts[name])
            if more.get("judged"):
                own["unread"] = 0
            for key in own.keys() & more.keys():
                if isinstance(own[key], str):
                    own[key] = own[key] or more[key]
                else:
                    own[key] += more[key]

    def check(self, after: int = ENOUGH, abstentions: bool = False) -> None:
        """Raise `SetupError` if a reward looks broken.

        That is a judge that gives no verdicts, or a reward that has raised on every one of at least
        `after` episodes. With `abstentions`, so is one that has abstained on every one.
        """
        for name, counts in list(self.parts.items()):
            if counts.unjudged >= ENOUGH and not counts.judged:
                tries = f"in any of {counts.unjudged} tries"
                raise SetupError(f"{name} got no verdict {tries}: {counts.first_unjudged}")
            if counts.unread >= ENOUGH:
                raise SetupError(
                    f"{name} could read none of the last {counts.unread} replies. Check the "
                    "judge's account and server. Rows just before this may have the lowest score."
                )
            if counts.episodes < after:
                continue
            everything = f"on all {counts.episodes} episodes"
            if counts.raised == counts.episodes:
                raise SetupError(f"{name} raised {everything}:\n{counts.first_traceback.strip()}")
            if abstentions and counts.abstained == counts.episodes:
                raise SetupError(f"{name} abstained {everything}: {counts.first_abstention}")

    def summary(self) -> dict[str, dict[str, Any]]:
        hidden = ("episodes", "total", "judged", "unjudged", "unread")
        return {
            name: {"mean": counts.mean}
            | {k: v for k, v in vars(counts).items() if k not in hidden and v != ""}
            for name, counts in self.parts.items()
        }


class Watch:
    """Reports failures as they come, for a process that has no summary to print.

    Each kind is reported as its count passes 1, 2, 4, 8 and so on, so that none floods.
    """

    def __init__(self, report: Callable[[str], object]) -> None:
        self.report = report
        self.seen: Counter[str] = Counter()

    def add(self, marks: Iterable[Marks], as_zero: bool = False) -> None:
        """Report the failures in these marks. `as_zero` says that the host counts None as 0."""
        found: dict[str, list[str]] = defaultdict(list)
        for each in marks:
            for name, scores in scores_by_reward(each):
                for score in scores:
                    if kind := _trouble(score, as_zero and each.reward is None):
                        found[f"{name} {kind}"].append(score.error or score.reason)
        for kind, details in found.items():
            self.note(kind, details[0], len(details))

    def note(self, kind: str, details: str, times: int = 1) -> None:
        with _LOCK:
            before = self.seen[kind]
            self.seen[kind] = count = before + times
        if count.bit_length() > before.bit_length():
            # The details may quote the model, which must not drive the terminal.
            lines = (line if line.isprintable() else ascii(line) for line in details.split("\n"))
            self.report(f"{kind} ({count} so far): " + "\n".join(lines).strip())


def _trouble(score: Score, as_zero: bool) -> str:
    if score.error:
        return f"raised {score.reason.partition(':')[0]}"
    if score.value is None:
        return "abstained, which this host must count as 0" if as_zero else "abstained"
    if score.failed and score.by in ("judge", "fitted_judge"):
        return "got no verdict"
    return ""
