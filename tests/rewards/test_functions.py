"""Functions that people bring: ours, TRL's and verl's forms, their limits and their parts."""

import asyncio
import pickle
import sys
import threading
import time
from functools import partial, wraps
from types import SimpleNamespace

import anyio
import pytest
from trl import rewards as trl_rewards

from markscheme import OutageError, Rubric, SetupError
from markscheme.integrations import trl, verl
from markscheme.rewards import ByColumn, Function, MathAnswer
from markscheme.rewards.tally import Tally

TEXTS = ["<think>\nHalve it.\n</think>\n\\boxed{2}", "\\boxed{3}", ""]
CHATS = [[{"role": "assistant", "content": text}] for text in TEXTS]
IDS = [[1, 2, 1, 2, 1, 2], [1, 2, 3], [4] * 9]


def rewards_of(function, responses, **details):
    return [marks.reward for marks in Rubric(function).score_group(responses, **details)]


@pytest.mark.parametrize("responses", [TEXTS, CHATS], ids=["text", "messages"])
@pytest.mark.parametrize(
    "function",
    [
        trl_rewards.think_format_reward,
        trl_rewards.accuracy_reward,
        trl_rewards.get_soft_overlong_punishment(8, 4),
        trl_rewards.get_repetition_penalty_reward(2),
    ],
)
def test_trls_own_functions_give_their_own_values(function, responses):
    own = function(completions=CHATS, solution=["$2$"] * 3, completion_ids=IDS)
    assert len(set(own)) > 1
    rubric = Rubric(function)
    pairs = zip(responses, IDS, strict=True)
    batch = [rubric.read(response, gold="$2$", completion_ids=ids) for response, ids in pairs]
    assert [marks.reward for marks in rubric.score_batch(batch)] == own
    hosted = trl.RewardFunction(rubric)
    assert hosted(completions=responses, completion_ids=IDS, solution=["$2$"] * 3) == own


def as_text(completions: list[str]):
    return [len(completion) for completion in completions]


def as_messages(completions, **columns):
    return [len(completion[0]["content"]) for completion in completions]


async def awaited(prompts, completions, level, **columns):
    return [len(completion) * own for completion, own in zip(completions, level, strict=True)]


@pytest.mark.parametrize(
    ("function", "responses"),
    [
        (as_text, TEXTS),
        (as_text, CHATS),
        (as_messages, TEXTS),
        (as_messages, CHATS),
        (awaited, TEXTS),
    ],
)
def test_completions_come_in_the_shape_that_the_function_reads(function, responses):
    assert rewards_of(function, responses, level=1) == list(map(len, TEXTS))


def test_a_batch_is_one_call_and_one_episode_cannot_sink_it():
    sizes = []

    def inverse(completions):
        sizes.append(len(completions))
        return [1 / len(completion) for completion in completions]

    assert (rewards_of(inverse, ["ab", "abcd"]), sizes) == ([0.5, 0.25], [2])
    marks = Rubric(inverse).score_group(["ab", "", "abcd"])
    assert [(m.reward, m.scores["inverse"].failed) for m in marks] == [(0.5, 0), (0, 1), (0.25, 0)]


def test_a_list_of_the_wrong_length_is_never_lined_up_by_guess():
    assert rewards_of(lambda completions: [1 for c in completions if c], ["", "a"]) == [0, 1]


def compute_score(data_source, solution_str, ground_truth, extra_info=None, score=1.0):
    right = solution_str.endswith(ground_truth + extra_info["unit"])
    return {"score": score if right else -1, "acc": right, "pred": solution_str[-3:]}


def test_verls_form():
    row = {"gold": "3", "data_source": "sums", "score": 0.0}
    rubric = Rubric(partial(compute_score, score=0.5))
    right, wrong = rubric.score_group(["It is 3 m", "4 m"], extra_info={"unit": " m"}, **row)
    assert (right.parts, wrong.reward) == ({"compute_score": 0.5, "compute_score/acc": 1}, -1)
    assert "pred: 3 m" in right.answer_score.reason
    assert (right.answer_score.passed, wrong.answer_score.passed) == (True, False)
    logs = verl.compute_score("sums", "3 m", "3", {"unit": " m"}, rubric=compute_score)
    assert logs == {"score": 1, "reward/compute_score": 1, "abstained": 0, "acc": 1}


def test_parts_are_summed_up_and_need_a_score():
    marks = Rubric(lambda response: {"score": 1, "size": len(response)}).score_group(["a", "abc"])
    assert Tally(marks).summary()["lambda/size"]["mean"] == 2
    (score,) = Rubric(lambda: {"reward": 1}).score("a").scores.values()
    assert (score.value, score.failed, 'no "score"' in score.reason) == (0, True, True)


