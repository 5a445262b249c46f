"""The recursive-descent parser, from the whole answer down to its operands.

An answer is a listing of statements, a statement relates values, and a value is an expression with
an optional unit. Numbers, units and labels are read by `numerals`, `measures` and `labels`.
"""

from __future__ import annotations

import re
from fractions import Fraction

from markscheme.parsers.math.cursor import Cursor, UnreadableError
from markscheme.parsers.math.labels import read_label, read_part_number
from markscheme.parsers.math.measures import at_substance, bare_unit_place, read_measure, read_unit
from markscheme.parsers.math.numerals import (
    clock_at,
    literal,
    numeral,
    read_base,
    read_number,
    scaled,
    times_power_of_ten,
)
from markscheme.parsers.math.tokens import Token, kinds_of
from markscheme.parsers.math.tree import (
    DEGREE,
    ELLIPSIS,
    IMAGINARY,
    ONE,
    OTHERWISE,
    PERCENT,
    PI,
    ZERO,
    Ambiguous,
    Apply,
    Brackets,
    Declared,
    Listing,
    Matrix,
    Node,
    Number,
    Quantity,
    Relation,
    Symbol,
    apply,
    variables,
)
from markscheme.parsers.math.units import TEMPERATURES, UNMISTAKABLE, unit_name
from markscheme.parsers.math.vocabulary import TRIGONOMETRIC, spellings, words

_RELATIONS = words("= ≈ ≡ ≠ < > ≤ ≥ ∈ ∉ ⊆ ⊂ ⊊")
_LEADING_WORDS = ("only", "exactly", "either", "both", "for", "all", "any")
_ANNOUNCING = words("the my final correct answer")
_AMOUNTS = words("g mg L M mmol")  # units that the name of a substance may follow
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

_PREFIX_SIGNS = {"+": "", "-": "neg", "pm": "pm", "mp": "mp"}
_STARTS_FACTOR = words(
    "letters symbol function frac binom sqrt ( [ { ⌊ ⌈ bar vec begin figure "
    "sum product integral limit"
)
_STARTS_REMARK = words("word or and mod ≈ = forall")
_RESTATEMENTS = (
    ("(", "number", "%", ")", "stop"),
    ("(", "number", "word", ")", "stop"),
    ("(", "spelled", ")", "stop"),
)

_FENCES = {"|": ("|", "abs"), "⌊": ("⌋", "floor"), "⌈": ("⌉", "ceil")}
_TYPED_WITH_INDEX = frozenset("xyCc")
_VARIADIC = ("max", "min", "gcd", "lcm")

_MATRICES = words("matrix pmatrix bmatrix Bmatrix smallmatrix array")
_ROWS_OF_STATEMENTS = words("cases dcases aligned align gathered gather equation")
_CLOSERS = {"(": (")", "]"), "[": (")", "]"), "⟨": ("⟩",)}
_INFIX = {"over": "div", "choose": "binom"}
_PARITY = {"even": ZERO, "odd": ONE}


