"""markscheme compare"""

from pathlib import Path
from typing import Annotated, Any

import typer

from markscheme.cli import options as o
from markscheme.cli.console import figure, print_json, print_table, say


def compare(
    a: Annotated[
        str, typer.Argument(help="A file that `score --out` wrote, or a training run's folder.")
    ],
    b: Annotated[str, typer.Argument(help="Another, for the same problems.")],
    out: Annotated[Path | None, typer.Option(help="Write every row that flipped.")] = None,
    by: o.By = None,
    as_json: o.AsJson = False,
) -> None:
    """Set B against A: two models, two rubrics or two runs, on the same rows."""
    from markscheme.scoring.comparison import Comparison
    from markscheme.scoring.writing import check_format, convert, protect

    if out:
        check_format(out)
    comparison = Comparison(a, b, by or ())
    for note in comparison.notes:
        say(note)
    if out:
        protect(comparison.sources, out)
        convert(comparison.flipped, out)
    if as_json:
        print_json(comparison.summary())
    else:
        _print_summary(comparison.summary())


def _print_summary(summary: dict[str, Any]) -> None:
    counts = ("rows", "only_in_a", "only_in_b", "gained", "lost")
    print_table((name.replace("_", " "), f"{summary[name]:,}") for name in counts)
    forms = {"accuracy": ".1%", "reward": ".3f"}
    means = [(name, *_means(summary[name], form)) for name, form in forms.items()]
    means += [(f"  {name}", *_means(part, ".3f")) for name, part in summary["parts"].items()]
    print_table(means, ["", "A", "B", "B - A"])
    for column, values in summary.get("by", {}).items():
        for name in _figures_to_show(summary):
            rows = [
                (value or "(none)", f"{own['rows']:,}", *_means(own[name], forms[name]))
                for value, own in values.items()
            ]
            print_table(rows, [column, "rows", f"{name} A", "B", "B - A"])
    if first := summary["first_flipped"]:
        flips = [(x["row"], f"{x['gold']!s:.40}", _side(x["a"]), _side(x["b"])) for x in first]
        print_table(flips, ["flipped row", "gold", "A", "B"])


def _figures_to_show(summary: dict[str, Any]) -> list[str]:
    """Accuracy, reward or both, leaving out one that is missing or says the same."""
    accuracy, reward = summary["accuracy"], summary["reward"]
    if accuracy["difference"] is None:
        return ["reward"]
    if (accuracy["a"], accuracy["b"]) == (reward["a"], reward["b"]):
        return ["accuracy"]
    return ["accuracy", "reward"]


def _means(own: dict[str, Any], form: str) -> list[str]:
    difference = figure(own["difference"], own["interval"], f"+{form}")
    return [figure(own["a"], form=form), figure(own["b"], form=form), difference]


def _side(result: dict[str, Any]) -> str:
    if result["status"] == "scored":
        return figure(result["reward"])
    return f"{result['status']}: {result['answer']:.40}" if result["answer"] else result["status"]
