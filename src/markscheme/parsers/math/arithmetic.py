"""Operators by precedence: sums, products, juxtaposition, signs, powers and postfix marks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from fractions import Fraction

from markscheme.parsers.math.cursor import Cursor, UnreadableError
from markscheme.parsers.math.numerals import literal, scaled, times_power_of_ten
from markscheme.parsers.math.tree import (
    DEGREE,
    ELLIPSIS,
    PERCENT,
    Apply,
    Node,
    Number,
    Quantity,
    Symbol,
    apply,
    variables,
)
from markscheme.parsers.math.vocabulary import words

_PREFIX_SIGNS = {"+": "", "-": "neg", "pm": "pm", "mp": "mp"}
_STARTS_FACTOR = words(
    "letters symbol function frac binom sqrt ( [ { ⌊ ⌈ bar vec begin figure "
    "sum product integral limit"
)
_STARTS_REMARK = words("word or and mod ≈ = forall")

_RESTATEMENTS = tuple(
    ("(", *inside, ")", "stop") for inside in (("number", "%"), ("number", "word"), ("spelled",))
)


class Arithmetic(Cursor, ABC):
    @abstractmethod
    def atom(self) -> Node: ...

    def expression(self) -> Node:
        terms = [self.term()]
        while self.kind in _PREFIX_SIGNS:
            sign = _PREFIX_SIGNS[self.take().kind]
            terms.append(_signed(sign, self.term()))
        if len(terms) == 1:
            return terms[0]
        angles = [term for term in terms if isinstance(term, Quantity) and term.unit == DEGREE]
        if len(angles) == len(terms) and not any(angle.label for angle in angles):
            return Quantity(DEGREE, "", (apply("add", *(angle.value for angle in angles)),))
        return apply("add", *terms)

    def term(self) -> Node:
        factors = self.juxtaposed()
        while True:
            if self.kind in ("*", "times") and self.peek().kind != "word":
                crossed = self.take().kind == "times"
                more = self.juxtaposed()
                if crossed and _is_vector(factors[-1]) and _is_vector(more[0]):
                    raise UnreadableError("a cross product depends on its order")
                factors += more
            elif self.kind in ("/", "div") and self.peek().kind != "word":
                self.take()
                top = _product(factors)
                factors = [_quotient(top, self._denominator(top))]
            elif self.starts_factor():
                factors.append(self.power())
            else:
                return _product(factors)

    def _denominator(self, top: Node) -> Node:
        """x/2y is x over 2y, but 1/2x is half of x, and a space ends the denominator."""
        factors = [self.signed()]
        if not (isinstance(top, Number) and isinstance(factors[0], Number)):
            while self.starts_factor() and not self.token.spaced and self.token.text != "i":
                factors.append(self.power())
        return _product(factors)

    def juxtaposed(self) -> list[Node]:
        factors = [self.signed()]
        while self.starts_factor():
            factors.append(self.power())
        return factors

    def starts_factor(self) -> bool:
        kind, text, spaced = self.token
        if kind in _STARTS_FACTOR:
            if kind == "(":
                remark = self.peek().kind in _STARTS_REMARK or self.at_restatement()
                return not (remark or self.starts_declaration(1))
            if kind == "[":  # after a space, more likely the next interval
                return not spaced
            if kind == "function":
                return not self.at_unit_named_like_a_function()
            if kind == "{" and self._continues_term():
                return False
            if kind in ("frac", "{"):
                return self.peek(1 + (kind == "frac")).kind != "word"
            if text in ("μ", "Ω", "Å") and self.at_greek_unit():
                return False
            return not (self.at_differential() or self.starts_declaration(0))
        if kind == "number":  # 2 3 is no product, but (x+1)2 and \sqrt{3}2 are
            if self.peek().kind == "^":  # and so are 2^a 3^b and N2^{-N}
                return self.tokens[self.index - 1].kind != "number" or self._after_exponent()
            return self.tokens[self.index - 1].kind in (")", "}", "symbol", "!") and not spaced
        return kind == "|" and not self.bar_closes

    def _continues_term(self) -> bool:
        """Braces do not show, so 5{-1} and 1{2} look like a difference and twelve."""
        digits = self.tokens[self.index - 1].kind == "number" == self.peek().kind
        return self.peek().kind in _PREFIX_SIGNS or (digits and self.peek(2).kind == "}")

    def at_restatement(self) -> bool:
        """At the bracket of `3/8 (37.5%)`, `28 (twenty-eight)` or `90 minutes (1.5 hours)`."""
        return self.token.spaced and any(self.looking_at(*form) for form in _RESTATEMENTS)

    def _after_exponent(self) -> bool:
        return self.index > 1 and self.tokens[self.index - 2].kind == "^"

    def starts_declaration(self, ahead: int) -> bool:
        """At the `k` of `2k\\pi \\quad k \\in Z`, which is not one more factor."""
        starts = self.peek(ahead).kind == "letters" and self.peek(ahead + 1).kind == "∈"
        return starts and (ahead > 0 or self.token.spaced)

    def at_unit_named_like_a_function(self) -> bool:
        followed = self.peek().kind in ("(", "{", "set{", "^", "_", "letters", "symbol", "frac")
        per_minute = self.token.text == "min" and self.peek().kind == "^"
        return per_minute or (self.token.text in ("min", "sec") and not followed)

    def at_greek_unit(self) -> bool:
        if self.token.text == "μ":
            return self.peek().kind == "word"
        return self.tokens[self.index - 1].kind == "number"

    def at_differential(self) -> bool:
        return self.in_integral and self.kind == "letters" and self.token.text[0] == "d"

    def signed(self) -> Node:
        if self.kind not in _PREFIX_SIGNS:
            return self.power()
        sign = _PREFIX_SIGNS[self.take().kind]
        self.descend()
        operand = self.signed()
        self.depth -= 1
        return _signed(sign, operand)

    def power(self) -> Node:
        self.descend()
        node = self.atom()
        while True:
            if self.accept("^"):
                node = apply("pow", node, self.exponent())
            elif self.accept("!"):
                node = apply("factorial2" if self.accept("!") else "factorial", node)
            elif self.accept("%"):
                node = Quantity(PERCENT, "", (node,))
            elif self.accept("°"):
                node = Quantity(DEGREE, "", (self._minutes_of_arc(node),))
            else:
                self.depth -= 1
                return node

    def _minutes_of_arc(self, degrees: Node) -> Node:
        for marks, parts in ((("'",), 60), (("'", "'"), 3600)):
            if isinstance(degrees, Number) and self.looking_at("number", *marks):
                part = Fraction(literal(self.take().text).value, parts)
                degrees = Number(degrees.value + part)
                self.index += len(marks)
        return degrees

    def exponent(self) -> Node:
        """Unbraced digits are taken whole, as people mean them: 2^10 is 1024."""
        self.descend()
        if self.kind in _PREFIX_SIGNS:
            node = _signed(_PREFIX_SIGNS[self.take().kind], self.exponent())
        else:
            node = self.operand()
            if self.accept("^"):
                node = apply("pow", node, self.exponent())
        self.depth -= 1
        return node

    def operand(self) -> Node:
        """One number, letter or group, with nothing after it."""
        if self.kind == "number":
            return literal(self.take().text)
        self.split_first_character()
        if self.kind == "letters" and self.peek().kind != "_":
            return Symbol(self.take().text)
        return self.atom()


def _signed(sign: str, node: Node) -> Node:
    if not sign:
        return node
    if isinstance(node, Quantity):
        return Quantity(node.unit, node.label, (_signed(sign, node.value),))
    return scaled(node, -1) if sign == "neg" and isinstance(node, Number) else apply(sign, node)


def _product(factors: list[Node]) -> Node:
    if len(factors) == 1:
        return factors[0]
    match factors:
        case [Number() as mantissa, Apply("pow", (Number(10, 0), Number(int(exponent), 0)))]:
            return times_power_of_ten(mantissa, exponent)
    measured = [f for f in factors if isinstance(f, Quantity) and f.unit != PERCENT]
    if len(measured) == 1 and ELLIPSIS not in factors:  # k * 360° is (k * 360)°
        bare = [measured[0].value if factor is measured[0] else factor for factor in factors]
        return Quantity(measured[0].unit, measured[0].label, (_product(bare),))
    return Apply("mul", tuple(factors))


def _quotient(top: Node, bottom: Node) -> Node:
    if isinstance(top, Quantity) and not isinstance(bottom, Quantity):
        return Quantity(top.unit, top.label, (apply("div", top.value, bottom),))
    if isinstance(top, Number) and isinstance(bottom, Quantity):  # 100/3 % is (100/3) %
        return Quantity(bottom.unit, bottom.label, (apply("div", top, bottom.value),))
    return apply("div", top, bottom)


def _is_vector(node: Node) -> bool:
    return any(name.startswith("vec ") for name in variables(node))
