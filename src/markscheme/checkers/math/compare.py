"""Compare two trees: find the outermost form on either side, and apply its rule."""

from __future__ import annotations

from collections.abc import Callable

from markscheme.checkers.finding import (
    Finding,
    at_most_unsure,
    differ,
    every,
    never_refuted,
    same,
    unsure,
)
from markscheme.checkers.math import chains, families, listings, quantities, regions, relations
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.names import as_named, value_of
from markscheme.checkers.math.numeric.exact import NotNumericError
from markscheme.checkers.math.phrases import as_mathematics, compare_phrases
from markscheme.checkers.math.rewrite import (
    in_usual_notation,
    is_plain_fraction,
    scale_into_matrix,
    spread_signs,
)
from markscheme.checkers.math.scalars import compare_scalars
from markscheme.parsers.math.show import brief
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
    Text,
    variables,
)

Rule = Callable[[Node, Node, Context], Finding | None]


def compare(gold: Node, answer: Node, context: Context) -> Finding:
    """Compare a whole answer with a whole gold."""
    try:
        if gold != answer and all(map(families.is_periodic_family, (gold, answer))):
            return families.compare_families(gold, answer, context)
        return dispatch(gold, answer, context)
    except NotNumericError as error:
        return unsure(str(error))


def dispatch(gold: Node, answer: Node, context: Context) -> Finding:
    """Compare two trees, or two of their parts, by the first of `_RULES` that applies."""
    if gold == answer:
        return same("the same as the gold")
    match gold, answer:
        case Number(int(x), 0), Number(int(y), 0) if x != y:  # most wrong answers
            return differ(f"{brief(answer)} is not {brief(gold)}")
    if is_plain_fraction(gold) and is_plain_fraction(answer):  # no rule applies
        return compare_scalars(gold, answer, context)
    gold, answer = _disambiguate(gold, answer)
    gold, answer = _prepared(gold), _prepared(answer)
    for applies, rule in _RULES:
        if applies(gold) or applies(answer):
            finding = rule(gold, answer, context)
            if finding is not None:
                return finding
    return compare_scalars(gold, answer, context)


def _prepared(node: Node) -> Node:
    if isinstance(node, Number):
        return node
    node = in_usual_notation(node)
    if isinstance(node, Declared) or (isinstance(node, Apply) and node.op == "given"):
        return node
    return spread_signs(scale_into_matrix(as_mathematics(node)))


def _disambiguate(gold: Node, answer: Node) -> tuple[Node, Node]:
    """Pick readings of the same kind: `4 m` is a length against 400 cm, a product against 2m."""
    if not (isinstance(gold, Ambiguous) or isinstance(answer, Ambiguous)):
        return gold, answer
    if as_named(gold) or as_named(answer):
        return gold, answer
    golds, answers = (x.args if isinstance(x, Ambiguous) else (x,) for x in (gold, answer))
    pairs = [(g, a) for g in golds for a in answers]
    return next((pair for pair in pairs if _kind(pair[0]) == _kind(pair[1])), pairs[0])


def _kind(node: Node) -> object:
    if isinstance(node, Quantity | Clock | Listing):
        return type(node)
    return "formula" if variables(node) else "constant"


def _compare_conditional(gold: Node, answer: Node, context: Context) -> Finding:
    """A value with a condition on it: 2x for x > 0."""
    match gold, answer:
        case Apply("given", (value, condition)), Apply("given", (other_value, other_condition)):
            conditions = never_refuted(
                context.compare(condition, other_condition), "the conditions"
            )
            return every(
                [context.compare(value, other_value), conditions], "the same, on the same condition"
            )
        case Apply("given", (value, _)), _:
            finding = context.compare(value, answer)
        case _, Apply("given", (value, _)):
            finding = context.compare(gold, value)
    if finding.refuted and variables(value_of(value)):
        return unsure("the condition may define the letters")
    return at_most_unsure(finding, "a condition is on one side only")


def _compare_set_notation(gold: Node, answer: Node, context: Context) -> Finding:
    """Sets that `compare_regions` cannot turn into intervals, such as {x | x = kπ, k ∈ Z}."""
    match gold, answer:
        case Apply(op, parts), Apply(other_op, other_parts) if op == other_op:
            if op in ("union", "intersect"):
                finding = context.compare(Listing("set", parts), Listing("set", other_parts))
            else:
                finding = context.compare(Brackets("⟨⟩", parts), Brackets("⟨⟩", other_parts))
            return never_refuted(finding, "the sets are written differently")
    if not variables(gold) and not variables(answer) and Number in (type(gold), type(answer)):
        return differ("a set is not a number")
    return unsure("the sets cannot be put in one notation")


def _type(*kinds: type) -> Callable[[Node], bool]:
    return lambda node: isinstance(node, kinds)


def _op(*names: str) -> Callable[[Node], bool]:
    return lambda node: isinstance(node, Apply) and node.op in names


# Outermost forms first. A rule that returns None leaves the pair to the rules below it.
_RULES: tuple[tuple[Callable[[Node], bool], Rule], ...] = (
    (_type(Declared), families.compare_families),
    (relations.is_numbered, relations.compare_numbered),
    (_op("given"), _compare_conditional),
    (regions.names_a_region, regions.compare_regions),
    (_type(Listing), listings.compare_listings),
    (chains.is_chain, chains.compare_chains),
    (_op("congruent"), relations.compare_congruences),
    (_op("mod"), relations.compare_remainders),
    (_type(Relation), relations.compare_relations),
    (_type(Text), lambda gold, answer, _: compare_phrases(gold, answer)),
    (_op("union", "intersect", "minus", "such_that"), _compare_set_notation),
    (_op("compound"), quantities.compare_compounds),
    (_type(Quantity), quantities.compare_quantities),
    (_type(Brackets, Matrix), listings.compare_arrays),
    (_type(Clock), quantities.compare_clocks),
    (_op("ratio"), quantities.compare_ratios),
    (_type(Numeral), quantities.compare_numerals),
)
