"""What holds for every response, on seeded combinations of the things that replies are made of."""

import random
import re
import string
from functools import cache

import pytest

from markscheme import verify_math, verify_text
from markscheme.parsers.answers.found import Wanted
from markscheme.parsers.answers.reader import read_fully
from markscheme.parsers.answers.usual import usual_answer
from markscheme.parsers.lexicon import ROLES

BEFORE = """|||So the total is |Thus she has |We get x = |It is not |It isn’t |Maybe |At least |-|$
|Either @ or |It is between @ and |The wrong answer is |Half of |Es ist nicht |不是|No, |@, |Not
|When the result is |It is between |I do not think it is
|Minus |We have @. |It could be @. Or |The number that are not red is """
MARKS = [
    r"\boxed{@}",
    r"$\boxed{@}$",
    "<answer>@</answer>",
    "Answer: @",
    r"\boxed{@ \text{ cards}}",
]
AFTER = """|||.| cards.| or @|, @ or @| million| is wrong.|. No, it is @.|. Another answer is @.
| or more| cards or @ cards| oder @| squared|?| + @| = @|. That is incorrect.| quadrupled| Gazillion
| and more
| @|. \\boxed{@}| and \\boxed{@}| km|. The real answer is @.| times @|. I hope it is correct."""
CHECKS = {
    "math": (verify_math, ["52", "53", "7", "-8"], ["52", "53", "7", "-8", "-52", "52000000"]),
    "choice": (verify_math, ["B", "C", "D"], ["B", "C", "D", "BC"]),
    "text": (verify_text, ["Lyon", "Nice", "Metz"], ["Lyon", "Nice", "Metz"]),
}


def responses(kind, count=1500):
    """Each with the places at the two ends of its mark and of the value in it."""
    rng = random.Random(kind)
    before, after = (table.replace("\n", " ").split("|") for table in (BEFORE, AFTER))
    for _ in range(count):
        value, *others = rng.sample(CHECKS[kind][1], 3)
        lead, trail = (
            re.sub("@", lambda _, others=others: rng.choice(others), rng.choice(table))
            for table in (before, after)
        )
        mark = rng.choice(MARKS)
        inside = len(lead) + mark.index("@") + len(value)
        mark = mark.replace("@", value)
        yield rng, lead + mark + trail, [len(lead), inside, len(lead + mark)]


@cache  # the same responses are marked by several tests
def paid(kind, response):
    check, _, golds = CHECKS[kind]
    return {gold for gold in golds if check(response, gold=gold, strict=True)}


@pytest.mark.parametrize("kind", CHECKS)
def test_no_response_is_paid_for_two_golds(kind):
    counts = {response: len(paid(kind, response)) for _, response, _ in responses(kind)}
    assert [response for response, count in counts.items() if count > 1] == []
    assert 50 < sum(counts.values()) < len(counts) / 2


@pytest.mark.parametrize("kind", CHECKS)
def test_an_arbitrary_word_never_turns_a_refusal_into_pay(kind):
    for rng, response, places in responses(kind):
        word = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(5, 9)))
        word, place = rng.choice([word, word.title(), word + "s"]), rng.choice(places)
        longer = f"{response[:place]} {word} {response[place:]}"
        assert paid(kind, longer) <= paid(kind, response), longer


@pytest.mark.parametrize("kind", CHECKS)
def test_more_white_space_never_turns_a_refusal_into_pay(kind):
    for rng, response, places in responses(kind):
        spaces = [match.start() for match in re.finditer(" ", response)]
        place = rng.choice([*spaces, places[0], places[2]])
        space = rng.choice([" ", "\t", "\n", "\n\n"]) * rng.choice([1, 3, 70, 5000])
        wider = response[:place] + space + response[place:]
        assert paid(kind, wider) <= paid(kind, response), (response, place, space[:4])


@pytest.mark.parametrize("strict", [False, True])
def test_the_short_cut_agrees_with_the_full_reading(strict):
    rng, words, taken = random.Random(0), [word for word in ROLES if word.isascii()], 0
    words += ["zork", "Ann", "pi", "log", "myriad", "degrees", "three", "is", "of"] * 50
    for _, response, (start, _, end) in responses("math", 8000):
        lead, trail = ("".join(f" {x}" for x in rng.sample(words, rng.randint(0, 2))) for _ in "ab")
        text = f"{response[:start]}{lead} {response[start:end]}{trail}{response[end:]}"
        for reply in (response, text):
            if found := usual_answer(reply, wanted := Wanted("number", strict)):
                assert found == read_fully(reply, wanted), reply
                taken += 1
    assert taken > 20
