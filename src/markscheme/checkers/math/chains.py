"""Chains of values said to be equal: `S = 9/2 = 4.5`, `√2 ≈ 1.41` or `15 = 16`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from markscheme.checkers.finding import Finding, at_most_unsure, best, differ, every, same, unsure
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.names import is_name, value_of
from markscheme.checkers.math.numeric.evaluate import Value, constant_value
from markscheme.checkers.math.rounding import NEAR, has_decimal, is_cut_from, rounds_to, terminates
from markscheme.parsers.math.show import brief
from markscheme.parsers.math.tree import (
    PERCENT,
    Node,
    Number,
    Quantity,
    Relation,
    Symbol,
    variables,
    without_unit,
)


def is_chain(node: Node) -> bool:
    """Whether this says that values are equal, and is not an equation to be solved."""
    if not (isinstance(node, Relation) and set(node.signs) <= {"=", "≈"}):
        return False
    return len(node.signs) > 1 or not (variables(node) or any(map(is_name, node.args)))


def compare_chains(gold: Node, answer: Node, context: Context) -> Finding:
    """Every link must hold, or one answer could offer several values, as `15 = 16` does."""
    links = every((_link(*link, context) for link in _links(answer)), "every step holds")
    if links.refuted:
        return links
    golds, answers = list(_claims(gold, answer)), list(_claims(answer, gold))
    trusted = answers if links else answers[-1:]
    result = best(compare_forms(g, trusted, context) for g in golds)
    if not (result or links):
        earlier = best(context.compare(g, answers[0]) for g in golds)
        result = best([result, at_most_unsure(earlier, links.reason)])
    unknowns = _unknowns(gold)
    if len(unknowns) > 1 and _unknowns(answer) and unknowns != _unknowns(answer):
        return at_most_unsure(result, "the same value, but not given for the same unknowns")
    return result


def compare_forms(gold: Node, forms: Sequence[Node], context: Context) -> Finding:
    """Compare with an answer that gives one value in several forms, some of them rounded.

    Only one form may be paid: the first that is not a decimal, or else the last. So 25/2 ≈ 12
    means 25/2, and 12.47 ≈ 12 means 12.
    """
    finding = best(context.compare(gold, form) for form in forms)
    if not finding or len(forms) == 1 or _are_equal(forms, context):
        return finding
    meant = next((form for form in forms if not _is_decimal(form, context)), forms[-1])
    if replace(context, strict=False).compare(gold, meant):
        return finding
    return unsure(f"the answer is {brief(meant)}, and the gold matches only another form of it")


def _is_decimal(node: Node, context: Context) -> bool:
    node = value_of(node)
    value = constant_value(without_unit(node), context.budget)
    return has_decimal(node) and value is not None and terminates(value)


def _are_equal(forms: Sequence[Node], context: Context) -> bool:
    """Whether no form is rounded from another, as with 90 min and 1.5 h."""
    exact = replace(context, strict=False, rel_tol=None)
    return all(exact.compare(a, b) and exact.compare(b, a) for a, b in pairwise(forms))


def _unknowns(node: Node) -> set[Node]:
    """The a and b of a = b = 2."""
    operands = node.args[:-1] if isinstance(node, Relation) else ()
    return {operand for operand in operands if isinstance(operand, Symbol) and is_name(operand)}


def is_rounding(exact: Node, shown: Node, context: Context, to_whole: bool = False) -> bool:
    """Whether `shown` is `exact` rounded or truncated. An integer counts only with `to_whole`."""
    exact, shown = value_of(exact), value_of(shown)
    scale = 100 if isinstance(shown, Quantity) and shown.unit == PERCENT else 1
    if isinstance(exact, Quantity):
        if isinstance(shown, Quantity) and shown.unit != exact.unit:
            return False
        exact, scale = exact.value, 1
    shown = without_unit(shown)
    if not isinstance(shown, Number) or (value := constant_value(exact, context.budget)) is None:
        return False
    value = value._replace(real=value.real * scale)
    if not shown.step:
        return to_whole and rounds_to(Number(shown.value, 1), value)
    # An irrational value is often worked out from rounded parts, such as 3.14 for π.
    if value.error and value.near(Value(shown.value), NEAR / 10):
        return True
    return is_cut_from(shown, value)


def _claims(node: Node, other: Node) -> Iterator[Node]:
    """The values that a chain offers: its last exact form, and the last rounding of that."""
    if not (isinstance(node, Relation) and is_chain(node)):
        yield node
        return
    # Beside an equation in the same letters, the head matters: 2x = 4 + 6 = 10 is not x = 10.
    head = node.args[0]
    solved = other.args[:-1] if isinstance(other, Relation) else ()
    letters = variables(head) - variables(node.args[-1])
    name = head if is_name(head) or any(letters & variables(x) for x in solved) else None
    last = len(node.args) - 1
    exact = node.signs.index("≈") if "≈" in node.signs else last
    if exact == last and has_decimal(node.args[last]) and not variables(node.args[last - 1]):
        exact -= 1  # 1/3 = 0.33 approximates too
    if name is not None:
        exact = max(exact, 1)  # the head is the name, not a value
    for place in sorted({exact, last}):
        if variables(value := node.args[place]) <= variables(node.args[last]):
            yield Relation(("=",), (name, value)) if name else value


def _links(node: Node) -> Iterator[tuple[Node, str, Node]]:
    """The links that can be checked: each value, and the latest earlier one in its variables."""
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
        or is_rounding(left, right, context, to_whole=sign == "≈")
        or is_rounding(right, left, context)
    ):
        return same("the step holds")
    step = f"the step {brief(left)} {sign} {brief(right)}"
    if finding.refuted or (isinstance(left, Number) and isinstance(right, Number)):
        return differ(f"{step} does not hold")
    return unsure(f"{step} may not hold")
