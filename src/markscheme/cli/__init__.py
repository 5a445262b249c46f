"""The command line: one file a command. Each imports what it needs only when it runs."""

from collections.abc import Callable
from typing import Annotated

import typer

from markscheme.cli.audit import audit
from markscheme.cli.calibrate import calibrate
from markscheme.cli.check import check
from markscheme.cli.compare import compare
from markscheme.cli.console import without_traceback
from markscheme.cli.doctor import doctor
from markscheme.cli.eval import eval_model
from markscheme.cli.filter import filter_problems
from markscheme.cli.fit import fit
from markscheme.cli.init import init
from markscheme.cli.report import report
from markscheme.cli.score import score
from markscheme.cli.serve import serve
from markscheme.cli.train import train
from markscheme.types import VERSION

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold keys
    rich_markup_mode=None,
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "init": init,
    "score": score,
    "compare": compare,
    "filter": filter_problems,
    "report": report,
    "audit": audit,
    "calibrate": calibrate,
    "fit": fit,
    "serve": serve,
    "train": train,
    "eval": eval_model,
    "doctor": doctor,
}
for name, command in _COMMANDS.items():
    app.command(name)(without_traceback(command))
app.command(context_settings={"ignore_unknown_options": True})(check)  # a response may be "-5"


def _print_version(asked: bool) -> None:
    if asked:
        print(f"markscheme {VERSION}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Rewards for language models that can be trusted. To start, run: markscheme init DIR"""
