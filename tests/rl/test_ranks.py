"""Two ranks against one. Starting them is slow, so they make all of their runs at one go."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import ranks
import torch
from families import save_family
from runs import lines, metrics, run, weights, write_toml

from markscheme.rl.learning.learner import Learner

EVERY = [
    "learning.loss=dapo",
    "compute.micro_batch_tokens=40",
    "data.eval=[]",
    f"compute.device={'cuda' if torch.cuda.device_count() > 1 else 'cpu'}",
]
FSDP, LORA = "compute.distributed=fsdp", "learning.lora_rank=4"
KINDS = {
    "ddp": ["learning.refills=1", "learning.samples=2"],
    "fsdp": [FSDP, "learning.kl=0.1", "learning.weight_decay=0.1"],
    "lora": [FSDP, LORA, "learning.kl=0.1", "compute.gradient_checkpointing=true"],
}
FAMILIES = ["gemma4", "llama4", "qwen3_moe"]
ONE_STEP = {
    "bf16": [FSDP, "compute.bf16=true"],
    "bf16-lora": [FSDP, "compute.bf16=true", LORA],
    "stale": [FSDP, "learning.max_staleness=1"],
    **{name: [FSDP, f"model={name}-model"] for name in FAMILIES},
}


@pytest.fixture(scope="module")
def folder(tiny, tmp_path_factory):
    """`alone` has one rank and `pair` two. The others change from one to the other halfway."""
    toml = write_toml(tiny, folder := tmp_path_factory.mktemp("ranks"))
    for name in FAMILIES:
        save_family(name, tiny, folder / f"{name}-model")

    def alone(name, *overrides):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Learner, "backward", ranks.saving_gradients(folder / name))
            run(toml, name, *EVERY, *overrides)

    paired = []
    for kind, own in KINDS.items():
        alone(f"{kind}-alone", *own)
        alone(f"{kind}-grown", *own, "learning.steps=2")
        paired += [[f"{kind}-pair", *EVERY, *own], [f"{kind}-grown", *EVERY, *own]]
    for kind, own in ONE_STEP.items():
        steps = f"learning.steps={3 if kind == 'stale' else 1}"
        if kind in FAMILIES:
            alone(f"{kind}-alone", *own, steps)
        paired.append([f"{kind}-pair", *EVERY, *own, steps])
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command += [ranks.__file__, toml, json.dumps(paired)]
    subprocess.run(command, check=True, env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"}, timeout=600)
    for kind, own in KINDS.items():
        shutil.copytree(folder / f"{kind}-pair", folder / f"{kind}-shrunk")
        shutil.rmtree(folder / f"{kind}-shrunk/checkpoints/step-000004")
        alone(f"{kind}-shrunk", *own)
    return folder


def gradient(out):
    return torch.load(out / "gradient.pt", weights_only=False)


@pytest.mark.parametrize("kind", [*KINDS, *FAMILIES])
def test_two_ranks_give_the_gradient_of_one(folder, kind):
    (ours, held), (expected, _) = (gradient(folder / f"{kind}-{n}") for n in ("pair", "alone"))
    assert any(tensor.any() for tensor in expected.values())
    assert any(is_shard for is_shard, _ in held) == (kind != "ddp")
    torch.testing.assert_close(ours, expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("history", ["pair", "grown", "shrunk"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_run_goes_on_alike_on_another_number_of_ranks(folder, kind, history):
    ours, alone = folder / f"{kind}-{history}", folder / f"{kind}-alone"
    assert metrics(ours) == [pytest.approx(line, abs=1e-4) for line in metrics(alone)]
    last = "checkpoints/step-000004"
    assert (weights(ours / last) - weights(alone / last)).abs().mean() < 1e-6
    expected = {"pair": [2], "grown": [1, 2], "shrunk": [2, 1]}[history]
    assert [start["layout"]["ranks"] for start in lines(ours / "run.jsonl")] == expected


def test_in_bf16_the_trained_weights_stay_in_float32_and_a_frozen_base_does_not(folder):
    assert gradient(folder / "bf16-pair")[1] == {(True, torch.float32)}
    assert gradient(folder / "bf16-lora-pair")[1] == {
        (True, torch.bfloat16),
        (False, torch.float32),
    }
    for kind in ("bf16", "bf16-lora"):
        assert 1e-5 < metrics(folder / f"{kind}-pair")[1]["sampler_gap"] < 0.05


def test_sharded_ranks_sample_ahead(folder):
    assert [line["staleness"] for line in metrics(folder / "stale-pair")[1:]] == [0, 1, 1]
