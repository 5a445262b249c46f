"""Compare single values: constants, and expressions in variables."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise, permutations

from markscheme.checkers.finding import Finding, best, differ, same, unsure
from markscheme.checkers.math.context import Context
from markscheme.checkers.math.numeric.evaluate import constant_value, evaluate
from markscheme.checkers.math.numeric.exact import NotNumericError, TooLargeError, UndefinedError
from markscheme.checkers.math.numeric.sampling import STEPPED, Sample, constant_of, sample
from markscheme.checkers.math.rewrite import (
    canonical,
    is_plain_fraction,
    is_plain_number,
    logs_in_base_ten,
    needs_calculus,
    signed_infinity,
    with_cases_reversed,
)
from markscheme.checkers.math.rounding import NEAR, compare_unequal, has_decimal
from markscheme.limits import MAX_WORKER_TASKS, LimitError
from markscheme.parsers.math.show import brief
from markscheme.parsers.math.tree import (
    IMAGINARY,
    INTEGER_NAMES,
    ONE,
    PI,
    Apply,
    Node,
    Number,
    Relation,
    Symbol,
    apply,
    operators,
    substitute,
    subtract,
    variables,
    walk,
)

_INTEGRATION_CONSTANTS = ("C", "c", "K", "C_1", "C_0")
_INTEGRATION_VARIABLES = frozenset("xtuθ")
_COORDINATES = frozenset("xy")
_IMAGINARY_NAMES = ({"j"}, {"I"})  # as engineers and Python, and SymPy, write it
_REDUCED_PLANCK = {"ħ": apply("div", Symbol("h"), apply("mul", Number(2), PI))}
_MAX_RENAMED = 3


def compare_scalars(gold: Node, answer: Node, context: Context) -> Finding:
    finding = _compare_as_written(gold, answer, context)
    if finding.refuted and (bare := _without_abbreviations(gold, answer)):
        if not _compare_as_written(*bare, replace(context, strict=False)).refuted:
            return unsure("equal if some of the letters are a unit or a name")
    return finding


def _compare_as_written(gold: Node, answer: Node, context: Context) -> Finding:
    if context.strict and is_plain_number(gold) and not _is_finished(answer, gold):
        return differ("the gold is a plain number, and strict marking needs the arithmetic done")
    if is_plain_fraction(gold) and is_plain_fraction(answer):
        return _compare_constants(gold, answer, context)
    if needs_calculus(gold) or needs_calculus(answer):
        return _compare_after_calculus(gold, answer, context)
    if signed_infinity(gold) or signed_infinity(answer):
        if signed_infinity(gold) == signed_infinity(answer):
            return same("the same infinity")
        return differ(f"{brief(answer)} is not {brief(gold)}")
    try:
        finding = _compare_values(gold, answer, context)
        if not finding and (pair := logs_in_base_ten(gold, answer)):
            return best([finding, _compare_values(*pair, context)])
        return finding
    except NotNumericError as error:
        return same("the same terms") if _alike(gold, answer, context) else unsure(str(error))
    except TooLargeError:
        if _alike(gold, answer, context):
            return same("the same terms, though too large to compute")
        raise


def _is_finished(answer: Node, gold: Node) -> bool:
    """A plain number, and no fraction where the gold is whole: 782/2 only restates 391."""
    if not is_plain_number(answer):
        return False
    whole = isinstance(gold, Number) and gold.value % 1 == 0
    return "div" not in operators(answer) or not (whole or has_decimal(answer))


def _alike(gold: Node, answer: Node, context: Context) -> bool:
    """Whether the two are the same once constants are folded and terms sorted."""
    return canonical(gold, context.budget) == canonical(answer, context.budget)


def _compare_after_calculus(gold: Node, answer: Node, context: Context) -> Finding:
    gold_form, answer_form = (_closed_form(node, context) for node in (gold, answer))
    if gold_form is None or answer_form is None:
        return unsure("SymPy found no closed form that can be trusted")
    return context.compare(gold_form, answer_form)


def _closed_form(node: Node, context: Context) -> Node | None:
    from markscheme.checkers.math.symbolic import closed_form

    if not needs_calculus(node):
        return node
    if node not in context.closed_forms:
        if len(context.closed_forms) == MAX_WORKER_TASKS:
            raise LimitError(
                f"more integrals, sums and limits than the limit of {MAX_WORKER_TASKS}"
            )
        context.closed_forms[node] = closed_form(node)
    return context.closed_forms[node]


def _compare_values(gold: Node, answer: Node, context: Context) -> Finding:
    gold_names, answer_names = variables(gold), variables(answer)
    if not gold_names and answer_names in _IMAGINARY_NAMES and IMAGINARY in walk(gold):
        answer, answer_names = substitute(answer, {answer_names.pop(): IMAGINARY}), set()
    if "ħ" in gold_names | answer_names and "h" in gold_names | answer_names:
        gold, answer = substitute(gold, _REDUCED_PLANCK), substitute(answer, _REDUCED_PLANCK)
        gold_names, answer_names = variables(gold), variables(answer)
    if not gold_names and not answer_names:
        return _compare_constants(gold, answer, context)
    if _same_letters(gold, answer):
        return unsure("the same letters in another order: equal as a product, but not as a name")
    if gold_names == answer_names and _alike(gold, answer, context):
        return same("the same terms")
    finding = _compare_functions(gold, answer, context)
    if finding and "cases" in operators(gold, answer):
        if not _compare_functions(with_cases_reversed(gold), with_cases_reversed(answer), context):
            return unsure("equal only if the first of two overlapping cases is meant")
    if not finding and (shifted := _compare_antiderivatives(gold, answer, context)) is not None:
        finding = shifted
    if finding.refuted and _renaming_matches(gold, answer, context):
        return unsure("equal if the variables are renamed")
    if finding.refuted and "call" in operators(gold, answer) and gold_names != answer_names:
        return unsure("it depends on a function that only the question defines")
    return finding


def _without_abbreviations(gold: Node, answer: Node) -> tuple[Node, Node] | None:
    """Drop letters that may be an unknown unit, as in 12 ppm, where the other side is constant."""

    def stripped(node: Node, other: Node) -> Node:
        if not (isinstance(node, Apply) and node.op in ("mul", "div")) or variables(other):
            return node
        runs = (part for part in walk(node) if isinstance(part, Apply) and part.op == "run")
        if all(variables(run) & _COORDINATES for run in runs):
            return node
        return substitute(node, dict.fromkeys(variables(node) | {"i", "e"}, ONE))

    pair = stripped(gold, answer), stripped(answer, gold)
    return None if pair == (gold, answer) else pair


def _compare_constants(gold: Node, answer: Node, context: Context) -> Finding:
    try:
        expected, given = evaluate([gold, answer], {}, context.budget)
    except UndefinedError as error:
        try:
            evaluate([gold], {}, context.budget)
        except UndefinedError:
            return unsure(f"the gold has no value: {error}")
        return differ(f"the answer has no value: {error}")
    if expected.equals(given):
        return same("equal values")
    return compare_unequal(gold, answer, expected, given, context.rel_tol)


def _compare_functions(gold: Node, answer: Node, context: Context) -> Finding:
    tolerance = NEAR if context.rel_tol is None else context.rel_tol

    def refuted(latest: Sample) -> bool:
        expected, given = latest.values
        close = expected.equals(given) or expected.near(given, tolerance or NEAR)
        return latest.family == "integer" and not close

    taken, domains_differ, has_gaps, untested = sample([gold, answer], context.budget, refuted)
    if not taken:
        return unsure("no points were found at which both have a value")
    used = operators(gold, answer)
    apart = [found for found in taken if not found.agrees()]
    whole = variables(gold) | variables(answer) <= INTEGER_NAMES
    if has_gaps and whole:
        return differ("only one side has a value on a whole class of integers")
    if (has_gaps or untested) and not _any_on("integer", apart):
        return unsure("no integer tells them apart, but there are points that may")
    if not apart:
        if domains_differ and used & {"abs", "cases"}:
            return unsure("equal where both are defined, but their domains differ")
        if "cases" in used and _differ_on_a_boundary(gold, answer, context):
            return differ("the cases give different values on a boundary")
        return same("equal at every sampled point")
    if has_decimal(gold) or has_decimal(answer):
        if all(found.values[0].near(found.values[1], tolerance) for found in apart):
            decided = context.rel_tol is not None
            return same("within the relative tolerance") if decided else unsure("within 1%")
    if _agree_on("integer", taken, apart):
        stepped = operators(gold) & STEPPED and operators(answer) & STEPPED
        if stepped and whole:
            return same("equal at every sampled integer")
        return unsure("equal for positive integers, but not for all values")
    if _agree_on("positive", taken, apart) and not _any_on("integer", apart):
        return unsure("equal for positive values, but not for all")
    return differ(f"{brief(answer)} and {brief(gold)} take different values")


def _differ_on_a_boundary(gold: Node, answer: Node, context: Context) -> bool:
    """Sampled points are rational, so they cannot tell x < π from x ≤ π."""
    pairs = []
    for part in (*walk(gold), *walk(answer)):
        if isinstance(part, Relation):
            for left, right in pairwise(part.args):
                pairs += [(left, right), (right, left)]
    for letter, end in dict.fromkeys(pairs):
        if isinstance(letter, Symbol) and variables(letter) and _is_irrational(end, context):
            sides = [substitute(node, {letter.name: end}) for node in (gold, answer)]
            taken = sample(sides, context.budget, lambda _: False).taken
            if not all(found.agrees() for found in taken):
                return True
    return False


def _is_irrational(node: Node, context: Context) -> bool:
    value = constant_value(node, context.budget)
    return value is not None and bool(value.error)


def _agree_on(family: str, taken: list[Sample], apart: list[Sample]) -> bool:
    return _any_on(family, taken) and not _any_on(family, apart)


def _any_on(family: str, samples: list[Sample]) -> bool:
    return any(found.family == family for found in samples)


def _compare_antiderivatives(gold: Node, answer: Node, context: Context) -> Finding | None:
    """With "+ C" on both sides, any constant may lie between them."""
    gold_body, answer_body = _without_constant(gold), _without_constant(answer)
    if gold_body is None and answer_body is None:
        return None
    if constant_of(subtract(gold_body or gold, answer_body or answer), context.budget) is None:
        return None
    if gold_body is None or answer_body is None:
        return unsure("the constant of integration is on one side only")
    return same("the same up to the constant of integration")


def _without_constant(node: Node) -> Node | None:
    if not (isinstance(node, Apply) and node.op == "add"):
        return None
    for name in _INTEGRATION_CONSTANTS:
        rest = apply("add", Number(0), *(term for term in node.args if term != Symbol(name)))
        others = variables(rest)
        if Symbol(name) in node.args and others and name not in others:
            # In a + b + c and A + B + C, it is one more variable.
            if others <= _INTEGRATION_VARIABLES or (name == "C" and all(map(str.islower, others))):
                return rest
    return None


def _renaming_matches(gold: Node, answer: Node, context: Context) -> bool:
    missing = sorted(variables(gold) - variables(answer))
    extra = sorted(variables(answer) - variables(gold))
    if not 0 < len(extra) == len(missing) <= _MAX_RENAMED:
        return False
    renamings = (
        dict(zip(extra, map(Symbol, order), strict=True)) for order in permutations(missing)
    )
    return any(_compare_functions(gold, substitute(answer, new), context) for new in renamings)


def _same_letters(gold: Node, answer: Node) -> bool:
    """AB and BA may be matrices, and "god" is not "dog"; ab and ba are only a product."""
    match gold, answer:
        case Apply("run", first), Apply("run", second) if first != second:
            spelled = brief(gold).replace("*", "")
            return set(first) == set(second) and (len(first) > 2 or spelled.isupper())
    return False
