"""The events that every transcript is reduced to, whatever its format. `turns.py` folds them."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from markscheme.types import ToolCall


class Wrote(NamedTuple):
    """The model wrote text."""

    text: str
    parsed: bool = False
    """The host has already taken the thinking out of it."""


class Called(NamedTuple):
    """The model made a structured call."""

    call: ToolCall
    id: str | None = None


class Returned(NamedTuple):
    """A tool returned."""

    text: str
    id: str | None = None
    failed: bool | None = None
    name: str | None = None


class Told(NamedTuple):
    """The user or the environment spoke."""

    text: str


class Instructed(NamedTuple):
    """A system or developer message."""

    text: str


Event: TypeAlias = Wrote | Called | Returned | Told | Instructed
