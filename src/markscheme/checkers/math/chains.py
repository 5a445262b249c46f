"""Chains of values said to be equal: `S = 9/2 = 4.5`, `√2 ≈ 1.41` or `15 = 16`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from markscheme.checkers.finding import Finding, at_most_unsure, best, differ, every, same, unsure
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.names import is_name, value_of
from markscheme.checkers.math.numeric.evaluate import Value, constant_value
from markscheme.checkers.math.rounding import NEAR, has_decimal, is_cut_from, rounds_to
from markscheme.parsers.math.show import brief
from markscheme.parsers.math.tree import (
    PERCENT,
    Node,
    Number,
    Quantity,
    Relation,
    Symbol,
    variables,
)


def is_chain(node: Node) -> bool:
    """Whether this says that values are equal, and is not an equation to be solved."""
    if not (isinstance(node, Relation) and set(node.signs) <= {"=", "≈"}):
        return False
    return len(node.signs) > 1 or not (variables(node) or any(map(is_name, node.args)))


def compare_chains(gold: Node, answer: Node, context: Context) -> Finding:
    """A chain must hold together, or one answer could offer a run of nearby values."""
    golds, answers = list(_claims(gold)), list(_claims(answer))
    if isinstance(answer, Relation) and is_chain(answer) and not is_name(head := answer.args[0]):
        if variables(head) & set().union(*map(variables, _unknowns(gold))):
            answers = [Relation(("=",), (head, answer.args[-1]))]  # 2x = 4 + 6 = 10 is not x = 10
    links = every((_link(*link, context) for link in _links(answer)), "every step holds")
    if links.refuted:
        return links
    result = best(context.compare(g, answers[-1]) for g in golds)
    earlier = (context.compare(g, a) for g in golds for a in answers[:-1])
    result = best([result, *(x if links else at_most_unsure(x, links.reason) for x in earlier)])
    unknowns = _unknowns(gold)
    if len(unknowns) > 1 and _unknowns(answer) and unknowns != _unknowns(answer):
        return at_most_unsure(result, "the same value, but not given for the same unknowns")
    return result


def _unknowns(node: Node) -> set[Node]:
    """The a and b of a = b = 2."""
    operands = node.args[:-1] if isinstance(node, Relation) else ()
    return {operand for operand in operands if isinstance(operand, Symbol) and is_name(operand)}


def is_rounding(exact: Node, shown: Node, context: Context, to_whole: bool = False) -> bool:
    """Whether `shown` is `exact` cut to its digits, or with `to_whole` the nearest integer."""
    exact, shown = value_of(exact), value_of(shown)
    scale = 100 if isinstance(shown, Quantity) and shown.unit == PERCENT else 1
    if isinstance(exact, Quantity):
        if isinstance(shown, Quantity) and shown.unit != exact.unit:
            return False
        exact, scale = exact.value, 1
    shown = shown.value if isinstance(shown, Quantity) else shown
    if not isinstance(shown, Number) or (value := constant_value(exact, context.budget)) is None:
        return False
    value = value._replace(real=value.real * scale)
    if not shown.step:
        return to_whole and rounds_to(Number(shown.value, 1), value)
    # An irrational value is often worked out from rounded parts, such as 3.14 for π.
    return is_cut_from(shown, value) or bool(
        value.error and value.near(Value(shown.value), NEAR / 10)
    )


def _claims(node: Node) -> Iterator[Node]:
    """What a chain gives as its result: its last exact form, and the last rounding of that."""
    if not (isinstance(node, Relation) and is_chain(node)):
        yield node
        return
    name = node.args[0] if is_name(node.args[0]) else None
    last = len(node.args) - 1
    exact = node.signs.index("≈") if "≈" in node.signs else last
    if exact == last and has_decimal(node.args[last]) and not variables(node.args[last - 1]):
        exact -= 1  # 1/3 = 0.33 approximates too
    for place in sorted({max(exact, name is not None), last}):
        if variables(value := node.args[place]) <= variables(node.args[last]):
            yield Relation(("=",), (name, value)) if name else value


def _links(node: Node) -> Iterator[tuple[Node, str, Node]]:
    """The pairs that can be checked: each value, with the last before it in the same variables."""
    if not (isinstance(node, Relation) and is_chain(node)):
        return
    latest: dict[frozenset[str], Node] = {}
    for sign, value in zip(("=", *node.signs), node.args, strict=True):
        if not is_name(value):
            names = frozenset(variables(value))
            if names in latest:
                yield latest[names], sign, value
            latest[names] = value


def _link(left: Node, sign: str, right: Node, context: Context) -> Finding:
    context = replace(context, strict=False, rel_tol=None)
    finding = context.compare(left, right)
    if (
        finding
        or is_rounding(left, right, context, sign == "≈")
        or is_rounding(right, left, context)
    ):
        return same("the step holds")
    step = f"the step {brief(left)} {sign} {brief(right)}"
    if finding.refuted or (isinstance(left, Number) and isinstance(right, Number)):
        return differ(f"{step} does not hold")
    return unsure(f"{step} may not hold")
