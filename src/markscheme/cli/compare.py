"""markscheme compare"""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any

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
    from markscheme.scoring.writing import check_format, convert, protect

    if out:
        check_format(out)
        protect(find_sources([a, b]), out)
    comparison = Comparison(a, b)
    summary, first = comparison.summary(), list(islice(comparison.flipped(), _MAX_LISTED))
    if out:
        convert(comparison.flipped, out)
    if as_json:
        print_json(summary | {"first_flipped": first})
        return
    counts = ("rows", "only_in_a", "only_in_b", "gained", "lost")
    print_table((name.replace("_", " "), f"{summary[name]:,}") for name in counts)
    means = [_means("accuracy", summary, ".1%"), _means("reward", summary, ".3f")]
    print_table(means, ["", "A", "B", "B - A"])
    if first:
        flips = [(x["row"], f"{x['gold']!s:.40}", _side(x["a"]), _side(x["b"])) for x in first]
        print_table(flips, ["flipped row", "gold", "A", "B"])


def _means(name: str, summary: dict[str, Any], form: str) -> list[str]:
    own = summary[name]
    difference = figure(own["difference"], own["interval"], f"+{form}")
    return [name, figure(own["a"], form=form), figure(own["b"], form=form), difference]


def _side(result: dict[str, Any]) -> str:
    if result["status"] == "scored":
        return figure(result["reward"])
    return f"{result['status']}: {result['answer']:.40}" if result["answer"] else result["status"]
