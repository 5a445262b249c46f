"""Files in, files out: scoring, statistics, comparison, reports, the audit and calibration."""

from markscheme.scoring.reading.columns import Columns
from markscheme.scoring.run import score_files

__all__ = ["Columns", "score_files"]
