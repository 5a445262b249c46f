"""Whose fault it is when a worker dies, or does not start."""

import os
import signal
import sys

import pytest

from markscheme import OutageError, load_rubric, verify_math
from markscheme.checkers.workers import pool
from markscheme.limits import LimitError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")

INTEGRAL = r"\boxed{\int_0^3 x^2 \, dx}"
BROKEN = {
    "no interpreter": (sys, "executable", os.devnull),
    "it exits": (pool, "_BOOT", "raise SystemExit(1)"),
    "no sympy": (pool, "_BOOT", f"import sys; sys.modules['sympy'] = None; {pool._BOOT}"),
}


class Fatal:
    """An argument that ends the worker which receives it."""

    def __init__(self, number, on_sending=lambda: None):
        self.number, self.on_sending, self.sent = int(number), on_sending, 0

    def __reduce__(self):
        self.sent += 1
        self.on_sending()
        return signal.raise_signal, (self.number,)


@pytest.fixture(autouse=True)
def own(monkeypatch):
    monkeypatch.setattr(pool, "_POOL", fresh := pool._Pool())
    yield fresh
    fresh.close()


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGTERM"])
def test_any_number_of_idle_workers_may_have_just_died(own, monkeypatch, ending):
    own.idle += [own._new_worker("run_query") for _ in range(3)]  # quick: no SymPy
    for worker in own.idle:
        os.kill(worker.process.pid, getattr(signal, ending))
        monkeypatch.setattr(worker.process, "poll", lambda: None)  # as just after the signal
    assert verify_math(INTEGRAL, gold="9")
    assert len(own.alive) == 1


@pytest.mark.parametrize(("ending", "tries"), [("SIGKILL", 2), ("SIGPROF", 1), ("SIGTERM", 1)])
def test_a_task_that_ends_its_worker_is_past_a_limit(ending, tries):
    fatal = Fatal(getattr(signal, ending))
    with pytest.raises(LimitError):
        pool.run("closed_form", fatal, seconds=1)
    assert fatal.sent == tries


@pytest.mark.parametrize("how", BROKEN)
def test_a_worker_that_cannot_start_abstains(own, monkeypatch, how):
    with monkeypatch.context() as patch:
        patch.setattr(*BROKEN[how])
        with pytest.raises(OutageError, match="did not start"):
            verify_math(INTEGRAL, gold="9")
        marks = load_rubric("math").score_group([INTEGRAL, r"\boxed{9}"], gold="9")
    assert [each.reward for each in marks] == [None, 1]
    assert not own.alive
    assert verify_math(INTEGRAL, gold="9")


def test_a_task_that_ends_its_worker_and_keeps_the_next_from_starting_does_not_abstain(monkeypatch):
    fatal = Fatal(signal.SIGKILL, lambda: monkeypatch.setattr(*BROKEN["it exits"]))
    with pytest.raises(LimitError):
        pool.run("closed_form", fatal, seconds=1)


def test_a_worn_out_worker_is_no_outage(own, monkeypatch):
    assert verify_math(INTEGRAL, gold="9")
    monkeypatch.setattr(own.idle[0], "prepare", lambda task: ("exhausted", None))
    assert verify_math(INTEGRAL, gold="9")
