"""Equations, inequalities, congruences and chains of equal values."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from markscheme.checkers.finding import (
    Finding,
    at_most_unsure,
    best,
    differ,
    every,
    never_refuted,
    same,
    unsure,
)
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.matching import match_unordered
from markscheme.checkers.math.names import as_named, is_name, rebind, same_name
from markscheme.checkers.math.numeric.evaluate import Value, constant_value
from markscheme.checkers.math.numeric.exact import NotNumericError
from markscheme.checkers.math.numeric.sampling import constant_of, is_rational_function
from markscheme.checkers.math.regions import FLIPPED
from markscheme.checkers.math.rounding import NEAR, has_decimal, is_cut_from, rounds_to
from markscheme.parsers.math.show import brief
from markscheme.parsers.math.tree import (
    Apply,
    Node,
    Number,
    Quantity,
    Relation,
    apply,
    subtract,
    variables,
    walk,
)


def is_chain(node: Node) -> bool:
    """`S = 9/2 = 4.5` or `15 = 16`: values said to be equal, not an equation to be solved."""
    if not (isinstance(node, Relation) and set(node.signs) <= {"=", "≈"}):
        return False
    return len(node.signs) > 1 or not (variables(node) or any(map(is_name, node.args)))


def compare_chains(gold: Node, answer: Node, context: Context) -> Finding:
    if is_chain(answer):
        assert isinstance(answer, Relation)
        for sign, (left, right) in zip(answer.signs, pairwise(answer.args), strict=True):
            if not _link_holds(left, sign, right, replace(context, strict=False)):
                return differ(f"the step {brief(left)} {sign} {brief(right)} does not hold")
    return best(context.compare(g, a) for g in _claims(gold) for a in _claims(answer))


def _claims(node: Node) -> Iterator[Node]:
    """What a chain gives as its result: its last exact form, and the approximations after that."""
    if not is_chain(node):
        yield node
        return
    assert isinstance(node, Relation)
    name = node.args[0] if is_name(node.args[0]) else None
    last = len(node.args) - 1
    first = node.signs.index("≈") if "≈" in node.signs else last
    if first == last and has_decimal(node.args[last]) and not variables(node.args[last - 1]):
        first -= 1  # 1/3 = 0.33 approximates too
    for value in node.args[max(first, name is not None) :]:
        if variables(value) <= variables(node.args[last]):
            yield Relation(("=",), (name, value)) if name else value


def _link_holds(left: Node, sign: str, right: Node, context: Context) -> bool:
    """False only for a link that can be checked and fails."""
    if variables(left) != variables(right) or is_name(left) or is_name(right):
        return True
    if not context.compare(left, right).refuted:
        return True
    exact, shown = (x.value if isinstance(x, Quantity) else x for x in (left, right))
    if not isinstance(shown, Number) or (value := constant_value(exact, context.budget)) is None:
        return False
    if sign == "≈" and not shown.step:  # to the nearest whole number
        return rounds_to(Number(shown.value, 1), value)
    return sign == "≈" and (is_cut_from(shown, value) or value.near(Value(shown.value), NEAR / 10))


def compare_relations(gold: Node, answer: Node, context: Context) -> Finding:
    gold_named, answer_named = as_named(gold), as_named(answer)
    if gold_named and answer_named:
        answer_named = rebind(answer_named, like=gold_named)
        finding = context.compare(gold_named.value, answer_named.value)
        if same_name(gold_named.name, answer_named.name):
            return finding
        if not variables(gold_named.name) & variables(answer_named.value):
            names = f"{brief(answer_named.name)}, not {brief(gold_named.name)}"
            return at_most_unsure(finding, f"the same value, but given for {names}")
    if isinstance(gold, Relation) and isinstance(answer, Relation):
        return _compare_statements(gold, answer, context)
    if gold_named or answer_named:
        return context.compare(
            gold_named.value if gold_named else gold, answer_named.value if answer_named else answer
        )
    if variables(gold) and variables(answer):
        return unsure("one side is a relation and the other an expression")
    return differ("a relation is not a value")


def _compare_statements(gold: Relation, answer: Relation, context: Context) -> Finding:
    if not set(gold.signs + answer.signs) <= FLIPPED.keys():
        if gold.signs != answer.signs:
            return unsure("the relations are of different kinds")
        parts = every(map(context.compare, gold.args, answer.args), "the same statement")
        return never_refuted(parts, "the statements may or may not be equivalent")
    finding = match_unordered(
        _links(gold), _links(answer), lambda first, second: _compare_links(first, second, context)
    )
    if len(gold.signs) != len(answer.signs):
        return never_refuted(finding, "the statements may or may not be equivalent")
    return finding


def _links(relation: Relation) -> list[Node]:
    """Each link on its own, with > turned into <."""
    return [
        Relation((FLIPPED[sign],), pair[::-1]) if sign in ">≥" else Relation((sign,), pair)
        for sign, pair in zip(relation.signs, pairwise(relation.args), strict=True)
    ]


def _compare_links(gold: Node, answer: Node, context: Context) -> Finding:
    """Equations are equal up to any factor, and inequalities up to a positive one."""
    assert isinstance(gold, Relation)
    assert isinstance(answer, Relation)
    if gold.signs != answer.signs:
        return differ(f"the sign is {answer.signs[0]}, not {gold.signs[0]}")
    if every(map(context.compare, gold.args, answer.args), ""):
        return same("both sides match")
    expected, given = subtract(*gold.args), subtract(*answer.args)
    if not variables(gold) or not variables(answer):
        return unsure("a statement with no variable in it")
    try:
        factor = constant_of(apply("div", given, expected), context.budget)
    except NotNumericError as error:
        return unsure(str(error))
    if factor is not None and (factor.real or factor.imag):
        if gold.signs[0] in "=≠" or (factor.real > 0 and not factor.imag):
            return same("the same relation, scaled")
        return differ("the inequality points the other way")
    polynomial = all(map(_is_polynomial, (expected, given)))
    if polynomial and variables(gold) == variables(answer) and gold.signs[0] == "=":
        if not (has_decimal(gold) or has_decimal(answer)):
            return differ("neither equation is a multiple of the other")
    return unsure("the relations are not multiples of each other, but may be equivalent")


def _is_polynomial(node: Node) -> bool:
    divisors = (part.args[1] for part in walk(node) if isinstance(part, Apply) and part.op == "div")
    return is_rational_function(node) and not any(map(variables, divisors))


def compare_congruences(gold: Node, answer: Node, context: Context) -> Finding:
    """x ≡ 4 (mod 9), also written 4 mod 9."""
    expected, given = _residue_class(gold), _residue_class(answer)
    if expected is None or given is None:
        return unsure("a congruence against another kind of value")
    (subject, residue, modulus), (other_subject, other_residue, other_modulus) = expected, given
    moduli = context.compare(modulus, other_modulus)
    if not moduli:
        return moduli
    steps = constant_of(apply("div", subtract(residue, other_residue), modulus), context.budget)
    if steps is None:
        return unsure("the residues cannot be compared")
    if not steps.equals(Value(round(steps.real))):
        return differ("the residues differ")
    if subject and other_subject and subject != other_subject:
        return unsure("the same residue, but for another variable")
    return same("the same residue class")


def _residue_class(node: Node) -> tuple[Node | None, Node, Node] | None:
    match node:
        case Apply("congruent", (subject, residue, modulus)):
            return subject, residue, modulus
        case Apply("mod", (residue, modulus)):
            return None, residue, modulus
    return None
