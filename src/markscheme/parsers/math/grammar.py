"""The shape of a whole answer: a listing of statements that relate measured expressions."""

from __future__ import annotations

from typing import Literal

from markscheme.parsers.math.cursor import UnreadableError
from markscheme.parsers.math.enclosures import Enclosures
from markscheme.parsers.math.labels import read_label, read_part_number
from markscheme.parsers.math.measures import at_substance, bare_unit_place, read_measure, read_unit
from markscheme.parsers.math.numerals import clock_at, literal, read_number
from markscheme.parsers.math.tree import (
    Ambiguous,
    Apply,
    Declared,
    Listing,
    Node,
    Number,
    Quantity,
    Relation,
    Symbol,
    apply,
    variables,
)
from markscheme.parsers.math.units import TEMPERATURES, UNMISTAKABLE, unit_name
from markscheme.parsers.math.vocabulary import spellings, words

_RELATIONS = words("= ≈ ≡ ≠ < > ≤ ≥ ∈ ∉ ⊆ ⊂ ⊊")
_LEADING_WORDS = ("only", "exactly", "either", "both", "for", "all", "any")
_ANNOUNCING = words("the my final correct answer")
_AMOUNTS = words("g mg L M mmol")
_CONDITIONS = ("for", "where", "if", "when", "with")
_SET_OPERATORS = ("union", "intersect", "minus")
_ENDS_ITEM = words("stop , ) ] } set}")
_ENDS_VALUE = _ENDS_ITEM | words("and or . & row end") | _RELATIONS
_DOMAINS = spellings(
    {
        "integer": "integer integers ℤ Z",
        "real": "real reals ℝ R",
        "natural": "natural ℕ N",
        "rational": "rational ℚ",
        "complex": "complex ℂ",
        "positive": "positive + *",
        "nonnegative": "nonnegative",
        "nonzero": "nonzero",
    }
)
_OPENS_DECLARATION = words("for where with forall")
_DECLARING = _OPENS_DECLARATION | words(
    "all any each every some is are being a an the arbitrary constant constants number numbers "
    "of integration in ∈ , and ^ _ { } ( )"
)


