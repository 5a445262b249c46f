"""The grading rules for finding the answer. The gold is 52 unless a row says otherwise."""

from decimal import Decimal
from fractions import Fraction

import pytest

from markscheme import verify_math

MARKED = [
    r"The total is $\boxed{52}$.",
    r"\fbox{52}",
    r"\boxed{\boxed{52}}",
    r"First \boxed{13}. Four of those make \boxed{52}.",
    r"Each suit has \boxed{13}, so the deck has \boxed{52}.",
    r"\boxed{52} \boxed{52.0}",
    r"Put it in \boxed{}. We get \boxed{52}.",
    "\\boxed{50}\n\nFinal answer: 52",
    r"<think>\boxed{13}</think><answer>52</answer>",
    "13 * 4 = 52\n#### 52",
    '{"reasoning": "4 suits of \\(13\\)", "answer": "52"}',
    '{"answer": 52}',
    "**Final Answer**\n\n52",
    "**Answer: 52**",
    "Final Answer: The final answer is $52$. I hope it is correct.",
    "The final answer is:\n\\[\n52\n\\]",
    "13 * 4 = 52\nA: 52",
    "答案：52",
    "【答案】52<eoa>",
    "<|begin_of_box|>52<|end_of_box|>",
    r"Aces: \boxed{4}. The number of red or black cards is \boxed{52}.",
    r"A year has 364 days, or $\boxed{52}$ weeks.",
    r"It is $\frac{104}{2}$, or $\boxed{52}$.",
    r"The blank is filled as $8 + \boxed{52} = 60$.",
]
LENIENT_ONLY = [
    r"\boxed{52}. Maybe 2 checks would help.",
    "\\boxed{52}\n\nI made a mistake earlier, which is now put right.",
    "52",
    "The answer is 52 because each of the 4 suits has 13.",
    "With 4 suits of 13, the deck holds 52 cards.",
    "Since $s = 13$, there are **52 cards** in 4 suits.",
    "There are 52 ways to draw 1 red and 1 black card.",
    "The number of cards that are neither lost nor torn is 52.",
    "So the deck has fifty-two cards.",
    "Thus $a + b = 39 + 13 = 52$.",
    "The deck has 52 cards.\n\nLet me know if you want 2 more examples!",
    r"\boxed{50}. Wait, that is wrong. The count is 52.",
    "Answer: 50. No, 52.",
    "**Answer:**\n\nEach suit holds 13 cards.\nThere are 4 suits.\n\nThus, the deck has 52 cards.",
    r"\[ \text{Cards} = 4 \text{ suits} \times 13 \text{ cards/suit} = 52 \]",
    "He has 52 left after giving away 2.",
    "So on day 3, she reads 52 pages.",
    "Bo, who is 13, has 52 cards.",
    "We can seat 2 boys and 3 girls in 52 ways.",
    "Each correct answer is worth 2 points, so she scores 52.",
    r"\boxed{The sum of x and y is 52.}",
]
NOT_CORRECT = [
    r"\boxed{51} \boxed{52}",
    "\\boxed{51}\n\n\\boxed{52}",
    r"It is \boxed{51}. Or perhaps \boxed{52}.",
    r"It is $\boxed{52}$ or 53.",
    r"It is 51 or $\boxed{52}$.",
    r"It is not \boxed{52}.",
    r"\boxed{52} is wrong.",
    r"\boxed{52}. Actually, the answer is 53.",
    "<answer>51</answer><answer>52</answer>",
    "<answer>13</answer> That makes 52 in all.",
    "The answer is not 52.",
    "The answer is 52 or 53.",
    "The answer is at least 52.",
    "The answer is 52 or more.",
    "The answer is 52 thousand.",
    "The answer is 52 minus the jokers.",
    "The answer is 50, since 52 includes jokers.",
    "Ann has 52 cards and Bo has 13 cards.",
    "No deck has 52 cards.",
    "#### Step 52",
    r"$-\boxed{52}$",
    r"$\boxed{52}\sqrt{2}$",
    r"$\frac{\boxed{52}}{3}$",
    r"$\boxed{52} = 53$",
    r"$\frac{1}{3}$ or $\boxed{52}$",
    r"It could be 51, or it could be \boxed{52}.",
    r"It is \boxed{52}, but it might also be 53.",
    r"It is \boxed{52} cards or 53 cards.",
    r"It could be \boxed{51}. It could also be \boxed{52}.",
    r"\boxed{51}\boxed{}\boxed{52}",
    r"The answer is anything but \boxed{52}.",
    r"I don't think it is \boxed{52}.",
    r"The answer is more than \boxed{52}.",
    r"\boxed{52}? No. It is 53.",
    "Answer: 51 or Answer: 52",
    "Answer: 52\nor 53",
    "Answer: 52. No, 53.",
    "Answer: 52. 53. 54.",
    "Answer: 52?",
    "Thus 52 is too large.",
    "We are given that n = 52.",
    "So n != 52.",
    "<answer>52</answer> or 53",
    "<answer>51</answer> and <answer>52</answer>",
    '{"answer": 52,000}',
    "I doubt that the answer is 52.",
    "The answer is half of 52.",
    "The answer is divisible by 52.",
    "The answer is 52 times 3.",
    "The probability is 52 out of 99.",
]
NO_ANSWER = [
    "",
    "<think>It must be 52",
    r"<think>\boxed{52}</think>I give up.",
    r"\boxed{52}, or rather \boxed{\frac{1}{",
    "<answer>52",
    "We find 13 * 4 = 52, and now we multiply by",
    "Is it 52?",
]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("response", MARKED)
def test_marked(response, strict):
    verdict = verify_math(response, gold="52", strict=strict)
    assert verdict, verdict


