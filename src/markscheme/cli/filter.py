"""markscheme filter"""

from pathlib import Path
from typing import Annotated

import typer

from markscheme.cli.console import fail, say
from markscheme.cli.options import is_given


def filter_problems(
    context: typer.Context,
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Files that `score --out` wrote, or a training run's folder.", metavar="SCORED..."
        ),
    ],
    out: Annotated[Path, typer.Option(help="Where to write the problems.")],
    low: Annotated[
        float, typer.Option("--min", min=0, max=1, help="The lowest pass rate to keep.")
    ] = 0.001,
    high: Annotated[float, typer.Option("--max", min=0, max=1, help="The highest.")] = 0.999,
    varied: Annotated[
        bool,
        typer.Option(
            "--varied",
            help="Keep the problems whose rewards differ, at any pass rate unless --min or --max "
            "is given.",
        ),
    ] = False,
) -> None:
    """Write one row a problem, with its pass rate, keeping a band of difficulty.

    By default it drops the problems that are always or never solved, which teach nothing.
    """
    from markscheme.scoring.filtering import Band
    from markscheme.scoring.training_run import find_scored
    from markscheme.scoring.writing import check_format, convert, protect

    has_low, has_high = is_given(context, "low"), is_given(context, "high")
    if not has_low:
        low = min(low, high)
    if not has_high:
        high = max(low, high)
    if low > high:
        fail("--min is above --max")
    check_format(out)
    sources, notes = find_scored(files)
    protect(sources, out)
    for note in notes:
        say(note)
    if varied and not (has_low or has_high):
        band = Band(sources, None, None, varied)
    else:
        band = Band(sources, low, high, varied)
    convert(band.rows, out)
    say(f"wrote {len(band.kept):,} of {band.problems:,} problems to {out}")
