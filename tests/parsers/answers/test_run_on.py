"""A base model's new question ends its reply. A question that is only restated does not."""

import pytest

from markscheme import verify_math, verify_text

HEADERS = ["Question:", "Q:", "Q2.", "[Question]", "Problem 2:\n", "问题："]
RESTATED = [
    "Sure, let's see.\n\nProblem: How many cards has a deck?\nAnswer: 52",
    "Given:\n- Suits: 4\n- Ranks: 13\n\nQuestion: How many cards?\n\nSolution: \\boxed{52}",
    "We have 4 suits of 13.\n\nQuestion: How many cards?\n\n\\boxed{52}",
    "A deck has 4 suits.\n\n**Question:** How many cards?\n\n**Answer:** 52",
    "## Question:\nA deck has 4 suits.\n\n## Instruction:\nCount.\nAnswer: 52",
    "\\boxed{13}\n\nProblem: this is one suit. So the answer is \\boxed{52}.",
]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("answer", ["Answer: 52", " 52", "So she has 52 left."])
def test_the_reply_ends_at_a_new_question(answer, header, gap):
    response = f"{answer}{gap}{header} What is 3 + 4?\nAnswer: 7"
    assert verify_math(response, gold="52")
    assert not verify_math(response, gold="7")
    assert not verify_math(response, gold="7", strict=True)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "response",
    [
        "Answer: 52\n\nQuestion: What is 3 + 4?\nAnswer: 7",
        "答案：52\n\n问题：3加4等于几？\n答案：7",
    ],
)
def test_a_marked_answer_before_a_new_question_is_paid(response, strict):
    assert verify_math(response, gold="52", strict=strict)


@pytest.mark.parametrize(
    ("check", "response", "own", "later"),
    [
        (verify_math, "The answer is 52. Q: What is 3 + 4? A: The answer is 7.", "52", "7"),
        (verify_math, "Answer: 52\n\n## Question:\nWhat is 3 + 4?\nAnswer: 7", "52", "7"),
        (verify_math, "Answer: 52\n\n**Question:** What is 3 + 4?\nAnswer: 7", "52", "7"),
        (verify_math, " B\nQuestion: Which is red?\nAnswer: D", "B", "D"),
        (verify_math, " B\n\nWhich is red?\nA. Venus\nB. Moon\nC. Mars\nAnswer: C", "B", "C"),
        (verify_text, " Lyon\nQ: Where is the Louvre?\nA: Paris", "Lyon", "Paris"),
        (verify_text, " the femur\nQ: what is the shin bone\nA: tibia", "femur", "tibia"),
    ],
)
def test_few_shot_layouts(check, response, own, later):
    assert check(response, gold=own)
    assert not check(response, gold=later)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("response", RESTATED)
def test_a_restated_question_ends_nothing(response, strict):
    assert verify_math(response, gold="52", strict=strict)


@pytest.mark.parametrize("opening", ["Sure, I can help with that.", "I'd be happy to help."])
@pytest.mark.parametrize(
    ("check", "gold"), [(verify_math, "x^2"), (verify_math, "B"), (verify_text, "Lyon")]
)
def test_a_greeting_is_no_answer(check, gold, opening):
    assert check(f"{opening}\n\nQuestion: Which is it?\n\nAnswer: {gold}", gold=gold, strict=True)
