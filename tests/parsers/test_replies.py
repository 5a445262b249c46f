"""Where the reply starts and ends, whichever family wrote it."""

import time

import pytest

from markscheme.parsers.families import ENDS, THINKING
from markscheme.parsers.replies import NoAnswerError, after_thinking, reply_bounds, spoken

ANALYSIS, FINAL = "<|channel|>analysis<|message|>", "<|channel|>final<|message|>"
NEXT = "<|end|><|start|>assistant"


def reply(response, thinking=False):
    try:
        return after_thinking(response, thinking)
    except NoAnswerError:
        return None


@pytest.mark.parametrize(("opener", "closer"), [pair[:2] for pair in THINKING])
def test_every_familys_thinking(opener, closer):
    assert reply(f"{opener}3{closer}4") == reply(f"{opener}3{closer}4", thinking=True) == "4"
    assert reply(f"3{closer}4") == reply(f"3{closer}4", thinking=True) == "4"
    assert reply(f"{opener}3") is reply(f"{opener}3{closer}4{opener}5") is None
    for other in {pair.closer for pair in THINKING} - {p[1] for p in THINKING if p[0] == opener}:
        assert reply(f"{opener}3{other}4") is None


@pytest.mark.parametrize("end", ENDS)
def test_every_familys_end(end):
    assert reply(f"4{end}") == reply(f"4{end}5</think>6") == reply(f"4{end}<think>") == "4"
    assert reply(f"<think>3{end}</think>4") is reply(f"3{end}</think>4", thinking=True) is None


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("<think>1</think>2</think>3", "3"),
        ("<think>[THINK]1</think>2", "2"),
        (f"{ANALYSIS}3{NEXT}{FINAL}4<|return|>", "4"),
        (f"{ANALYSIS}3{NEXT}<|channel|>commentary<|message|>5{NEXT}{FINAL}4", "4"),
        (f"{ANALYSIS}3{NEXT}<|channel|>commentary<|message|>4<|end|>", None),
        (f"{ANALYSIS}3<|end|>4", None),
        ("analysisWe add 3.assistantfinal4", "4"),
        ("analysisWe add 3 and", None),
        ("<answer>4</answer><reasoning>3</reasoning>\n", "<answer>4</answer>"),
        ("<thinking>2</thinking>Answer: 4<reasoning>3</reasoning><eos>", "Answer: 4"),
        ("Sure. <thinking>3</thinking>4", "4"),
        ("4<think>3</think>", ""),
        ("<pad><pad>4</s><pad>", "4"),
        ("<s>4</s><s>5</s>", "<s>4"),
        ("It is <s>3</s> 4</s>5", "It is <s>3</s> 4"),
    ],
)
def test_the_reply(response, expected):
    assert reply(response) == expected


@pytest.mark.parametrize(
    "response",
    [
        r"For $x < 3$ and $K > [0, 1]$",
        "analysis shows that the assistant finally said 4",
        "<s>3</s> 4",
        "It stops at the <eos> token, and `<pad>` fills the rest: 4",
        "I use no <thinking> tags: 4",
        "<|begin_of_box|>4<|end_of_box|>",
        "<answer>4</answer><reasoning>3</reasoning> No, 5.",
    ],
)
def test_all_of_it_is_the_reply(response):
    assert reply_bounds(response) == (0, len(response))


@pytest.mark.parametrize("response", ["4", "So <reasoning>3</reasoning>4", "3<|end|>4"])
def test_thinking_that_the_prompt_opened_must_be_closed(response):
    assert reply(response, thinking=True) is None


def test_an_end_token_hides_nothing_from_a_reader():
    assert spoken("<think>1</think>2<eos>3[THINK]4") == "2<eos>3"


@pytest.mark.parametrize(
    "piece", ["<", "<|>", "[THINK]", "</think>", " <thought></thought>", "<s>x</s>x", "<pad>"]
)
def test_time_is_linear(piece):
    started = time.process_time()
    reply(" " * 200_000 + piece * 50_000), reply(" " * 200_000 + piece * 50_000, thinking=True)
    assert time.process_time() - started < 2