class Grammar(Cursor):
    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(tokens)
        self.bar_closes = False
        """Whether a | after an operand ends something, rather than opens an absolute value."""
        self.in_integral = False
        """Whether a d starts the differential that ends an integrand."""

    # Listings, statements and measured values

    def answer(self) -> Node:
        """The tree for all of the tokens. Raises `UnreadableError` if any is left over."""
        node = self._listing()
        if self.kind != "stop":
            raise self.unexpected()
        return node

    def _listing(self) -> Node:
        items = [self._item()]
        joiners: set[str] = set()
        while self.kind not in ("stop", "}"):
            if declared := self._declaration(_joined(items, joiners)):
                return declared
            if (condition := self._side_condition()) is not None:
                return apply("given", _joined(items, joiners), condition)
            aside = self.looking_at("(", "or") or self._at_restatement()  # 1/4 (or 0.25)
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
        end = self.index
        for optional in (",", "("):
            if self.tokens[end].kind == optional:
                end += 1
        opening = self.tokens[end]
        membership = opening.kind == "letters" and "∈" in kinds_of(self.tokens[end : end + 4])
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
        ahead = 1 if self.kind in (",", "(") else 0
        if self.peek(ahead).kind != "word" or self.peek(ahead).text not in _CONDITIONS:
            return None
        bracketed = self.kind == "("
        self.index += ahead + 1
        self.accept_word("all", "any", "every")
        self.descend()
        condition = self._listing()
        self.depth -= 1
        if bracketed:
            self.expect(")")
        parts = condition.args if isinstance(condition, Listing) else (condition,)
        if not all(isinstance(part, Relation) for part in parts):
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
            value = self._statement()
            announces = label.text.endswith("answer") and words(label.text) <= _ANNOUNCING
            return value if announces else Relation(("=",), (label, value))
        while self.kind == "word" and self.accept_word(*_LEADING_WORDS):
            pass
        if self.looking_at("letters", "↦"):
            name = apply("call", Symbol("f"), Symbol(self.take().text))
            self.take()
            return Relation(("=",), (name, self._statement()))
        if self.kind in ("≈", "=") or self.token.text.lower() == r"\sim":
            self.take()
        return self._statement()

    def _statement(self) -> Node:
        operands, signs = [self._sets()], []
        while True:
            if self.kind == "&" and self.peek().kind in _RELATIONS:
                self.take()
            aside = self.looking_at("(", "≈") or self.looking_at("(", "=")  # 1/3 (≈ 0.33)
            if aside:
                self.take()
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
            return self._power()
        if not self.looking_at("(", "mod"):
            return None
        self.index += 2
        modulus = self._expression()
        self.expect(")")
        return modulus

    def _sets(self) -> Node:
        node = self._set_operand()
        while self.kind in _SET_OPERATORS or (self.token.text == "U" and self.token.spaced):
            op = "union" if self.kind == "letters" else self.kind
            self.take()
            if isinstance(node, Apply) and node.op == op == "union":
                node = apply(op, *node.args, self._set_operand())
            else:
                node = apply(op, node, self._set_operand())
        return node

    def _set_operand(self) -> Node:
        """Plain braces, as in {1, 2}, make a set around a list or beside a set operator."""
        braced, follows = self.kind == "{", self.tokens[self.index - 1].kind in _SET_OPERATORS
        node = self._ratio()
        if not braced or self.tokens[self.index - 1].kind != "}":
            return node
        if isinstance(node, Listing) and node.joiner == ",":
            return Listing("set", node.args)
        beside = follows or self.kind in _SET_OPERATORS
        return Listing("set", (node,)) if beside and isinstance(node, Number) else node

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
        value = self._expression()
        parts = [read_measure(self, apply("neg", value) if negative else value)]
        while self._continues_measure(parts[-1]):  # 2 hours 15 minutes
            self.accept("and")
            parts.append(read_measure(self, read_number(self)))
        return parts[0] if len(parts) == 1 else apply("compound", *parts)

    def _continues_measure(self, last: Node) -> bool:
        if not (isinstance(last, Quantity) and last.unit and not last.label):
            return False
        ahead = 1 if self.kind == "and" else 0
        name = unit_name(self.peek(ahead + 1).text)
        return self.peek(ahead).kind == "number" and name not in (None, last.unit[0][0])

    def _with_bare_unit(self) -> Node | None:
        """A constant and letters that are not marked as text, but spell a unit: 9.8 m/s^2.

        It is read twice, as a quantity and as a product, and is `Ambiguous` if both succeed.
        """
        start = self.index
        if (place := bare_unit_place(self)) is None:
            return None
        tokens, first = self.tokens.copy(), self.tokens[place]
        self.tokens[place] = first._replace(kind="word")
        state = self.depth, self.bar_closes
        try:
            value = self._expression()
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
        quantity, product = Quantity(unit, "", (value,)), self._expression()
        # Count from the end, since reading may split tokens.
        if len(self.tokens) - self.index != remaining:
            self.index = len(self.tokens) - remaining
            return quantity
        if first.spaced and isinstance(value, Number):
            return Ambiguous((quantity, product))
        return Ambiguous((product, quantity))

    # Operators by precedence: sums, products, juxtaposition, signs, powers and postfix marks

    def _expression(self) -> Node:
        terms = [self._term()]
        while self.kind in _PREFIX_SIGNS:
            sign = _PREFIX_SIGNS[self.take().kind]
            terms.append(_with_sign(sign, self._term()))
        if len(terms) == 1:
            return terms[0]
        angles = [term for term in terms if isinstance(term, Quantity) and term.unit == DEGREE]
        if len(angles) == len(terms) and not any(angle.label for angle in angles):
            return Quantity(DEGREE, "", (apply("add", *(angle.value for angle in angles)),))
        return apply("add", *terms)

    def _term(self) -> Node:
        factors = self._juxtaposed()
        while True:
            if self.kind in ("*", "times") and self.peek().kind != "word":
                crossed = self.take().kind == "times"
                more = self._juxtaposed()
                if crossed and _is_vector(factors[-1]) and _is_vector(more[0]):
                    raise UnreadableError("a cross product depends on its order")
                factors += more
            elif self.kind in ("/", "div") and self.peek().kind != "word":
                self.take()
                top = _product(factors)
                factors = [_quotient(top, self._denominator(top))]
            elif self._starts_factor():
                factors.append(self._power())
            else:
                return _product(factors)

    def _denominator(self, top: Node) -> Node:
        """x/2y is x over 2y, but 1/2x is half of x, and a space ends the denominator."""
        factors = [self._signed()]
        if not (isinstance(top, Number) and isinstance(factors[0], Number)):
            while self._starts_factor() and not self.token.spaced and self.token.text != "i":
                factors.append(self._power())
        return _product(factors)

    def _juxtaposed(self) -> list[Node]:
        factors = [self._signed()]
        while self._starts_factor():
            factors.append(self._power())
        return factors

    def _starts_factor(self) -> bool:
        """Whether the next token multiplies what came before it, with no sign between them."""
        kind, text, spaced = self.token
        if text == "U" and self.peek().kind in ("(", "["):  # a union sign typed as a letter
            self.tokens[self.index] = self.token._replace(kind="union")
            return False
        if text in TEMPERATURES and self.tokens[self.index - 1].kind == "°":
            return False
        if kind in _STARTS_FACTOR:
            if kind == "(":
                remark = self.peek().kind in _STARTS_REMARK or self._at_restatement()
                return not (remark or self._starts_declaration(1))
            if kind == "[":  # after a space, more likely the next interval
                return not spaced
            if kind == "function":
                return not self._at_unit_named_like_a_function()
            if kind == "{":
                return self.peek().kind != "word" and not self._continues_term()
            if kind == "frac":  # a fraction of words is a unit
                return self.peek(2).kind != "word"
            if text in ("μ", "Ω", "Å") and self._at_greek_unit():
                return False
            return not (self._at_differential() or self._starts_declaration(0))
        if kind == "number":  # 2 3 is no product, but (x+1)2 and \sqrt{3}2 are
            if self.peek().kind == "^":  # and so are 2^a 3^b and N2^{-N}
                return self.tokens[self.index - 1].kind != "number" or self._after_exponent()
            return self.tokens[self.index - 1].kind in (")", "}", "symbol", "!") and not spaced
        return kind == "|" and not self.bar_closes

    def _continues_term(self) -> bool:
        """Braces are invisible in print, so 5{-1} and 1{2} look like 5-1 and 12, not products."""
        digits = self.tokens[self.index - 1].kind == "number" == self.peek().kind
        return self.peek().kind in _PREFIX_SIGNS or (digits and self.peek(2).kind == "}")

    def _at_restatement(self) -> bool:
        """At the bracket of `3/8 (37.5%)`, `28 (twenty-eight)` or `90 minutes (1.5 hours)`."""
        return self.token.spaced and any(self.looking_at(*form) for form in _RESTATEMENTS)

    def _after_exponent(self) -> bool:
        return self.index > 1 and self.tokens[self.index - 2].kind == "^"

    def _starts_declaration(self, ahead: int) -> bool:
        """At the `k` of `2k\\pi \\quad k \\in Z`, which is not one more factor."""
        starts = self.peek(ahead).kind == "letters" and self.peek(ahead + 1).kind == "∈"
        return starts and (ahead > 0 or self.token.spaced)

    def _at_unit_named_like_a_function(self) -> bool:
        """At the `min` of `5 min` or the `sec` of `5 sec`."""
        followed = self.peek().kind in ("(", "{", "set{", "^", "_", "letters", "symbol", "frac")
        per_minute = self.token.text == "min" and self.peek().kind == "^"
        return per_minute or (self.token.text in ("min", "sec") and not followed)

    def _at_greek_unit(self) -> bool:
        """At a μ that prefixes a unit, or at an Ω or Å that follows a number."""
        if self.token.text == "μ":
            return self.peek().kind == "word"
        return self.tokens[self.index - 1].kind == "number"

    def _at_differential(self) -> bool:
        return self.in_integral and self.kind == "letters" and self.token.text[0] == "d"

    def _signed(self) -> Node:
        if self.kind not in _PREFIX_SIGNS:
            return self._power()
        sign = _PREFIX_SIGNS[self.take().kind]
        self.descend()
        operand = self._signed()
        self.depth -= 1
        return _with_sign(sign, operand)

    def _power(self) -> Node:
        self.descend()
        node = self._atom()
        while True:
            if self.accept("^"):
                node = apply("pow", node, self._exponent())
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

    def _exponent(self) -> Node:
        """Unbraced digits are taken whole, as people mean them: 2^10 is 1024."""
        self.descend()
        if self.kind in _PREFIX_SIGNS:
            node = _with_sign(_PREFIX_SIGNS[self.take().kind], self._exponent())
        else:
            node = self._operand()
            if self.accept("^"):
                node = apply("pow", node, self._exponent())
        self.depth -= 1
        return node

    def _operand(self) -> Node:
        """One number, letter or group, with nothing after it."""
        if self.kind == "number":
            return literal(self.take().text)
        self.split_first_character()
        if self.kind == "letters" and self.peek().kind != "_":
            return Symbol(self.take().text)
        return self._atom()

    # Operands: letters, fractions, roots, functions and the big operators

    def _atom(self) -> Node:
        match self.kind:
            case "number":
                return read_number(self)
            case "letters" | "symbol":
                return self._letters()
            case "(" | "[" | "{" | "set{" | "⟨" | "begin":
                return self._enclosure()
            case "frac" | "binom":
                op = "div" if self.take().kind == "frac" else "binom"
                return apply(op, self._argument(), self._argument())
            case "sqrt":
                return self._root()
            case "function":
                return self._function()
            case "|" | "⌊" | "⌈":
                return self._fenced()
            case "spelled":
                return Number(Fraction(self.take().text))
            case "currency":
                return Quantity(((self.take().text, 1),), "", (self._signed(),))
            case "empty":
                self.take()
                return Listing("set", ())
            case "bar" | "vec" | "dot" | "figure":
                return Symbol(f"{self.take().kind} {self._name()}" + self._decorations())
            case "sum" | "product" | "integral" | "limit":
                return self._big_operator()
            case "word" if len(self.token.text) == 1 and self.token.text.isascii():
                return self._letters()
        raise self.unexpected()

    def _argument(self) -> Node:
        self.descend()
        self.split_first_character()
        node = self._operand()
        self.depth -= 1
        return node

    def _root(self) -> Node:
        self.take()
        self.descend()
        if self.accept("["):
            degree = self._expression()
            self.expect("]")
            node = apply("root", self._operand(), degree)
        else:
            node = apply("sqrt", self._operand())
        self.depth -= 1
        return node

    def _fenced(self) -> Node:
        closer, op = _FENCES[self.take().kind]
        outer, self.bar_closes = self.bar_closes, closer == "|"
        inside = self._expression()
        self.bar_closes = outer
        self.expect(closer)
        return self._extremum(apply(op, inside))

    def _extremum(self, node: Node) -> Node:
        """f(x)_{max} and |PC|_{min} name a value, as a call to an undefined function does."""
        if self.kind == "_" and {self.peek(1).text, self.peek(2).text} & {"max", "min"}:
            self.take()
            return apply("call", Symbol(self._name()), node)
        return node

    def _letters(self) -> Node:
        if len(self.token.text) > 1 and self.peek().kind not in ("^", "_", "(", "!", "'"):
            return Apply("run", tuple(map(Symbol, self.take().text)))
        self.split_first_character()
        name = self.take().text
        if name == "Δ" and self.kind in ("letters", "word"):
            self.split_first_character()
            name += self.take().text
        if self.kind == "number" and not self.token.spaced and name in _TYPED_WITH_INDEX:
            if len(self.token.text) == 1 and self.peek().kind != "^":  # x1, as plain text has it
                name += "_" + self.take().text
        if name == "C" and (combinations := self._combinations()):
            return combinations
        symbol = Symbol(name + self._decorations())
        return self._call(symbol) or symbol

    def _decorations(self) -> str:
        """The subscript and primes that are part of a name."""
        text = ""
        while self.kind in ("_", "'"):
            text += "'" if self.take().kind == "'" else "_" + self._name()
        return text

    def _name(self) -> str:
        """The text of one token or braced group that is part of a name: the n+1 of a_{n+1}."""
        if self.accept("vec") or self.accept("bar"):
            return self._name() if self.kind not in ("vec", "bar") else ""
        if not self.accept("{"):
            if self.kind == "letters" and not self.token.text.isupper():
                self.split_first_character()
            return self.take().text
        text, depth = "", 1
        while True:
            token = self.take()
            if token.kind == "{":
                depth += 1
            elif token.kind == "}":
                depth -= 1
            if not depth:
                return text
            if token.kind != "vec":
                text += token.text

    def _combinations(self) -> Node | None:
        """C_7^2 and C_{2n}^n, as written in China and Russia. C_1^2 is a constant, squared."""
        end = self.index + 2
        if self.looking_at("_", "{"):
            end = self.after_group(self.index + 1)
        if self.kind != "_" or self.peek(end - self.index).kind != "^":
            return None
        size = "".join(token.text for token in self.tokens[self.index + 1 : end]).strip("{}")
        if not re.fullmatch(r"[-+\dnmkN]+", size) or size in ("0", "1", "2"):
            return None
        self.take()
        total = self._operand()
        self.expect("^")
        return apply("binom", total, self._operand())

    def _call(self, symbol: Symbol) -> Node | None:
        """f(x + 1), P(A) and g(x, y) are calls; a(b + 1) and π(2) are products."""
        if self.kind != "(" or symbol.name in "πei" or not self._starts_factor():
            return None
        first, second = self.peek().kind, self.peek(2).kind
        lone = first in ("letters", "symbol", "number") and second in (")", ",")
        defined = symbol.name in "ghFG" and self.tokens[self.after_group(self.index)].kind == "="
        named = symbol.name[0] == "f" or symbol.name.endswith("'") or (defined and self.index == 1)
        if not (lone or named or self._at_list()):
            return None
        arguments = _as_arguments(self._enclosure())
        if symbol.name == "C" and len(arguments) == 2:
            return Apply("binom", arguments)
        if symbol.name == "Γ" and len(arguments) == 1:
            return Apply("gamma", arguments)
        return self._extremum(apply("call", symbol, *arguments))

    def _at_list(self) -> bool:
        """Whether the short bracket that opens here holds a comma, as a factor's cannot."""
        kinds = kinds_of(self.tokens[self.index + 1 : self.index + 8])
        return "," in kinds and not {"(", ")"} & set(kinds[: kinds.index(",")])

    def _function(self) -> Node:
        name = self.take().text
        base = exponent = None
        while self.kind in ("_", "^"):
            if self.take().kind == "^":
                exponent = self._operand()
            else:
                if self.peek().kind not in ("number", "(", "{", "letters", "frac", "sqrt"):
                    self.split_first_character()  # \log_23
                base = self._operand()
        if name == "log" and self.looking_at("number", "(") and self.token.text in ("2", "10"):
            base = literal(self.take().text)
        if exponent == Number(-1) and name in TRIGONOMETRIC:
            name, exponent = "a" + name, None
        if self.kind in ("(", "{", "[", "set{"):
            arguments = _as_arguments(self._enclosure())
        else:
            arguments = (self._bare_argument(),)
        node = _named_function(name, arguments if base is None else (*arguments, base))
        return node if exponent is None else apply("pow", node, exponent)

    def _bare_argument(self) -> Node:
        r"""The 2x of \sin 2x \cos x. It ends at the next function, bracket or operator."""
        factors = [self._signed()]
        while self.kind in ("letters", "symbol") and self._starts_factor():
            factors.append(self._power())
        node = factors[0] if len(factors) == 1 else Apply("mul", tuple(factors))
        if factors[-1] == PI and self.looking_at("/", "number"):  # \sin \pi/6
            self.take()
            return apply("div", node, self._operand())
        return node

    def _big_operator(self) -> Node:
        op = self.take().kind
        if op == "integral":
            return self._integral()
        self.expect("_")
        self.expect("{")
        variable = self._operand()
        if not isinstance(variable, Symbol):
            raise self.unexpected()
        self.expect("→" if op == "limit" else "=")
        if op == "limit":
            start, end = self._limit_point()
        else:
            start = self._expression()
            self.expect("}")
            self.expect("^")
            end = self._operand()
        return apply(op, self._term(), variable, start, end)

    def _limit_point(self) -> tuple[Node, Node]:
        """The point that a limit approaches, and from which side: 0^+ gives 0 and 1."""
        side: Node = ZERO
        for form in (("+",), ("-",), ("{", "+", "}"), ("{", "-", "}")):
            if self.looking_at(self.kind, "^", *form, "}"):
                del self.tokens[self.index + 1 : self.index + 2 + len(form)]
                side = Number(1 if "+" in form else -1)
        point = self._expression()
        self.expect("}")
        return point, side

    def _integral(self) -> Node:
        bounds = []
        if self.accept("_"):
            bounds.append(self._argument())
            self.expect("^")
            bounds.append(self._operand())
        outer, self.in_integral = self.in_integral, True
        body = ONE if self._at_differential() else self._expression()
        if not self._at_differential():
            raise self.unexpected()
        self.in_integral = outer
        self.split_first_character()
        self.take()
        if self.kind not in ("letters", "symbol"):
            raise self.unexpected()
        self.split_first_character()
        return apply("integral", body, Symbol(self.take().text), *bounds)

    # Brackets, braces and environments: groups, tuples, sets, matrices and cases

    def _enclosure(self) -> Node:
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
        node = self._listing()
        self.bar_closes = False
        if self.kind in _INFIX:
            node = apply(_INFIX[self.take().kind], node, self._expression())
        elif self.accept("|"):
            node = apply("such_that", node, self._listing())
        self.expect("}")
        return node

    def _brackets(self, opener: str) -> Node:
        if self.looking_at("number", ")", "_"):  # (1011)_2
            digits = self.take().text
            self.take()
            return numeral(digits, read_base(self) or 0)
        inside = self._listing()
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
            return self._enclosure()
        self.bar_closes = True
        for form in (("letters", ":"), ("letters", "∈", "symbol", ":")):  # not a ratio's colon
            if self.looking_at(*form):
                self.tokens[self.index + len(form) - 1] = Token("|", "|")
        inside = self._listing()
        self.bar_closes = False
        if self.accept("|"):
            node: Node = apply("such_that", inside, self._listing())
        elif isinstance(inside, Listing) and inside.joiner != "set":
            node = Listing("set", inside.args)
        else:
            node = Listing("set", (inside,))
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
        return _joined(list(cells), {"and"})

    def _skip_row_spacing(self) -> None:
        if self.looking_at("[", "number", "letters", "]"):
            self.index += 4

    def _cells(self) -> list[Node]:
        cells = [self._statement()]
        while self.accept("&"):
            cells.append(self._statement())
        return cells

    def _case(self) -> list[Node]:
        """A value and the condition under which it holds, or one equation of a system."""
        self.accept("&")
        row = [self._statement()]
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
            remainder = apply("mod", self._operand(), Number(2))
            self.accept_word("is")
            return Relation(("=",), (remainder, _PARITY[self.take().text]))
        parts = [self._statement()]
        joiner = self.kind
        while joiner in ("and", "or") and self.accept(joiner):
            parts.append(self._statement())
        return _joined(parts, {joiner})


def _joined(items: list[Node], joiners: set[str]) -> Node:
    if len(items) == 1:
        return items[0]
    if "or" in joiners:
        return Listing("or", tuple(items))
    return Listing("and" if "and" in joiners else ",", tuple(items))


def _with_sign(sign: str, node: Node) -> Node:
    if not sign:
        return node
    if isinstance(node, Quantity):
        return Quantity(node.unit, node.label, (_with_sign(sign, node.value),))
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


def _as_arguments(node: Node) -> tuple[Node, ...]:
    return node.args if isinstance(node, Brackets | Listing) else (node,)


def _named_function(name: str, arguments: tuple[Node, ...]) -> Node:
    count = len(arguments)
    if name in _VARIADIC and count > 1:
        return Apply(name, arguments)
    if name in ("log", "binom", "div") and count == 2:
        return Apply(name, arguments)
    if count != 1 or name in _VARIADIC or name in ("binom", "div"):
        raise UnreadableError(f"{name} does not take {count} arguments")
    (x,) = arguments
    match name:
        case "lg":
            return apply("log", x, Number(10))
        case "cbrt":
            return apply("root", x, Number(3))
        case "cis":
            return apply("exp", apply("mul", IMAGINARY, x))
    return apply(name, x)
