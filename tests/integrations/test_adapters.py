"""Each adapter, called as its host's source calls it. TRL's trainer is the real one."""

import asyncio
import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from markscheme import OutageError, Rubric, SetupError
from markscheme.integrations import lm_eval, openrlhf, slime, trl, verifiers, verl
from markscheme.rewards import GroupJudge, MathAnswer

pytestmark = pytest.mark.filterwarnings("ignore:answer abstained")

PROMPT = r"Halve 1. An example: \boxed{0.5}"
CASES = [(r"\boxed{1/2}", 1), (r"\boxed{2}", 0), (r"\boxed{\int_0^1 9 dx}", 0), ("", 0)]


def call_verifiers(function, text, gold):
    task = SimpleNamespace(model_dump=lambda: {"answer": gold})
    said = [("user", "Halve 1."), ("assistant", r"\boxed{0.5}"), ("user", PROMPT)]
    said += [("assistant", text)] if text else []
    nodes = [
        SimpleNamespace(message={"role": role, "content": content}, sampled=n == 3)
        for n, (role, content) in enumerate(said)
    ]
    branches = [SimpleNamespace(nodes=nodes)]
    trace = SimpleNamespace(branches=branches, num_output_tokens=0, record_metrics=dict)
    return asyncio.run(function(task=task, trace=trace))


def test_verifiers_with_code_and_sql(tmp_path):
    code, sql = map(verifiers.RewardFunction, ("code", "sql"))
    (database := tmp_path / "empty.sqlite").touch()
    label = {"database": str(database), "gold": "SELECT 1"}
    tests = ["assert f(-1) == 1"]
    assert [call_verifiers(code, f"f = {f}", tests) for f in ("abs", "int")] == [1, 0]
    assert [call_verifiers(sql, f"SELECT {n}", label) for n in (1, 2)] == [1, 0]


ADAPTERS = {
    "trl": (
        trl.math_reward,
        lambda f, text, gold: f(prompts=[PROMPT], completions=[text], solution=[gold])[0],
    ),
    "verl": (verl.compute_score, lambda f, text, gold: f("math", text, gold, {})["score"]),
    "openrlhf": (
        openrlhf.reward_func,
        lambda f, text, gold: f([f"<s>{PROMPT}{text}</s>"], [PROMPT], [gold])["rewards"],
    ),
    "slime": (
        slime.math_reward,
        lambda f, text, gold: asyncio.run(
            f(None, SimpleNamespace(prompt=PROMPT, response=text, label=gold))
        ),
    ),
    "verifiers": (verifiers.math_reward, call_verifiers),
    "lm_eval": (
        lm_eval.process_results,
        lambda f, text, gold: f({"answer": gold}, [text]).get("exact_match"),
    ),
}


@pytest.mark.parametrize("name", ADAPTERS)
def test_it_pickles_and_scores_alike_from_32_threads(name):
    function, call = ADAPTERS[name]
    function = pickle.loads(pickle.dumps(function))
    with ThreadPoolExecutor(32) as pool:
        scores = pool.map(lambda case: call(function, case[0], "0.5"), CASES * 16)
    assert list(scores) == [expected for _, expected in CASES * 16]


@pytest.mark.parametrize("name", ADAPTERS)
def test_training_is_strict_and_measuring_is_not(name):
    function, call = ADAPTERS[name]
    assert call(function, "It is 0.5.", "0.5") == (name == "lm_eval")


@pytest.mark.parametrize(
    ("name", "expected"),
    [("trl", None), ("lm_eval", None), ("verl", 0), ("openrlhf", 0), ("slime", 0)],
)
def test_an_abstention(name, expected):
    function, call = ADAPTERS[name]
    assert call(function, r"\boxed{1}", "") == expected


def test_verifiers_abstains_by_failing_the_rollout():
    with pytest.raises(OutageError):
        call_verifiers(verifiers.math_reward, r"\boxed{1}", "")


def test_verl_gets_the_same_keys_for_an_abstention():
    scored, abstained = (verl.compute_score("math", r"\boxed{7}", gold) for gold in ("7", ""))
    assert (abstained["abstained"], abstained.keys()) == (1, scored.keys())


def test_openrlhf_loads_the_file_and_finds_a_respaced_prompt():
    function = runpy.run_path(openrlhf.__file__)["reward_func"]
    queries = [r"<|user|> Say \boxed{7} .", r"<|user|> Say \boxed{7} .\boxed{7}<|end|>"]
    assert function(queries, [r"Say \boxed{7}."] * 2, ["7"] * 2)["rewards"] == [0, 1]


LONG = "Some advice, and then some more advice. " * 3 + r"Say \boxed{7}."


@pytest.mark.parametrize(
    ("prompt", "decoded"),
    [
        (LONG, LONG[50:]),
        ("\u4e03" + LONG, "\ufffd" + LONG),
        ("Cafe\u0301. " + LONG, "Caf\xe9. " + LONG),
        ("<|image_pad|>" + LONG, "<|image_pad|>" * 9 + LONG),
        ("", ""),
    ],
)
def test_openrlhf_finds_a_prompt_that_its_tokenizer_changed(prompt, decoded):
    queries = [decoded, decoded + r"\boxed{7}"]
    assert openrlhf.reward_func(queries, [prompt] * 2, [7] * 2)["rewards"] == [0, 1]