def test_an_earlier_score():
    def bonus(scores, response):
        return scores["answer"] / len(response)

    rubric = Rubric(MathAnswer(weight=0), bonus)
    assert [m.reward for m in rubric.score_group(["7.00", "8"], gold=7)] == [0.25, 0]
    assert rubric.score("7", gold="").reward is None
    assert rubric.score("77", gold=7, scores={"answer": 3}).reward == 1.5
    with pytest.raises(SetupError, match="no earlier reward 'answer'"):
        Rubric(bonus, MathAnswer()).score("7", gold=7)


def from_state(completions, **others):
    return [others["trainer_state"].global_step] * len(completions)


@pytest.mark.parametrize("function", [lambda step: step, from_state])
def test_the_trainers_step(function):
    state = SimpleNamespace(global_step=12)
    assert trl.RewardFunction(function)(completions=["a"], trainer_state=state) == [12]
    assert rewards_of(function, ["a"], step=5) == [5]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda respnse: 1, "needs 'respnse'.*Did you mean 'response'"),
        (lambda completions, tests: [1], "needs 'tests'.*The rows have level"),
        (lambda data_source, solution_str: 1, "needs 'data_source'"),
        (lambda step: 1, "Only a trainer"),
    ],
)
def test_an_argument_that_nothing_supplies_is_an_error_before_any_scoring(function, message):
    called = []
    rubric = Rubric(Function(lambda: called.append(1), name="first"), function)
    with pytest.raises(SetupError, match=message):
        rubric.score_group("ab", level=1)
    assert not called


def test_an_argument_must_have_a_name():
    with pytest.raises(ValueError, match="only go by position"):
        Function(len)


def test_a_column_is_needed_only_of_the_rows_that_are_routed_to_it():
    rubric = Rubric(ByColumn("kind", {"code": lambda tests: tests}, default=MathAnswer()))
    assert rubric.score("7", gold=7, kind="sum").reward == 1
    batch = [rubric.read("a", kind="code"), rubric.read("a", kind="code", tests=1)]
    assert [marks.reward for marks in rubric.score_batch(batch)] == [None, 1]


def test_slow_functions_overlap():
    everyone = threading.Barrier(16, timeout=30)
    assert sorted(rewards_of(Function(lambda: everyone.wait(), concurrency=16), "a" * 16)) == [
        *range(16)
    ]


@pytest.mark.parametrize(("concurrency", "most"), [(3, 3), (None, 64)])
def test_async_functions_are_bounded_across_batches(concurrency, most):
    active, peaks = [], []

    async def slow():
        active.append(1)
        peaks.append(len(active))
        await asyncio.sleep(0.01)
        return active.pop()

    async def in_batches(rubric):
        return await asyncio.gather(*(rubric.ascore_group("ab") for _ in range(50)))

    asyncio.run(in_batches(Rubric(Function(slow, concurrency=concurrency))))
    assert (len(peaks), max(peaks)) == (100, most)


def sleeps(response):
    time.sleep(600 if response == "slow" else 0)
    return 1


async def ignores_cancelling(response):
    try:
        await asyncio.sleep(600 if response == "slow" else 0)
    except asyncio.CancelledError:
        await asyncio.sleep(3)
    return 1


def batch_sleeps(completions):
    return list(map(sleeps, completions))


@pytest.mark.parametrize("function", [sleeps, ignores_cancelling, batch_sleeps])
def test_an_overrun_gets_the_lowest_score_and_its_wait_costs_no_other(function):
    limited = Function(function, timeout=0.5, concurrency=1, if_failed=-1)
    rubric = pickle.loads(pickle.dumps(Rubric(limited)))
    marks = rubric.score_group(["slow", "slow", "quick"])
    assert [each.reward for each in marks] == [-1, -1, 1]
    assert "no result within 0.5 s" in marks[0].scores[limited.name].reason


async def awaits_the_cancelled(response):
    if response == "odd":
        (lost := asyncio.get_running_loop().create_future()).cancel()
        await lost
    return 1


async def batch_awaits_the_cancelled(completions):
    return [await awaits_the_cancelled(completion) for completion in completions]


@pytest.mark.parametrize("function", [awaits_the_cancelled, batch_awaits_the_cancelled])
def test_a_cancellation_inside_a_function_fails_its_episode_alone(function):
    assert rewards_of(function, ["odd", "plain"]) == [0, 1]


