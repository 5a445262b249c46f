"""Equations, inequalities and congruences."""

from __future__ import annotations

from functools import partial
from itertools import pairwise

from markscheme.checkers.finding import (
    Finding,
    at_most_unsure,
    differ,
    every,
    never_refuted,
    same,
    unsure,
)
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.matching import match_unordered
from markscheme.checkers.math.names import (
    as_named,
    in_order_of,
    is_change,
    rebind,
    same_name,
    value_of,
)
from markscheme.checkers.math.numeric.exact import NotNumericError
from markscheme.checkers.math.numeric.sampling import constant_of, is_rational_function
from markscheme.checkers.math.phrases import compare_phrases
from markscheme.checkers.math.regions import FLIPPED, names_a_region
from markscheme.checkers.math.rewrite import is_plain_number
from markscheme.checkers.math.rounding import has_decimal
from markscheme.parsers.math.labels import is_part_number
from markscheme.parsers.math.show import brief
from markscheme.parsers.math.tree import (
    Apply,
    Brackets,
    Node,
    Relation,
    Text,
    apply,
    subtract,
    variables,
    walk,
)


def compare_relations(gold: Node, answer: Node, context: Context) -> Finding:
    gold_named, answer_named = as_named(gold), as_named(answer)
    if gold_named and answer_named:
        answer_named = in_order_of(rebind(answer_named, like=gold_named), like=gold_named)
        finding = context.compare(gold_named.value, answer_named.value)
        if same_name(gold_named.name, answer_named.name):
            return finding
        if not variables(gold_named.name) & variables(answer_named.value):
            names = f"{brief(answer_named.name)}, not {brief(gold_named.name)}"
            return at_most_unsure(finding, f"the same value, but given for {names}")
    if isinstance(gold, Relation) and isinstance(answer, Relation):
        if context.strict and gold_named and is_plain_number(gold_named.value):
            return differ("the gold is solved, and strict marking needs the solving done")
        return _compare_statements(gold, answer, context)
    if gold_named or answer_named:
        finding = context.compare(value_of(gold), value_of(answer))
        ordered = _alphabetical(gold), _alphabetical(answer)
        reordered = ordered != (value_of(gold), value_of(answer))
        if finding.refuted and reordered and context.compare(*ordered):
            return unsure("equal if the side without names has its parts in alphabetical order")
        return finding
    match gold, answer:
        case (Relation(("=",), (name, value)), _) if _only_labels(name, value, answer):
            return context.compare(value, answer)
        case (_, Relation(("=",), (name, value))) if _only_labels(name, value, gold):
            return context.compare(gold, value)
    if Text in (type(gold), type(answer)):
        return compare_phrases(gold, answer)
    if variables(gold) and variables(answer):
        return unsure("one side is a relation and the other an expression")
    other = answer if isinstance(gold, Relation) else gold
    if isinstance(other, Brackets) or names_a_region(other):
        return unsure("the relation would have to be solved first")
    return differ("a relation is not a value")


def _alphabetical(node: Node) -> Node:
    """The value of (q, p) = (7, 2) as (2, 7)."""
    named = as_named(node)
    if named is None or not isinstance(named.name, Brackets):
        return value_of(node)
    names = Brackets(named.name.ends, tuple(sorted(named.name.args, key=brief)))
    return in_order_of(named, like=named._replace(name=names)).value


def _only_labels(name: Node, value: Node, other: Node) -> bool:
    """Whether the left of E_3 - E_1 = 2V is only a label: its letters appear nowhere else."""
    return is_change(name) and not variables(name) & (variables(value) | variables(other))


def is_numbered(node: Node) -> bool:
    """Whether this is the answer to one part of a question: (b) 7."""
    return isinstance(node, Relation) and is_part_number(node.args[0])


def compare_numbered(gold: Node, answer: Node, context: Context) -> Finding | None:
    """Ignore a part's number, the (b) of `(b) 7`, if only one side has one."""
    if is_numbered(gold) and is_numbered(answer):
        return None
    return context.compare(*(value_of(x) if is_numbered(x) else x for x in (gold, answer)))


def _compare_statements(gold: Relation, answer: Relation, context: Context) -> Finding:
    if not set(gold.signs + answer.signs) <= FLIPPED.keys():
        if gold.signs != answer.signs:
            return unsure("the relations are of different kinds")
        parts = every(map(context.compare, gold.args, answer.args), "the same statement")
        return never_refuted(parts, "the statements may or may not be equivalent")
    finding = match_unordered(
        _links(gold), _links(answer), context, partial(_compare_links, context=context)
    )
    if len(gold.signs) != len(answer.signs):
        return never_refuted(finding, "the statements may or may not be equivalent")
    return finding


def _links(relation: Relation) -> list[Node]:
    """Each link on its own, with > turned into <."""
    links: list[Node] = []
    for sign, (left, right) in zip(relation.signs, pairwise(relation.args), strict=True):
        if sign in ">≥":
            links.append(Relation((FLIPPED[sign],), (right, left)))
        else:
            links.append(Relation((sign,), (left, right)))
    return links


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
    if not steps.is_integer():
        return differ("the residues differ")
    if subject and other_subject and subject != other_subject:
        return unsure("the same residue, but for another variable")
    return same("the same residue class")


def compare_remainders(gold: Node, answer: Node, context: Context) -> Finding | None:
    """4 mod 9 against 4 mod 7 is two classes. Against anything else, it is the number 4."""
    both = _residue_class(gold) and _residue_class(answer)
    constant = not (variables(gold) or variables(answer))
    return compare_congruences(gold, answer, context) if both and constant else None


def _residue_class(node: Node) -> tuple[Node | None, Node, Node] | None:
    match node:
        case Apply("congruent", (subject, residue, modulus)):
            return subject, residue, modulus
        case Apply("mod", (residue, modulus)):
            return None, residue, modulus
    return None