@pytest.mark.parametrize("response", LENIENT_ONLY)
def test_unmarked_or_unclear_counts_only_when_lenient(response):
    assert verify_math(response, gold="52")
    assert not verify_math(response, gold="52", strict=True)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("response", NOT_CORRECT)
def test_mentioning_the_gold_is_not_enough(response, strict):
    assert not verify_math(response, gold="52", strict=strict)


@pytest.mark.parametrize("response", NO_ANSWER)
def test_no_answer(response):
    assert verify_math(response, gold="52").status == "no_answer"


@pytest.mark.parametrize("damaged", ["\frac{5}{2}", "\text{2.5}", "\tfrac52"])
def test_a_backslash_that_a_string_literal_swallowed(damaged):
    assert verify_math(f"\boxed{{{damaged}}}", gold="2.5")


def test_what_follows_an_answer_is_read_to_its_end():
    looping = r"\boxed{52}. " + "I hope this helps. " * 50_000
    assert verify_math(looping, gold="52")
    assert not verify_math(looping + "No, it is 53.", gold="52")


def test_thinking_opened_by_the_prompt_must_be_closed():
    assert verify_math(r"Maybe \boxed{52}", gold="52", thinking=True).status == "no_answer"
    assert verify_math(r"Hm.</think>\boxed{52}", gold="52", thinking=True)


@pytest.mark.parametrize(
    ("gold", "response", "correct"),
    [
        ("2, 6", "The least is \\boxed{2}.\nThe greatest is \\boxed{6}.", True),
        ("x = 2, y = 6", r"$y = \boxed{6}$ and $x = \boxed{2}$", True),
        ("x = 2, y = 6", r"$y = \boxed{2}$ and $x = \boxed{6}$", False),
        (r"52 \text{ cm}", r"It is $\boxed{52}$ km long.", False),
        ("0.52", r"The share is $\boxed{52}$%.", True),
        (r"52\pi", r"The area is $\boxed{52}\pi$.", True),
        (r"\frac{2}{9}", "So the chance is 2 out of 9.", True),
        (r"5 \text{ m/s}", "So v = 18 km/h.", True),
        ("No", "Answer: No, it is not possible.", True),
        ("Yes", r"\boxed{Yes} or no", False),
        ("west", "After the turn she is facing west.", True),
    ],
)
def test_what_stands_beside_a_box(gold, response, correct):
    assert bool(verify_math(response, gold=gold)) is correct


@pytest.mark.parametrize(
    "gold",
    [
        2.5,
        Fraction(5, 2),
        Decimal("2.50"),
        ["2.5"],
        "['2.5']",
        r"$\frac{5}{2}$.",
        r"\\frac{5}{2}",
        "\frac{5}{2}",
        "Half of 5 is 5 / 2.\n#### 2.5",
        r"Halving 5 gives $\boxed{\frac52}$, as claimed.",
    ],
)
def test_golds_as_shipped(gold):
    assert verify_math(r"\boxed{5/2}", gold=gold)


@pytest.mark.parametrize("gold", ["", " $ $ ", None, [], float("nan"), {"a": 1}, "9" * 5000])
def test_an_unusable_gold_abstains(gold):
    verdict = verify_math(r"\boxed{1}", gold=gold)
    assert (verdict.status, verdict.reward) == ("bad_gold", None)
