"""markscheme audit"""

from typing import Annotated

import typer

from markscheme.cli import options as o
from markscheme.cli.console import figure, out, print_json, print_table, say

_MAX_LISTED = 20


def audit(
    rubric: o.RubricArgument,
    files: o.Files,
    sample: Annotated[
        int, typer.Option(min=1, help="How many problems to try the policies on.")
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
    report = audit_rubric(
        loaded, read_all(files, Columns(gold=gold, prompt=prompt), ["gold"], loaded, say), sample
    )
    if as_json:
        print_json(report)
        raise typer.Exit(0 if report["passed"] else 1)
    print_table(
        [(name, figure(x)) for name, x in report["honest"].items()], ["honest reply", "reward"]
    )
    print_table(
        [(name, figure(x)) for name, x in report["lazy"].items()], ["lazy policy", "reward"]
    )
    moves = [(name, f"{gain:+.3f}") for name, gain in report["moves"].items()]
    print_table(moves, ["added to an honest reply", "most gained"])
    if failing := report["failing_golds"]:
        rows = [(str(item["gold"])[:80], item["reason"]) for item in failing[:_MAX_LISTED]]
        print_table(rows, [f"golds that fail against themselves: {len(failing):,}", "because"])
    out.print(f"\nabstentions provoked: {report['abstentions_provoked']}")
    out.print("\n".join(f"FAILED: {fault}" for fault in report["faults"]) or "passed")
    raise typer.Exit(0 if report["passed"] else 1)
