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
        ("C", r"\boxed{\text{D: it is too small}}", "incorrect"),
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


METALS = ["gold", "lead", "nickel", "silver"]
MICROBES = ["E. coli", "A. oryzae", "S. aureus", "Both A and C"]
MANY = ["ant", "bat", "cat", "dog", "eel", "fox", "gnu", "hen", "ibis", "jay", "koi", "lark"]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("gold", "response", "choices", "correct"),
    [
        ("C", "Answer: C because it is magnetic.", METALS, True),
        ("C", "Answer: *C*", METALS, True),
        ("C", "Answer: c) nickel", METALS, True),
        ("C", "Answer: C. Option A is too soft.", METALS, True),
        ("A", "Answer: C. Option A is too soft.", METALS, False),
        ("C", "Antwort: C", METALS, True),
        ("AD", "Answer: (A, D)", METALS, True),
        ("AD", "Answer: Options A and D are correct.", METALS, True),
        ("D", "Answer: Options A and D are correct.", METALS, False),
        ("A", "Answer:\nA. gold\nB. lead\nC. nickel", METALS, False),
        ("B", "Answer: B. lead, silver", METALS, False),
        ("C", r"\boxed{C} and D", METALS, False),
        ("C", "Answer: (C) is wrong", METALS, False),
        ("C", "Answer: C. On second thought, D.", METALS, False),
        ("B", "Answer: A. oryzae", MICROBES, True),
        ("A", "Answer: A. oryzae", MICROBES, False),
        ("D", "Answer: (D) Both A and C", MICROBES, True),
        ("L", "Answer: L", MANY, True),
        ("2", "Answer: lead", dict(zip("1234", METALS, strict=True)), True),
        ("A", r"\boxed{20\%}", ["20", "0.2"], False),
        ("B", r"\boxed{20\%}", ["20", "0.2"], False),
    ],
)
def test_what_stands_beside_a_label(gold, response, choices, correct, strict):
    verdict = verify_math(response, gold=gold, choices=choices, strict=strict)
    assert bool(verdict) is correct, verdict


def test_a_base_model_answers_with_its_first_letter():
    response = (
        " C\nExplanation: Nickel is magnetic, and gold is not.\n\nQuestion: Which?\nAnswer: A"
    )
    assert verify_math(response, gold="C")
    assert verify_math(response, gold="A").status == "incorrect"
