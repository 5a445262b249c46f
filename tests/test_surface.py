"""The public surface. A release may add to it, and may never take away or change what is there.

The record has a line for each name, and under it one for each argument, flag, member or base.
Before a release, add what is new with `python tests/test_surface.py`.
"""

import dataclasses
import inspect
import pkgutil
import sys
from enum import Enum
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path, PurePath
from types import SimpleNamespace
from unittest.mock import Mock, patch

import pytest
import typer

from markscheme import integrations
from markscheme.cli import app
from markscheme.integrations.server.app import create_app
from markscheme.rewards.base import Reward

RECORD = Path(__file__).with_name("surface.txt")
REQUIRED = "required"
RUBRIC_METHODS = (
    "read replace for_training score score_group score_batch ascore ascore_group ascore_batch"
)


def modules():
    for name in ["", ".rewards", ".rl", ".scoring", ".tools"]:
        yield import_module(f"markscheme{name}")
    for host in pkgutil.iter_modules(integrations.__path__, f"{integrations.__name__}."):
        load = inspect_adapter if host.name.endswith("inspect_ai") else import_module
        yield load(host.name)


def inspect_adapter(name):
    """Inspect's pins clash with ours, so a private copy is loaded against a stand-in for it."""
    stand_in = Mock(scorer=lambda **_: lambda function: function)
    names = {"__name__": name}
    with patch.dict(sys.modules, {"inspect_ai": stand_in, "inspect_ai.scorer": stand_in}):
        exec(find_spec(name).loader.get_code(name), names)
    return SimpleNamespace(**names)


def shown(default):
    """The same in every process and on every platform, and as a nested class gains options."""
    if isinstance(default, PurePath):
        return f"Path({default.as_posix()!r})"
    if isinstance(default, list | tuple):
        return f"[{', '.join(map(shown, default))}]"
    if dataclasses.is_dataclass(default):
        own = [(f, getattr(default, f.name)) for f in dataclasses.fields(default)]
        given = (f"{f.name}={shown(value)}" for f, value in own if value != default_of(f))
        return f"{type(default).__name__}({', '.join(given)})"
    return default.__name__ if callable(default) else repr(default)


def default_of(field):
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return inspect.Parameter.empty if field.default is dataclasses.MISSING else field.default


def arguments(thing):
    """Each with its place, if it can be given by position, and with its default."""
    if dataclasses.is_dataclass(thing):
        listed = [(f.name, not f.kw_only, default_of(f)) for f in dataclasses.fields(thing)]
    else:
        listed = []
        for own in inspect.signature(thing).parameters.values():
            if own.kind in (own.VAR_POSITIONAL, own.VAR_KEYWORD):
                yield "*" if own.kind is own.VAR_POSITIONAL else "**"
            elif own.name != "self":
                listed.append((own.name, own.kind is not own.KEYWORD_ONLY, own.default))
    listed = [entry for entry in listed if not entry[0].startswith("_")]
    places = [name for name, positional, _ in listed if positional]
    for name, positional, default in listed:
        place = f" #{places.index(name)}" if positional else ""
        given = REQUIRED if default is inspect.Parameter.empty else f"= {shown(default)}"
        yield f"{name}{place} {given}"


def entries(name, thing):
    if not isinstance(thing, type):
        yield name, [*arguments(thing), calling(thing)]
    elif issubclass(thing, Enum):
        yield name, [f"{member.name} = {member.value!r}" for member in thing]
    elif issubclass(thing, Exception):
        yield name, [f"is a {base.__name__}" for base in thing.__mro__[1:-2]]
    elif issubclass(thing, Reward):  # its properties and methods are for the rubric
        yield name, [*arguments(thing), f"type = {thing.kind()!r}"]
    else:
        members = dict(inspect.getmembers(thing))
        properties = [n for n, own in members.items() if isinstance(own, property) and n[0] != "_"]
        yield name, [*arguments(thing), *(f".{n}" for n in properties)]
        methods = RUBRIC_METHODS.split() if name == "markscheme.Rubric" else []
        for method in [*methods, "__bool__", "__call__"]:
            if inspect.isfunction(own := members.get(method)):
                yield f"{name}.{method}", [*arguments(own), calling(own)]


def calling(thing):
    waits = any(map(inspect.iscoroutinefunction, (thing, type(thing).__call__)))
    return "is async" if waits else "is sync"


def flags(command):
    places = [own.name for own in command.params if own.param_type_name == "argument"]
    for own in command.params:
        given = REQUIRED if own.required else f"= {shown(own.default)}"
        if own.name in places:
            yield f"#{places.index(own.name)} {given}"
        else:
            yield from (f"{flag} {given}" for flag in own.opts)
            yield from own.secondary_opts


def surface():
    found = {}
    for module in modules():
        for name in getattr(module, "__all__", ()):
            found.update(entries(f"{module.__name__}.{name}", getattr(module, name)))
    for name, command in typer.main.get_command(app).commands.items():
        found[f"markscheme {name}"] = list(flags(command))
    for path, methods in create_app("math").openapi()["paths"].items():
        found |= {f"{method.upper()} {path}": [] for method in methods}
    return found


def recorded():
    record = {}
    for line in RECORD.read_text("utf-8").splitlines():
        if not line.startswith(" "):
            facts = record[line] = []
        else:
            facts.append(line.strip())
    return record


def breaks(record, now):
    for name, facts in record.items():
        if name not in now:
            yield f"{name} is gone"
            continue
        # What was required may be given a default.
        held = {*now[name], *(f"{fact.partition(' = ')[0]} {REQUIRED}" for fact in now[name])}
        yield from (f"{name} has lost `{fact}`" for fact in facts if fact not in held)
        new = (fact for fact in now[name] if fact not in facts)
        yield from (f"{name} has gained `{fact}`" for fact in new if fact.endswith(REQUIRED))


def test_all_that_is_recorded_still_holds():
    assert list(breaks(recorded(), surface())) == []


@pytest.mark.parametrize(
    ("later", "allowed"),
    [
        (lambda a, b=1, *, c=2: None, True),
        (lambda a, b=1, new=0, *, newer=0, c=2: None, True),
        (lambda a=0, b=1, *, c=2: None, True),
        (lambda a, b=1: None, False),
        (lambda a, b=5, *, c=2: None, False),
        (lambda z, b=1, *, c=2: None, False),
        (lambda a, new=0, b=1, *, c=2: None, False),
        (lambda a, *, b=1, c=2: None, False),
        (lambda a, b=1, *, new, c=2: None, False),
    ],
)
def test_only_additions_pass(later, allowed):
    record = dict(entries("f", lambda a, b=1, *, c=2: None))
    assert (not any(breaks(record, dict(entries("f", later)) | {"g": []}))) == allowed


if __name__ == "__main__":
    if problems := "\n".join(breaks(recorded(), now := surface())):
        sys.exit(problems)
    lines = (line for name, facts in now.items() for line in (name, *(f"  {f}" for f in facts)))
    RECORD.write_text("".join(f"{line}\n" for line in lines), "utf-8")
