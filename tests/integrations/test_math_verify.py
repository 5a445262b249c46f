import pickle

import pytest
import sympy

from markscheme.integrations.math_verify import (
    ExprExtractionConfig,
    LatexExtractionConfig,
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
