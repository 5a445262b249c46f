"""Frozen, validated settings that are written the same way in Python and in TOML."""

from __future__ import annotations

import dataclasses
import difflib
import filecmp
import importlib
import importlib.util
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import pydantic
from typing_extensions import dataclass_transform

from markscheme.types import SetupError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

T = TypeVar("T")

_CONFIG = pydantic.ConfigDict(
    extra="forbid", arbitrary_types_allowed=True, allow_inf_nan=False, defer_build=True
)


@dataclass_transform(
    frozen_default=True, kw_only_default=True, field_specifiers=(dataclasses.field,)
)
def settings(cls: type[T]) -> type[T]:
    """Make a class a frozen, keyword-only dataclass whose fields pydantic validates."""
    made = pydantic.dataclasses.dataclass(cls, frozen=True, kw_only=True, config=_CONFIG)
    return cast(type[T], made)


def build(cls: type[T], table: object, where: str) -> T:
    """Make the `@settings` class `cls` from a TOML table. `where` names the table in errors."""
    if not isinstance(table, Mapping):
        raise SetupError(f"{where}: expected a table, not {table!r}")
    known = [field.name for field in dataclasses.fields(cls)]  # type: ignore[arg-type]
    hints, values = get_type_hints(cls), {}
    for key, value in table.items():
        check_known(key, known, f"{where}: unknown key")
        values[key] = _build_nested(hints[key], value, f"{where}.{key}")
    try:
        return cls(**values)
    except pydantic.ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join([where, *map(str, first["loc"][:1])])
        raise SetupError(f"{place}: {first['msg'].removeprefix('Value error, ')}") from None


def _build_nested(hint: Any, value: Any, where: str) -> Any:
    """Build inner tables here and not in pydantic, so that their errors have a place and a hint."""
    origin, arguments = get_origin(hint), get_args(hint)
    if isinstance(value, list) and origin is tuple and dataclasses.is_dataclass(arguments[0]):
        return [_build_nested(arguments[0], item, where) for item in value]
    if isinstance(value, Mapping):
        options = arguments if origin in (Union, UnionType) else [hint]
        for option in options:
            if dataclasses.is_dataclass(option):
                return build(option, value, where)  # type: ignore[arg-type]
    return value


def check_known(name: object, known: Iterable[str], complaint: str) -> None:
    """Unless `name` is known, raise a `SetupError` that suggests the nearest name."""
    names = list(known)
    if name in names:
        return
    if nearest := difflib.get_close_matches(str(name), names, n=1, cutoff=0.5):
        raise SetupError(f"{complaint} {name!r}. Did you mean {nearest[0]!r}?")
    raise SetupError(f"{complaint} {name!r}. Known: {', '.join(names) or 'none'}.")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        raw = path.read_bytes()
        utf16 = raw.startswith((b"\xff\xfe", b"\xfe\xff"))
        return tomllib.loads(raw.decode("utf-16" if utf16 else "utf-8-sig"))
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path}: TOML must be saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path}: {error}") from None


def read_override(text: str) -> tuple[list[str], Any]:
    """The keys and value of `a.b=value`. A value that is not TOML is a string."""
    name, sign, value = text.partition("=")
    if not sign:
        raise SetupError(f"expected KEY=VALUE, not {text!r}")
    try:
        return name.strip().split("."), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name.strip().split("."), value


def import_object(reference: str, folder: Path | None = None) -> Any:
    """The object that `module:name` or `file.py:name` refers to, looking first in `folder`."""
    location, colon, name = reference.rpartition(":")
    if not colon:
        raise SetupError(f"expected module:object, not {reference!r}")
    home = (folder or Path()).resolve()
    if location.endswith(".py"):
        home, location = (home / location).parent, Path(location).stem
    if str(home) not in sys.path:  # it stays there, so that the object pickles by name
        sys.path.insert(0, str(home))
    try:
        module = importlib.import_module(location)
        has_name = hasattr(module, name)  # a lazy module, as TRL's are, may import more here
    except Exception as error:
        raise SetupError(f"cannot import {location}: {type(error).__name__}: {error}") from error
    stem = home.joinpath(*location.split("."))
    for wanted in (stem.with_suffix(".py"), stem / "__init__.py"):
        _check_not_shadowed(module, wanted)
    if not has_name:
        check_known(name, dir(module), f"{location} has no object")
    return getattr(module, name)


def _check_not_shadowed(module: ModuleType, wanted: Path) -> None:
    """Python keeps one module of each name, so a second `rewards.py` would give the first's."""
    loaded = Path(getattr(module, "__file__", None) or wanted)
    if wanted.is_file() and loaded.is_file() and not filecmp.cmp(wanted, loaded):
        raise SetupError(f"cannot import {wanted}, as {loaded} has the same name; rename it")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    if importlib.util.find_spec(module.partition(".")[0]) is None:
        too_old = extra == "mcp" and sys.version_info < (3, 11)
        run = "With Python 3.11 or later, run" if too_old else "Run"
        raise SetupError(f'{module} is missing. {run}: pip install "markscheme[{extra}]"')
    return importlib.import_module(module)
