"""The types that the answer reader takes and returns."""

from __future__ import annotations

from typing import Literal, NamedTuple

Kind = Literal["number", "quantity", "formula", "parts", "choice", "words", "text"]
"""What sort of thing the gold is. "words" answer a math question, and "text" any other."""

Rule = Literal["box", "tag", "field", "label", "phrase", "statement", "fence", "whole"]
Span = tuple[int, int]
Stance = Literal["asserted", "rivalled", "denied", "not understood"]


class Wanted(NamedTuple):
    """What to look for. The reader knows the gold's kind, but never picks by the gold's value."""

    kind: Kind
    strict: bool = False
    options: tuple[tuple[str, str], ...] = ()
    """The label and text of each option."""
    question: str = ""
    gold: str = ""
    """Strict marking allows its words, and the question's, beside the answer."""


class Mark(NamedTuple):
    """A box, tag, JSON field or label that announces an answer, from `start` to `end`."""

    rule: Rule
    start: int
    end: int
    span: Span
    """Where its content is."""
    text: str = ""
    """The content, if it is put together from several places."""

    @property
    def is_open(self) -> bool:
        """It has no closing delimiter, as with "Answer:" and "the answer is"."""
        return self.rule in ("label", "phrase")


class Found(NamedTuple):
    """An answer, where it stands in the response, and whether the response stands behind it."""

    text: str
    span: Span
    rule: Rule
    rivals: tuple[str, ...] = ()
    """Other answers that are offered with it."""
    stance: Stance = "asserted"
    why: str = ""
    """What makes it denied or not understood."""
    context: str = ""
    """If it is not understood: the reply from its sentence on, which a judge must see too."""

    @property
    def offered(self) -> str:
        """The answer with its rivals, which is right only if they are all one answer."""
        return self.context or " or ".join((self.text, *self.rivals))

    def moved(self, offset: int) -> Found:
        return self._replace(span=(self.span[0] + offset, self.span[1] + offset))
