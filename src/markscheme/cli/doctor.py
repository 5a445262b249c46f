"""markscheme doctor"""

from typing import Annotated

import typer

from markscheme.cli.console import out, printable, tidy_on_termination


def doctor(device: Annotated[str, typer.Option(help="auto, cuda or cpu.")] = "auto") -> None:
    """Check that training works on this machine, in under eight minutes and with no network."""
    from markscheme.settings import require

    for module in ("torch", "transformers", "peft", "httpx"):
        require(module, "train")
    from markscheme.rl.doctor.suite import describe_machine, run_checks
    from markscheme.rl.learning.world import World

    world, statuses = World(device), []
    out.print(describe_machine(world), soft_wrap=True)
    with tidy_on_termination():
        for check, status, found in run_checks(world):
            out.print(printable(f"{status:8} {check:18} {found}"), soft_wrap=True)
            statuses.append(status)
    raise typer.Exit(int("failed" in statuses))
