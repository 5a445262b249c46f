"""The command line: one file a command."""

import typer

from markscheme.cli.check import check
from markscheme.cli.score import score

app = typer.Typer(
    help="Rewards for language models that can be trusted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold keys
    rich_markup_mode=None,
)
for command in (check, score):
    app.command()(command)
