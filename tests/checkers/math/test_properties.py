"""Seeded properties. Expressions are built here, and valued by plain Python as the reference."""

import operator
from fractions import Fraction

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from markscheme import Status, Verdict, verify_math

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

SPELLINGS = {
    "latex": {
        "+": r"\left({} + {}\right)",
        "-": r"\left({} - {}\right)",
        "*": r"\left({} \cdot {}\right)",
        "/": r"\frac{{{}}}{{{}}}",
        "square": "({})^{{2}}",
    },
    "terse latex": {
        "+": "({}+{})",
        "-": "({}-{})",
        "*": "(({})({}))",
        "/": r"{{{} \over {}}}",
        "square": "({})^2",
    },
    "python": {
        "+": "({} + {})",
        "-": "({} - {})",
        "*": "({}*{})",
        "/": "({}/{})",
        "square": "(({})**2)",
    },
    "unicode": {
        "+": "（{}＋{}）",
        "-": "({} − {})",
        "*": "({} × {})",
        "/": "({} ÷ {})",
        "square": "(({})²)",
    },
}
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
OPERATIONS["square"] = lambda x: x * x
POINT = {"x": Fraction(17, 7), "y": Fraction(-31, 11)}

REWRITINGS = [
    lambda a, b: (("+", a, b), ("+", b, a)),
    lambda a, b: (("-", a, b), ("-", 0, ("-", b, a))),
    lambda a, b: (("*", a, ("+", b, 3)), ("+", ("*", 3, a), ("*", b, a))),
    lambda a, b: (("*", ("+", a, b), ("-", a, b)), ("-", ("square", a), ("square", b))),
    lambda a, b: (("+", ("/", a, 2), ("/", b, 3)), ("/", ("+", ("*", 3, a), ("*", 2, b)), 6)),
]
PERTURBATIONS = [
    lambda a: ("+", a, 1),
    lambda a: ("+", a, ("/", 1, 10**40)),
    lambda a: ("-", 0, a),
    lambda a: ("*", a, ("/", 1_000_001, 1_000_000)),
    lambda a: ("square", a),
]
FUNCTIONS = ["{}", r"\sqrt{{2}} + {}", r"\pi \cdot {}", r"\arctan({})"]

PIECES = r"""
\boxed{ } { ( ) [ ] \{ \} | $ \frac \sqrt ^ _ ! ' , . : = < \le \approx \pm + - / * % ° x y C e i
\pi \infty 0 1 25 3.5 1e9 \text{ or and not cm m/s \sin \log \binom \sum_{k=1}^ \cup \in \\ &
\begin{pmatrix} \end{pmatrix} \begin{cases} \end{cases} \dots \overline \pmod <answer> </answer>
</think> Answer: #### "answer": is The for pm two half ² √ ½ 答案是 万
"""


def trees(leaves):
    def grown(smaller):
        binary = st.tuples(st.sampled_from("+-*/"), smaller, smaller)
        return binary | st.tuples(st.just("square"), smaller)

    return st.recursive(leaves, grown, max_leaves=6)


constants = trees(st.integers(1, 99))
formulas = trees(st.integers(1, 99) | st.sampled_from("xy"))
styles = st.sampled_from(list(SPELLINGS))
fragments = st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]), max_size=14).map("".join)


def spell(tree, style="latex"):
    if not isinstance(tree, tuple):
        return str(tree)
    return SPELLINGS[style][tree[0]].format(*(spell(part, style) for part in tree[1:]))


def value(tree):
    """The value at one point. Examples that divide by zero there are dropped."""
    if not isinstance(tree, tuple):
        return Fraction(POINT.get(tree, tree))
    operands = [value(part) for part in tree[1:]]
    assume(tree[0] != "/" or operands[1])
    return OPERATIONS[tree[0]](*operands)


def check(gold, answer):
    return verify_math(rf"\boxed{{{answer}}}", gold=gold)


@settings(seeded, max_examples=250)
@given(constants, styles)
def test_every_spelling_of_a_constant_reads_as_its_value(tree, style):
    assert check(value(tree), spell(tree, style))


@settings(seeded, max_examples=250)
@given(formulas, styles, styles)
def test_every_spelling_of_a_formula_equals_every_other(tree, style, other):
    value(tree)
    assert check(spell(tree, style), spell(tree, other))


@settings(seeded, max_examples=200)
@given(formulas, formulas, st.sampled_from(REWRITINGS), st.sampled_from(FUNCTIONS), styles)
def test_an_expression_equals_its_rewritings(a, b, rewrite, function, style):
    before, after = rewrite(a, b)
    assert value(before) == value(after)
    assert check(function.format(spell(before)), function.format(spell(after, style)))


@settings(seeded, max_examples=200)
@given(formulas, st.sampled_from(PERTURBATIONS), st.sampled_from(FUNCTIONS), styles)
def test_an_expression_differs_from_its_perturbations(tree, perturb, function, style):
    assume(value(tree) != value(changed := perturb(tree)))
    verdict = check(function.format(spell(tree)), function.format(spell(changed, style)))
    assert verdict.status is Status.INCORRECT


@settings(seeded, max_examples=150)
@given(st.lists(st.integers(1000, 1030), min_size=2, max_size=4, unique=True), st.data())
def test_no_answer_matches_two_neighbouring_golds(hundredths, data):
    guesses = [f"{n / 100:.2f}" for n in hundredths]
    joiner = data.draw(st.sampled_from([", ", " or ", " = ", r" \approx ", r"} \boxed{"]))
    assert not any(check(gold, joiner.join(guesses)) for gold in guesses)


@settings(seeded, max_examples=600)
@given(fragments | st.text(max_size=40), fragments, st.booleans(), st.booleans())
def test_any_text_gives_a_verdict(text, gold, boxed, strict):
    response = rf"\boxed{{{text}}}" if boxed else text
    assert isinstance(verify_math(response, gold=gold, strict=strict), Verdict)
