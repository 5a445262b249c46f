"""What a comparison found, and how that becomes a Verdict."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from markscheme.limits import LimitError, limited
from markscheme.parsers.answers.found import Found
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.replies import NoAnswerError
from markscheme.types import Status, Verdict

FAILURES = (BadGoldError, NoAnswerError, LimitError)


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


def verdict_on(found: Found, finding: Finding) -> Verdict:
    return Verdict(finding.status, found.offered, finding.reason, False, found.span, found.rule)


def withheld(found: Found) -> Verdict:
    """For an answer that the response denies, or says in words that are not understood."""
    if found.stance == "denied":
        return Verdict(Status.NO_ANSWER, None, found.why, False, found.span, found.rule)
    limited(found.offered)
    return verdict_on(found, unsure(found.why))


def failure(error: Exception, found: Found | None) -> Verdict:
    """The verdict when one of `FAILURES` stops a check."""
    if not isinstance(error, LimitError):
        status = Status.BAD_GOLD if isinstance(error, BadGoldError) else Status.NO_ANSWER
        return Verdict(status, None, str(error))
    if found is None:
        return Verdict(Status.UNDECIDED, None, str(error), past_limit=True)
    return Verdict(Status.UNDECIDED, found.text, str(error), True, found.span, found.rule)
