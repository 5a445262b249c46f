"""Questions about the shape of a tree, and rewritings that keep its meaning."""

from __future__ import annotations

from itertools import count, product

from markscheme.checkers.math.numeric.evaluate import constant_value
from markscheme.checkers.math.numeric.exact import Budget, TooLargeError
from markscheme.parsers.math.tree import (
    ELLIPSIS,
    INFINITY,
    OTHERWISE,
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
    children,
    map_children,
    operators,
    variables,
    walk,
)

_AXES = tuple(map(Symbol, "xyz"))
_FOLDED = ("add", "mul", "neg", "div", "pow", "factorial", "binom")
_MAX_SIGNS = 4
_MAX_PROGRESSION = 200


def is_plain_fraction(node: Node) -> bool:
    """A literal, or one literal over another."""
    match node:
        case Number() | Apply("div", (Number(), Number())):
            return True
    return False


def is_plain_number(node: Node) -> bool:
    """A value with nothing left to work out, whatever its sign or unit."""
    match node:
        case Apply("neg", (inner,)) | Quantity(args=(inner,)):
            return is_plain_number(inner)
    return is_plain_fraction(node)


def signed_infinity(node: Node) -> int:
    """1 for infinity, -1 for minus infinity, and 0 for anything else."""
    if isinstance(node, Apply) and node.op == "neg":
        return -signed_infinity(node.args[0])
    return 1 if node == INFINITY else 0


def needs_calculus(node: Node) -> bool:
    return any(
        part.op in ("integral", "limit")
        or (part.op in ("sum", "product") and any(map(signed_infinity, part.args[2:])))
        for part in walk(node)
        if isinstance(part, Apply)
    )


def logs_in_base_ten(gold: Node, answer: Node) -> tuple[Node, Node] | None:
    """Both sides with each bare "log" read as common, not natural; None if there is none."""

    def rewrite(node: Node) -> Node:
        node = map_children(node, rewrite)
        if isinstance(node, Apply) and node.op == "log" and len(node.args) == 1:
            return apply("log", *node.args, Number(10))
        return node

    if "log" not in operators(gold, answer):
        return None
    pair = rewrite(gold), rewrite(answer)
    return None if pair == (gold, answer) else pair


def with_cases_reversed(node: Node) -> Node:
    """Each piecewise form with its cases in reverse order. It differs only where cases overlap."""
    node = map_children(node, with_cases_reversed)
    if not (isinstance(node, Apply) and node.op == "cases"):
        return node
    rows = list(zip(node.args[-2::-2], node.args[::-2], strict=True))
    rows.sort(key=lambda row: row[1] == OTHERWISE)
    return Apply("cases", tuple(cell for row in rows for cell in row))


def canonical(node: Node, budget: Budget) -> Node:
    """Small constants folded and terms sorted, to match expressions without evaluating them."""
    node = map_children(node, lambda child: canonical(child, budget))
    if not isinstance(node, Apply):
        return node
    if node.op in _FOLDED and all(isinstance(arg, Number) for arg in node.args):
        try:
            value = constant_value(node, budget)
        except TooLargeError:
            return node
        if value is not None and not value.error:
            return Number(value.real)
    if node.op in ("add", "mul"):
        return Apply(node.op, tuple(sorted(node.args, key=hash)))
    return node


