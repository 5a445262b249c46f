"""Costly answers, the worker process, and calls from unusual places."""

import asyncio
import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import sympy

from markscheme import to_sympy, verify_math

INTEGRAL = r"\boxed{\int_0^3 x^2 \, dx}"
MIXED = [
    (INTEGRAL, "9", "correct"),
    (INTEGRAL, "8", "incorrect"),
    (r"\boxed{\sum_{n=0}^{\infty} 3^{-n}}", "1.5", "correct"),
    (r"\boxed{\lim_{x \to 0} \frac{\sin 4x}{x}}", "4", "correct"),
    (r"\boxed{\sin^2 t + \cos^2 t}", "1", "correct"),
    (r"\boxed{\sqrt{5} + 10^{-60}}", r"\sqrt{5}", "incorrect"),
    (r"\boxed{2 \text{ ft}}", r"24 \text{ inches}", "correct"),
    (r"\boxed{8^{8^{8^8}}}", "1", "undecided"),
]


def status_of(case):
    return verify_math(case[0], gold=case[1]).status


def workers(parent=None):
    children = psutil.Process(parent).children()
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if "workers.worker" in " ".join(child.cmdline())]


@pytest.mark.parametrize(
    ("answer", "limit"),
    [
        ("6^{6^{6^{6}}}", "bits"),
        ("87654321!", "bits"),
        ("2e88888888", "bits"),
        (r"\sum_{j=1}^{10^{8}} \frac{1}{j}", "terms"),
        ("(" * 50 + "1" + ")" * 50, "levels"),
        ("3+" * 9000 + "3", "characters"),
        ("} \\boxed{".join(map(str, range(100))), "boxes"),
        (", ".join(rf"\int_0^{n} x dx" for n in range(9)), "integrals"),
        (r"\int_0^1 \frac{\sin(x^x) \ln(1+x^7)}{\sqrt{1+e^{x^3}\tan x}} dx", "worker"),
    ],
    ids=lambda text: text[:20],
)
def test_a_costly_answer_names_its_limit(answer, limit):
    verdict = verify_math(rf"\boxed{{{answer}}}", gold="5")
    assert (verdict.status, verdict.past_limit) == ("undecided", True)
    assert limit in verdict.reason
    assert verify_math(INTEGRAL, gold="9")


@pytest.mark.parametrize(
    ("gold", "answer"),
    [
        (r"x \equiv 1 \pmod 4", r"x \equiv \dots \pmod 4"),
        ("5", r"\binom{0.5}{90000}"),
        ("5", "1" + "!" * 3000),
    ],
    ids=["no value", "a long falling product", "a deep tree"],
)
def test_an_answer_that_cannot_be_valued_is_undecided(gold, answer):
    assert verify_math(rf"\boxed{{{answer}}}", gold=gold).status == "undecided"


@pytest.mark.parametrize("frame", [r"\boxed{5} #", "The answer is 5. #", r"# \boxed{5}"])
def test_long_text_beside_an_answer_is_not_past_a_limit(frame):
    assert verify_math(frame.replace("#", "Good luck! " * 50_000 + "It is 5."), gold="5")


def test_threads():
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(status_of, MIXED * 16)) == [case[2] for case in MIXED * 16]


def test_asyncio():
    async def main():
        threaded = await asyncio.gather(*(asyncio.to_thread(status_of, case) for case in MIXED))
        return threaded, list(map(status_of, MIXED))

    assert asyncio.run(main()) == ([case[2] for case in MIXED],) * 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_daemon_process():
    assert verify_math(INTEGRAL, gold="9")
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    context.Process(target=lambda: results.put(list(map(status_of, MIXED))), daemon=True).start()
    assert results.get(timeout=120) == [case[2] for case in MIXED]
    assert verify_math(INTEGRAL, gold="9")


def test_a_killed_worker_is_replaced():
    assert verify_math(INTEGRAL, gold="9")
    assert workers()
    for worker in workers():
        worker.kill()
    assert verify_math(r"\boxed{\int_0^2 x^3 \, dx}", gold="4")


def test_no_worker_outlives_a_killed_parent():
    script = f"from markscheme import *; print(verify_math({INTEGRAL!r}, gold=9).status); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], **pipes) as parent:
        assert parent.stdout.readline().strip() == b"correct"
        (worker,) = workers(parent.pid)
        parent.kill()
    _, left = psutil.wait_procs([worker], timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)


def test_math_verify_is_safe_in_a_thread():
    def check(answer):
        return verify_math(rf"$\boxed{{{answer}}}$", gold="0.5", checker="math-verify").status

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(check, [r"\frac12", "3"])) == ["correct", "incorrect"]


def test_to_sympy():
    x = sympy.Symbol("x")
    assert to_sympy(r"\frac{x^2}{3} + \sin x") == x**2 / 3 + sympy.sin(x)
    assert to_sympy("[1, 4)") == sympy.Interval.Ropen(1, 4)


def test_text_is_never_run_as_code(tmp_path):
    code = f"__import__('os').mkdir('{tmp_path / 'ran'}')"
    with pytest.raises(ValueError, match="cannot read"):
        to_sympy(code)
    assert not verify_math(rf"\boxed{{{code}}}", gold="1")
    assert not list(tmp_path.iterdir())


def test_checking_loads_neither_sympy_nor_torch():
    script = (
        "import sys, markscheme; assert markscheme.verify_math('2x', gold='x+x');"
        "assert not {'sympy', 'torch', 'pint', 'pydantic'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
