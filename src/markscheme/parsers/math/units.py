"""Spellings of units of measure, mapped to pint's names.

pint itself is slow to load and takes most short words for units, so it only converts.
"""

from __future__ import annotations

from markscheme.parsers.math.vocabulary import spellings, words

PREFIX_POWERS = {"femto": -15, "pico": -12, "nano": -9, "micro": -6, "milli": -3, "centi": -2}
PREFIX_POWERS |= {"deci": -1, "": 0, "kilo": 3, "mega": 6, "giga": 9, "tera": 12}
_PREFIXES = {"n": "nano", "μ": "micro", "m": "milli", "c": "centi", "d": "deci", "": ""}
_PREFIXES |= {"f": "femto", "p": "pico", "k": "kilo", "M": "mega", "G": "giga", "T": "tera"}
METRIC = {"m": "meter", "g": "gram", "s": "second", "L": "liter", "N": "newton", "J": "joule"}
METRIC |= {"W": "watt", "V": "volt", "A": "ampere", "C": "coulomb", "F": "farad", "H": "henry"}
METRIC |= {"T": "tesla", "K": "kelvin", "Ω": "ohm", "Hz": "hertz", "Pa": "pascal", "mol": "mole"}
METRIC |= {"eV": "electron_volt", "cal": "calorie", "Wh": "watt_hour", "Wb": "weber"}
METRIC |= {"M": "molar", "Bq": "becquerel", "Gy": "gray", "Sv": "sievert", "Da": "dalton"}
_PRODUCTS = words("kT GM Gm dA dT dV pV")  # far more often two variables

_SYMBOLS = {
    short + symbol: prefix + name
    for short, prefix in _PREFIXES.items()
    for symbol, name in METRIC.items()
    if short + symbol not in _PRODUCTS
}
_SYMBOLS |= spellings(
    {
        "hour": "h",
        "liter": "l",
        "milliliter": "ml cc",
        "micrometer": "um",
        "microfarad": "uF",
        "dalton": "u amu",
        "newton*meter": "Nm",
        "newton*second": "Ns",
        "joule*second": "Js",
        "kilogram*meter": "kgm",
        "light_year": "ly",
        "parsec": "pc",
        "kiloparsec": "kpc",
        "megaparsec": "Mpc",
        "millibar": "mbar",
        "horsepower": "hp",
        "angstrom": "Å",
        "hectopascal": "hPa",
        "torr": "mmHg",
        "decibel": "dB",
        "astronomical_unit": "AU",
    }
)

_NAMES = {prefix + name: prefix + name for prefix in _PREFIXES.values() for name in METRIC.values()}
del _NAMES["gray"]  # more often a colour
_NAMES |= {name.replace("ter", "tre"): name for name in _NAMES if name.endswith("ter")}
_NAMES |= spellings(
    {
        "inch": "inch inches in",
        "foot": "foot feet ft",
        "yard": "yard yd",
        "mile": "mile mi",
        "meter": "米",
        "centimeter": "厘米",
        "kilometer": "千米 公里 kms",
        "micrometer": "micron",
        "angstrom": "angstrom",
        "light_year": "lightyear",
        "nautical_mile": "nauticalmile",
        "electron_volt": "electronvolt",
        "horsepower": "horsepower",
        "british_thermal_unit": "btu",
        "dyne": "dyne dyn",
        "acre": "acre",
        "hectare": "hectare ha",
        "gallon": "gallon gal",
        "quart": "quart qt",
        "pint": "pint",
        "cup": "cup",
        "liter": "升",
        "pound": "pound lb",
        "ounce": "ounce oz",
        "ton": "ton",
        "tonne": "tonne 吨",
        "gram": "克",
        "kilogram": "kilo 千克 公斤 kgs",
        "second": "sec 秒",
        "minute": "minute min 分钟",
        "hour": "hour hr 小时",
        "day": "day 天",
        "week": "week",
        "month": "month",
        "year": "year yr 年",
        "radian": "radian rad",
        "degree_Celsius": "celsius centigrade",
        "degree_Fahrenheit": "fahrenheit",
        "atmosphere": "atmosphere atm",
        "bar": "bar",
        "psi": "psi",
        "torr": "torr",
        "erg": "erg",
        "ampere": "amp",
        "mile/hour": "mph",
        "kilometer/hour": "kph kmph",
        "revolution/minute": "rpm",
        "dollar": "dollar usd",
        "penny": "cent ¢",
        "euro": "euro",
        "yuan": "yuan 元",
        "rupee": "rupee",
    }
)

TEMPERATURES = spellings(
    {"degree_Celsius": "C Celsius celsius", "degree_Fahrenheit": "F Fahrenheit fahrenheit"}
)
TWO_WORD_STARTS = words("μ light nautical electron")
POWERS_BEFORE = {"square": 2, "sq": 2, "cubic": 3, "cu": 3, "平方": 2, "立方": 3}
POWERS_AFTER = {"squared": 2, "cubed": 3}

UNMISTAKABLE = words("cm mm km kg ml mL ft lb lbs oz mph min sec hr hrs Hz kHz kJ kW eV mol rad")
"""Units that nobody means as a product of letters, even with no space before them."""


def unit_name(spelling: str) -> str | None:
    """pint's name for a unit, or two names around a "*" or a "/"; None if this is not a unit."""
    lower = spelling.lower()
    return _SYMBOLS.get(spelling) or _NAMES.get(lower) or _NAMES.get(lower.removesuffix("s"))
