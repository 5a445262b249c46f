"""Whole runs on a tiny model, which is on the GPU if there is one."""

import subprocess
import sys
import time

import pytest
import torch
from runs import TOOLS, WARM_UP, metrics, run, weights
from scripted import error, sections, verdict

from markscheme import SetupError
from markscheme.rl import evaluate, load_config
from markscheme.scoring import score_files

LONG_RUN = ["learning.samples=8", "logging.checkpoint_every=10", "logging.eval_every=30"]


def command(toml, name, *overrides):
    sets = [part for override in overrides for part in ("--set", override)]
    return ["-m", "markscheme", "train", str(toml), "--out", str(toml.parent / name), *sets]


@pytest.mark.parametrize(
    "extra", [[], ["learning.lora_rank=8", "learning.kl=0.001", "learning.passes=2"]]
)
def test_reward_rises_and_the_sampler_follows_each_update(toml, extra):
    checkpoint, logged = run(toml, "out", "learning.steps=30", *LONG_RUN, *extra)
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


def test_a_killed_and_resumed_run_matches_an_unbroken_one(toml):
    extra = ["learning.steps=16", "learning.schedule=cosine", "learning.warmup_steps=3"]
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


@pytest.mark.parametrize("extra", [[], ["learning.lora_rank=8"]])
def test_bf16_learns_and_its_checkpoint_goes_on_in_float32_on_a_cpu(toml, extra):
    extra = [*LONG_RUN, "learning.kl=0.001", *extra]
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
        (["sampling.engine=vllm", "sampling.transfer=nccl"], "on different GPUs"),
    ],
)
def test_mistakes_get_a_clear_message(toml, overrides, message):
    with pytest.raises(SetupError, match=message):
        run(toml, "out", *overrides)


def test_other_files_in_the_folder_are_left_alone(toml):
    (mine := toml.parent / "out/mine/step-000001.jsonl").parent.mkdir(parents=True)
    mine.write_text("kept")
    run(toml, "out", "learning.steps=1")
    assert mine.read_text() == "kept"