def in_usual_notation(node: Node) -> Node:
    """Rewrite notation that the rules do not know: x ∈ {1, 2} becomes x = 1 or x = 2, and so on."""
    match node:
        case Relation(("∈",), (name, Listing("set", items))) if items and ELLIPSIS not in items:
            solutions = tuple(Relation(("=",), (name, item)) for item in items)
            return Listing("or", solutions) if len(items) > 1 else solutions[0]
        case Relation(("=",), (Brackets() as names, Listing("set") as points)):
            return in_usual_notation(Relation(("∈",), (names, points)))
        case Listing(joiner, (Relation(("=",), (Brackets() as names, _)) as first, *rest)):
            # In (m, n) = (1, 4), (2, 9), the names hold for every point.
            named = (Relation(("=",), (names, x)) if isinstance(x, Brackets) else x for x in rest)
            return Listing(joiner, (first, *named))
        case Apply("such_that", (Apply() as member, Relation(("∈",), (Symbol(k), Symbol("ℤ"))))):
            return Declared(frozenset({k}), frozenset({"integer"}), (member,))
        case Relation(("=",), (Brackets("()", names), Brackets("()", values))):
            axes = [axis for axis in _AXES if axis in names]
            if len(axes) == len(names) == len(values):
                point = tuple(values[names.index(axis)] for axis in axes)
                return Relation(("=",), (Brackets("()", tuple(axes)), Brackets("()", point)))
        case Apply("pow", (Brackets(_, entries), Symbol("T"))):
            return Matrix(1, entries)
        case Apply("pow", (Matrix(columns, cells), Symbol("T"))):
            turned = (cell for column in range(columns) for cell in cells[column::columns])
            return Matrix(len(cells) // columns, tuple(turned))
    return node


def spread_signs(node: Node) -> Node:
    """1 ± x as the listing 1 + x, 1 - x. Several ± are independent, unless a ∓ links them."""
    if isinstance(node, Listing):
        items: list[Node] = []
        for item in node.args:
            spread = spread_signs(item)
            items += (item,) if spread is item else children(spread)
        return Listing(node.joiner, tuple(items)) if len(items) > len(node.args) else node
    signs = [part.op for part in walk(node) if isinstance(part, Apply) and part.op in ("pm", "mp")]
    if not 0 < len(signs) <= _MAX_SIGNS or (variables(node) and "such_that" in operators(node)):
        return node
    linked = [(True,) * len(signs), (False,) * len(signs)]
    choices = linked if "mp" in signs else product((True, False), repeat=len(signs))
    return Listing("or", tuple(_with_signs(node, choice) for choice in choices))


def _with_signs(node: Node, upper: tuple[bool, ...]) -> Node:
    position = count()

    def choose(part: Node) -> Node:
        part = map_children(part, choose)
        if not (isinstance(part, Apply) and part.op in ("pm", "mp")):
            return part
        positive = upper[next(position)] == (part.op == "pm")
        return part.args[0] if positive else apply("neg", *part.args)

    return choose(node)


def fill_ellipsis(items: tuple[Node, ...]) -> tuple[Node, ...]:
    """1, 3, ..., 9 written out, where the terms shown are in one arithmetic progression."""
    if items.count(ELLIPSIS) != 1 or not 2 <= items.index(ELLIPSIS) < len(items) - 1:
        return items
    shown = [item.value for item in items if isinstance(item, Number)]
    if len(shown) != len(items) - 1 or shown[0] == shown[1]:
        return items
    step = shown[1] - shown[0]
    length, rest = divmod(shown[-1] - shown[0], step)
    if rest or not len(shown) <= length <= _MAX_PROGRESSION:
        return items
    terms = [shown[0] + n * step for n in range(length + 1)]
    head = items.index(ELLIPSIS)
    fits = terms[:head] + terms[head - len(shown) :] == shown
    return tuple(map(Number, terms)) if fits else items


def scale_into_matrix(node: Node) -> Node:
    """A scalar times a matrix, as a matrix."""
    match node:
        case Apply("neg", (inner,)) if isinstance(matrix := scale_into_matrix(inner), Matrix):
            return map_children(matrix, lambda cell: apply("neg", cell))
        case Apply("div", (Matrix() as matrix, divisor)):
            return map_children(matrix, lambda cell: apply("div", cell, divisor))
        case Apply("mul", (*scalars, last)):
            matrix = scale_into_matrix(last)
            if isinstance(matrix, Matrix) and not any(isinstance(x, Matrix) for x in scalars):
                return map_children(matrix, lambda cell: apply("mul", *scalars, cell))
    return node
