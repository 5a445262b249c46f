"""Write a tree as one line of plain mathematics, so that a person can see how it was read."""

from __future__ import annotations

from decimal import Context, Decimal

from markscheme.parsers.math.tree import (
    Ambiguous,
    Apply,
    Brackets,
    Clock,
    Declared,
    Listing,
    Matrix,
    Node,
    Number,
    Numeral,
    Quantity,
    Relation,
    Symbol,
    Text,
    Unit,
)

_INFIX = {"add": " + ", "mul": "*", "run": "*", "div": "/", "pow": "^", "ratio": " : "}
_INFIX |= {"union": " ∪ ", "intersect": " ∩ ", "minus": " ∖ ", "compound": " + "}
_PREFIX = {"neg": "-", "pm": "±", "mp": "∓"}
_MAX_SHOWN_BITS = 200


def show(node: Node) -> str:
    match node:
        case Number():
            return _number(node)
        case Symbol(name):
            return name
        case Text(text):
            return f'"{text}"'
        case Numeral(digits, base):
            return f"{digits} in base {base}"
        case Clock(hour, minute, half):
            return f"{hour}:{minute:02} {half}".strip()
        case Apply():
            return _application(node)
        case Brackets(ends, items):
            return ends[0] + _joined(items) + ends[1]
        case Listing("set", items):
            return "{" + _joined(items) + "}"
        case Listing(joiner, items):
            return _joined(items, ", " if joiner == "," else f" {joiner} ")
        case Relation(signs, operands):
            rest = (f" {sign} {show(x)}" for sign, x in zip(signs, operands[1:], strict=True))
            return show(operands[0]) + "".join(rest)
        case Matrix(columns, cells):
            rows = (_joined(cells[n : n + columns]) for n in range(0, len(cells), columns))
            return "[" + "; ".join(rows) + "]"
        case Quantity(unit, label):
            return " ".join(filter(None, [_operand(node.value), show_unit(unit), label]))
        case Declared(names, domain):
            return " ".join([show(node.value), "for", *sorted(domain), *sorted(names)])
        case Ambiguous(readings):
            return f"{show(readings[0])} (or else {_joined(readings[1:])})"


def brief(node: Node) -> str:
    """`show`, cut to fit in a one-line reason."""
    text = show(node)
    return text if len(text) <= 60 else text[:57] + "..."


def show_unit(unit: Unit) -> str:
    return " ".join(name if power == 1 else f"{name}^{power}" for name, power in unit)


def _number(number: Number) -> str:
    value = number.value
    short = max(value.numerator.bit_length(), value.denominator.bit_length()) <= _MAX_SHOWN_BITS
    if short and not number.step:
        return str(value)
    rounding = Context(prec=min(number.digits or 20, 60))
    return f"{rounding.divide(Decimal(value.numerator), Decimal(value.denominator)):g}"


def _application(node: Apply) -> str:
    if node.op == "add":
        return _joined(node.args, " + ").replace(" + -", " - ")
    if node.op in _INFIX:
        return _INFIX[node.op].join(map(_operand, node.args))
    if node.op in _PREFIX:
        return _PREFIX[node.op] + _operand(node.args[0])
    if node.op == "call":
        return f"{show(node.args[0])}({_joined(node.args[1:])})"
    return f"{node.op}({_joined(node.args)})"


def _operand(node: Node) -> str:
    text = show(node)
    compound = isinstance(node, Apply) and (node.op in _INFIX or node.op in _PREFIX)
    return f"({text})" if compound or (isinstance(node, Number) and "/" in text) else text


def _joined(nodes: tuple[Node, ...], separator: str = ", ") -> str:
    return separator.join(map(show, nodes))
