"""What a comparison found, before it becomes a Verdict."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from markscheme.types import Status


class Finding(NamedTuple):
    status: Status
    reason: str

    def __bool__(self) -> bool:
        return self.status is Status.CORRECT

    @property
    def refuted(self) -> bool:
        return self.status is Status.INCORRECT


def same(reason: str) -> Finding:
    return Finding(Status.CORRECT, reason)


def differ(reason: str) -> Finding:
    return Finding(Status.INCORRECT, reason)


def unsure(reason: str) -> Finding:
    return Finding(Status.UNDECIDED, reason)


def every(findings: Iterable[Finding], reason: str) -> Finding:
    """Correct if all parts are. One part shown to differ outweighs any that are undecided."""
    result = same(reason)
    for finding in findings:
        if finding.refuted:
            return finding
        if result and not finding:
            result = finding
    return result


def best(findings: Iterable[Finding]) -> Finding:
    """Correct if any reading is, and incorrect only if all of them are."""
    failed = []
    for finding in findings:
        if finding:
            return finding
        failed.append(finding)
    return min(failed, key=lambda finding: finding.refuted)


def at_most_unsure(finding: Finding, reason: str) -> Finding:
    """For a match that rests on an assumption: a difference stands, but equality does not."""
    return unsure(reason) if finding else finding


def never_refuted(finding: Finding, reason: str) -> Finding:
    """For a test that can prove equality, but whose failure proves nothing."""
    return unsure(reason) if finding.refuted else finding
