"""markscheme filter"""

from pathlib import Path
from typing import Annotated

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
    from markscheme.scoring.difficulty import Band
    from markscheme.scoring.reading.sources import find_sources
    from markscheme.scoring.writing import check_format, convert, protect

    if low > high:
        fail("--min is above --max")
    check_format(out)
    sources = find_sources(files)
    protect(sources, out)
    band = Band(sources, low, high)
    convert(band.rows, out)
    say(f"wrote {len(band.rates):,} of {band.problems:,} problems to {out}")
