"""What the reader is told, and what it hands back."""

from __future__ import annotations

from typing import Literal, NamedTuple

Kind = Literal["number", "quantity", "formula", "parts", "choice", "words", "text"]
"""What sort of thing the gold is. "words" answer a math question, and "text" any other."""

Rule = Literal["box", "tag", "field", "label", "phrase", "statement", "fence", "whole"]
Span = tuple[int, int]
Stance = Literal["asserted", "rivalled", "denied", "not understood"]


class Wanted(NamedTuple):
    """The reader may know the gold's kind, but never chooses among candidates by its value."""

    kind: Kind
    strict: bool = False
    options: tuple[tuple[str, str], ...] = ()
    """The label and text of each option."""
    question: str = ""
    gold: str = ""
    """With the question, the source of the words that may stand beside the answer."""


class Mark(NamedTuple):
    """Something that announces an answer, and what it announces."""

    rule: Rule
    start: int
    end: int
    span: Span
    """Where its content is."""
    text: str = ""
    """The content, if it is put together from several places."""

    @property
    def is_open(self) -> bool:
        """Nothing marks where its content ends."""
        return self.rule in ("label", "phrase")


class Found(NamedTuple):
    text: str
    span: Span
    rule: Rule
    rivals: tuple[str, ...] = ()
    """Other answers that are offered with it."""
    stance: Stance = "asserted"
    why: str = ""
    """What makes it denied or not understood."""
    context: str = ""
    """If it is not understood, all from its sentence on, since a judge must see those words too."""

    @property
    def offered(self) -> str:
        """The answer with its rivals, which is right only if they are all one answer."""
        return self.context or " or ".join((self.text, *self.rivals))

    def moved(self, offset: int) -> Found:
        return self._replace(span=(self.span[0] + offset, self.span[1] + offset))
