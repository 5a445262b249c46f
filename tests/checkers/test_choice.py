import pytest

from markscheme import verify_math

PLANETS = ["Venus", "Mars", "Saturn", "Neptune"]


@pytest.mark.parametrize(
    ("gold", "response", "status"),
    [
        ("C", r"\boxed{\textbf{(C)}}", "correct"),
        ("(C)", "The answer is c.", "correct"),
        ("C", "Only option C fits the data.", "correct"),
        ("C", "所以选C。", "correct"),
        ("C", "Answer: C) 14", "correct"),
        ("BD", r"\boxed{D, B}", "correct"),
        ("B, D", '{"answer": ["B", "D"]}', "correct"),
        (r"\text{(A) } \frac12", r"\boxed{0.5}", "correct"),
        ("14", r"\boxed{\text{(C) } 14}", "correct"),
        ("C", "I choose C.", "correct"),
        ("C", r"\boxed{D}", "incorrect"),
        ("C", r"A or \boxed{C}", "incorrect"),
        ("C", "Answer: C\nor D", "incorrect"),
        ("C", r"\boxed{A = C}", "incorrect"),
        ("C", r"\boxed{\text{anything but (C)}}", "undecided"),
        ("C", r"\boxed{\text{C. Actually D}}", "incorrect"),
        ("C", r"\boxed{\text{C or D}}", "incorrect"),
        ("C", r"\boxed{A, B, C, D}", "incorrect"),
        ("BD", r"\boxed{B}", "incorrect"),
        ("C", r"\boxed{\text{D: C is too small}}", "incorrect"),
        ("C", r"\boxed{14}", "undecided"),
        ("C", r"\boxed{(C) 14 (D) 15}", "undecided"),
        ("ABC", r"\boxed{CBA}", "undecided"),
        (r"\text{(A) } \frac12", r"\boxed{\text{(A) } 3}", "undecided"),
    ],
)
def test_letters(gold, response, status):
    verdict = verify_math(response, gold=gold)
    assert verdict.status == status, verdict


@pytest.mark.parametrize(
    ("gold", "response", "status"),
    [
        ("B", r"\boxed{\text{Mars}}", "correct"),
        ("Mars", "Answer: B", "correct"),
        ("B", "Mars", "correct"),
        ("B", "**Answer: (B) Mars**", "correct"),
        ("B", "Answer: Saturn", "incorrect"),
        ("B", "Answer: (B) Saturn", "undecided"),
        ("Pluto", "Answer: B", "bad_gold"),
    ],
)
@pytest.mark.parametrize("choices", [PLANETS, dict(zip("ABCD", PLANETS, strict=True))])
def test_option_texts(gold, response, status, choices):
    verdict = verify_math(response, gold=gold, choices=choices)
    assert verdict.status == status, verdict
