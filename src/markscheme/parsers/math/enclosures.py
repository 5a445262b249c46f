"""Brackets, braces and environments: groups, tuples, sets, matrices and cases."""

from __future__ import annotations

from abc import abstractmethod

from markscheme.parsers.math.atoms import Atoms
from markscheme.parsers.math.cursor import UnreadableError
from markscheme.parsers.math.numerals import numeral, read_base
from markscheme.parsers.math.tokens import Token
from markscheme.parsers.math.tree import (
    OTHERWISE,
    ZERO,
    Apply,
    Brackets,
    Listing,
    Matrix,
    Node,
    Number,
    Relation,
    apply,
)
from markscheme.parsers.math.vocabulary import words

_MATRICES = words("matrix pmatrix bmatrix Bmatrix smallmatrix array")
_ROWS_OF_STATEMENTS = words("cases dcases aligned align gathered gather equation")
_CLOSERS = {"(": (")", "]"), "[": (")", "]"), "⟨": ("⟩",)}
_INFIX = {"over": "div", "choose": "binom"}
_PARITY = {"even": ZERO, "odd": Number(1)}


class Enclosures(Atoms):
    @abstractmethod
    def listing(self) -> Node: ...

    @abstractmethod
    def statement(self) -> Node: ...

    def enclosure(self) -> Node:
        outer = self.bar_closes, self.in_integral
        self.bar_closes = self.in_integral = False
        opener = self.take()
        match opener.kind:
            case "begin":
                node = self._environment(opener.text)
            case "set{":
                node = self._set()
            case "{":
                node = self._group()
            case _:
                node = self._brackets(opener.kind)
        self.bar_closes, self.in_integral = outer
        return node

    def _group(self) -> Node:
        if self.accept("}"):
            return Listing("set", ())
        self.bar_closes = self.looking_at("letters", "|")  # {x | x > 0}
        node = self.listing()
        self.bar_closes = False
        if self.kind in _INFIX:
            node = apply(_INFIX[self.take().kind], node, self.expression())
        elif self.accept("|"):
            node = apply("such_that", node, self.listing())
        self.expect("}")
        return node

    def _brackets(self, opener: str) -> Node:
        if self.looking_at("number", ")", "_"):  # (1011)_2
            digits = self.take().text
            self.take()
            return numeral(digits, read_base(self) or 0)
        inside = self.listing()
        if self.kind not in _CLOSERS[opener]:
            raise self.unexpected()
        ends = opener + self.take().kind
        if isinstance(inside, Listing) and inside.joiner == ",":
            if len(inside.args) == 2 or ends not in ("(]", "[)"):
                return Brackets(ends, inside.args)
        if ends not in ("()", "[]"):
            raise UnreadableError("the brackets do not match")
        return inside

    def _set(self) -> Node:
        if self.accept("set}"):
            return Listing("set", ())
        if self.kind == "begin":  # a left brace with no partner, before rows
            self.tokens[self.index] = self.token._replace(text="cases")
            return self.enclosure()
        self.bar_closes = True
        for form in (("letters", ":"), ("letters", "∈", "symbol", ":")):  # not a ratio's colon
            if self.looking_at(*form):
                self.tokens[self.index + len(form) - 1] = Token("|", "|")
        inside = self.listing()
        self.bar_closes = False
        if self.accept("|"):
            node: Node = apply("such_that", inside, self.listing())
        else:
            several = isinstance(inside, Listing) and inside.joiner != "set"
            node = Listing("set", inside.args if several else (inside,))  # type: ignore[union-attr]
        self.expect("set}")
        return node

    def _environment(self, name: str) -> Node:
        if name not in _MATRICES and name not in _ROWS_OF_STATEMENTS:
            raise UnreadableError(f"the {name} environment is not covered")
        rows = []
        while not self.accept("end"):
            rows.append(self._cells() if name in _MATRICES else self._case())
            if self.kind != "end":
                self.expect("row")
                self._skip_row_spacing()
                while self.accept("row"):  # a break escaped twice is still one break
                    pass
        if len({len(row) for row in rows}) != 1:
            raise UnreadableError("the rows differ in length")
        cells = tuple(cell for row in rows for cell in row)
        if name in _MATRICES:
            return Matrix(len(rows[0]), cells)
        if len(rows[0]) == 2:
            return Apply("cases", cells)
        return Listing("and", cells) if len(cells) > 1 else cells[0]

    def _skip_row_spacing(self) -> None:
        if self.looking_at("[", "number", "letters", "]"):
            self.index += 4

    def _cells(self) -> list[Node]:
        cells = [self.statement()]
        while self.accept("&"):
            cells.append(self.statement())
        return cells

    def _case(self) -> list[Node]:
        """A value and the condition under which it holds, or one equation of a system."""
        self.accept("&")
        row = [self.statement()]
        self._skip_punctuation()
        if self.kind not in ("row", "end"):
            row.append(self._condition())
            self._skip_punctuation()
        return row

    def _skip_punctuation(self) -> None:
        while self.kind in (",", ".", "&"):
            self.take()

    def _condition(self) -> Node:
        if self.accept_word("otherwise", "else", "elsewhere"):
            return OTHERWISE
        self.accept_word("if", "for", "when")
        after = 2 if self.peek().text == "is" else 1
        if self.peek(after).text in _PARITY:
            remainder = apply("mod", self.operand(), Number(2))
            self.accept_word("is")
            return Relation(("=",), (remainder, _PARITY[self.take().text]))
        parts = [self.statement()]
        joiner = self.kind
        while joiner in ("and", "or") and self.accept(joiner):
            parts.append(self.statement())
        if len(parts) == 1:
            return parts[0]
        return Listing("or" if joiner == "or" else "and", tuple(parts))
