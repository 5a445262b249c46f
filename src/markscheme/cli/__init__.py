"""The command line: one file a command. Each imports what it needs only when it runs."""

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
from markscheme.cli.report import report
from markscheme.cli.score import score
from markscheme.cli.serve import serve
from markscheme.cli.train import train

app = typer.Typer(
    help="Rewards for language models that can be trusted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold keys
    rich_markup_mode=None,
)
for command in (
    score,
    compare,
    filter_problems,
    report,
    audit,
    calibrate,
    fit,
    serve,
    train,
    eval_model,
    doctor,
):
    app.command(command.__name__.partition("_")[0])(without_traceback(command))
app.command(context_settings={"ignore_unknown_options": True})(check)  # a response may be "-5"
