"""A position in a list of tokens, and the ways that the parser moves it."""

from __future__ import annotations

from markscheme.limits import MAX_NESTING, LimitError
from markscheme.parsers.math.tokens import Token

_STOP = Token("stop", "the end")
_DEPTH = {"(": 1, "[": 1, "{": 1, "set{": 1, ")": -1, "]": -1, "}": -1, "set}": -1}


class UnreadableError(ValueError):
    """The text is not mathematics that the grammar covers."""


class Cursor:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = [*tokens, _STOP]
        self.index = 0
        self.depth = 0

    @property
    def token(self) -> Token:
        return self.tokens[self.index]

    @property
    def kind(self) -> str:
        return self.tokens[self.index].kind

    def peek(self, ahead: int = 1) -> Token:
        place = self.index + ahead
        return self.tokens[place] if place < len(self.tokens) else _STOP

    def looking_at(self, *kinds: str) -> bool:
        if self.tokens[self.index].kind != kinds[0]:
            return False
        ahead = self.tokens[self.index : self.index + len(kinds)]
        return tuple(token.kind for token in ahead) == kinds

    def after_group(self, start: int) -> int:
        """The place after the token at `start`, or after all of the bracket that it opens."""
        depth = 0
        for place in range(start, len(self.tokens) - 1):
            depth += _DEPTH.get(self.tokens[place].kind, 0)
            if depth <= 0:
                return place + 1
        return len(self.tokens) - 1

    def take(self) -> Token:
        token = self.tokens[self.index]
        if token is _STOP:
            raise self.unexpected()
        self.index += 1
        return token

    def accept(self, kind: str) -> bool:
        if self.tokens[self.index].kind != kind:
            return False
        self.index += 1
        return True

    def accept_word(self, *words: str) -> bool:
        if self.token.text.lower() not in words:
            return False
        self.index += 1
        return True

    def expect(self, kind: str) -> Token:
        if self.kind != kind:
            raise self.unexpected()
        return self.take()

    def split_first_character(self) -> None:
        r"""Make the next token one character long, as TeX does for \frac12 and x^ab."""
        kind, text, spaced = self.token
        if kind in ("number", "letters") and len(text) > 1 and text[0] != ".":
            pair = [Token(kind, text[0], spaced), Token(kind, text[1:])]
            self.tokens[self.index : self.index + 1] = pair

    def descend(self) -> None:
        """Count one more level of nesting. The caller lowers `depth` again when it is done."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise LimitError(f"nested deeper than the limit of {MAX_NESTING} levels")

    def unexpected(self) -> UnreadableError:
        return UnreadableError(f"did not expect {self.token.text[:20]!r}")
