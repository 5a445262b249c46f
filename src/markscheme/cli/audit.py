"""markscheme audit"""

from typing import Annotated, Any

import typer

from markscheme.cli import options as o
from markscheme.cli.console import figure, out, print_json, print_table, printable, say

_MAX_LISTED = 20


def audit(
    rubric: o.RubricArgument,
    files: o.Files,
    sample: Annotated[
        int, typer.Option(min=1, help="How many problems of each route to try the policies on.")
    ] = 100,
    strict: o.Strict = None,
    gold: o.Gold = None,
    prompt: o.Prompt = None,
    as_json: o.AsJson = False,
) -> None:
    """Try lazy policies on a rubric and your rows. Exits with 1 if laziness pays.

    The rubric is strict, as in training, unless it or --lenient says otherwise.
    """
    from markscheme.rewards.loading import load_rubric
    from markscheme.scoring.audit import audit_rubric
    from markscheme.scoring.reading.columns import Columns
    from markscheme.scoring.reading.inputs import read_all

    loaded = load_rubric(rubric).replace(**o.rubric_options(strict)).for_training()
    needs = ["gold"] if loaded.needs_gold else []
    episodes = read_all(files, Columns(gold=gold, prompt=prompt), needs, loaded, say)
    report = audit_rubric(loaded, episodes, sample)
    if as_json:
        print_json(report)
    else:
        _print_report(report)
    raise typer.Exit(0 if report["passed"] else 1)


def _print_report(report: dict[str, Any]) -> None:
    routes = [route for route in report["routes"] if route["problems"]]
    for route in routes:
        if len(report["routes"]) > 1:
            out.print(printable(f"\non {route['route']}:"))
        _print_route(route)
    if failing := report["failing_golds"]:
        rows = [(str(item["gold"])[:80], item["reason"]) for item in failing[:_MAX_LISTED]]
        print_table(rows, [f"golds that fail against themselves: {len(failing):,}", "because"])
    out.print(f"\nabstentions provoked: {report['abstentions_provoked']}")
    lines = [f"not audited: {what}" for what in report["untested"]]
    lines += [f"FAILED: {fault}" for fault in report["faults"]]
    if report["passed"]:
        lines.append("passed in part: see what was not audited" if lines else "passed")
    out.print(printable("\n".join(lines)), soft_wrap=True)


def _print_route(route: dict[str, Any]) -> None:
    for key, title in (("honest", "honest reply"), ("lazy", "lazy policy")):
        print_table([(name, figure(x)) for name, x in route[key].items()], [title, "reward"])
    moves = [(name, f"{gain:+.3f}") for name, gain in route["moves"].items()]
    print_table(moves, ["added to an honest reply", "most gained"])
