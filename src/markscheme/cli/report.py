"""markscheme report"""

from pathlib import Path
from typing import Annotated

import typer

from markscheme.cli.console import say


def report(
    source: Annotated[
        Path, typer.Argument(exists=True, help="A scored file, or a training run's folder.")
    ],
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("report.html"),
    sample: Annotated[int, typer.Option(min=1, help="The most rows to show.")] = 1000,
    by: Annotated[
        list[str] | None, typer.Option(help="Break the results down by a column.")
    ] = None,
) -> None:
    """Write one self-contained HTML page that shows what happened."""
    from markscheme.scoring.report.page import write_report

    write_report(source, out, sample, by or ())
    say(f"wrote {out}")
