"""Hosts pick the gold that `score` picks, and say when an abstention has to count as 0."""

import asyncio
import json
import warnings
from types import SimpleNamespace

import pytest

from markscheme import Rubric, SetupError
from markscheme.integrations import lm_eval, openrlhf, slime, trl, verl
from markscheme.rewards import GroupJudge, MathAnswer
from markscheme.scoring import score_files

BOXED = r"\boxed{7}"


@pytest.mark.parametrize(
    "row",
    [
        {"answer": "8", "ground_truth": "7"},
        {"solution": "8", "target": "7"},
        {"answer": "8", "reward_model": {"ground_truth": "7"}},
        {"Expected Answer": "7"},
        {"answer": "7", "solution": r"So it is \boxed{7}."},
    ],
)
@pytest.mark.filterwarnings("error")
def test_the_same_gold_as_score(row, tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps({**row, "response": BOXED}))
    assert score_files(tmp_path / "rows.jsonl", rubric="math")["accuracy"] == 1
    columns = {name: [value] for name, value in row.items()}
    assert trl.RewardFunction("math")(completions=[BOXED], **columns) == [1]
    assert lm_eval.ProcessResults("math")(row, [BOXED]) == {"exact_match": 1}


def test_two_golds_that_differ_are_warned_of():
    with pytest.warns(UserWarning, match="`answer` and `solution` differ"):
        trl.RewardFunction("math")(completions=[BOXED], answer=["7"], solution=["8"])


def sample(label):
    return SimpleNamespace(prompt="Q", response=BOXED, label=label, metadata={})


@pytest.mark.parametrize(
    ("make", "call"),
    [
        (
            lambda rubric: rubric,
            lambda own: verl.compute_score("a", BOXED, "", rubric=own)["score"],
        ),
        (openrlhf.RewardFunction, lambda own: own([BOXED], [""], [""])["rewards"]),
        (slime.RewardFunction, lambda own: asyncio.run(own(None, sample("")))),
    ],
    ids=["verl", "OpenRLHF", "slime"],
)
def test_an_abstention_that_counts_as_0_is_warned_of_and_counted(make, call):
    host = make(Rubric(MathAnswer()))
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        assert [call(host) for _ in range(5)] == [0] * 5
    kind = "answer abstained, which this host must count as 0"
    assert [str(own.message).partition(":")[0] for own in said] == [
        f"{kind} ({count} so far)" for count in (1, 2, 4)
    ]


def test_slimes_fan_out():
    group = [[sample("7"), sample("8")], [sample("7")]]
    assert asyncio.run(slime.math_reward(SimpleNamespace(group_rm=True), group)) == [[1, 0], [1]]
    compares = slime.RewardFunction(GroupJudge(model="any"))
    with pytest.raises(SetupError, match="--group-rm"):
        asyncio.run(compares(SimpleNamespace(group_rm=False), group[0]))


def test_completions_given_first_are_refused():
    with pytest.raises(ValueError, match="completions= by name"):
        trl.math_reward([BOXED], solution=["7"])


def test_two_in_one_trainer_log_under_different_names():
    logged, state = {}, SimpleNamespace(global_step=1)
    first, second = trl.RewardFunction("math"), trl.RewardFunction("qa")
    given = {"answer": ["14/2"], "log_metric": logged.__setitem__, "trainer_state": state}
    first(completions=[BOXED], **given)
    with pytest.warns(UserWarning, match="its own name="):
        second(completions=[BOXED], **given)
    assert (logged["markscheme/answer"], logged["markscheme_2/answer"]) == (1, 0)
