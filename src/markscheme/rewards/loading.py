"""Rubrics from a preset's name, a TOML file or `module:object`."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias

from markscheme import rewards
from markscheme.lazy import sealed
from markscheme.parsers.transcripts.formats import ToolTags
from markscheme.rewards.base import Reward
from markscheme.rewards.function import Function
from markscheme.rewards.rubric import Rubric
from markscheme.settings import build, check_known, import_object, read_toml, settings
from markscheme.tools.mcp.server import McpServer, from_folder
from markscheme.types import SetupError

RubricSource: TypeAlias = str | os.PathLike[str] | Rubric | Reward | Callable[..., Any]

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
_KINDS: dict[str, type[Reward]] = {
    cls.kind(): cls
    for cls in (getattr(rewards, name) for name in rewards.__all__)
    if isinstance(cls, type) and issubclass(cls, Reward) and cls is not Reward
}


@settings
class _RubricFile:
    reward: list[dict[str, Any]]
    strict: bool | None = None
    thinking: bool = False
    tool_format: str | ToolTags = "auto"
    trust_results: bool = False


@sealed
def load_rubric(source: RubricSource, folder: Path | None = None) -> Rubric:
    """A rubric from a preset's name, a TOML file, `module:object`, a reward or a function.

    A relative path starts from `folder`, or else from the working directory.
    """
    if isinstance(source, Rubric):
        return source
    if not isinstance(source, str | os.PathLike):
        return Rubric(source)
    name = os.fspath(source)
    if name in PRESETS or name.lower().endswith(".toml"):
        path = PRESETS.get(name) or (folder or Path()) / name
        return rubric_from_table(read_toml(path), str(path), path.parent)
    if ":" not in name:
        check_known(name, PRESETS, "expected a .toml file, module:object or a preset, not")
    return load_rubric(import_object(name, folder))


def rubric_from_table(table: Mapping[str, Any], where: str, folder: Path) -> Rubric:
    options = dict(vars(build(_RubricFile, table, where)))
    parts = enumerate(options.pop("reward"), 1)
    built = [_reward(part, f"{where}: reward {number}", folder) for number, part in parts]
    try:
        return Rubric(*built, **options)
    except ValueError as error:
        raise SetupError(f"{where}: {error}") from None


def _reward(table: Any, where: str, folder: Path) -> Reward:
    if isinstance(table, str):
        table = {"type": table}
    if not isinstance(table, Mapping):
        raise SetupError(f"{where}: expected a table or a type of reward, not {table!r}")
    values = dict(table)
    if "type" not in values and "function" not in values:
        raise SetupError(f'{where}: needs a `type`, such as type = "math_answer"')
    kind = values.pop("type", "function")
    if isinstance(kind, str) and ":" in kind:
        return _from_users_class(import_object(kind, folder), values, where)
    if isinstance(kind, str) and kind in PRESETS and kind not in _KINDS:
        types = ", ".join(reward.kind() for reward in load_rubric(kind).rewards)
        raise SetupError(f"{where}: {kind} is a preset and not a type. It is made of: {types}")
    check_known(kind, _KINDS, f"{where}: unknown type")
    for key, value in values.items():
        place = f"{where}.{key}"
        match key, value:
            case "function", str():
                values[key] = import_object(value, folder)
            case "checker", str() if kind == "code_answer":
                values[key] = import_object(value, folder)
            case "rules", dict():
                values[key] = {name: import_object(str(x), folder) for name, x in value.items()}
            case "tools", list():
                values[key] = [_tool(tool, place, folder) for tool in value]
            case "calibration" | "folder", str():
                values[key] = str(folder / value)
            case "model", str() if kind == "fitted_judge" and (folder / value).is_dir():
                values[key] = str(folder / value)
            case "rewards", list():
                values[key] = [_member(member, place, folder) for member in value]
            case "cases", dict():
                values[key] = {k: _member(v, f"{place}.{k}", folder) for k, v in value.items()}
            case "default" | "reward", _:
                values[key] = _member(value, place, folder)
    return build(_KINDS[kind], values, where)


def _tool(given: Any, where: str, folder: Path) -> Any:
    if isinstance(given, Mapping):
        return from_folder(build(McpServer, given, where), folder)
    return import_object(given, folder) if ":" in str(given) else given


def _member(given: Any, where: str, folder: Path) -> Reward | Rubric:
    """Inside a combination, a preset's name or a list of rewards is a whole rubric."""
    if isinstance(given, list):
        tables = [{"type": own} if isinstance(own, str) else own for own in given]
        return rubric_from_table({"reward": tables}, where, folder)
    if isinstance(given, str) and given in PRESETS:
        return load_rubric(given)
    return _reward(given, where, folder)


def _from_users_class(maker: Any, values: dict[str, Any], where: str) -> Reward:
    """Make the reward that `type = "module:name"` refers to.

    `maker` is a subclass of `Reward`, or a class or factory that makes a function. Settings that
    every reward has, such as `weight`, are set afterwards if `maker` does not take them.
    """
    if not callable(maker):
        raise SetupError(f"{where}: a `type` must be a class, not {maker!r:.60}")
    is_reward = isinstance(maker, type) and issubclass(maker, Reward)
    # A subclass inherits `__signature__`, so only its constructor shows what it takes.
    parameters = inspect.signature(maker.__init__ if is_reward else maker).parameters
    shared = {field.name for field in fields(Reward if is_reward else Function)}
    common = {key: values.pop(key) for key in shared - parameters.keys() if key in values}
    if is_reward:  # its own constructor may not check what every reward takes
        build(Reward, {key: values[key] for key in shared & values.keys()}, where)
    if not any(own.kind is own.VAR_KEYWORD for own in parameters.values()):
        for key in values:
            check_known(key, sorted({*parameters, *shared} - {"self"}), f"{where}: unknown key")
    try:
        made = maker(**values)
    except Exception as error:
        raise SetupError(f"{where}: {type(error).__name__}: {error}") from error
    if isinstance(made, Reward):
        checked = build(Reward, common, where)
        for key in common:
            object.__setattr__(made, key, getattr(checked, key))
        return made
    function = build(Function, {"function": made, **common}, where)
    # A run must not resume under other settings, and a closure's repr does not show them.
    object.__setattr__(function, "made_with", repr(values))
    return function
