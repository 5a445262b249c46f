"""markscheme check"""

from __future__ import annotations

import sys
from typing import Annotated, Any

import typer

from markscheme.checkers.math.gold import read_gold
from markscheme.checkers.math.verify import verify_math
from markscheme.cli import options as o
from markscheme.cli.console import fail, figure, print_table, say
from markscheme.parsers.answers.options import read_options
from markscheme.parsers.json_numbers import from_json
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.show import show
from markscheme.rewards.loading import load_rubric
from markscheme.rewards.rubric import Rubric
from markscheme.types import Marks, OutageError, Status, scores_by_reward


def check(
    response: Annotated[str, typer.Argument(help="What the model wrote, or - for standard input.")],
    gold: Annotated[str | None, typer.Option(help="The right answer.")] = None,
    rubric: Annotated[
        str | None,
        typer.Option(help=f"{o.RUBRIC_HELP} By default math, or auto with --prompt or --column."),
    ] = None,
    prompt: Annotated[str | None, typer.Option(help="What the model was asked.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(help="A column of the row, as JSON or text. Repeat it.", metavar="NAME=VALUE"),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Mark as for training.")] = False,
    thinking: o.Thinking = False,
    rel_tol: Annotated[float | None, typer.Option(help="Relative tolerance for decimals.")] = None,
    choice: Annotated[
        list[str] | None, typer.Option(help="An option's text. Repeat it for A, B, C, ...")
    ] = None,
) -> None:
    """Check one response, and show how it was read.

    Exits with 1 unless it is correct or, under a rubric that checks no answer, earns more than 0.
    """
    text = sys.stdin.buffer.read().decode(errors="replace") if response == "-" else response
    try:
        if rubric is None and prompt is None and not column:
            passed = _check_math(
                text, gold, strict=strict, thinking=thinking, rel_tol=rel_tol, choices=choice
            )
        else:
            if rel_tol is not None:
                fail("--rel-tol is for math alone; in a rubric, set math_answer's rel_tol")
            row = dict(map(_cell, column or ()))
            given = {"gold": gold, "prompt": prompt, "choices": choice}
            row |= {name: value for name, value in given.items() if value is not None}
            options = o.rubric_options(strict or None, thinking=thinking)
            passed = _check_row(load_rubric(rubric or "auto").replace(**options), text, row)
    except (ValueError, TypeError, OutageError, OSError) as error:
        fail(error)
    raise typer.Exit(0 if passed else 1)


def _check_math(text: str, gold: str | None, **options: Any) -> bool:
    if gold is None:
        fail("give the right answer with --gold, or a --rubric that needs none")
    verdict = verify_math(text, gold=gold, **options)
    lines = [("extracted", verdict.answer or "nothing")]
    if verdict.status is not Status.BAD_GOLD:
        expected = read_gold(gold)
        if verdict.answer and not verdict.past_limit:
            lines.append(("answer read as", _reading(verdict.answer, expected.kind == "choice")))
        lines.append(("gold read as", _reading(expected.text, expected.kind == "choice")))
    print_table([*lines, ("verdict", verdict.status), ("because", verdict.reason)])
    return bool(verdict)


def _reading(text: str, as_options: bool) -> str:
    if as_options and (options := read_options(text)):
        return f"option {', '.join(options.labels)} {options.text}".strip()
    return show(read_math(text))


def _cell(given: str) -> tuple[str, Any]:
    name, equals, text = given.partition("=")
    if not (name and equals):
        fail(f"--column takes NAME=VALUE, not {given!r:.60}")
    return name, _json_or_text(text)


def _json_or_text(text: str) -> Any:
    try:
        return from_json(text)
    except (ValueError, RecursionError):
        return text


def _messages_or_text(text: str) -> Any:
    """A reply may be JSON itself, as a list of calls is."""
    match _json_or_text(text):
        case [{"role": str()}, *_] as messages:
            return messages
    return text


def _check_row(rubric: Rubric, text: str, row: dict[str, Any]) -> bool:
    if rubric.needs_gold and row.get("gold") is None:
        fail("this rubric needs the right answer; give it with --gold")
    response = _messages_or_text(text)
    episode = rubric.read(response, gold=row.get("gold"), prompt=row.get("prompt"), columns=row)
    for note in rubric.check_rows([("the row", episode)]):
        say(note)
    marks = rubric.score(episode)
    lines: list[tuple[str, object]] = []
    if kind := rubric.row_kind(episode):
        lines.append(("kind", kind))
    answer = marks.answer_score
    if answer is not None and answer.verdict is not None:
        passed = bool(answer.verdict)
        lines.append(("extracted", answer.verdict.answer or "nothing"))
        lines += [("verdict", answer.verdict.status), ("because", answer.reason)]
    else:
        passed = (marks.reward or 0) > 0
    print_table([*lines, ("reward", figure(marks.reward))])
    if answer is None or len(marks.parts) > 1:
        _print_parts(rubric, marks)
    return passed


def _print_parts(rubric: Rubric, marks: Marks) -> None:
    weights = {reward.name: f"{reward.weight:g}" for reward in rubric.rewards}
    reasons = {
        name: "; ".join(dict.fromkeys(score.reason for score in scores if score.reason))
        for name, scores in scores_by_reward(marks)
    }
    rows = [
        (name, figure(value), weights.get(name, ""), reasons.get(name, ""))
        for name, value in marks.parts.items()
    ]
    print_table(rows, ["part", "value", "weight", "because"])
