"""Rows in, results out: scoring, statistics, comparison, reports, the audit and calibration."""

from typing import TYPE_CHECKING

from markscheme.lazy import exports

if TYPE_CHECKING:
    from markscheme.scoring.in_memory import audit_rows, calibrate_rows, compare_rows, score_rows
    from markscheme.scoring.reading.columns import Columns
    from markscheme.scoring.run import score_files
    from markscheme.scoring.scored_rows import ScoredRows

__all__ = [
    "Columns",
    "ScoredRows",
    "audit_rows",
    "calibrate_rows",
    "compare_rows",
    "score_files",
    "score_rows",
]

__getattr__ = exports(__name__, __all__, ["run", "in_memory"])
