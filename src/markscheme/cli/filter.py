"""markscheme filter"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from markscheme.cli.console import fail, say


def filter_problems(
    files: Annotated[
        list[Path], typer.Argument(help="Files that `score --out` wrote.", metavar="SCORED...")
    ],
    out: Annotated[Path, typer.Option(help="Where to write the problems.")],
    low: Annotated[
        float, typer.Option("--min", min=0, max=1, help="The lowest pass rate to keep.")
    ] = 0.001,
    high: Annotated[float, typer.Option("--max", min=0, max=1, help="The highest.")] = 0.999,
) -> None:
    """Write one row a problem, with its pass rate, keeping a band of difficulty.

    By default it drops the problems that are always or never solved, which teach nothing.
    """
    from markscheme.scoring.comparison import problems_in_band
    from markscheme.scoring.reading.sources import find_sources
    from markscheme.scoring.writing import convert, protect

    if low > high:
        fail("--min is above --max")
    protect(find_sources(files), out)
    kept = 0

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal kept
        kept = 0
        for row in problems_in_band(list(files), low, high):
            kept += 1
            yield row

    convert(rows, out)
    say(f"wrote {kept:,} problems to {out}")
