"""markscheme score"""

from __future__ import annotations

import json
import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import track

from markscheme.cli.console import err, print_table
from markscheme.scoring.run import score_file


def score(
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)],
    out: Path | None = None,
    response: str | None = None,
    gold: str | None = None,
    strict: bool = False,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """Score JSONL files of responses and golds."""
    counts: Counter[str] = Counter()
    broken = 0
    rows = (row for path in files for row in score_file(path, response, gold, strict))
    with (out or Path(os.devnull)).open("w", encoding="utf-8") as sink:
        for row in track(rows, "Scoring", console=err, transient=True):
            if isinstance(row, str):
                broken += 1
                err.print(row)
            else:
                counts[str(row["markscheme"]["status"])] += 1
                sink.write(json.dumps(row) + "\n")
    marked = counts.total() - counts["bad_gold"]
    accuracy = counts["correct"] / marked if marked else None
    summary = {"rows": counts.total(), "accuracy": accuracy, **counts}
    if as_json:
        print(json.dumps(summary))
    else:
        print_table(summary.items())
    raise typer.Exit(1 if broken else 0)
