"""Rubrics from a preset's name, a TOML file or `module:object`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from markscheme import rewards
from markscheme.parsers.transcripts.formats import ToolTags
from markscheme.rewards.base import Reward
from markscheme.rewards.rubric import Rubric
from markscheme.settings import build, check_known, import_object, read_toml, settings
from markscheme.types import SetupError

RubricSource: TypeAlias = str | os.PathLike[str] | Rubric | Reward | Callable[..., Any]

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}


@settings
class _RubricFile:
    reward: list[dict[str, Any]]
    strict: bool | None = None
    thinking: bool = False
    tool_format: str | ToolTags = "auto"
    trust_results: bool = False


def load_rubric(source: RubricSource, folder: Path | None = None) -> Rubric:
    """A rubric from a preset's name, a TOML file, `module:object`, a reward or a function.

    A relative path starts from `folder`, or else from the working directory.
    """
    if isinstance(source, Rubric):
        return source
    if not isinstance(source, str | os.PathLike):
        return Rubric(source)
    name = os.fspath(source)
    if name in PRESETS or name.endswith(".toml"):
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
    exported = (getattr(rewards, name) for name in rewards.__all__)
    kinds = {
        cls.kind(): cls for cls in exported if isinstance(cls, type) and issubclass(cls, Reward)
    }
    if "type" not in values and "function" not in values:
        raise SetupError(f'{where}: needs a `type`, such as type = "math_answer"')
    check_known(kind := values.pop("type", "function"), kinds, f"{where}: unknown type")
    for key, value in values.items():
        place = f"{where}.{key}"
        match key, value:
            case "function", str():
                values[key] = import_object(value, folder)
            case "tools", list():
                values[key] = [import_object(x, folder) if ":" in str(x) else x for x in value]
            case "calibration", str():
                values[key] = str(folder / value)
            case "rewards", list():
                values[key] = [_reward(member, place, folder) for member in value]
            case "cases", dict():
                values[key] = {k: _reward(v, f"{place}.{k}", folder) for k, v in value.items()}
            case "default" | "reward", _:
                values[key] = _reward(value, place, folder)
    reward: Reward = build(kinds[kind], values, where)
    return reward
