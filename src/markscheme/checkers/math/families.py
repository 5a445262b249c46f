"""Families of solutions, such as π/3 + kπ. The parameter may have any name: kπ equals nπ."""

from __future__ import annotations

from markscheme.checkers.finding import Finding, at_most_unsure, same, unsure
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.names import value_of
from markscheme.checkers.math.numeric.evaluate import Value, constant_value
from markscheme.checkers.math.numeric.exact import NotNumericError
from markscheme.checkers.math.numeric.sampling import constant_of
from markscheme.parsers.math.tree import (
    DEGREE,
    INTEGER_NAMES,
    ONE,
    PI,
    ZERO,
    Declared,
    Listing,
    Node,
    Number,
    Quantity,
    Symbol,
    apply,
    substitute,
    subtract,
    variables,
    walk,
)

_INTEGERS = frozenset({"integer"})


def is_periodic_family(node: Node) -> bool:
    """An angle in k, n or m, which is a family even without "for any integer k"."""
    if isinstance(node, Number):
        return False
    names = _free(node)
    if len(names) != 1 or not names <= INTEGER_NAMES:
        return False
    return any(x == PI or (isinstance(x, Quantity) and x.unit == DEGREE) for x in walk(node))


def compare_families(gold: Node, answer: Node, context: Context) -> Finding:
    declared = [node for node in (gold, answer) if isinstance(node, Declared)]
    gold, answer = (node.value if isinstance(node, Declared) else node for node in (gold, answer))
    parameters = (
        frozenset().union(*(node.names for node in declared)) if declared else INTEGER_NAMES
    )
    own, wanted = sorted(_free(answer) - _free(gold)), sorted(_free(gold) - _free(answer))
    if len(own) == len(wanted) and (parameters >= set(own) or parameters >= set(wanted)):
        answer = substitute(answer, dict(zip(own, map(Symbol, wanted), strict=True)))
    finding = context.compare(gold, answer)
    domains = {node.domain for node in declared if node.domain}
    if len(declared) < 2 and is_periodic_family(gold) and domains:
        domains.add(_INTEGERS)
    if len(domains) > 1:
        return at_most_unsure(finding, "the same form, but over different domains")
    over_integers = domains == {_INTEGERS} or (not domains and is_periodic_family(gold))
    if not finding and over_integers and _same_progression(gold, answer, context):
        if not declared and _same_progression(gold, _through_zero(gold), context):
            return unsure("the same family, unless the letter counts something, as in (n - 2)π")
        return same("the same family, counted from another start")
    return finding


def _free(node: Node) -> set[str]:
    if isinstance(node, Listing):
        return set().union(*map(_free, node.args))
    return variables(value_of(node))


def _through_zero(family: Node) -> Node:
    """a + bk without its a."""
    value = value_of(family)
    return subtract(value, substitute(value, dict.fromkeys(variables(value), ZERO)))


def _same_progression(gold: Node, answer: Node, context: Context) -> bool:
    """a + bk and c + dk are the same set when d is ±b and c - a is a multiple of b."""
    gold, answer = value_of(gold), value_of(answer)
    if len(names := variables(gold)) != 1 or variables(answer) != names:
        return False
    (k,) = names
    start = substitute(gold, {k: ZERO})
    step = subtract(substitute(gold, {k: ONE}), start)

    def steps_from_start(node: Node, sign: str) -> Value | None:
        """(node - start)/step ± k, if that is constant. `sign` is "add" or "neg"."""
        offset = apply("add", apply("div", subtract(node, start), step), apply(sign, Symbol(k)))
        return constant_of(offset, context.budget)

    try:
        if constant_value(step, context.budget) is None or steps_from_start(gold, "neg") is None:
            return False  # the gold is not linear in k
        offsets = (steps_from_start(answer, sign) for sign in ("neg", "add"))
        return any(x is not None and x.is_integer() for x in offsets)
    except NotNumericError:
        return False
