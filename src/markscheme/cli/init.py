"""markscheme init"""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from markscheme.cli.console import out, printable
from markscheme.types import SetupError

_STARTER = Path(__file__).with_name("starter")
_FILES = {
    "replies.jsonl": "a model's replies, to score",
    "rubric.toml": "what a reply is paid for",
    "my_rewards.py": "a reward of your own, which the rubric names",
    "problems.jsonl": "questions to train on",
    "held_out.jsonl": "questions to measure the training on",
    "train.toml": "a short training run",
}
_NEXT = """
Score the replies, see what the rubric pays for laziness, and write a page to read:
  cd {folder}
  markscheme score replies.jsonl --rubric rubric.toml --out scored.jsonl
  markscheme audit rubric.toml problems.jsonl
  markscheme report scored.jsonl --out report.html

Then train a small model, which takes a few minutes on a CPU:
  pip install "markscheme[train]"
  markscheme train train.toml --out runs/first
  markscheme report runs/first --out run.html"""


def init(
    folder: Annotated[Path, typer.Argument(help="It is made if need be.", metavar="DIR")],
) -> None:
    """Write a small working project: rows, a rubric, a reward of your own and a training config."""
    if folder.exists() and not folder.is_dir():
        raise SetupError(f"{folder} is a file; give a folder")
    if taken := [name for name in _FILES if (folder / name).exists()]:
        raise SetupError(f"{folder} already holds {', '.join(taken)}, so nothing was written")
    folder.mkdir(parents=True, exist_ok=True)
    lines = [f"Wrote to {folder}:"]
    for name, purpose in _FILES.items():
        shutil.copyfile(_STARTER / name, folder / name)
        lines.append(f"  {name:16}{purpose}")
    lines.append(_NEXT.format(folder=shlex.quote(str(folder))))
    out.print(printable("\n".join(lines)), soft_wrap=True)