def test_with_no_answer_to_check_hosts_get_no_accuracy():
    reply = openrlhf.RewardFunction(vowels)(["Q: tea"], ["Q:"], [None])
    assert (reply["scores"], "acc" in reply["extra_logs"]) == (0.5, False)


@pytest.mark.parametrize("name", ADAPTERS)
@pytest.mark.parametrize("gold", [np.float32(0.5), np.str_("1/2"), np.array(["0.5"])])
def test_numpy_golds(name, gold):
    function, call = ADAPTERS[name]
    assert call(function, r"\boxed{1/2}", gold) == 1


@pytest.mark.parametrize("name", ["trl", "verl", "openrlhf", "slime", "lm_eval"])
def test_in_flat_text_a_box_in_a_tools_result_is_not_an_answer(name):
    function, call = ADAPTERS[name]
    text = '<tool_call>{"name": "f", "arguments": {}}</tool_call>user\n'
    text += "<tool_response>\\boxed{7}</tool_response>assistant\n"
    assert (call(function, text, "7"), call(function, text + r"\boxed{7}", "7")) == (0, 1)


@pytest.mark.filterwarnings("ignore:`answer` and `solution` differ")
def test_trl_takes_arrays_and_the_first_gold_that_is_filled():
    columns = {"answer": ["", "2"], "solution": np.array([1, 1]), "completion_ids": np.ones((2, 3))}
    assert trl.math_reward(np.array(["a", "b"]), [r"\boxed{1}"] * 2, **columns) == [1, 0]


@pytest.mark.parametrize(("text", "expected"), [(r"\boxed{1}", 0), (r"</think>\boxed{1}", 1)])
def test_thinking_that_the_prompt_opened_must_be_closed(text, expected):
    opened = "<|im_start|>assistant\n<think>\n"
    prefilled = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "<think>Hm,"}]
    sample = SimpleNamespace(prompt=opened, response=text, label=1)
    assert trl.math_reward([opened, prefilled], [text] * 2, gold=[1, 1]) == [expected] * 2
    assert openrlhf.reward_func([opened + text], [opened], [1])["rewards"] == expected
    assert asyncio.run(slime.math_reward(None, sample)) == expected
    assert verl.compute_score("math", text, 1, thinking=True)["score"] == expected


def test_slime_groups():
    group = [
        SimpleNamespace(prompt="", response=text, label="0.5", metadata={}) for text, _ in CASES
    ]
    assert asyncio.run(slime.math_reward(None, group)) == [1, 0, 0, 0]
    assert group[0].metadata["markscheme"]["parts"] == {"answer": 1}


def test_setup_mistakes():
    with pytest.raises(SetupError, match="`solution`"):
        trl.math_reward(completions=["1"], label=["1"])
    with pytest.raises(SetupError, match="one episode at a time"):
        openrlhf.RewardFunction(GroupJudge(model="any"))
    with pytest.raises(SetupError, match="--group-rm"):
        asyncio.run(slime.RewardFunction(GroupJudge(model="any"))(None, SimpleNamespace()))
    with pytest.raises(SetupError, match="`solution`"):
        lm_eval.process_results({"label": "1"}, ["1"])
    with pytest.raises(SetupError, match="generate_until"):
        lm_eval.process_results({"answer": "1"}, [(-0.5, True)])
    with pytest.raises(SetupError, match="unknown part"):
        lm_eval.ProcessResults("math", parts=["anser"])
    with (
        pytest.warns(UserWarning, match="ZeroDivisionError"),
        pytest.raises(SetupError, match="on all 40"),
    ):
        trl.RewardFunction(lambda: 1 / 0)(completions=["a"] * 40)


def vowels(response):
    return sum(map(response.count, "aeiou")) / 4


@pytest.mark.parametrize("prompt", ["Say red", [{"role": "user", "content": "Say red"}]])
def test_trls_own_trainer_takes_steps(tiny, tmp_path, prompt):
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    options = {
        "num_generations": 4,
        "max_completion_length": 24,
        "max_steps": 2,
        "logging_steps": 1,
    }
    arguments = GRPOConfig(
        tmp_path, use_cpu=True, bf16=False, report_to="none", save_strategy="no", **options
    )
    rewards = [trl.math_reward, trl.RewardFunction(Rubric(MathAnswer(), vowels))]
    trainer = GRPOTrainer(
        tiny, rewards, arguments, Dataset.from_list([{"prompt": prompt, "solution": "1"}] * 4)
    )
    trainer.train()
    logged = trainer.state.log_history[0]
    assert trainer.state.global_step == 2
    assert logged["markscheme/vowels"] == pytest.approx(logged["reward"])
    assert (logged["rewards/math_reward/mean"], logged["grad_norm"] > 0) == (0, True)
