"""Each family of models, tiny and random, against its own plain forward pass."""

import json
import random
from functools import cache
from pathlib import Path

import pytest
import torch
from families import FAMILIES, WINDOW, loader_for, save_family
from safetensors.torch import load_file, save_file
from transformers import AutoConfig

from markscheme import SetupError, rl
from markscheme.rl.learning.learner import Learner
from markscheme.rl.learning.packing import Example
from markscheme.rl.learning.policy import Policy
from markscheme.rl.learning.world import World

ROWS = [{"prompt": "Say red"}, {"prompt": "Say green or blue"}]
MULTIMODAL = "gemma3", "gemma4", "llama4", "mistral3"
NOT_IN_VLLM = {"llama4": ["q_proj", "k_proj"], "gemma4": ["1.self_attn.k_proj"]}


@pytest.fixture(scope="module")
def saved(tiny, tmp_path_factory):
    return cache(lambda name: save_family(name, tiny, tmp_path_factory.mktemp(name)))


def config_for(model, compute=None, **learning):
    return rl.Config(
        model=model,
        data=rl.Data(train=ROWS),
        rubric=lambda response: random.Random(response).random(),
        environment=rl.Environment(max_tokens=WINDOW + 2, max_length=64),
        learning=rl.Learning(steps=2, problems=2, samples=2, learning_rate=1e-3, **learning),
        compute=compute or rl.Compute(bf16=False, gradient_checkpointing=True),
    )


def plain_model(folder):
    return loader_for(AutoConfig.from_pretrained(folder)).from_pretrained(folder)


def plain_logprobs(model, ids):
    ids = torch.tensor(ids)
    return model(ids[None]).logits[0, :-1].log_softmax(-1).gather(1, ids[1:, None])[:, 0]


@pytest.mark.parametrize("name", FAMILIES)
def test_log_probabilities_and_gradient_match_a_plain_pass_past_the_window(saved, name):
    rng, plain, examples = random.Random(0), plain_model(saved(name)), []
    for shared in (3, 2 * WINDOW):
        prompt = rng.choices(range(10, 200), k=shared)
        for length in (14, 16, 20):
            ids = prompt + rng.choices(range(10, 200), k=length - shared)
            own = plain_logprobs(plain, ids)[shared - 1 :]
            (-own.sum()).backward()
            examples.append(Example(ids, [*range(shared, length)], [1.0] * len(own), own.tolist()))
    config = config_for(saved(name), loss="dapo")
    policy = Policy(config, World())
    assert policy.logprob_model.packs == (name != "lfm2")
    assert Learner(policy, config.learning).backward(examples, [])["sampler_gap"] < 1e-5
    tokens = sum(len(example.loss_indices) for example in examples)
    for own, weight in plain.named_parameters():
        assert (weight.grad is None) == (own not in policy.weights)
        if weight.grad is not None:
            ours = policy.weights[own].grad.cpu()
            torch.testing.assert_close(ours, weight.grad / tokens, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("rank", [None, 2])
@pytest.mark.parametrize("name", FAMILIES)
def test_it_trains_and_the_sampler_agrees(saved, name, rank, tmp_path):
    gaps, config = [], config_for(saved(name), lora_rank=rank)
    checkpoint = rl.train(config, tmp_path, lambda _, m: gaps.append(m.get("sampler_gap")))
    assert max(gaps[1:]) < 1e-4
    (file,) = checkpoint.glob("*.safetensors")
    names, before = load_file(file), load_file(Path(saved(name)) / "model.safetensors")
    assert (checkpoint / "preprocessor_config.json").exists() == (name in MULTIMODAL)
    if rank:
        left_out = "vision", "experts", "router", *NOT_IN_VLLM.get(name, ())
        assert not any(part in own for own in names for part in left_out)
        assert any(tensor.any() for own, tensor in names.items() if "lora_B" in own)
    else:
        changed = {own for own in before if not torch.equal(before[own], names[own])}
        assert names.keys() == before.keys()
        assert changed
        assert not any("vision" in own for own in changed)


@pytest.mark.parametrize("rank", [None, 2])
@pytest.mark.parametrize("name", ["gemma4", "llama4", "qwen3_moe", "gpt_oss"])
def test_it_trains_in_bf16(saved, name, rank, tmp_path):
    gaps, config = [], config_for(saved(name), rl.Compute(bf16=True), lora_rank=rank)
    rl.train(config, tmp_path, lambda _, m: gaps.append(m.get("sampler_gap")))
    assert max(gaps[1:]) < 0.1


def test_long_rope_does_not_depend_on_the_length_of_the_batch(saved):
    ids, config = list(range(10, 30)), config_for(saved("phi3"))
    with torch.no_grad():
        expected = plain_logprobs(plain_model(saved("phi3")), ids)[:5].tolist()
    short = Example(ids[:6], [1, 2, 3, 4, 5], [1.0] * 5, expected)
    learner = Learner(Policy(config, World()), config.learning)
    assert learner.backward([short], [])["sampler_gap"] < 1e-5


def quantized(folder, method):
    settings = json.loads((path := Path(folder) / "config.json").read_text())
    path.write_text(json.dumps(settings | {"quantization_config": {"quant_method": method}}))
    return folder


def test_mxfp4_weights_are_dequantized_and_trained(tiny, tmp_path):
    folder = quantized(save_family("gpt_oss", tiny, tmp_path / "model"), "mxfp4")
    weights = load_file(file := tmp_path / "model/model.safetensors")
    for name in [name for name in weights if name.endswith(("gate_up_proj", "down_proj"))]:
        experts, inputs, outputs = weights.pop(name).shape
        shape = experts, outputs, inputs // 32
        weights[f"{name}_blocks"] = torch.full((*shape, 16), 0x22, dtype=torch.uint8)  # ones
        weights[f"{name}_scales"] = torch.full(shape, 127 - 4, dtype=torch.uint8)
    save_file(weights, file)
    checkpoint = rl.train(config_for(folder), tmp_path / "out")
    trained = plain_model(checkpoint).model.layers[0].mlp.experts.down_proj
    assert 0 < (trained - 2**-4).abs().max() < 0.01


def test_missing_weights_are_refused(tiny, tmp_path):
    folder = save_family("qwen3_moe", tiny, tmp_path / "model")
    weights = load_file(file := tmp_path / "model/model.safetensors")
    save_file({name: own for name, own in weights.items() if "lm_head" not in name}, file)
    with pytest.raises(SetupError, match="no weights for lm_head"):
        rl.train(config_for(folder), tmp_path / "out")


def test_other_quantized_weights_are_refused_with_the_cause(tiny, tmp_path):
    folder = quantized(save_family("qwen3_moe", tiny, tmp_path / "model"), "awq")
    with pytest.raises(SetupError, match="quantized with awq"):
        rl.train(config_for(folder), tmp_path / "out")