def test_a_callers_own_time_limit_gets_its_cancellation_back():
    async def endless(response):
        await asyncio.sleep(600)

    async def main():
        with anyio.fail_after(0.05):  # it knows its own cancellation by the message
            await Rubric(endless).ascore_group("ab")

    with pytest.raises(TimeoutError):
        asyncio.run(main())


def test_an_outage_in_a_batch_abstains_without_a_call_for_each():
    calls = []

    def down(completions):
        calls.append(1)
        raise OutageError("no route")

    assert (rewards_of(down, "abc"), len(calls)) == ([None] * 3, 1)


def test_a_failure_that_pays_more_than_the_functions_own_values_is_warned_of():
    rubric = Rubric(lambda response: -1 / len(response))
    rubric.score("a")
    with pytest.warns(UserWarning, match="Set if_failed"):
        rubric.score("")


@pytest.mark.parametrize(
    ("reward", "counts"),
    [
        (lambda response, gold: response == gold, True),
        (Function(lambda response: response == "7", name="answer"), True),
        (lambda response: len(response), False),
        (Function(lambda response, gold: gold in response, weight=-1), False),
    ],
)
def test_a_function_that_checks_the_answer_gives_a_verdict(reward, counts):
    marks = Rubric(reward).score_group("78", gold="7")
    statuses = [each.answer_score and each.answer_score.verdict.status for each in marks]
    assert statuses == (["correct", "incorrect"] if counts else [None, None])


def test_a_built_in_verdict_goes_before_a_functions():
    marks = Rubric(lambda response, gold: response == gold, MathAnswer()).score("7.0", gold="7")
    assert marks.answer_score is marks.scores["answer"]


def test_one_abstention_among_the_earlier_scores_stays_its_own():
    rubric = Rubric(MathAnswer(), lambda completions, scores: [own["answer"] for own in scores])
    marks = rubric.score_batch(rubric.read("7", gold=gold) for gold in ("7", "8", ""))
    assert [each.reward for each in marks] == [2, 0, None]


def test_a_part_that_a_failed_reward_never_gave_does_not_stop_the_run():
    parts = Function(lambda response: {"score": 1, "n": 1 / len(response)}, name="a")
    rubric = Rubric(parts, lambda scores: scores["a/n"])
    assert [each.reward for each in rubric.score_group(["ab", ""])] == [1.5, 0]


def test_a_batch_never_mixes_steps_or_shapes():
    rubric = Rubric(from_state, lambda completions: [isinstance(c, str) for c in completions])
    batch = [rubric.read("a", step=1), rubric.read("a", step=2), rubric.read(CHATS[0], step=1)]
    assert [[*marks.parts.values()] for marks in rubric.score_batch(batch)] == [
        [1, 1],
        [2, 1],
        [1, 0],
    ]


def test_a_step_with_a_default_of_its_own_is_a_setting():
    state = SimpleNamespace(global_step=12)
    for function, expected in ((lambda step=100: step, 100), (lambda step=0: step, 12)):
        assert trl.RewardFunction(function)(completions=["a"], trainer_state=state) == [expected]


async def exits():
    sys.exit()


@pytest.mark.parametrize(
    "reward",
    [
        lambda: sys.exit(),
        lambda completions: sys.exit(),
        Function(lambda: sys.exit(), timeout=9),
        exits,
    ],
)
def test_code_that_exits_is_a_failure(reward):
    assert rewards_of(reward, "ab") == [0, 0]


def test_an_async_function_under_a_plain_decorator():
    decorated = wraps(awaited)(lambda **arguments: awaited(**arguments))
    assert rewards_of(decorated, ["ab"], level=2) == [4]


@pytest.mark.parametrize(
    "function",
    [
        lambda completions, **kwargs: [
            c == own for c, own in zip(completions, kwargs["solution"], strict=True)
        ],
        lambda predict_str, ground_truth: predict_str == ground_truth,
        lambda model_output, ground_truth: model_output == ground_truth,
    ],
)
def test_other_spellings(function):
    assert rewards_of(function, "78", gold="7") == [1, 0]


def test_a_scaled_or_shaped_right_answer_is_still_right():
    scaled = Function(lambda response, gold: response == gold, scale_by="half")
    for rubric in (
        Rubric(Function(lambda: 0.5, name="half"), scaled),
        Rubric(lambda solution_str, ground_truth: 0.9 if solution_str == ground_truth else 0.1),
    ):
        assert [m.answer_score.passed for m in rubric.score_group("78", gold="7")] == [True, False]
