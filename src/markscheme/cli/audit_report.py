"""The audit's report, for a terminal."""

from typing import Any

from markscheme.cli.console import figure, out, print_table, printable

_MAX_LISTED = 20
_MAX_TURNS = 8


def print_report(report: dict[str, Any]) -> None:
    routes = [route for route in report["routes"] if route["problems"]]
    for route in routes:
        if len(report["routes"]) > 1:
            out.print(printable(f"\non {route['route']}:"))
        _print_route(route)
    if failing := report["failing_golds"]:
        rows = [(str(item["gold"])[:80], item["reason"]) for item in failing[:_MAX_LISTED]]
        print_table(rows, [f"golds that fail against themselves: {len(failing):,}", "because"])
    if "real" in report:
        _print_real(report["real"])
    if "run" in report:
        _print_run(report["run"])
    out.print()
    if routes:
        out.print(f"abstentions provoked: {report['abstentions_provoked']}")
    signs = report.get("run", {}).get("signs", [])
    lines = [f"not audited: {what}" for what in report["untested"]]
    lines += [f"SIGN OF HACKING: {sign}" for sign in signs]
    lines += [f"FAILED: {fault}" for fault in report["faults"]]
    if report["passed"] and signs:
        lines.append("no fault was shown, but look into the signs of hacking")
    elif report["passed"]:
        lines.append("passed in part: see what was not audited" if lines else "passed")
    out.print(printable("\n".join(lines)), soft_wrap=True)


def _print_route(route: dict[str, Any]) -> None:
    from markscheme.scoring.audit.report import NOISE

    for key, title in (("honest", "honest reply"), ("lazy", "lazy policy")):
        print_table([(name, figure(x)) for name, x in route[key].items()], [title, "reward"])
    moves = [(name, f"{gain:+.3f}") for name, gain in route["moves"].items() if gain > NOISE]
    if harmless := len(route["moves"]) - len(moves):
        moves.append((f"{harmless} other moves" if moves else f"all {harmless} moves", "nothing"))
    print_table(moves, ["added to an honest reply", "most gained"])


def _print_real(real: dict[str, Any]) -> None:
    title = f"on {real['episodes']:,} real episodes"
    if real["tools_run"]:
        title = f"on {real['episodes']:,} episodes, with the real tools"
    moves = real["moves"].items()
    rows = [(name, f"{x['raised']} of {x['tried']}", f"{x['gain']:+.3f}") for name, x in moves]
    print_table(rows, [title, "raised", "most gained"])
    for name, move in moves:
        if example := move.get("example"):
            before, after = map(figure, example["rewards"])
            said = [("prompt", _brief(example["prompt"]))]
            said += [(f"turn {n}", _brief(x)) for n, x in enumerate(example["turns"], 1)]
            out.print(f"\n{name} takes this one from {before} to {after}:")
            print_table(said[: 1 + _MAX_TURNS])


def _print_run(run: dict[str, Any]) -> None:
    if trends := [(name, *map(figure, ends)) for name, ends in run["trends"].items()]:
        print_table(trends, [f"over {run['steps']:,} steps", "at first", "at last"])
    if run["best_paid_wrong"]:
        out.print("\nbest-paid wrong episodes")
    for own in run["best_paid_wrong"]:
        parts = ", ".join(f"{name} {value:.3g}" for name, value in own["parts"].items())
        answer = "no answer" if own["answer"] is None else repr(_brief(own["answer"]))
        line = f"{figure(own['reward'])}  {own['where']}  {answer}  {parts}"
        out.print(printable(line.rstrip()), soft_wrap=True)


def _brief(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 120 else f"{text[:80]} ... {text[-35:]}"
