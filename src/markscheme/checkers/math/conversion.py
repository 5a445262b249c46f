"""Convert between units of measure, with pint. It loads only when two units really differ."""

from __future__ import annotations

from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from markscheme.parsers.math.tree import Unit

_CURRENCIES = ("dollar", "euro", "sterling", "yuan", "rupee")


@cache
def _registry() -> Any:
    import pint

    # Fractions keep a conversion exact, so that exact values need no tolerance.
    registry: Any = pint.UnitRegistry(non_int_type=Fraction)
    for name in _CURRENCIES:
        registry.define(f"{name} = [{name}]")
    registry.define("penny = dollar / 100")
    return registry


@lru_cache(maxsize=1024)
def conversion(source: Unit, target: Unit) -> tuple[Fraction, Fraction] | None:
    """The factor and offset that take a value from one unit to the other, if any do."""
    if _mentions("hertz", source, target) and _mentions("radian", source, target):
        return None  # pint takes a radian for 1, which would lose the 2π
    import pint

    registry = _registry()
    start, end = (registry.Unit(registry.UnitsContainer(_powers(x))) for x in (source, target))
    try:
        zero, one = (Fraction(registry.convert(Fraction(x), start, end)) for x in (0, 1))
    except (pint.PintError, TypeError, ValueError, ArithmeticError):
        return None
    return one - zero, zero


def _mentions(name: str, *units: Unit) -> bool:
    return any(part.endswith(name) for unit in units for part, _ in unit)


def _powers(unit: Unit) -> dict[str, int]:
    """Beside other units, as in J/(g °C), a degree is a difference of temperatures."""
    if len(unit) == 1 and unit[0][1] == 1:
        return dict(unit)
    return {name.replace("degree_", "delta_degree_"): power for name, power in unit}
