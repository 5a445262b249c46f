"""The audit's report, as `audit --json` prints it, and what all of its sections share."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markscheme.rewards.tally import Tally
from markscheme.scoring.reading.records import Row
from markscheme.types import Marks

NOISE = 1e-6
"""A smaller gain in reward is rounding."""
CONSTANT = "every reply got the same from it"


def not_audited(what: str) -> Row:
    """An empty report, for when no reply can be made up. `what` says why."""
    report: Row = {"passed": True, "faults": [], "untested": [what], "problems": 0}
    report |= {"honest": {}, "lazy": {}, "moves": {}, "abstentions_provoked": 0}
    return report | {"failing_golds": [], "routes": []}


def with_section(report: Row, name: str, section: Row) -> Row:
    """Add a section to the report. Its faults, and what it left untested, count in the whole."""
    whole = {key: report[key] + section.get(key, []) for key in ("faults", "untested")}
    moved = tuple(f"{part}: {CONSTANT}" for part in section.get("parts_moved", ()))
    whole["untested"] = [line for line in whole["untested"] if not line.startswith(moved)]
    return {**report, **whole, "passed": not whole["faults"], name: section}


def exceptions_in(marks: list[Marks], noun: str = "problems") -> Iterator[str]:
    """A line for each reward that raised, with the last line of its first traceback."""
    for name, counts in Tally(marks).parts.items():
        if error := re.search(r"(?m)^\w.*", counts.first_traceback.rpartition("\n  File ")[2][1:]):
            yield f"{name}: raised on {counts.raised} of {len(marks)} {noun}: {error[0]:.200}"
