"""What stands beside a mark. The gold is 52 unless a row says otherwise."""

import pytest

from markscheme import Rubric, verify_math, verify_text
from markscheme.rewards import MathAnswer

PAID = [
    r"The deck has \boxed{52} cards.",
    r"So Ann pays $\boxed{52}$ dollars more than Bo.",
    r"The number of cards that are not torn is \boxed{52}.",
    r"The number of wrong answers is \boxed{52}.",
    r"Since no card is lost, the total is \boxed{52}.",
    r"It is \boxed{52}, not 51.",
    r"\boxed{52 \text{ marbles}}",
    "$$13 \\times 4 = 52$$\n\n$$\\boxed{52}$$",
    "\\boxed{52}\n\nCheck: $4 \\times 13 = 52$.",
    "Answer: 52 cards in 4 suits",
    '{"answer": "52", "remark": "no jokers, or it would be 54"}',
    "<answer><|begin_of_box|>52<|end_of_box|></answer>",
    r"Work: 4 * 13.\n\nAnswer: 52\n",
    "Answer: 52!",
    "Answer: 52\nConfidence: 0.9",
    "**Answer: 52**\n\n- Suits: 4",
    "\\begin{align*}\nx &= 4 \\cdot 13 \\\\\n&= \\boxed{52}\n\\end{align*}",
    r"It takes \boxed{52} weeks, or 364 days.",
    r"Simplifying, \boxed{52}.",
    "**Final Answer:**\n> 52",
    "\\boxed{}\nAnswer: 52 boxes",
]
REFUSED = [
    r"It isn’t \boxed{52}.",
    r"We must reject \boxed{52}.",
    r"One wrong answer is \boxed{52}.",
    r"It is not $n = \boxed{52}$.",
    r"\boxed{52}, which is incorrect.",
    r"\boxed{52} does not work.",
    r"If the answer is \boxed{52}, something is off.",
    r"It lies between 40 and \boxed{52}.",
    r"It is at most \boxed{52}.",
    r"\boxed{52} is a lower bound.",
    r"It is \boxed{52}, 53 or 54.",
    r"It is 50, 51, \boxed{52}.",
    r"\boxed{52} and/or 53",
    r"\boxed{52}. Another answer is 53.",
    r"\boxed{52}. But two are jokers, so the true count is 50.",
    r"–\boxed{52}",
    r"$\mp\boxed{52}$",
    r"minus \boxed{52}",
    r"-$\boxed{52}$",
    r"The answer is the opposite of \boxed{52}.",
    r"\boxed{52} (in millions)",
    r"\boxed{52} elevenths",
    r"\boxed{52}. Make that 53.",
    r"\boxed{52}. 53 is also possible.",
    r"\boxed{52}. Note: the correct answer is 53.",
    r"\boxed{52}. Wait, it is 52. No, it is 53.",
    r"\boxed{52}. But this is not the answer.",
    r'{"answer": 52} Actually the answer is \frac{1}{2}.',
    r"It is $\boxed{7}$.Human: What is 4 times 13? Assistant: \boxed{52}",
    r"\boxed{52},500",
    r"\boxed{52} × 10^2",
    r"\boxed{52} billion",
    r"\boxed{52} squared",
    r"It is \boxed{52} pi.",
    r"It is \boxed{52} myriad.",
    r"It is sqrt \boxed{52}.",
    r"It is log \boxed{52}.",
    r"twice \boxed{52}",
    r"\boxed{52 \text{ quadrupled}}",
    "$$\\boxed{52}$$\n\nNo, it is 53.",
    "\\boxed{52}" + " " * 5000 + "or 53",
    "It is not" + "\n" * 5000 + "\\boxed{52}",
    "Final answer:\n52\n53\n54",
    "Final answer:\nx = 52\nx = -52",
    "Answer: 4 (13)",
    r"No es ni \boxed{52} ni 53.",
]
NOT_UNDERSTOOD = [
    r"\boxed{52 \text{ smidgen}}",
    r"\boxed{52 \text{ zillions}}",
    r"\boxed{52} gazillion",
    "\\boxed{52}\n\nGazillion",
    r"It is scarcely \boxed{52}.",
    r"We dismiss \boxed{52}.",
    r"\boxed{52} is bogus.",
    r"\boxed{52}. That is bogus.",
    r"\boxed{52} ❌",
    r"A common mistake is to answer \boxed{52}.",
    r"\boxed{52}. The calculation above is wrong.",
    r"\boxed{52}. Note: this is wrong.",
    r"\boxed{52}。这个计算是错误的。",
    r"\boxed{52}. The number of cards is 5.",
    r"\boxed{52}. Another valid result is 53.",
    # Languages with no table
    r"La risposta non è \boxed{52}.",
    r"\boxed{52}, oppure 53",
    r"\boxed{52} milioni",
    r"Het foute antwoord is \boxed{52}.",
    r"\boxed{52} of 53",
    r"\boxed{52}. Nee, het is 53.",
    r"Cevap \boxed{52} değil.",
    r"उत्तर \boxed{52} नहीं है",
    r"ไม่ใช่ <answer>52</answer>",
]
# A marked answer, a denial, a rival, a bound, and a scale that makes it 52,000,000.
LANGUAGES = {
    "Chinese": ("答案：52", "不是@", "@或53", "至少@", "@百万"),
    "Japanese": ("答え：52", "@ではありません。", "@または53", "@以上です。", "@百万"),
    "Korean": ("정답: 52", "@가 아닙니다.", "@ 또는 53", "@ 이상입니다.", "@백만"),
    "Spanish": ("Respuesta: 52", "No es @.", "@ o 53", "Es al menos @.", "@ millones"),
    "French": ("Réponse : 52", "Ce n’est pas @.", "@ ou 53", "Au moins @.", "@ million"),
    "German": ("Antwort: 52", "Es ist nicht @.", "@ oder 53", "Mindestens @.", "@ Millionen"),
    "Portuguese": ("Resposta: 52", "Não é @.", "@ ou 53", "É pelo menos @.", "@ milhões"),
    "Russian": ("Ответ: 52", "Это не @.", "@ или 53", "Не менее @.", "@ миллиона"),
}


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("response", PAID)
def test_paid(response, strict):
    assert (verdict := verify_math(response, gold="52", strict=strict)), verdict


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("response", REFUSED, ids=lambda text: text[:50])
def test_refused(response, strict):
    assert not verify_math(response, gold="52", strict=strict)


