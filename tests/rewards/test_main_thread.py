"""A function that needs signals, as math-verify does, gives its own value wherever it is called."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import pytest
from math_verify import parse, verify

from markscheme import Rubric
from markscheme.background import wait_for
from markscheme.rewards import Function
from markscheme.rewards.function_signals import uses_signals
from markscheme.scoring import score_files


def one(response, gold):
    try:
        return verify(parse(gold), parse(response))
    except Exception:
        return 0


def batch(completions, solution):
    return list(map(one, completions, solution))


async def waits():
    return 0


@pytest.mark.parametrize("others", [[], [waits]], ids=["alone", "beside an async reward"])
@pytest.mark.parametrize("function", [one, batch])
@pytest.mark.filterwarnings("error")
def test_it_runs_on_the_main_thread(function, others, tmp_path):
    rubric = Rubric(function, *others)
    assert rubric.score("1/2", gold="0.5").reward == 1
    assert asyncio.run(rubric.ascore("1/2", gold="0.5")).reward == 1
    assert wait_for(rubric.ascore("1/2", gold="0.5")).reward == 1  # as the trainer does
    (tmp_path / "rows.jsonl").write_text(json.dumps({"response": "1/2", "gold": "0.5"}))
    assert score_files(tmp_path / "rows.jsonl", rubric=rubric)["mean_reward"] == 1


def test_where_it_cannot_there_is_a_warning():
    with pytest.warns(UserWarning, match="off the main thread"), ThreadPoolExecutor() as pool:
        pool.submit(Rubric(one).score, "1/2", gold="0.5").result()
    with pytest.warns(UserWarning, match="off the main thread"):
        Rubric(Function(one, timeout=30)).score("1/2", gold="0.5")


class Accuracy:
    def __call__(self, completions, solution):
        return self.each(completions, solution)

    @staticmethod
    def each(completions, solution):
        return [one(*pair) for pair in zip(completions, solution, strict=True)]


def imports_inside(response):
    import signal

    return signal.alarm(0)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (Accuracy(), True),
        (Accuracy().__call__, True),
        (partial(batch), True),
        (cache(one), True),
        (imports_inside, True),
        ((lambda check: lambda response: check(response))(parse), True),
        (waits, False),
        (lambda response: json.loads(response), False),
    ],
)
def test_which_functions_need_it(function, expected):
    assert uses_signals(function) == expected
