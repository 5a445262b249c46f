"""The public surface. A release may add to it, and may never take away or change what is there.

After adding, rewrite the record with `python tests/test_surface.py`.
"""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

import typer

from markscheme.cli import app
from markscheme.integrations.server.app import create_app

RECORD = Path(__file__).with_name("surface.txt")
HOSTS = "lm_eval math_verify openrlhf server slime trl verifiers verl"
MODULES = [
    "",
    ".rewards",
    ".rl",
    ".scoring",
    ".tools",
    *(f".integrations.{h}" for h in HOSTS.split()),
]
RUBRIC_METHODS = (
    "read replace for_training score score_group score_batch ascore ascore_group ascore_batch"
)


def arguments(thing):
    if isinstance(thing, type) and issubclass(thing, Exception | str):
        return []
    if dataclasses.is_dataclass(thing):
        return [field.name for field in dataclasses.fields(thing)]
    return list(inspect.signature(thing).parameters)


def surface():
    for module in (import_module(f"markscheme{name}") for name in MODULES):
        for name in module.__all__:
            yield " ".join([f"{module.__name__}.{name}", *arguments(getattr(module, name))])
    rubric = import_module("markscheme").Rubric
    for name in RUBRIC_METHODS.split():
        yield " ".join([f"markscheme.Rubric.{name}", *arguments(getattr(rubric, name))[1:]])
    for name, command in typer.main.get_command(app).commands.items():
        flags = (
            flag for option in command.params for flag in (*option.opts, *option.secondary_opts)
        )
        yield " ".join([f"markscheme {name}", *flags])
    for path, methods in create_app("math").openapi()["paths"].items():
        yield " ".join([*map(str.upper, methods), path])


def test_the_surface_is_as_recorded():
    assert list(surface()) == RECORD.read_text().splitlines()


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in surface()))
