"""Whole runs on a tiny model, which is on the GPU if there is one."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import httpx
import pytest
import torch
from scripted import error, sections, verdict
from transformers import AutoModelForCausalLM

from markscheme import SetupError
from markscheme.rl import evaluate, load_config, train
from markscheme.scoring import score_files

TASK = """
from markscheme import OutageError

class Down:
    def reset(self, row):
        return "Hello"

    def step(self, message):
        raise OutageError("no route")

ROWS = [{"question": f"Say {colour}", "answer": colour} for colour in ("red", "green", "blue")]

def turns(query):
    said = ["Say red", f"<search>{query}</search>", f"<result>{query}</result>"]
    said += ["<answer>red</answer>"]
    return [{"role": role, "content": text} for role, text in zip(["user", "assistant"] * 2, said)]

def search(query: str):
    return query

def lower_case(response):
    return sum(map(str.islower, response)) / 10

EXAMPLES = [{"messages": turns(query)} for query in ("red", "blue")]
"""
CONFIG = """
model = "{model}"
rubric = "tiny_task:lower_case"
data = {{ train = "tiny_task:ROWS", eval = "tiny_task:ROWS" }}
environment = {{ max_tokens = 6 }}
sampling = {{ temperature = 0.8 }}
learning = {{ steps = 4, problems = 3, samples = 4, learning_rate = 3e-3 }}
compute = {{ bf16 = false }}
logging = {{ checkpoint_every = 2, eval_every = 4 }}
"""
TOOLS = [
    'environment.tools=["tiny_task:search"]',
    "environment.tool_format=tags",
    "environment.system=Go",
]
WARM_UP = ["warm_up.data=tiny_task:EXAMPLES", "warm_up.steps=60", "warm_up.learning_rate=1e-2"]


@pytest.fixture
def toml(tiny, tmp_path):
    (tmp_path / "tiny_task.py").write_text(TASK)
    (path := tmp_path / "run.toml").write_text(CONFIG.format(model=tiny))
    return path


def run(toml, name, *overrides):
    checkpoint = train(load_config(toml, *overrides), toml.parent / name)
    return checkpoint, metrics(toml.parent / name)


def metrics(out):
    lines = map(json.loads, (out / "metrics.jsonl").read_text().splitlines())
    return [{k: v for k, v in line.items() if not k.startswith("time/")} for line in lines]


def weights(checkpoint):
    return torch.cat(
        [w.flatten() for w in AutoModelForCausalLM.from_pretrained(checkpoint).parameters()]
    )


def command(toml, name, *overrides):
    sets = [part for override in overrides for part in ("--set", override)]
    return ["-m", "markscheme", "train", str(toml), "--out", str(toml.parent / name), *sets]


@pytest.mark.parametrize(
    "extra", [[], ["learning.lora_rank=8", "learning.kl=0.001", "learning.passes=2"]]
)
def test_reward_rises_and_the_sampler_follows_each_update(toml, extra):
    checkpoint, logged = run(toml, "out", "learning.steps=30", "learning.samples=8", *extra)
    assert [line["step"] for line in logged] == list(range(31))
    assert "eval/reward" in logged[0]
    assert sum(line["reward"] for line in logged[-5:]) > 1.5 * sum(
        line["reward"] for line in logged[1:6]
    )
    assert max(line.get("sampler_gap", 0) for line in logged) < 1e-4
    assert len(list(checkpoint.parent.iterdir())) == 2
    assert weights(checkpoint).isfinite().all()
    assert evaluate(load_config(toml, f"model={checkpoint}"))["mean_reward"] == pytest.approx(
        logged[-1]["eval/reward"]
    )


@pytest.mark.parametrize("extra", [[], ["learning.lora_rank=4"]])
def test_a_killed_and_resumed_run_matches_an_unbroken_one(toml, extra):
    extra = ["learning.steps=24", *extra]
    unbroken, expected = run(toml, "unbroken", *extra)
    with subprocess.Popen([sys.executable, *command(toml, "killed", *extra)]) as process:
        while not (toml.parent / "killed/rollouts/step-000005.jsonl").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert len(metrics(toml.parent / "killed")) < len(expected)
    resumed, logged = run(toml, "killed", *extra)
    assert logged == [pytest.approx(line, abs=1e-5) for line in expected]
    torch.testing.assert_close(weights(resumed), weights(unbroken))
    with pytest.raises(SetupError, match=r"another learning\.credit"):
        run(toml, "killed", *extra, "learning.credit=merged")


@pytest.mark.parametrize(
    ("kind", "extra"),
    [("ddp", []), ("fsdp", []), ("fsdp", ["learning.lora_rank=4", "learning.kl=0.1"])],
)
def test_two_ranks_learn_and_resume_as_one_does(toml, kind, extra):
    extra = [
        *extra,
        "learning.loss=dapo",
        "compute.micro_batch_tokens=40",
        f"compute.device={'cuda' if torch.cuda.device_count() > 1 else 'cpu'}",
        f"compute.distributed={kind}",
    ]
    alone, expected = run(toml, "alone", *extra)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    for steps in (2, 4):
        arguments = command(toml, "pair", *extra, f"learning.steps={steps}")
        subprocess.run(
            [*torchrun, *arguments], check=True, env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
        )
    for ours, theirs in zip(metrics(toml.parent / "pair")[1:], expected[1:], strict=True):
        assert (ours["grad_norm"], ours["loss"]) == pytest.approx(
            (theirs["grad_norm"], theirs["loss"]), abs=1e-4
        )
    paired = weights(toml.parent / "pair/checkpoints" / alone.name)
    assert (paired - weights(alone)).abs().mean() < 1e-6


@pytest.mark.parametrize("extra", [[], ["learning.lora_rank=8"]])
def test_bf16_learns_and_its_checkpoint_goes_on_in_float32_on_a_cpu(toml, extra):
    extra = ["learning.samples=8", "learning.kl=0.001", *extra]
    run(toml, "out", *extra, "learning.steps=29", "compute.bf16=true")
    _, logged = run(toml, "out", *extra, "learning.steps=30", "compute.device=cpu")
    rewards = [line["reward"] for line in logged[1:]]
    assert sum(rewards[-5:]) > 1.5 * sum(rewards[:5])
    assert max(line.get("sampler_gap", 0) for line in logged) < 0.05


def test_warm_up_then_a_turn_judge(toml, server):
    server.script = lambda request: verdict(
        "yes" if "red" in sections(request)["tool_result"] else "no"
    )
    judge = 'type="turn_judge", question="Useful?", calls_only=true'
    judge += f', model={{name="t", url="{server.url}"}}'
    rubric = f'rubric={{reward=[{{type="text_answer"}}, {{{judge}}}]}}'
    _, logged = run(
        toml, "out", rubric, *TOOLS, *WARM_UP, "learning.steps=6", "logging.tensorboard=true"
    )
    assert logged[0]["eval/tool_use"] > 0.5
    assert "eval/accuracy" in logged[0]
    assert logged[-1]["reward/turn_judge"] > logged[1]["reward/turn_judge"]
    assert list((toml.parent / "out/tensorboard").iterdir())
    again = score_files(toml.parent / "out/rollouts/step-000001.jsonl", rubric="qa", strict=True)
    assert (again["problems"], again["accuracy"]) == (3, pytest.approx(logged[1]["accuracy"]))


def test_a_judge_that_abstains_on_everything_stops_the_run(toml, server):
    server.play(error(503, "down"))
    model = f'{{name="down", url="{server.url}", retries=0}}'
    rubric = f'rubric={{reward=[{{type="checklist_judge", criteria=["Kind."], model={model}}}]}}'
    with pytest.raises(SetupError, match="abstained on all"):
        run(toml, "out", rubric, "environment.max_tokens=30")


def test_a_loss_that_is_not_finite_leaves_the_last_checkpoint(toml, monkeypatch):
    checkpoint, _ = run(toml, "out", "learning.steps=2")
    monkeypatch.setattr("markscheme.rl.learning.learner.denominator", lambda *_: float("nan"))
    with pytest.raises(SetupError, match="not finite"):
        run(toml, "out")
    assert list(checkpoint.parent.iterdir()) == [checkpoint]
    assert weights(checkpoint).isfinite().all()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["learning.lerning_rate=1"], "Did you mean 'learning_rate'"),
        (["learning.samples=1"], "samples: Input should be greater than 1"),
        (["data.train=missing.jsonl"], "no such file"),
        (["data.prompt=questoin"], "Did you mean 'question'"),
        (["environment.max_length=3"], "no prompt fits"),
        (["data.train=tiny_task:search"], "cannot get rows"),
        (["environment.custom=tiny_task:search"], "constructor raised TypeError"),
        (["compute.device=abacus"], "cannot be used"),
        (["sampling.engine=vllm", 'sampling.command=["false"]'], "vLLM did not start"),
    ],
)
def test_mistakes_get_a_clear_message(toml, overrides, message):
    with pytest.raises(SetupError, match=message):
        run(toml, "out", *overrides)


def test_a_dead_sampler_stops_the_run(toml, server):
    server.shutdown()
    server.server_close()
    with pytest.raises(SetupError, match="is not answering"):
        run(toml, "out", "sampling.engine=vllm", f"sampling.url={server.url}")


@pytest.fixture
def vllm_calls(monkeypatch):
    """The requests to a stand-in for vLLM, which ends each turn at once."""
    calls = []

    def reply(request):
        calls.append((request.url.path, body := json.loads(request.content or "{}")))
        choice = {"token_ids": [70], "logprobs": {"token_logprobs": [-1]}, "finish_reason": "stop"}
        choice["prompt_token_ids"] = body.get("prompt")
        return httpx.Response(200, json={"choices": [choice], "data": [{"id": "tiny"}]})

    client = partial(httpx.AsyncClient, transport=httpx.MockTransport(reply))
    monkeypatch.setattr(httpx, "AsyncClient", client)
    return calls


ON_VLLM = ["sampling.engine=vllm", "sampling.url=http://127.0.0.1", "learning.steps=1"]


def test_vllm_gets_fresh_weights_an_empty_cache_and_the_whole_distribution(toml, vllm_calls):
    run(toml, "out", *ON_VLLM)
    routes = [route for route, _ in vllm_calls if route != "/v1/models"]
    update, sample = ["/collective_rpc", "/reset_prefix_cache"], ["/v1/completions"]
    assert routes == update + sample * 15 + update + sample * 3
    assert len({body["kwargs"]["weights_path"] for _, body in vllm_calls if "kwargs" in body}) == 2
    whole = {"temperature": 0.8, "top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}
    assert {name: vllm_calls[-1][1][name] for name in whole} == whole


@pytest.mark.usefixtures("vllm_calls")
def test_an_environment_that_is_down_stops_the_run(toml):
    with pytest.raises(SetupError, match="outage: no route"):
        run(toml, "out", *ON_VLLM, "environment.custom=tiny_task:Down")


def test_other_files_in_the_folder_are_left_alone(toml):
    (mine := toml.parent / "out/mine/step-000001.jsonl").parent.mkdir(parents=True)
    mine.write_text("kept")
    run(toml, "out", "learning.steps=1")
    assert mine.read_text() == "kept"


@pytest.mark.vllm
@pytest.mark.parametrize("extra", [[], ["learning.lora_rank=8", "learning.learning_rate=1e-3"]])
def test_real_vllm_follows_each_update(tmp_path, extra):
    """VLLM_COMMAND may hold another `sampling.command`, as a TOML list."""
    if own := os.environ.get("VLLM_COMMAND"):
        extra = [*extra, f"sampling.command={own}"]
    overrides = [
        "sampling.engine=vllm",
        "sampling.temperature=1.2",
        "learning.steps=3",
        "compute.bf16=false",
    ]
    config = load_config(
        Path("examples/lookup.toml"), *overrides, "logging.eval_problems=2", *extra
    )
    train(config, tmp_path)
    gaps = [line["sampler_gap"] for line in metrics(tmp_path)[1:]]
    assert len(gaps) == 3
    assert max(gaps) < 1e-3
