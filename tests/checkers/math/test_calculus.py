"""SymPy's results, and the numeric check on them. In this process, so no time limit applies."""

import pytest

from markscheme import verify_math
from markscheme.checkers.math import symbolic
from markscheme.checkers.math.symbolic.calculus import closed_form


@pytest.fixture(autouse=True)
def without_worker(monkeypatch):
    monkeypatch.setattr(symbolic, "run", lambda task, node, seconds: closed_form(node))


@pytest.mark.parametrize(
    ("answer", "sympy_says"),
    [
        (r"\lim_{n\to\infty} \sqrt[n]{|\frac{n^2\ln(n)}{n!}|}", "1"),
        (r"2 + \lim_{n\to\infty} \sqrt[n]{\frac{n^2\ln n}{n!}}", "3"),
        (r"\int_{-1}^1 \frac{e^{1/x}}{x^2 (1+e^{1/x})^2} dx", r"\frac{1-e}{1+e}"),
    ],
)
def test_a_wrong_result_of_sympy_is_not_paid(answer, sympy_says):
    assert not verify_math(rf"\boxed{{{answer}}}", gold=sympy_says)


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        (r"\lim_{n\to\infty} (1+\frac1n)^n", "e"),
        (r"\lim_{x\to\infty} \frac{1}{\ln \ln x}", "0"),
        (r"\lim_{x\to\infty} \frac{x^{100}}{e^x}", "0"),
        (r"\lim_{x\to\infty} \ln x", r"\infty"),
        (r"\lim_{x\to0^-} \frac{|x|}{x}", "-1"),
        (r"\lim_{x\to0} \frac{\tan x - \sin x}{x^3}", "0.5"),
        (r"\lim_{h\to0} \frac{(x+h)^2-x^2}{h}", "2x"),
        (r"\int_0^1 \frac{1}{\sqrt{x}} dx", "2"),
        (r"\int_0^{\infty} x^3 e^{-x} dx", "6"),
        (r"\int_{-\infty}^{\infty} e^{-(x-50)^2} dx", r"\sqrt{\pi}"),
        (r"\sum_{n=0}^{\infty} \frac{100^n}{n!}", "e^{100}"),
        (r"\sum_{n=1}^{\infty} \frac{1}{n^2}", r"\frac{\pi^2}{6}"),
    ],
)
def test_a_right_result_stands_though_estimates_converge_slowly(answer, gold):
    assert verify_math(rf"\boxed{{{answer}}}", gold=gold)
