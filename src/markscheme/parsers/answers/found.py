"""What extraction is told about the gold, and what it hands back."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    """What sort of thing the gold is. Extraction may know this, but never the gold's value."""

    NUMBER = auto()
    QUANTITY = auto()
    FORMULA = auto()
    PARTS = auto()
    CHOICE = auto()
    WORDS = auto()


class Found(NamedTuple):
    text: str
    doubt: str = ""
    """Why rules cannot take this for one value, if they cannot."""
