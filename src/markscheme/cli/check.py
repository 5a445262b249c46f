"""markscheme check"""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from markscheme.checkers.math.gold import read_gold
from markscheme.checkers.math.verify import verify_math
from markscheme.cli.console import fail, print_table
from markscheme.parsers.answers.options import read_options
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.show import show
from markscheme.types import Status


def check(
    response: Annotated[str, typer.Argument(help="What the model wrote, or - for standard input.")],
    gold: Annotated[str, typer.Option(help="The right answer.")],
    strict: Annotated[bool, typer.Option("--strict", help="Mark as for training.")] = False,
    thinking: Annotated[
        bool, typer.Option("--thinking", help="The prompt opened a <think> block.")
    ] = False,
    rel_tol: Annotated[float | None, typer.Option(help="Relative tolerance for decimals.")] = None,
    choice: Annotated[
        list[str] | None, typer.Option(help="An option's text. Repeat it for A, B, C, ...")
    ] = None,
) -> None:
    """Check one math response, and show how it was read. Exits with 1 unless it is correct."""
    text = sys.stdin.buffer.read().decode(errors="replace") if response == "-" else response
    try:
        verdict = verify_math(
            text, gold=gold, strict=strict, thinking=thinking, rel_tol=rel_tol, choices=choice
        )
    except ValueError as error:
        fail(error)
    lines = [("extracted", verdict.answer or "nothing")]
    if verdict.status is not Status.BAD_GOLD:
        expected = read_gold(gold)
        if verdict.answer and not verdict.past_limit:
            lines.append(("answer read as", _reading(verdict.answer, expected.kind == "choice")))
        lines.append(("gold read as", _reading(expected.text, expected.kind == "choice")))
    print_table([*lines, ("verdict", verdict.status), ("because", verdict.reason)])
    raise typer.Exit(0 if verdict else 1)


def _reading(text: str, as_options: bool) -> str:
    if as_options and (options := read_options(text)):
        return f"option {', '.join(options.labels)} {options.text}".strip()
    return show(read_math(text))
