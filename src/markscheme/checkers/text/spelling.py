"""One spelling for each word, whatever its number, abbreviation or side of the Atlantic."""

from __future__ import annotations

import re
from functools import lru_cache

from markscheme.parsers.math.vocabulary import spellings

_MONTHS = "january february march april may june july august september october november december"
MONTHS = _MONTHS.split()

_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_DECADES = "twenties thirties forties fifties sixties seventies eighties nineties"
# I, V, X and XI are also letters or words, so they are numbers only after a ruler's name.
_ROMAN = "- ii iii iv - vi vii viii ix - - xii xiii xiv xv xvi xvii xviii xix"

_SYNONYMS = {
    word: str(rank)
    for series in (_ORDINALS, _ROMAN)
    for rank, word in enumerate(series.split(), 1)
    if word != "-"
}
_SYNONYMS |= {month[:3]: month for month in MONTHS} | {"sept": "september"}
_SYNONYMS |= {word: f"19{tens}0s" for tens, word in enumerate(_DECADES.split(), 2)}
_SYNONYMS |= spellings(
    {
        "and": "&",
        "0": "nil nought",
        "percent": "% pct",
        "saint": "st",
        "mount": "mt",
        "doctor": "dr",
        "junior": "jr",
        "senior": "sr",
        "avenue": "ave",
        "boulevard": "blvd",
        "brother": "bros",
        "limited": "ltd",
        "united": "utd",
        "versus": "vs",
        "television": "tv",
        "bc": "bce",
        "ad": "ce",
        "kilometer": "km",
        "centimeter": "cm",
        "millimeter": "mm",
        "kilogram": "kg",
        "pound": "lb lbs",
        "ounce": "oz",
        "foot": "ft feet",
        "tooth": "teeth",
        "goose": "geese",
        "mouse": "mice",
        "louse": "lice",
        "ox": "oxen",
        "woman": "women",
        "child": "children",
        "leaf": "leaves",
        "knife": "knives",
        "wife": "wives",
        "movie": "movies",
        "fungus": "fungi",
        "cactus": "cacti",
        "bacterium": "bacteria",
        "gray": "grey",
        "aluminum": "aluminium",
        "plow": "plough",
        "tire": "tyres",
        "whisky": "whiskey",
        "donut": "doughnut doughnuts",
        "mustache": "moustache",
        "jewelry": "jewellery",
        "airplane": "aeroplane aeroplanes",
        "tsar": "czar",
    }
)

_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=...)ies$|(?<=....)ie$", "y"),
        (r"(?<=..)lves$", "lf"),
        (r"(?<=..)(sh|ss|x)es$|(?<=...)(ch|o)es?$", r"\1\2"),
        (r"(?<=..[^siu0])s$", ""),
        (r"(?<=...)our(?=$|ite$|ed$|ing$)", "or"),
        (r"(?<=..[tb])(?<!timb)re$", "er"),
        (r"(?<=....)is(?=e$|ed$|ation$)", "iz"),
        (r"(?<=...)ogue$", "og"),
        (r"(?<=defen|offen|licen)c", "s"),
        (r"^sulph", "sulf"),
        (r"ae(?=m|ol|di|sth|ont|si)|oe(?=soph|stro|dema|tus|a$)", "e"),
    )
]
_MAX_WORD = 40


@lru_cache(maxsize=1 << 14)
def _respelled(word: str) -> str:
    for pattern, replacement in _RESPELLINGS:
        word = pattern.sub(replacement, word)
    return word


def usual_spelling(word: str) -> str:
    """Takes a word in lower case. The result is for comparing, and need not be a word."""
    return _SYNONYMS.get(word) or (_respelled(word) if len(word) <= _MAX_WORD else word)


def spelled(text: str) -> frozenset[str]:
    """A table of words, each as `usual_spelling` gives it."""
    return frozenset(map(usual_spelling, text.split()))
