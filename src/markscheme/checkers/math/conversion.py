"""Convert between units of measure: everyday ones by table, since pint is slow to load."""

from __future__ import annotations

from collections import Counter
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from markscheme.parsers.math.tree import Unit
from markscheme.parsers.math.units import METRIC, PREFIX_POWERS

_CURRENCIES = ("dollar", "euro", "sterling", "yuan", "rupee")
_INDEPENDENT = frozenset({"meter", "gram", "second", "percent", *_CURRENCIES})

_PREFIXES = {prefix: Fraction(10) ** power for prefix, power in PREFIX_POWERS.items() if prefix}

# Each unit as a multiple of a power of a simpler one.
_MULTIPLES: dict[str, tuple[Fraction, str, int]] = {
    prefix + name: (factor, name, 1)
    for prefix, factor in _PREFIXES.items()
    for name in METRIC.values()
} | {
    "inch": (Fraction("0.0254"), "meter", 1),
    "foot": (Fraction(12), "inch", 1),
    "yard": (Fraction(3), "foot", 1),
    "mile": (Fraction(1760), "yard", 1),
    "liter": (Fraction(1), "decimeter", 3),
    "minute": (Fraction(60), "second", 1),
    "hour": (Fraction(60), "minute", 1),
    "day": (Fraction(24), "hour", 1),
    "week": (Fraction(7), "day", 1),
    "penny": (Fraction(1, 100), "dollar", 1),
}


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
    (factor, bases), (other_factor, other_bases) = _reduced(source), _reduced(target)
    if bases == other_bases:
        return factor / other_factor, Fraction(0)
    if _INDEPENDENT.issuperset(bases) and _INDEPENDENT.issuperset(other_bases):
        return None
    return _ask_pint(source, target)


def _reduced(unit: Unit) -> tuple[Fraction, Counter[str]]:
    factor, bases = Fraction(1), Counter[str]()
    for name, power in unit:
        while name in _MULTIPLES:
            multiple, name, exponent = _MULTIPLES[name]
            factor, power = factor * multiple**power, power * exponent
        bases[name] += power
    return factor, bases


def _ask_pint(source: Unit, target: Unit) -> tuple[Fraction, Fraction] | None:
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
