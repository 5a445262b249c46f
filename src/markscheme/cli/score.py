"""markscheme score"""

from pathlib import Path
from typing import Annotated, Any

import typer

from markscheme.cli import options as o
from markscheme.cli.console import counting, figure, print_json, print_table, say, usage_rows


def score(
    files: o.Files,
    out: Annotated[
        Path | None,
        typer.Option(help="Write the rows as .jsonl, .csv or .parquet. A killed run resumes."),
    ] = None,
    as_json: o.AsJson = False,
    rubric: Annotated[
        str | None, typer.Option(help=f"{o.RUBRIC_HELP} By default, chosen from the rows.")
    ] = None,
    strict: o.Strict = None,
    thinking: o.Thinking = False,
    trust_results: o.TrustResults = False,
    response: o.Response = None,
    gold: o.Gold = None,
    prompt: o.Prompt = None,
    group: o.Group = None,
    golds: o.Golds = None,
    id_column: o.IdColumn = None,
    by: o.By = None,
    judge: o.Judge = None,
    judge_url: o.JudgeUrl = None,
    judge_key_env: o.KeyEnv = None,
    judge_price: o.JudgePrice = None,
    max_cost: o.MaxCost = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes. By default, one a core.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(help="Run on Ray: local, auto or an address.", metavar="ADDRESS")
    ] = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Discard an unfinished run at --out.")
    ] = False,
) -> None:
    """Score files of model outputs.

    Exits with 1 if a row could not be read or a reward had an outage, and 2 if the run stopped.
    """
    from markscheme.background import usable_cores
    from markscheme.scoring import Columns, score_files
    from markscheme.scoring.engines import collect_rarely

    collect_rarely()
    with counting("rows") as advance:
        summary = score_files(
            *files,
            rubric=rubric,
            out=out,
            columns=Columns(response, gold, prompt, group),
            golds=golds,
            id_column=id_column,
            judge=o.judge_model(
                judge, judge_url, api_key_env=judge_key_env, price=judge_price, max_cost=max_cost
            ),
            by=by or (),
            workers=workers or usable_cores(),
            ray=ray,
            restart=restart,
            on_message=say,
            on_rows=advance,
            **o.rubric_options(strict, thinking=thinking, trust_results=trust_results),
        )
    print_summary(summary, as_json)
    raise typer.Exit(exit_status(summary))


def exit_status(summary: dict[str, Any]) -> int:
    outages = summary["abstained"] > summary["statuses"]["bad_gold"]
    return 1 if summary["errors"] or outages else 0


def print_summary(summary: dict[str, Any], as_json: bool) -> None:
    for name, part in summary["rewards"].items():
        if part["raised"]:
            say(f"{name} raised on {part['raised']:,} rows, first:\n{part['first_traceback']}")
        if part["abstained"]:
            say(
                f"{name} abstained on {part['abstained']:,} rows, first: {part['first_abstention']}"
            )
    if as_json:
        print_json(summary)
        return
    lines = [("rows", f"{summary['rows']:,}"), ("problems", f"{summary['problems']:,}")]
    lines.append(("accuracy", _accuracy(summary)))
    if summary["mean_reward"] != summary["accuracy"]:
        lines.append(("mean reward", _reward(summary)))
    lines += [(f"pass@{k}", f"{rate:.1%}") for k, rate in summary.get("pass_at_k", {}).items()]
    if "majority" in summary:
        lines.append(("majority vote", f"{summary['majority']:.1%}"))
    lines += [(status, f"{count:,}") for status, count in summary["statuses"].items()]
    if summary["errors"]:
        lines.append(("could not be read", f"{summary['errors']:,}"))
    print_table(lines + usage_rows(summary["judges"]))
    if len(parts := summary["rewards"]) > 1:
        rows = [(name, figure(p["mean"]), p["failed"], p["abstained"]) for name, p in parts.items()]
        print_table(rows, ["reward", "mean", "failed", "abstained"])
    splits = [(name, summary[f"{name}s"]) for name in ("file", "kind") if f"{name}s" in summary]
    for column, values in [*splits, *summary.get("by", {}).items()]:
        rows = [
            (value or "(none)", own["rows"], _accuracy(own), _reward(own))
            for value, own in values.items()
        ]
        print_table(rows, [column, "rows", "accuracy", "mean reward"])


def _accuracy(summary: dict[str, Any]) -> str:
    return figure(summary["accuracy"], summary["accuracy_interval"], ".1%")


def _reward(summary: dict[str, Any]) -> str:
    return figure(summary["mean_reward"], summary["reward_interval"])
