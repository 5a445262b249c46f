"""The commands as Python calls.

Rows are a list of dicts, a pandas or Polars frame, a `datasets.Dataset`, or a file's name.
"""

from __future__ import annotations

import json
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from markscheme.judges.model import Model
from markscheme.lazy import sealed
from markscheme.rewards.fitted_judge import FittedJudge
from markscheme.rewards.judge_fallback import with_judge
from markscheme.rewards.loading import RubricSource, load_rubric
from markscheme.scoring.audit.files import AuditFiles
from markscheme.scoring.calibration.files import calibrate_files
from markscheme.scoring.calibration.labels import LabelledFiles
from markscheme.scoring.comparison import Comparison
from markscheme.scoring.reading.columns import Columns
from markscheme.scoring.reading.records import Row
from markscheme.scoring.run import PathLike, score_files
from markscheme.scoring.scored_rows import ScoredRows
from markscheme.types import SetupError

_COLUMN_FLAG = re.compile(r"--(response|gold|prompt|group)\b")


@sealed
def score_rows(
    rows: Any,
    rubric: RubricSource | None = None,
    *,
    columns: Columns | None = None,
    golds: Any = None,
    id_column: str | None = None,
    judge: Model | FittedJudge | None = None,
    by: Sequence[str] = (),
    workers: int = 1,
    on_message: Callable[[str], object] = lambda message: None,
    **options: Any,
) -> ScoredRows:
    """Score rows as `markscheme score` would. The arguments are those of `score_files`.

    A row that cannot be read is left out, with a warning.
    """
    said: list[str] = []

    def keep(message: str) -> None:
        said.append(message)
        on_message(message)

    with tempfile.TemporaryDirectory() as folder, _in_python_terms():
        out = Path(folder, "scored.jsonl")
        summary = score_files(
            rows,
            rubric=rubric,
            out=out,
            columns=columns,
            golds=golds,
            id_column=id_column,
            judge=judge,
            by=_names(by),
            workers=workers,
            on_message=keep,
            **options,
        )
        with out.open("rb") as lines:
            scored = list(map(json.loads, lines))
    if left_out := [line for line in said if re.match(r"[^\n]*?:\d+: |.* is left out$", line)]:
        warnings.warn(f"{len(left_out):,} left out, first: {left_out[0]}", stacklevel=2)
    return ScoredRows(scored, json.loads(json.dumps(summary, default=str)))


def compare_rows(a: Any, b: Any, *, by: Sequence[str] = ()) -> Row:
    """B against A, as `markscheme compare --json` prints it. Each is scored rows, or a run."""
    with _in_python_terms():
        return Comparison(a, b, _names(by)).summary()


def audit_rows(
    rows: Any,
    rubric: RubricSource,
    *,
    columns: Columns | None = None,
    sample: int = 100,
    on_message: Callable[[str], object] = lambda message: None,
    **options: Any,
) -> Row:
    """Try lazy policies, and return what `markscheme audit --json` prints. See its `passed`.

    The rubric is strict, as in training, unless it or `strict=False` says otherwise.
    """
    if sample < 1:
        raise SetupError(f"sample must be at least 1, not {sample}")
    with _in_python_terms():
        given = AuditFiles([rows], columns or Columns(), on_message)
        strict = load_rubric(rubric).replace(**options).for_training()
        return given.with_findings(given.audit(strict, sample))


def calibrate_rows(
    rows: Any,
    rubric: RubricSource,
    *,
    label: str | None = None,
    threshold: float | None = None,
    max_wrong: float | None = None,
    save: PathLike | None = None,
    out: PathLike | None = None,
    columns: Columns | None = None,
    golds: Any = None,
    id_column: str | None = None,
    judge: Model | FittedJudge | None = None,
    by: Sequence[str] = (),
    on_message: Callable[[str], object] = lambda message: None,
    **options: Any,
) -> Row:
    """Measure a rubric against labels, and return what `markscheme calibrate --json` prints."""
    with _in_python_terms():
        loaded = load_rubric(rubric).replace(**options)
        if judge:
            loaded = with_judge(loaded, judge)
        inputs = LabelledFiles([rows], columns or Columns(), label, golds, id_column)
        saved, written = (Path(path) if path else None for path in (save, out))
        return calibrate_files(
            inputs, loaded, on_message, threshold, max_wrong, _names(by), saved, written
        )


def _names(by: Sequence[str]) -> Sequence[str]:
    return [by] if isinstance(by, str) else by


@contextmanager
def _in_python_terms() -> Iterator[None]:
    """In an error's message, name the argument where the command would name its flag."""
    try:
        yield
    except SetupError as error:
        error.args = (_COLUMN_FLAG.sub(r"columns=Columns(\1=...)", str(error)),)
        raise
