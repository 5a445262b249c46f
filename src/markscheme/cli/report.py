"""markscheme report"""

from pathlib import Path
from typing import Annotated

import typer

from markscheme.cli import options as o
from markscheme.cli.console import say


def report(
    sources: Annotated[
        list[Path],
        typer.Argument(
            exists=True, help="Scored files or training runs' folders. Runs share their axes."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("report.html"),
    sample: Annotated[int, typer.Option(min=1, help="The most rows to show.")] = 1000,
    by: o.By = None,
) -> None:
    """Write one self-contained HTML page that shows why each row got its reward."""
    from markscheme.scoring.report.page import write_report

    write_report(sources, out, sample, by or ())
    say(f"wrote {out}")