class Grammar(Enclosures):
    def answer(self) -> Node:
        node = self.listing()
        self.expect_end()
        return node

    def expect_end(self) -> None:
        if self.kind != "stop":
            raise self.unexpected()

    def listing(self) -> Node:
        items = [self._item()]
        joiners: set[str] = set()
        while self.kind not in ("stop", "}"):
            if declared := self._declaration(_joined(items, joiners)):
                return declared
            if (condition := self._side_condition()) is not None:
                return apply("given", _joined(items, joiners), condition)
            aside = self.looking_at("(", "or") or self.at_restatement()  # 1/4 (or 0.25)
            if aside:
                self.take()
                joiners.add("or")
            elif self.kind not in (",", "and", "or"):
                break
            while self.kind in (",", "and", "or"):
                joiners.add(self.take().kind)
            items.append(self._item())
            if aside:
                self.expect(")")
        return _joined(items, joiners)

    def _declaration(self, value: Node) -> Declared | None:
        """A closing remark that only says what the letters in `value` stand for."""
        end = self.index + (self.kind == ",")
        end += self.tokens[end].kind == "("
        opening = self.tokens[end]
        membership = opening.kind == "letters" and "∈" in [t.kind for t in self.tokens[end:][:4]]
        if opening.text not in _OPENS_DECLARATION and not membership:
            return None
        names, domain = set(), set()
        while (token := self.tokens[end]).kind not in ("stop", "set}"):
            if token.text in _DOMAINS:
                domain.add(_DOMAINS[token.text])
            elif token.kind in ("letters", "symbol", "word") and len(token.text) == 1:
                names.add(token.text)
            elif token.text not in _DECLARING:
                return None
            end += 1
        self.index = end
        return Declared(frozenset(names & variables(value)), frozenset(domain), (value,))

    def _side_condition(self) -> Node | None:
        """The `for x > 0` that ends an answer."""
        ahead = int(self.kind in (",", "("))
        if self.peek(ahead).kind != "word" or self.peek(ahead).text not in _CONDITIONS:
            return None
        bracketed = self.kind == "("
        self.index += ahead + 1
        self.accept_word("all", "any", "every")
        self.descend()
        condition = self.listing()
        self.depth -= 1
        if bracketed:
            self.expect(")")
        if not all(isinstance(part, Relation) for part in _parts(condition)):
            raise UnreadableError("the condition is not a statement")
        return condition

    def _item(self) -> Node:
        if self.kind == "number" and self.peek().kind in _ENDS_ITEM:  # as most items are
            return literal(self.take().text)
        if part := read_part_number(self):
            return Relation(("=",), (part, self._labelled()))
        return self._labelled()

    def _labelled(self) -> Node:
        if label := read_label(self):
            self.accept("≈")
            value = self.statement()
            announces = label.text.endswith("answer") and words(label.text) <= _ANNOUNCING
            return value if announces else Relation(("=",), (label, value))
        while self.kind == "word" and self.accept_word(*_LEADING_WORDS):
            pass
        if self.looking_at("letters", "↦"):
            name = apply("call", Symbol("f"), Symbol(self.take().text))
            self.take()
            return Relation(("=",), (name, self.statement()))
        _ = self.accept("≈") or self.accept("=") or self.accept_word(r"\sim")
        return self.statement()

    def statement(self) -> Node:
        operands, signs = [self._sets()], []
        while True:
            if self.kind == "&" and self.peek().kind in _RELATIONS:
                self.take()
            aside = self.looking_at("(", "≈") or self.looking_at("(", "=")
            self.index += aside
            if self.kind not in _RELATIONS:
                break
            signs.append(self.take().kind)
            if self.accept("≈"):
                signs[-1] = "≈"
            operands.append(self._sets())
            if aside:
                self.expect(")")
        modulus = self._modulus()
        if modulus and not signs:
            return apply("mod", operands[0], modulus)
        if modulus:
            if signs not in (["≡"], ["="]):
                raise self.unexpected()
            return apply("congruent", *operands, modulus)
        signs = ["=" if sign == "≡" else sign for sign in signs]
        return Relation(tuple(signs), tuple(operands)) if signs else operands[0]

    def _modulus(self) -> Node | None:
        if self.accept("pmod") or self.accept("mod"):
            return self.power()
        if not self.looking_at("(", "mod"):
            return None
        self.index += 2
        modulus = self.expression()
        self.expect(")")
        return modulus

    def _sets(self) -> Node:
        node = self._set_operand()
        while self.kind in _SET_OPERATORS or (self.token.text == "U" and self.token.spaced):
            op = "union" if self.kind == "letters" else self.kind
            self.take()
            earlier = node.args if isinstance(node, Apply) and node.op == op == "union" else (node,)
            node = apply(op, *earlier, self._set_operand())
        return node

    def _set_operand(self) -> Node:
        """Beside a set operator, or around a list, unescaped braces were meant as a set's."""
        braced, follows = self.kind == "{", self.tokens[self.index - 1].kind in _SET_OPERATORS
        node = self._ratio()
        if not braced or self.tokens[self.index - 1].kind != "}":
            return node
        if isinstance(node, Listing) and node.joiner == ",":
            return Listing("set", node.args)
        beside = follows or self.kind in _SET_OPERATORS
        return Listing("set", (node,)) if beside and isinstance(node, Number) else node

    def starts_factor(self) -> bool:
        if self.token.text == "U" and self.peek().kind in ("(", "["):  # a typed union sign
            self.tokens[self.index] = self.token._replace(kind="union")
        if self.token.text in TEMPERATURES and self.tokens[self.index - 1].kind == "°":
            return False
        return super().starts_factor()

    def _ratio(self) -> Node:
        clock, start = clock_at(self), self.index
        terms = [self._measured()]
        while self.accept(":") or (self.kind == "word" and self.accept_word("to")):
            terms.append(self._measured())
        if len(terms) == 1:
            return terms[0]
        ratio = apply("ratio", *terms)
        return Ambiguous((clock, ratio)) if clock and self.index == start + 3 else ratio

    def _measured(self) -> Node:
        if bare := self._with_bare_unit():
            return bare
        negative = self.kind == "word" and self.accept_word("negative", "minus")
        value = self.expression()
        parts = [read_measure(self, apply("neg", value) if negative else value)]
        while self._continues_measure(parts[-1]):  # 2 hours 15 minutes
            self.accept("and")
            parts.append(read_measure(self, read_number(self)))
        return parts[0] if len(parts) == 1 else apply("compound", *parts)

    def _continues_measure(self, last: Node) -> bool:
        if not (isinstance(last, Quantity) and last.unit and not last.label):
            return False
        joined = self.kind == "and"
        name = unit_name(self.peek(1 + joined).text)
        return self.peek(joined).kind == "number" and name not in (None, last.unit[0][0])

    def _with_bare_unit(self) -> Node | None:
        """A constant and letters that are not marked as text, but spell a unit: 9.8 m/s^2."""
        start = self.index
        if (place := bare_unit_place(self)) is None:
            return None
        tokens, first = self.tokens.copy(), self.tokens[place]
        self.tokens[place] = first._replace(kind="word")
        state = self.depth, self.bar_closes
        try:
            value = self.expression()
        except UnreadableError:
            value, (self.depth, self.bar_closes) = None, state
        unit = read_unit(self) if value else ()
        amount = first.spaced and first.text in _AMOUNTS and at_substance(self)
        if unit and (first.text in UNMISTAKABLE or self.kind in ("word", "number") or amount):
            self.index = start
            return None  # now marked as a word, it reads as any other unit does
        remaining, at_end = len(self.tokens) - self.index, self.kind in _ENDS_VALUE
        self.tokens, self.index = tokens, start
        if not (value and unit and at_end):
            return None
        quantity, product = Quantity(unit, "", (value,)), self.expression()
        if len(self.tokens) - self.index != remaining:
            self.index = len(self.tokens) - remaining
            return quantity
        likelier = first.spaced and isinstance(value, Number)
        return Ambiguous((quantity, product) if likelier else (product, quantity))


def _parts(node: Node) -> tuple[Node, ...]:
    return node.args if isinstance(node, Listing) else (node,)


def _joined(items: list[Node], joiners: set[str]) -> Node:
    if len(items) == 1:
        return items[0]
    joiner: Literal[",", "and", "or"] = ","
    if joiners - {","}:
        joiner = "or" if "or" in joiners else "and"
    return Listing(joiner, tuple(items))
