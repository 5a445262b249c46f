"""What the audit makes of files and runs: their problems, their responses and signs of hacking."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

from markscheme.rewards.rubric import Rubric
from markscheme.scoring import training_run
from markscheme.scoring.audit.hacking import audit_run
from markscheme.scoring.audit.made_up import audit_rubric
from markscheme.scoring.audit.recorded import audit_episodes
from markscheme.scoring.audit.report import with_section
from markscheme.scoring.reading.columns import Columns, NoColumnError
from markscheme.scoring.reading.inputs import needs_of, read_all
from markscheme.scoring.reading.records import Row
from markscheme.scoring.reading.sources import find_sources, is_name
from markscheme.types import Episode, SetupError

_STEPS_READ = 10
"""All of a run's rollouts might not fit in memory."""


class AuditFiles:
    def __init__(
        self, names: Sequence[Any], columns: Columns, say: Callable[[str], object]
    ) -> None:
        self.columns, self.say = columns, say
        runs = [str(own) for own in names if _is_run(own)]
        if len(runs) > 1:
            raise SetupError(f"give one run at a time, and not {' and '.join(runs)}")
        self.run = Path(runs[0]) if runs else None
        steps = _spread(list(training_run.episode_files(self.run).values())) if self.run else []
        self.sources = find_sources([*steps, *filterfalse(_is_run, names)])
        self._unread: list[str] = []

    def audit(self, rubric: Rubric, sample: int) -> Row:
        if not self.sources:
            raise SetupError(f"{self.run} saved no rollouts, so give its config or its rows too")
        needs = ["gold"] if rubric.needs_gold else []
        columns = replace(self.columns, response=None)
        problems = read_all(self.sources, columns, needs, rubric, self.say)
        report = audit_rubric(rubric, problems, sample)
        if recorded := self.recorded(rubric):
            return with_section(report, "real", audit_episodes(rubric, recorded, sample))
        return report

    def recorded(self, rubric: Rubric, needed: bool = False) -> list[Episode]:
        """The files' own episodes. Having none is an error only with `needed` or --response."""
        episodes, needs, broken = [], needs_of(rubric), list[str]()
        for source in self.sources:
            try:
                episodes += read_all([source], self.columns, needs, rubric, str, broken)
            except SetupError as error:
                if needed or self.columns.response:
                    raise
                if isinstance(error, NoColumnError):
                    self.say(
                        f"{source.name}: only made-up replies are tried. "
                        "If the rows hold responses, name their column with --response"
                    )
                else:
                    self._unread.append(f"the rows' responses: {error}")
        if broken:
            self._unread.append(f"responses that cannot be read: {len(broken):,}, as {broken[0]}")
        return [own for own in episodes if any(turn.text or turn.calls for turn in own.turns)]

    def with_findings(self, report: Row) -> Row:
        """Add to the report what could not be read, and the run's signs of hacking."""
        report = {**report, "untested": report["untested"] + self._unread}
        return with_section(report, "run", audit_run(self.run)) if self.run else report


def _is_run(given: Any) -> bool:
    return is_name(given) and training_run.is_run(Path(given))


def _spread(paths: list[Path]) -> list[Path]:
    """At most `_STEPS_READ` of them, evenly spaced."""
    places = {n * (len(paths) - 1) // (_STEPS_READ - 1) for n in range(_STEPS_READ)}
    return [path for place, path in enumerate(paths) if place in places]
