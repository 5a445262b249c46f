"""What `calibrate` prints."""

from __future__ import annotations

from typing import Any

from markscheme.cli.console import figure, out, print_table, usage_rows

_SHARES = ("agreement", "false_accepts", "false_rejects")
_LANDMARKS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 2)


def print_report(report: dict[str, Any]) -> None:
    from markscheme.scoring.calibration.thresholds import explained

    threshold = [] if report["threshold"] is None else [("threshold", report["threshold"])]
    print_table(
        [
            ("labelled rows", f"{report['rows']:,}"),
            ("problems", f"{report['problems']:,}"),
            ("abstained", f"{report['abstained']:,}"),
            *threshold,
            *[(name.replace("_", " "), _counted(report[name])) for name in _SHARES],
            ("wrong paid, at most", figure(report["false_accepts"]["bound"], form=".1%")),
            ("AUC", figure(report["auc"])),
            ("kappa", figure(report["kappa"]["value"], report["kappa"]["interval"])),
            ("order flips", figure(report["order_flips"], form=".1%")),
            ("length bias", figure(report["length_bias"], form="+.3f")),
            ("content-free passed", figure(report["content_free_passed"], form=".1%")),
            ("Brier score, raw", figure(report["brier"]["raw"])),
            ("calibrated, held out", figure(report["brier"]["calibrated"])),
            *usage_rows(report["judges"]),
        ]
    )
    if len(report["trade_off"]) > 1:
        print_trade_off(report["trade_off"], report["threshold"])
    for column, values in report["by"].items():
        rows = [
            (
                value or "(none)",
                own["rows"],
                *(figure(own[name]["value"], form=".1%") for name in _SHARES),
                figure(own["false_accepts"]["bound"], form=".1%"),
                figure(own["auc"]),
            )
            for value, own in values.items()
        ]
        names = [name.replace("_", " ") for name in _SHARES]
        print_table(rows, [column, "rows", *names, "wrong paid, at most", "AUC"])
    if report["shortfall"]:
        out.print(f"\nNo threshold will do: {explained(report['shortfall'], report['max_wrong'])}")
        out.print("The figures at the top are for the rubric as it stands.")


def _counted(share: dict[str, Any]) -> str:
    return f"{figure(share['value'], share['interval'], '.1%')}  {share['count']}/{share['of']}"


def print_trade_off(points: list[dict[str, Any]], chosen: float | None) -> None:
    """The last threshold before each round share of wrong answers paid. --json has them all."""
    from markscheme.scoring.calibration.thresholds import FIGURES

    last = {next(x for x in _LANDMARKS if point["wrong_paid"] <= x): point for point in points}
    rows = [
        (
            point["threshold"],
            *(f"{point[name]:.1%}" for name in FIGURES),
            "chosen" if point["threshold"] == chosen else "",
        )
        for point in points
        if point is points[0] or point in last.values() or point["threshold"] == chosen
    ]
    print_table(rows, ["threshold", *FIGURES.values(), ""])
