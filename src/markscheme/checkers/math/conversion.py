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
    import pint

    registry = _registry()
    start, end = (registry.Unit(registry.UnitsContainer(dict(unit))) for unit in (source, target))
    try:
        zero, one = (Fraction(registry.convert(Fraction(x), start, end)) for x in (0, 1))
    except (pint.PintError, TypeError, ValueError, ArithmeticError):
        return None
    return one - zero, zero
