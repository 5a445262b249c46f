"""Use from a notebook: values from NumPy and pandas, and `datasets.map`."""

import inspect
import os
import pickle
import subprocess
import sys

import pytest

import markscheme
from markscheme import Reward, Rubric, load_rubric, read_episode, verify_math, verify_text
from markscheme.rewards import MathAnswer

np = pytest.importorskip("numpy")
pd = pytest.importorskip("pandas")

PLANETS = ["Venus", "Mars"]
ASKED = {"role": "user", "content": "Which?"}
NOTEBOOK = r"""
import datasets
import markscheme
from datasets.fingerprint import Hasher
from markscheme import *
from markscheme import rewards

async def brief(response, gold, topic):
    return len(response) < 99

rubrics = [*map(load_rubric, ["auto", "search"]), Rubric(rewards.MathAnswer(), brief)]

def mark(row):
    response, gold = row["response"], row["gold"]
    checks = [verify_math, verify_text, markscheme.verify_math]
    values = [check(response, gold=gold).reward for check in checks]
    for rubric in [*rubrics, load_rubric("math"), Rubric(rewards.TextAnswer())]:
        values.append(rubric.score(response, gold=gold, topic="sums").answer_score.value)
    return {"values": values}

def others():
    return to_sympy, exact_match, token_f1, read_episode, rubrics[0].score_batch

rows = datasets.Dataset.from_dict({"response": ["<answer>4</answer>"] * 2, "gold": ["4", "5"]})
before = Hasher.hash([mark, others])
mapped = rows.map(mark, num_proc=2)
assert list(mapped["values"]) == [[1.0] * 8, [0.0] * 8] == [mark(row)["values"] for row in rows]
assert Hasher.hash([mark, others]) == before
print(before, mapped._fingerprint)
"""


def test_datasets_maps_with_one_fingerprint(tmp_path):
    pytest.importorskip("datasets")
    started = [
        subprocess.Popen(
            [sys.executable, "-c", NOTEBOOK],
            env=os.environ | {"PYTHONHASHSEED": seed, "HF_HOME": str(tmp_path), "USE_TORCH": "0"},
            stdout=subprocess.PIPE,
        )
        for seed in "12"
    ]
    first, second = (process.communicate()[0] for process in started)
    assert [process.returncode for process in started] == [0, 0]
    assert first == second


def test_public_functions_stay_functions():
    for name in markscheme.__all__:
        if name.islower():
            function = getattr(markscheme, name)
            assert inspect.isfunction(function)
            assert pickle.loads(pickle.dumps(function)) is function


class OnTopic(Reward):
    columns = ("topic",)

    def score(self, episode):
        return episode.columns["topic"] in episode.reply


def test_in_a_worker_a_row_without_a_column_that_others_have_abstains():
    rubric = Rubric(OnTopic())
    rubric.check_columns([rubric.read("", topic="rain")])
    assert pickle.loads(pickle.dumps(rubric)).score("Rain.").reward is None


@pytest.mark.parametrize(
    ("preset", "answer", "row"),
    [
        ("math", "0.1", {"gold": np.float32(0.1)}),
        ("math", "0.1, 2", {"gold": np.float32([0.1, 2])}),
        ("math", "1, 2", {"gold": pd.Series({"x": 1, "y": 2})}),
        ("math", "True", {"gold": np.bool_(True)}),
        ("math", "4", {"gold": np.str_("4"), "prompt": pd.NA, "tokens": np.int64(9)}),
        ("math", "4", {"gold": "4", "prompt": float("nan")}),
        ("math", "4", {"gold": "4", "prompt": np.array([ASKED])}),
        ("qa", "Mars", {"gold": np.array(PLANETS)}),
        ("qa", "Mars", {"gold": ["Mars", pd.NA, float("nan")]}),
        ("qa", "Mars", {"gold": {"aliases": np.array(PLANETS)}}),
        ("choice", "Mars", {"gold": np.int64(1), "choices": np.array(PLANETS)}),
        ("choice", "B", {"gold": "0.2", "choices": np.float32([0.1, 0.2])}),
        ("choice", "Mars", {"gold": "B", "columns": pd.Series({"choices": PLANETS})}),
        ("choice", "B", {"gold": "B", "choices": pd.NA}),
        ("choice", "Mars", {"gold": "B", "choices": {"label": np.array([*"AB"]), "text": PLANETS}}),
    ],
)
def test_rubrics_take_numpy_and_pandas(preset, answer, row):
    for name in (preset, "auto"):
        assert load_rubric(name).score(f"<answer>{answer}</answer>", **row).reward == 1


@pytest.mark.parametrize("make", [np.array, pd.Series, lambda x: pd.Series(x, ["opa", "opb"])])
def test_checkers_take_arrays(make):
    assert verify_math("Answer: Mars", gold=np.str_("B"), choices=make(PLANETS), question=pd.NA)
    assert verify_math(r"\boxed{1, 2}", gold=make([1, 2]), strict=np.True_)
    assert verify_text("Mars", gold=make(PLANETS))
    assert markscheme.exact_match("Mars", gold=make(PLANETS)) == 1


@pytest.mark.parametrize("gold", [pd.NA, pd.NaT, np.nan, np.float32("nan")], ids=repr)
def test_a_missing_gold_abstains(gold):
    assert verify_math("4", gold=gold).status == verify_text("4", gold=gold).status == "bad_gold"
    assert load_rubric("math").score("4", gold=gold).reward is None


def test_own_functions_get_plain_cells_and_their_arrays():
    image = np.zeros((2, 2))
    row = pd.Series({"level": np.int64(3), "note": pd.NA, "image": image})
    columns = read_episode("", columns=row).columns
    assert (type(columns["level"]), columns["note"]) == (int, None)
    assert columns["image"] is image


def test_settings_take_numpy():
    rubric = Rubric(MathAnswer(weight=np.float32(2), strict=np.True_))
    assert rubric.score(r"\boxed{4}", gold=4).reward == 2


@pytest.mark.parametrize(
    "column", [PLANETS, np.array(PLANETS), pd.Series(PLANETS), pd.Series([[ASKED], [ASKED]])]
)
@pytest.mark.parametrize("check", [verify_math, verify_text, load_rubric("math").score])
def test_a_column_of_responses_is_told_where_to_go(check, column):
    with pytest.raises(TypeError, match=r"markscheme\.scoring\.score_rows"):
        check(column, gold="4")
