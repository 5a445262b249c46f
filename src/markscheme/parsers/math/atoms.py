"""The operands of arithmetic: letters, fractions, roots, functions and the big operators."""

from __future__ import annotations

import re
from abc import abstractmethod
from fractions import Fraction

from markscheme.parsers.math.arithmetic import Arithmetic
from markscheme.parsers.math.cursor import UnreadableError
from markscheme.parsers.math.numerals import literal, read_number
from markscheme.parsers.math.tree import (
    PI,
    ZERO,
    Apply,
    Brackets,
    Listing,
    Node,
    Number,
    Quantity,
    Symbol,
    apply,
)
from markscheme.parsers.math.vocabulary import TRIGONOMETRIC

_FENCES = {"|": ("|", "abs"), "⌊": ("⌋", "floor"), "⌈": ("⌉", "ceil")}
_TYPED_WITH_INDEX = frozenset("xyCc")
_VARIADIC = ("max", "min", "gcd", "lcm")


class Atoms(Arithmetic):
    @abstractmethod
    def enclosure(self) -> Node:
        """Whatever stands in brackets, braces or an environment."""

    def atom(self) -> Node:
        match self.kind:
            case "number":
                return read_number(self)
            case "letters" | "symbol":
                return self._letters()
            case "(" | "[" | "{" | "set{" | "⟨" | "begin":
                return self.enclosure()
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
                return Quantity(((self.take().text, 1),), "", (self.signed(),))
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
        node = self.operand()
        self.depth -= 1
        return node

    def _root(self) -> Node:
        self.take()
        self.descend()
        if self.accept("["):
            degree = self.expression()
            self.expect("]")
            node = apply("root", self.operand(), degree)
        else:
            node = apply("sqrt", self.operand())
        self.depth -= 1
        return node

    def _fenced(self) -> Node:
        closer, op = _FENCES[self.take().kind]
        outer, self.bar_closes = self.bar_closes, closer == "|"
        inside = self.expression()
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
        """The spelling of one token or braced group, where it names rather than computes."""
        if self.accept("vec") or self.accept("bar"):
            return self._name() if self.kind not in ("vec", "bar") else ""
        if not self.accept("{"):
            if self.kind == "letters" and not self.token.text.isupper():
                self.split_first_character()
            return self.take().text
        text, depth = "", 1
        while True:
            token = self.take()
            depth += (token.kind == "{") - (token.kind == "}")
            if not depth:
                return text
            text += token.text if token.kind != "vec" else ""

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
        total = self.operand()
        self.expect("^")
        return apply("binom", total, self.operand())

    def _call(self, symbol: Symbol) -> Node | None:
        """f(x + 1), P(A) and g(x, y) are calls; a(b + 1) and π(2) are products."""
        if self.kind != "(" or symbol.name in "πei" or not self.starts_factor():
            return None
        lone = self.peek().kind in ("letters", "symbol", "number") and self.peek(2).kind in (
            ")",
            ",",
        )
        defined = symbol.name in "ghFG" and self.tokens[self.after_group(self.index)].kind == "="
        named = symbol.name[0] == "f" or symbol.name.endswith("'") or (defined and self.index == 1)
        if not (lone or named or self._at_list()):
            return None
        arguments = _as_arguments(self.enclosure())
        if symbol.name == "C" and len(arguments) == 2:
            return Apply("binom", arguments)
        if symbol.name == "Γ" and len(arguments) == 1:
            return Apply("gamma", arguments)
        return self._extremum(apply("call", symbol, *arguments))

    def _at_list(self) -> bool:
        """Whether the short bracket that opens here holds a comma, as a factor's cannot."""
        kinds = [token.kind for token in self.tokens[self.index + 1 : self.index + 8]]
        return "," in kinds and not {"(", ")"} & set(kinds[: kinds.index(",")])

    def _function(self) -> Node:
        name = self.take().text
        base = exponent = None
        while self.kind in ("_", "^"):
            if self.take().kind == "^":
                exponent = self.operand()
            else:
                if self.peek().kind not in ("number", "(", "{", "letters", "frac", "sqrt"):
                    self.split_first_character()  # \log_23
                base = self.operand()
        if name == "log" and self.looking_at("number", "(") and self.token.text in ("2", "10"):
            base = literal(self.take().text)
        if exponent == Number(-1) and name in TRIGONOMETRIC:
            name, exponent = "a" + name, None
        if self.kind in ("(", "{", "[", "set{"):
            arguments = _as_arguments(self.enclosure())
        else:
            arguments = (self._bare_argument(),)
        node = _named_function(name, arguments if base is None else (*arguments, base))
        return node if exponent is None else apply("pow", node, exponent)

    def _bare_argument(self) -> Node:
        r"""The 2x of \sin 2x \cos x. It ends at the next function, bracket or operator."""
        factors = [self.signed()]
        while self.kind in ("letters", "symbol") and self.starts_factor():
            factors.append(self.power())
        node = factors[0] if len(factors) == 1 else Apply("mul", tuple(factors))
        if factors[-1] == PI and self.looking_at("/", "number"):
            self.take()
            return apply("div", node, self.operand())
        return node

    def _big_operator(self) -> Node:
        op = self.take().kind
        if op == "integral":
            return self._integral()
        self.expect("_")
        self.expect("{")
        variable = self.operand()
        if not isinstance(variable, Symbol):
            raise self.unexpected()
        self.expect("→" if op == "limit" else "=")
        if op == "limit":
            start, end = self._limit_point()
        else:
            start = self.expression()
            self.expect("}")
            self.expect("^")
            end = self.operand()
        return apply(op, self.term(), variable, start, end)

    def _limit_point(self) -> tuple[Node, Node]:
        side: Node = ZERO
        for form in (("+",), ("-",), ("{", "+", "}"), ("{", "-", "}")):
            if self.looking_at(self.kind, "^", *form, "}"):
                del self.tokens[self.index + 1 : self.index + 2 + len(form)]
                side = Number(1 if "+" in form else -1)
        point = self.expression()
        self.expect("}")
        return point, side

    def _integral(self) -> Node:
        bounds = []
        if self.accept("_"):
            bounds.append(self._argument())
            self.expect("^")
            bounds.append(self.operand())
        outer, self.in_integral = self.in_integral, True
        body = Number(1) if self.at_differential() else self.expression()
        if not self.at_differential():
            raise self.unexpected()
        self.in_integral = outer
        self.split_first_character()
        self.take()
        if self.kind not in ("letters", "symbol"):
            raise self.unexpected()
        self.split_first_character()
        return apply("integral", body, Symbol(self.take().text), *bounds)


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
            return apply("exp", apply("mul", Symbol("i"), x))
    return apply(name, x)
