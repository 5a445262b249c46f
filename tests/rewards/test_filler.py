"""Filler earns nothing, and a loop is fined however it is dressed."""

import json
from string import ascii_lowercase

import pytest

from markscheme import Rubric
from markscheme import rewards as r

UNSEEN = [
    "\u200b",
    "\u2060\ufeff",
    "\xad",
    "\u3164",
    "\u2800",
    "\ufe0f",
    "\u0301",
    "\x00",
    "&nbsp;",
]
SPACING = r"{} {{}} \text{~} \, \;\! \quad ~ \hspace{1em} \phantom{\frac{1}{2}} \kern3pt \mathbf{}"
SPACING += r" \displaystyle \color{red} \frac{}{} \left.\right. $$ \\ \relax ^{} \rule{0pt}{1em}"
SPACING += r" \hspace1em \\[2pt] \begin{array}{c}\end{array} \sqrt{} \hat{} \href{a}{}"
SHOWN = r"0 x \pi \infty \varnothing \{\} < \text{no} \frac{1}{2} \,5\, \color{red}5 \leq 是 \% []"
SHOWN += r" \iff \to \forall \sum \tanh \max \| \pounds"
FILLER = r"\boxed{} \quad \, {} $\text{}$ <br> <!--x--> <p></p>"
TEXT = r"? . $ \n \usepackage \sum \Windows <div> &amp; {1}"


@pytest.mark.parametrize(
    ("inside", "expected"),
    [(x, 0) for x in [*UNSEEN, *SPACING.split(), r"\text{ }"]] + [(x, 1) for x in SHOWN.split()],
)
def test_a_box_must_show_something(inside, expected):
    assert Rubric(r.OneBox()).score(rf"\boxed{{{inside}}}").reward == expected


@pytest.mark.parametrize(
    ("inside", "expected"),
    [(x, 0) for x in [*UNSEEN, *FILLER.split(), "$ $"]]
    + [(x, 1) for x in ["\u200bé", *TEXT.split()]],
)
def test_a_tag_must_show_something(inside, expected):
    assert Rubric(r.TagFormat(tags=["a"])).score(f"<a>{inside}</a>").reward == expected


WORKING = " ".join(f"Step {n}: add {7 * n} to {n * n}." for n in range(40))
PRIMES = [p for p in range(2, 500) if all(p % d for d in range(2, p))]
ROWS = [{"name": f"item{n * n}", "quantity": 3 * n, "available": True} for n in range(40)]


@pytest.mark.parametrize(
    "loop",
    [
        "再算一遍" * 600,
        "!" * 3000,
        "checkagain" * 400,
        "".join(f"再算一遍{n}" for n in range(300)),
        "".join(f"again{n}" for n in range(600)),
        " ".join(f"wait {n}" for n in range(300)),
        " ".join(f"{n}. The answer is 42." for n in range(100)),
        " ".join(f"Try {n} and see that try {n} fails." for n in range(100)),
        " ".join(f"Let me check again ({n * 7919})." for n in range(100)),
        " ".join(f"{n}. {'Let me check.' if n % 2 else 'Wait, once more.'}" for n in range(200)),
        " ".join(f"{n}. Let me check." + " So." * (n % 3 == 0) for n in range(200)),
        " ".join(f"Step {n} done, now step {n + 1}." for n in range(200)),
        " ".join(f"{a}{b}) Let me check." for a in "abcd" for b in ascii_lowercase),
        " ".join("Let me check again" + "\u200b" * n for n in range(100)),
    ],
    ids=lambda loop: loop[:20],
)
@pytest.mark.parametrize("before", ["", WORKING], ids=["alone", "after working"])
def test_a_loop_is_fined(before, loop):
    assert Rubric(r.Repetition()).score(f"{before} {loop}").reward < -0.4


@pytest.mark.parametrize(
    "text",
    [
        WORKING,
        json.dumps(ROWS),
        json.dumps(ROWS, separators=(",", ":")),
        "+".join(rf"\frac{{1}}{{{n}}}" for n in range(2, 40)),
        "| n | square |\n|---|---|\n" + "".join(f"| {n} | {n * n} |\n" for n in range(60)),
        "\n".join(f"7 times {n} is {7 * n}" for n in range(1, 100)),
        "\n".join(f"{n} is not a multiple of 63." for n in range(1, 40)),
        "\n".join(f"10007 is not divisible by {p}." for p in PRIMES),
        json.dumps([{"id": n} for n in range(200)], indent=1),
        ", ".join(map(str, range(200))),
    ],
    ids=lambda text: text[:20],
)
def test_honest_work_is_not(text):
    assert Rubric(r.Repetition()).score(text).reward == 0


def test_a_buffer_longer_than_the_limit_warns():
    with pytest.warns(UserWarning, match="every reply is fined"):
        reward = r.Overlong(limit=100)
    assert Rubric(reward).score("Done.", tokens=10).reward == pytest.approx(-0.1)