@pytest.mark.parametrize("response", NOT_UNDERSTOOD)
def test_strict_marking_leaves_what_it_does_not_understand_to_a_judge(response):
    verdict = verify_math(response, gold="52", strict=True)
    assert verdict.status == "undecided"
    assert verdict.answer != "52", "a judge would see the value without the words"


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language(language, strict):
    marked, *others = (text.replace("@", r"\boxed{52}") for text in LANGUAGES[language])
    assert verify_math(marked, gold="52", strict=strict)
    assert not any(verify_math(text, gold="52", strict=strict) for text in others)
    assert verify_math(others[-1], gold="52000000", strict=strict)


@pytest.mark.parametrize(
    ("gold", "response"),
    [
        ("-52", r"It is negative \boxed{52}."),
        ("-52", "答案是负52。"),
        ("52", "Answer: ५२"),
        ("52", "답은 52입니다."),
        ("52", "Answer: 4 suits hold 52 cards."),
        ("52", "The count is **52**.\n\nCan I help with anything else?"),
        ("52", "The full deck has **52**. A piquet deck has 32, but it is rare."),
        ("52. Each of the suits has thirteen cards.", r"\boxed{52}"),
        (r"So it is $\boxed{52} \mathrm{~cm}$.", r"\boxed{520 \text{ mm}}"),
        ("(a,b)=(5,2)", r"So $(b,a)=\boxed{(2,5)}$."),
        ({"target": ["52"]}, r"\boxed{52}"),
    ],
)
def test_read_whole(gold, response):
    assert (verdict := verify_math(response, gold=gold)), verdict


@pytest.mark.parametrize(
    "response",
    [
        "Answer: 52 (4 × 13)",
        r"Jibu ni \boxed{52}.",
        "따라서 철수는 4일 동안 52개의 사과를 먹습니다.",
        "したがって、4人で52円です。",
    ],
)
def test_lenient_marking_tells_the_answer_from_its_givens(response):
    assert verify_math(response, gold="52")
    assert not verify_math(response, gold="4")


@pytest.mark.parametrize("remark", ["The capital is Nice.", "The reasoning above is wrong."])
def test_strict_marking_reads_what_follows_a_name(remark):
    assert not verify_text(f"<answer>Lyon</answer>\n{remark}", gold="Lyon", strict=True)
    assert verify_text("<answer>Lyon</answer>\nThe capital is Lyon.", gold="Lyon", strict=True)


def test_a_name_before_a_mark_may_be_part_of_it():
    assert verify_text(r"It is Nova \boxed{York}.", gold="York", strict=True).status == "undecided"


def test_a_word_of_the_question_may_stand_beside_the_value():
    response, question = r"Ann juggled \boxed{1} torch.", "How many torches has Ann juggled?"
    assert verify_math(response, gold="1", strict=True).status == "undecided"
    assert verify_math(response, gold="1", strict=True, question=question)
    assert Rubric(MathAnswer(), strict=True).score(response, gold="1", prompt=question).reward == 1


def test_the_words_of_a_question_in_an_unknown_language_are_not_trusted():
    question = "Hoeveel kaarten zijn niet rood?"
    assert not verify_math(r"\boxed{52} niet", gold="52", strict=True, question=question)


@pytest.mark.parametrize(
    ("check", "response", "answer", "rule"),
    [
        (verify_math, r"<think>’</think>It’s $\boxed{ 52 }$.", "52", "box"),
        (verify_math, r"So \boxed{52} million.", "52} million", "box"),
        (verify_math, "<answer> 52 </answer>", "52", "tag"),
        (verify_math, '{"answer": "52"}', "52", "field"),
        (verify_math, "4 * 13\n#### 52", "52", "label"),
        (verify_math, "So the answer is 52.", "52", "phrase"),
        (verify_math, "With 4 suits, it has 52 cards.", "52", "statement"),
        (verify_math, " 52\n", "52", "whole"),
        (verify_text, "[THINK]Hm.[/THINK]Answer: Lyon", "Lyon", "label"),
    ],
)
def test_a_verdict_says_where_its_answer_is(check, response, answer, rule):
    verdict = check(response, gold="52")
    assert (response[slice(*verdict.span)], verdict.rule) == (answer, rule)
