"""Each adapter, called as its host's source calls it. TRL's trainer is the real one."""

import asyncio
import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from markscheme import OutageError, Rubric, SetupError
from markscheme.integrations import lm_eval, openrlhf, slime, trl, verifiers, verl
from markscheme.rewards import GroupJudge, MathAnswer

pytestmark = pytest.mark.filterwarnings("ignore:answer abstained")

PROMPT = r"Halve 1. An example: \boxed{0.5}"
CASES = [(r"\boxed{1/2}", 1), (r"\boxed{2}", 0), (r"\boxed{\int_0^1 9 dx}", 0), ("", 0)]


def call_verifiers(function, text, gold):
    task = SimpleNamespace(model_dump=lambda: {"answer": gold})
    messages = [{"role": "user", "content": PROMPT}, {"role": "assistant", "content": text}]
    return asyncio.run(
        function(task=task, trace=SimpleNamespace(messages=messages, record_metrics=dict))
    )


ADAPTERS = {
    "trl": (
        trl.math_reward,
        lambda f, text, gold: f(prompts=[PROMPT], completions=[text], solution=[gold])[0],
    ),
    "verl": (verl.compute_score, lambda f, text, gold: f("math", text, gold, {})["score"]),
    "openrlhf": (
        openrlhf.reward_func,
        lambda f, text, gold: f([f"<s>{PROMPT}{text}</s>"], [PROMPT], [gold])["rewards"][0],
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


def test_verl_gets_the_same_keys_and_ignores_tool_output():
    call = '<tool_call>{"name": "f", "arguments": {}}</tool_call>'
    leaked = verl.compute_score("math", rf"{call}<tool_response>\boxed{{7}}</tool_response>", "7")
    abstained = verl.compute_score("math", "7", "", rubric="math")
    assert (leaked["score"], abstained["abstained"], leaked.keys()) == (0, 1, abstained.keys())


def test_openrlhf_loads_the_file_and_finds_a_respaced_prompt():
    function = runpy.run_path(openrlhf.__file__)["reward_func"]
    queries = [r"<|user|> Say \boxed{7} .", r"<|user|> Say \boxed{7} .\boxed{7}<|end|>"]
    assert function(queries, [r"Say \boxed{7}."] * 2, ["7"] * 2)["rewards"] == [0, 1]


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
        openrlhf.RewardFunc(GroupJudge(model="any"))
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
