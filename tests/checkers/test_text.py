import pytest

from markscheme import exact_match, token_f1, verify_text

CORRECT = """
Dvořák | It was composed by DVORAK.
The Hague | hague
21 | Twenty-one players took part.
3,500,000 | about 3.5 million
9 November 1989 | It fell on Nov. 9th, 1989.
9 November 1989 | 1989-11-09
Henry VIII | Henry the Eighth
Ada King Lovelace | Ada Lovelace wrote it.
Grace Hopper | Hopper
Christopher Wren | Sir Chris Wren
Spider-Man | Spiderman
River Danube | The Danube
Lyon | Lyon, France
Lyon, France | It is in Lyon.
the United Kingdom | the UK
Lyon | It is Lyon, not Nice.
Lyon | <think>Nice?</think><answer>Lyon</answer>
no | No, they are from different countries.
vitamin A | Vitamin A
C++ | It is written in C++.
Pride and Prejudice | Pride & Prejudice
"""
NOT_CORRECT = """
art | It is a party.
19 | In 1989.
5 | -5
5 | 5.5
Lyon | It is not Lyon.
Lyon | I don't think it is Lyon.
Lyon | Lyon is not the answer.
Lyon | Lyon or Nice
Lyon | Either Nice or Lyon.
Lyon | It could be Lyon, Nice, or Lille, as far as I know.
Lyon | Nice, Lille, Lyon, Brest
Lyon | The answer is Lyon, Nice, Lille
Lyon | Lyon, Nice
Lyon | Lyon/Nice
Lyon | Lyon? Nice? Lille?
France | France, Spain, Italy
Lyon | <think>It is Lyon.</think>I do not know.
Lyon | Lyon is big. <answer>Nice</answer>
Grace Hopper | Edward Hopper
South Africa | Africa
9 November 1989 | 19 November 1989
vitamin A | vitamin C
C++ | C
no | There is no doubt that they are.
yes | Yes or no.
"""


def cases(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize(("gold", "response"), cases(CORRECT))
def test_correct(gold, response):
    assert (verdict := verify_text(response, gold=gold)), verdict


@pytest.mark.parametrize(("gold", "response"), cases(NOT_CORRECT))
def test_not_correct(gold, response):
    assert not verify_text(response, gold=gold)
    assert not verify_text(f"<answer>{response}</answer>", gold=gold, strict=True)


@pytest.mark.parametrize(
    ("response", "gold", "status"),
    [
        ("Tchaikowsky", "Tchaikovsky", "undecided"),
        ("1989", "9 November 1989", "undecided"),
        ("Brahms", "Tchaikovsky", "incorrect"),
        (" ", "Tchaikovsky", "no_answer"),
        ("Brahms", ["", " "], "bad_gold"),
        ("Big Apple", ["New York", "the Big Apple"], "correct"),
    ],
)
def test_statuses(response, gold, status):
    assert verify_text(response, gold=gold).status == status


@pytest.mark.parametrize(
    ("response", "status"),
    [
        ("<answer>grace hopper.</answer>", "correct"),
        (r"\boxed{\text{Grace Hopper}}", "correct"),
        ("Grace Hopper", "no_answer"),
        ("<answer>Hopper</answer>", "undecided"),
        ("<answer>The page says that Grace Hopper wrote it</answer>", "incorrect"),
    ],
)
def test_strict(response, status):
    assert verify_text(response, gold="Grace Hopper", strict=True).status == status


def test_a_huge_answer_is_past_the_limit():
    assert verify_text("Lyon " * 100_000, gold="Lyon").past_limit


def test_paper_metrics():
    assert exact_match("The Hague!", gold=["Den Haag", "hague"]) == 1
    assert exact_match("Hague city", gold="Hague") == 0
    assert token_f1("Hague city hall", gold="the Hague") == 0.5
