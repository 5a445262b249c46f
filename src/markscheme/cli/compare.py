"""markscheme compare"""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from markscheme.cli import options as o
from markscheme.cli.console import figure, print_json, print_table

_MAX_LISTED = 20


def compare(
    a: Annotated[str, typer.Argument(help="A file that `score --out` wrote.")],
    b: Annotated[str, typer.Argument(help="Another, for the same problems.")],
    out: Annotated[Path | None, typer.Option(help="Write every row that flipped.")] = None,
    as_json: o.AsJson = False,
) -> None:
    """Set B against A: two models, or two rubrics, on the same rows."""
    from markscheme.scoring.comparison import Comparison
    from markscheme.scoring.reading.sources import find_sources
    from markscheme.scoring.writing import convert, protect

    comparison = Comparison(a, b)
    summary, first = comparison.summary(), list(islice(comparison.flipped(), _MAX_LISTED))
    if out:
        protect(find_sources([a, b]), out)
        convert(comparison.flipped, out)
    if as_json:
        print_json(summary | {"first_flipped": first})
        return
    counts = ("rows", "only_in_a", "only_in_b", "gained", "lost")
    print_table((name.replace("_", " "), f"{summary[name]:,}") for name in counts)
    rows = [
        (
            name,
            figure(own["a"], form=form),
            figure(own["b"], form=form),
            figure(own["difference"], own["interval"], f"+{form}"),
        )
        for name, form in (("accuracy", ".1%"), ("reward", ".3f"))
        for own in [summary[name]]
    ]
    print_table(rows, ["", "A", "B", "B - A"])
    if first:
        sides = [
            [f"{row[side]['status']}: {str(row[side]['answer'])[:40]}" for side in "ab"]
            for row in first
        ]
        flips = [
            (row["row"], str(row["gold"])[:40], *both)
            for row, both in zip(first, sides, strict=True)
        ]
        print_table(flips, ["flipped row", "gold", "A", "B"])
