"""The adapters inside the real hosts. Run these with `python run.py hosts [NAME ...]`.

That gives each host an environment, since their pins clash, and picks its tests by name: those of
lm-eval start with `test_lm_eval`. The tests download and upload nothing. Under plain pytest, a test
whose host is not installed is skipped.
"""

import asyncio
import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

pytestmark = [pytest.mark.hosts, pytest.mark.filterwarnings("ignore:answer abstained")]

REPLY = r"It is \boxed{2/4}."
GOLDS = ("0.5", "2", "")


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    for name in ("HOME", "HF_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("WANDB_MODE", "disabled")


def run_inspect(tmp_path, samples, rubric="math", outputs=None, **task):
    import inspect_ai
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    from markscheme import load_rubric
    from markscheme.integrations.inspect_ai import rubric_scorer

    outputs = outputs or [ModelOutput.from_content("mock", REPLY) for _ in samples]
    for output in outputs:
        output.usage = ModelUsage()  # or the mock downloads a tokenizer to count with
    model = get_model("mockllm/model", custom_outputs=outputs)
    scorer = pickle.loads(pickle.dumps(rubric_scorer(load_rubric(rubric))))
    whole = inspect_ai.Task(samples, scorer=scorer, **task)
    (log,) = inspect_ai.eval(whole, model, log_dir=str(tmp_path), display="none")
    assert log.status == "success", log.error
    return log, [sample.scores["markscheme"] for sample in log.samples]


def test_inspect_ai(tmp_path):
    dataset = pytest.importorskip("inspect_ai.dataset")
    from markscheme.scoring import score_files

    samples = [dataset.Sample("Halve 1.", target=gold) for gold in GOLDS]
    log, scores = run_inspect(tmp_path, samples)
    assert log.results.scores[0].metrics["mean"].value == 0.5
    assert (scores[0].answer, scores[0].metadata) == ("2/4", {"answer": 1})
    assert score_files(log.location)["accuracy"] == 0.5


def test_inspect_ai_runs_code_against_every_target(tmp_path):
    dataset = pytest.importorskip("inspect_ai.dataset")
    from inspect_ai.model import ModelOutput

    tests = ["assert f(0) == 0", "assert f(1) == 2"]
    samples = [dataset.Sample("Double it.", target=own) for own in (tests, tests[:1])]
    samples.append(dataset.Sample("Keep it.", metadata={"test_list": tests[:1]}))
    outputs = [ModelOutput.from_content("mock", "def f(x): return x") for _ in samples]
    assert [own.value for own in run_inspect(tmp_path, samples, "code", outputs)[1]] == [0, 1, 1]


def turn_count(episode):
    return len(episode.turns)


def test_inspect_ai_leaves_out_worked_examples(tmp_path):
    dataset = pytest.importorskip("inspect_ai.dataset")
    from inspect_ai.model import ChatMessageAssistant, ChatMessageUser

    example = [ChatMessageUser(content="Halve 4."), ChatMessageAssistant(content=r"\boxed{2}")]
    sample = dataset.Sample([*example, ChatMessageUser(content="Halve 1.")])
    assert run_inspect(tmp_path, [sample], turn_count)[1][0].value == 1


def test_inspect_ai_takes_any_target_and_a_submitted_answer(tmp_path):
    dataset = pytest.importorskip("inspect_ai.dataset")
    from inspect_ai.model import ModelOutput
    from inspect_ai.solver import basic_agent

    outputs = [ModelOutput.for_tool_call("mock", "submit", {"answer": "1/2"})]
    sample = dataset.Sample("Halve 1.", target=["50", "0.5"])
    assert run_inspect(tmp_path, [sample], outputs=outputs, solver=basic_agent())[1][0].value == 1


def test_inspect_ai_scores_alike_from_32_threads():
    model = pytest.importorskip("inspect_ai.model")
    from inspect_ai.scorer import Target
    from inspect_ai.solver import TaskState

    from markscheme.integrations.inspect_ai import rubric_scorer

    scorer, output = rubric_scorer(), model.ModelOutput.from_content("mock", REPLY)
    state = TaskState("mockllm/model", 1, 1, "Halve 1.", [output.message], output=output)
    with ThreadPoolExecutor(32) as pool:
        scores = pool.map(lambda gold: asyncio.run(scorer(state, Target(gold))), GOLDS[:2] * 32)
    assert [score.value for score in scores] == [1, 0] * 32


def test_lm_eval(tmp_path):
    lm_eval = pytest.importorskip("lm_eval")
    from lm_eval.models.dummy import DummyLM
    from lm_eval.tasks import TaskManager
    from lm_eval.utils import make_table

    from markscheme.scoring import score_files

    class Model(DummyLM):
        def generate_until(self, requests, **_):
            return [REPLY] * len(requests)

    rows = (json.dumps({"question": "Halve 1.", "answer": gold}) for gold in GOLDS)
    (tmp_path / "rows.jsonl").write_text("\n".join(rows))
    (tmp_path / "halves.yaml").write_text(f"""
task: halves
dataset_path: json
dataset_kwargs: {{data_files: {{test: {tmp_path}/rows.jsonl}}}}
test_split: test
output_type: generate_until
doc_to_text: question
doc_to_target: answer
process_results: !function markscheme.integrations.lm_eval.process_results
metric_list: [{{metric: exact_match, aggregation: mean, higher_is_better: true}}]
""")
    manager = TaskManager(include_path=str(tmp_path), include_defaults=False)
    results = lm_eval.simple_evaluate(Model(), tasks=["halves"], task_manager=manager)
    assert results["results"]["halves"]["exact_match,none"] == 0.5
    # Both of these use chardet, of which the two packages ask for different versions.
    assert "halves" in make_table(results)
    samples = tmp_path / "samples_halves.jsonl"
    samples.write_text("\n".join(json.dumps(row) for row in results["samples"]["halves"]))
    assert score_files(samples)["accuracy"] == 0.5


def test_verifiers(tmp_path, server):
    """By default `vf-eval` uploads the run, and uses a hosted sandbox and a hosted model."""
    pytest.importorskip("verifiers")
    server.play(REPLY)
    shutil.copy(Path(__file__).with_name("verifiers_taskset.py"), tmp_path / "halves.py")
    (tmp_path / "eval.toml").write_text(f"""
push = false
model = "scripted"
client = {{ base_url = "{server.url}", api_key_var = "SCRIPTED_KEY" }}

[env.agent]
runtime.type = "subprocess"

[env.taskset]
id = "halves"
task.rewards.math.fn = "markscheme.integrations.verifiers:math_reward"
task.rewards.shape.fn = "halves:shape"
""")
    command = [Path(sys.executable).with_name("vf-eval"), "@", "eval.toml", "--no-rich"]
    variables = {"PYTHONPATH": str(tmp_path), "SCRIPTED_KEY": "none"}
    subprocess.run([*command, "--no-push"], cwd=tmp_path, env=os.environ | variables, check=True)
    (saved,) = tmp_path.glob("outputs/*/traces.jsonl")
    traces = [json.loads(line)["traces"][0] for line in saved.read_text().splitlines()]
    right, wrong, no_gold = sorted(traces, key=lambda trace: trace["task"]["data"]["idx"])
    assert [trace["rewards"]["math"]["score"] for trace in (right, wrong)] == [1, 0]
    assert right["metrics"] == {"answer": 1, "turn_count": 1, "token_count": 10}
    assert "answer abstained" in no_gold["errors"][-1]["message"]


class Letters:
    """A tokenizer with one token for each character."""

    def __call__(self, text, **_):
        import torch

        return {"input_ids": torch.tensor([list(map(ord, text))])}

    def decode(self, ids, **_):
        return "".join(map(chr, ids))


def test_verl():
    verl = pytest.importorskip("verl")
    import numpy as np
    import torch
    from omegaconf import OmegaConf
    from verl.trainer.ppo.reward import load_reward_manager

    function = {"path": "pkg://markscheme.integrations.verl", "name": "compute_score"}
    function["reward_kwargs"] = {"rubric": "math", "thinking": True}
    manager = {"source": "register", "name": "naive"}
    reward = {"custom_reward_function": function, "reward_manager": manager}

    async def score(text, gold):
        ids = Letters()(text)["input_ids"]
        row = {"data_source": "halves", "reward_model": {"ground_truth": gold}}
        batch = verl.DataProto.from_dict(
            {"responses": ids, "attention_mask": torch.ones_like(ids)},
            {name: np.array([value], dtype=object) for name, value in row.items()},
        )
        loaded = load_reward_manager(OmegaConf.create({"reward": reward}), Letters())
        return await loaded.run_single(batch)

    closed, unclosed = (asyncio.run(score(x + REPLY, np.float32(0.5))) for x in ("</think>", ""))
    assert (closed["reward_score"], unclosed["reward_score"]) == (1, 0)
    assert closed["reward_extra_info"]["reward/answer"] == 1


def test_verl_gets_credit_by_turn(tmp_path, monkeypatch):
    """Its own config, queue, padding and advantage step, with no workers and so no training."""
    tq = pytest.importorskip("transfer_queue")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples/turn_credit")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # so that it listens on 127.0.0.1
    # Without this file in its home, Ray asks the clouds' metadata servers where it is running.
    (tmp_path / "home").mkdir(exist_ok=True)
    (tmp_path / "home/ray_bootstrap_config.yaml").write_text("{}")
    import for_verl  # noqa: F401
    import hydra
    import ray
    import torch
    from verl.trainer.ppo.padding_utils import upsample_batch_to_divisible_size
    from verl.trainer.ppo.v1 import get_trainer_cls
    from verl.trainer.ppo.v1.replay_buffer import ReplayBuffer
    from verl.utils.tensordict_utils import list_of_dict_to_tensordict

    overrides = ["trainer.v1.trainer_mode=turn_credit", "algorithm.adv_estimator=grpo"]
    overrides += ["+reward.custom_reward_function.reward_kwargs.rubric=search"]
    overrides += ["+algorithm.turn_credit.discount=0.5"]
    with hydra.initialize_config_module("verl.trainer.config", version_base=None):
        config = hydra.compose("ppo_trainer", overrides)
    trainer = get_trainer_cls(config.trainer.v1.trainer_mode)(config)
    trainer.tokenizer = Letters()
    assert type(trainer.replay_buffer) is ReplayBuffer

    def sample(uid, *texts):
        mask = torch.tensor([1 - n % 2 for n, text in enumerate(texts) for _ in text])
        row = {"uid": uid, "raw_prompt": [{"role": "user", "content": "What colour?"}]}
        row |= {"reward_model": {"ground_truth": "blue"}, "data_source": "", "extra_info": {"n": 1}}
        row |= {"extra_fields": {"tool_rewards": []}, "num_turns": len(texts)}
        row |= {"responses": Letters()("".join(texts))["input_ids"][0], "response_mask": mask}
        return row | dict.fromkeys(("rm_scores", "old_log_probs"), 0.0 * mask)

    texts = ("<search>sky</search>", "<result>It is blue.</result>", "no")
    samples = {
        "a_0_0": sample("a", *texts),
        "b_0_0": sample("b", "<answer>blue</answer>"),
        "a_1_0": sample("a", "".join(texts)),  # it wrote the result itself
        "b_1_0": sample("b", "<answer>red</answer>"),
    }
    ray.init(num_cpus=4, include_dashboard=False, log_to_driver=False)
    try:
        tq.init()
        fields = list_of_dict_to_tensordict(list(samples.values()))
        batch = tq.kv_batch_put(list(samples), "train", fields, [{}] * len(samples))
        batch = upsample_batch_to_divisible_size(batch, 6, eos_token_id=0)
        batch = trainer._compute_advantage(batch, {})
        found = tq.kv_batch_get(batch.keys, "train", ["advantages"])["advantages"].unbind()
    finally:
        tq.close()
        ray.shutdown()
    expected = [[0.3] * 20 + [0] * 30, [0.5] * 21, [-0.3] * 50, [-0.5] * 20, [0], [0]]
    assert [own.tolist() for own in found] == list(map(pytest.approx, expected))


@pytest.mark.parametrize("over_http", [False, True])
def test_openrlhf(over_http, serving):
    """Its executor, with a stand-in for vLLM. At this length it cuts the prompt's start."""
    agent = pytest.importorskip("openrlhf.utils.agent")
    from markscheme.integrations import openrlhf

    class Engine:
        async def generate(self, *_, **__):
            output = SimpleNamespace(token_ids=list(map(ord, REPLY)), finish_reason="stop")
            return SimpleNamespace(outputs=[output])

    def rewards(endpoint):
        prompt = r"Here is some advice. " * 9 + r"Box it, as in \boxed{2}. Now halve 1."
        sampling = SimpleNamespace(max_tokens=20, logprobs=None)
        execute = agent.SingleTurnAgentExecutor(endpoint).execute
        runs = (execute(prompt, gold, sampling, 80, Letters(), Engine()) for gold in GOLDS)
        return [(run["reward"], run["extra_logs"]["abstained"]) for run in map(asyncio.run, runs)]

    if over_http:
        with serving("math", token="sesame") as (url, _):
            found = rewards(url.replace("//", "//trainer:sesame@") + "/get_reward")
    else:
        found = rewards(openrlhf.__file__)
    assert found == [(1, 0), (0, 0), (0, 1)]
