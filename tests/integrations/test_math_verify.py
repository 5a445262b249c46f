import pickle

import pytest
import sympy
from latex2sympy2_extended import NormalizationConfig

from markscheme.integrations.math_verify import (
    ExprExtractionConfig,
    LatexExtractionConfig,
    LatexNormalizationConfig,
    StringExtractionConfig,
    parse,
    verify,
)


@pytest.mark.parametrize(
    ("gold", "response", "expected"),
    [
        (r"$\frac{1}{4}$", r"So it is \boxed{0.25}.", True),
        (r"${1, 3} \cup {2}$", "${3, 2, 1}$", True),
        ("42", "With 6 trays of 7, there are 42 buns.", True),
        ("$2^{-99}$", r"\boxed{2^{-100}}", False),
        ("42", "I give up.", False),
    ],
)
def test_the_usual_calls(gold, response, expected):
    assert verify(parse(gold), pickle.loads(pickle.dumps(parse(response)))) is expected


def test_sympy_objects_and_plain_text():
    assert verify(sympy.sqrt(8), parse(r"$2\sqrt2$"))
    assert verify("1/2", "0.5")


def test_options_that_are_honoured():
    assert parse("It is 7.", [ExprExtractionConfig()]) == ["7"]
    assert parse("It is 7.", [LatexExtractionConfig()]) == []
    assert parse("It is $7$.", [LatexExtractionConfig(try_extract_without_anchor=False)]) == []
    assert parse(
        r"\boxed{7}. Final answer: 8", [LatexExtractionConfig(boxed_match_priority=0)]
    ) == ["7"]
    assert parse(r"\boxed{\text{no idea}}", fallback_mode="no_fallback") == []
    letters = [StringExtractionConfig()]
    assert verify(parse("C", letters), parse("The answer is (C).", letters))


@pytest.mark.parametrize(
    "options",
    [{"float_rounding": 2}, {"strict": False}, {"numeric_precision": 5}, {"timeout_seconds": 1}],
)
def test_options_that_are_not_raise(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}.*cannot be honoured"):
        verify("1", "1", **options)


@pytest.mark.parametrize("options", [{}, {"units": True, "boxed": "last"}])
def test_normalization_that_is_not_honoured_raises(options):
    with pytest.raises(ValueError, match=r"normalization_config\..*cannot be honoured"):
        LatexExtractionConfig(normalization_config=LatexNormalizationConfig(**options))


@pytest.mark.parametrize("answer", ["1 < x < 2", "(1, 2)"])
@pytest.mark.parametrize("gold", ["1 < x < 2", "(1, 2)"])
@pytest.mark.parametrize("allowed", [False, True])
def test_an_inequality_for_a_set_needs_its_option(gold, answer, allowed):
    accepted = verify(parse(f"${gold}$"), parse(f"${answer}$"), allow_set_relation_comp=allowed)
    assert accepted == (allowed or (gold, answer) != ("(1, 2)", "1 < x < 2"))


def test_a_gold_that_is_not_text():
    assert (parse(None), verify(parse(12), parse("12"))) == ([], True)


@pytest.mark.parametrize("equations", [False, True])  # as TRL sets it, and as open-r1 does
@pytest.mark.parametrize(
    ("solution", "content", "expected"),
    [
        (r"\frac{1}{3}", r"My answer is \boxed{\frac{1}{3}}", 1),
        (r"\frac{1}{3}", r"My answer is \boxed{\frac{1}{2}}", 0),
        (r"Halving gives $\boxed{\frac12}$.", r"<think>\boxed{2}</think>\boxed{0.5}", 1),
        (r"$\frac{1}{2}$", r"\boxed{\frac12}", 0),
        (r"$\sqrt{8}$", r"\boxed{2\sqrt2}", 0),
        (r"$\sqrt{8}$", r"\boxed{2\sqrt{2}}", 1),
        ("5", r"\boxed{5 \text{ cm}}", 1),
        ("5", r"The final answer is $5$.", 1),
        ("5", r"We get $5$.", 0),
        ("", r"\boxed{5}", None),
    ],
)
def test_an_accuracy_reward_as_trainers_write_it(solution, content, expected, equations):
    normalization = NormalizationConfig(units=True, equations=equations)
    config = LatexExtractionConfig(False, 0, normalization)
    gold = parse(solution, extraction_mode="first_match", parsing_timeout=10)
    answer = parse(content, [config], extraction_mode="first_match", parsing_timeout=10)
    assert (float(verify(gold, answer, timeout_seconds=5)) if gold else None) == expected
