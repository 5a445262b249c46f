"""Options that several commands share, so that each has one name and one meaning."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from markscheme.judges.model import Model
    from markscheme.rewards.fitted_judge import FittedJudge

RUBRIC_HELP = (
    "A preset (auto, math, choice, qa, code, sql, instructions, calls, search, search_paper, "
    "steps), a .toml file, or module:object."
)
FILES_HELP = (
    "JSONL, JSON, CSV, TSV, Excel, Parquet, Inspect or zip files, folders, globs, - or "
    "hf:NAME:SPLIT."
)

Files = Annotated[list[str], typer.Argument(help=FILES_HELP, metavar="FILE...")]
RubricArgument = Annotated[str, typer.Argument(help=RUBRIC_HELP, metavar="RUBRIC")]
Response = Annotated[
    str | None, typer.Option(help="The response's column, or a path such as a.b.0.")
]
Gold = Annotated[str | None, typer.Option(help="The gold's column.")]
Prompt = Annotated[str | None, typer.Option(help="The prompt's column.")]
Group = Annotated[str | None, typer.Option(help="The column that the samples of a problem share.")]
Golds = Annotated[str | None, typer.Option(help="A second file with the golds.", metavar="FILE")]
IdColumn = Annotated[
    str | None, typer.Option("--id", help="The column that joins --golds, or IN_ROWS=IN_GOLDS.")
]
By = Annotated[list[str] | None, typer.Option(help="Break the results down by a column.")]
Label = Annotated[
    str | None,
    typer.Option(help="The labels' column. By default correct, label, or a judged score's result."),
]
MaxWrong = Annotated[
    float | None,
    typer.Option(
        help="Choose the threshold that, with 95% confidence, pays at most this share of wrong "
        "answers, such as 0.05.",
        metavar="SHARE",
    ),
]
ConfigFile = Annotated[
    Path,
    typer.Argument(
        help="A TOML file, such as the train.toml that `init` writes.", metavar="CONFIG"
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", help="Override a setting, as in learning.steps=5.", metavar="KEY=VALUE"),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
Strict = Annotated[
    bool | None,
    typer.Option(
        "--strict/--lenient", help="Mark as for training, or as a person would.", show_default=False
    ),
]
Thinking = Annotated[bool, typer.Option("--thinking", help="The prompt opened a <think> block.")]
TrustResults = Annotated[
    bool, typer.Option("--trust-results", help="Take tool results in flat text as real.")
]
Judge = Annotated[
    str | None,
    typer.Option(
        help="To settle what the rules leave undecided: a chat model, litellm/PROVIDER/NAME, "
        "a fitted judge's folder, or hf:NAME for a classifier on the Hub.",
        metavar="MODEL",
    ),
]
JudgeUrl = Annotated[
    str | None, typer.Option(help="The judge's OpenAI-compatible server.", metavar="URL")
]
KeyEnv = Annotated[
    str | None, typer.Option(help="The variable that holds the server's key.", metavar="NAME")
]
JudgePrice = Annotated[
    tuple[float, float] | None,
    typer.Option(help="Per million input and output tokens.", metavar="IN OUT"),
]
MaxCost = Annotated[float | None, typer.Option(help="Stop once the judge has cost this much.")]


def rubric_options(strict: bool | None, **switches: bool) -> dict[str, Any]:
    """Only what the user set, so that the rubric's own settings stand otherwise."""
    options = {name: True for name, on in switches.items() if on}
    return options if strict is None else {**options, "strict": strict}


def judge_model(name: str | None, url: str | None, **terms: Any) -> Model | FittedJudge | None:
    from markscheme.judges.model import Model
    from markscheme.rewards.fitted_judge import FittedJudge
    from markscheme.settings import build
    from markscheme.types import SetupError

    if name is None:
        if url or any(terms.values()):
            raise SetupError("the judge's options need --judge MODEL")
        return None
    if url is None and (local := _local_judge(name)):
        if any(terms.values()):
            raise SetupError(f"{name} runs here, so it takes no key, price or cost")
        return FittedJudge(model=local)
    provider = "litellm" if name.startswith("litellm/") else "openai"
    table = {"name": name.removeprefix("litellm/"), "url": url, "provider": provider, **terms}
    return build(Model, table, "--judge")


def _local_judge(name: str) -> str | None:
    """The classifier that `--judge` names, or None for a chat model.

    With `OPENAI_BASE_URL` set, a path may be a chat model's name there, as with vLLM.
    """
    if name.startswith("hf:") and "OPENAI_BASE_URL" not in os.environ:
        return name.removeprefix("hf:")
    config = Path(name, "config.json")
    if config.is_file() and b"ForSequenceClassification" in config.read_bytes():
        return name
    is_path = name.startswith((".", "/", "~")) or name.endswith("/") or config.is_file()
    return name if is_path and "OPENAI_BASE_URL" not in os.environ else None


def is_given(context: typer.Context, option: str) -> bool:
    """Whether it was typed, even at its default value."""
    source = context.get_parameter_source(option)
    return source is not None and source.name == "COMMANDLINE"
