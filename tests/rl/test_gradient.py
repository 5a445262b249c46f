"""The loss and its gradient, on a tiny model, which is on the GPU if there is one."""

import random
from dataclasses import replace

import pytest
import torch

from markscheme.rl import Compute, Config, Data, Environment, Learning, Sampling
from markscheme.rl.learning.learner import Learner
from markscheme.rl.learning.loss import token_losses
from markscheme.rl.learning.packing import Example, micro_batches, pack
from markscheme.rl.learning.policy import Policy
from markscheme.rl.learning.world import World

PROMPT, LONGEST, TEMPERATURE = 6, 8, 0.7


def learner_for(tiny, compute=None, device="auto", **learning):
    config = Config(
        model=tiny,
        data=Data(),
        environment=Environment(max_tokens=LONGEST),
        sampling=Sampling(temperature=TEMPERATURE),
        learning=Learning(problems=2, samples=4, **learning),
        compute=compute or Compute(bf16=False),
    )
    return Learner(Policy(config, World(device)), config.learning)


def logprobs_of(model, example):
    ids = torch.tensor(example.ids, device=model.device)
    every = (model(ids[None]).logits[0, :-1] / TEMPERATURE).log_softmax(-1).gather(1, ids[1:, None])
    return every[torch.tensor(example.loss_indices) - 1, 0].cpu()


def batch(model, tool_tokens=()):
    """Two groups of four, on policy. Completions start alike, so more than the prompt is shared."""
    rng, examples = random.Random(0), []
    for _ in range(2):
        prompt = [5, 6, *rng.choices(range(10, 200), k=PROMPT - 2)]
        for length in (3, LONGEST, 5, 3):
            ids = prompt + rng.choices([11, 12], k=length)
            indices = [index for index in range(PROMPT, len(ids)) if index not in tool_tokens]
            example = Example(ids, indices, [rng.gauss(0, 1)] * len(indices), [])
            examples.append(example._replace(sampler_logprobs=logprobs_of(model, example).tolist()))
    return examples


def gradient(model):
    flat = torch.cat([w.grad.flatten() for w in model.parameters() if w.grad is not None])
    model.zero_grad()
    assert flat.norm() > 0
    return flat


@pytest.mark.parametrize("loss", ["dr_grpo", "grpo", "dapo"])
def test_loss_and_gradient_match_trl(tiny, tmp_path, loss):
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    learner = learner_for(tiny, device="cpu", loss=loss, kl=0.1, clip_low=0.1, clip_high=0.15)
    model = learner.policy.model
    examples = sorted(batch(model))
    old = [torch.tensor(example.sampler_logprobs) for example in examples]
    with torch.no_grad():  # off policy, so that both clips and the KL term are in play
        for weight in model.parameters():
            weight += 0.02 * torch.randn_like(weight)
    ours = learner.backward(examples, [torch.cat(old)])
    our_gradient = gradient(model)
    assert ours["clip_share"] > 0

    def padded(rows):
        return torch.nn.utils.rnn.pad_sequence(list(map(torch.as_tensor, rows)), batch_first=True)

    options = {"loss_type": loss, "beta": 0.1, "epsilon": 0.1, "epsilon_high": 0.15, "bf16": False}
    options |= {"temperature": TEMPERATURE, "max_completion_length": LONGEST, "use_cpu": True}
    if "use_bias_correction_kl" in GRPOConfig.__dataclass_fields__:
        options["use_bias_correction_kl"] = False
    arguments = GRPOConfig(tmp_path, num_generations=4, report_to="none", **options)
    trainer = GRPOTrainer(model, [lambda **_: 0], arguments, Dataset.from_dict({"prompt": ["a"]}))
    trainer.current_gradient_accumulation_steps = 1
    model.train()
    mask = padded([1] * len(example.loss_indices) for example in examples)
    inputs = {
        "prompt_ids": padded(example.ids[:PROMPT] for example in examples),
        "prompt_mask": torch.ones(len(examples), PROMPT, dtype=torch.long),
        "completion_ids": padded(example.ids[PROMPT:] for example in examples),
        "completion_mask": mask,
        "advantages": torch.tensor([example.advantages[0] for example in examples]),
        "old_per_token_logps": padded(old),
        "ref_per_token_logps": padded(old),
        "num_items_in_batch": mask.sum(),
    }
    theirs = trainer.compute_loss(model, inputs)
    theirs.backward()
    assert ours["loss"] == pytest.approx(theirs.item(), abs=1e-5)
    torch.testing.assert_close(our_gradient, gradient(model), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize(
    "compute",
    [
        Compute(),
        Compute(micro_batch_tokens=20),
        Compute(share_prefixes=False),
        Compute(gradient_checkpointing=True),
    ],
)
def test_only_sampled_tokens_are_trained_however_the_batch_is_cut(tiny, compute, monkeypatch):
    monkeypatch.setattr(
        "markscheme.rl.learning.logprobs.CHUNK_LOGITS", {"cuda": 2000, "other": 2000}
    )
    learner = learner_for(tiny, replace(compute, bf16=False), loss="dapo")
    model = learner.policy.model
    examples = batch(model, tool_tokens={PROMPT + 1, PROMPT + 3})
    assert learner.backward(examples, [])["sampler_gap"] < 1e-5
    ours = gradient(model)
    plain = sum(-(logprobs_of(model, e) * torch.tensor(e.advantages)).sum() for e in examples)
    (plain / sum(len(example.loss_indices) for example in examples)).backward()
    torch.testing.assert_close(ours, gradient(model), atol=1e-5, rtol=1e-3)


def test_bf16_is_close_to_float32(tiny):
    gradients = []
    for bf16 in (False, True):
        learner = learner_for(tiny, Compute(bf16=bf16))
        learner.backward(batch(learner.policy.model), [])
        gradients.append(gradient(learner.policy.model))
    assert 0.99 < torch.cosine_similarity(*gradients, dim=0) < 1


def test_a_shared_prefix_is_packed_once_and_nothing_is_padded():
    examples = [Example([1, 2, 3, n, n, 9], [4, 5], [0, 0], [0, 0]) for n in (4, 5)]
    (together,) = micro_batches(examples, budget=7, share=True)
    assert pack(together, "cpu").ids.tolist() == [1, 2, 3, 4, 4, 5, 5]


def test_importance_weights_are_truncated():
    packed = pack([Example([1, 2, 3], [1, 2], [1.0, 1.0], [-1.0, -9.0])], "cpu")
    logprobs = torch.tensor([-2.0, -2.0])
    losses, logged = token_losses(
        logprobs, logprobs, None, packed, replace(Learning(), max_importance=3)
    )
    assert losses.tolist() == pytest.approx([-1 / torch.e, -3])
    assert logged["sampler_gap"].tolist() == [1, 7]


def test_lora_on_a_bf16_base_with_checkpointing_and_kl(tiny):
    compute = Compute(bf16=True, gradient_checkpointing=True)
    learner = learner_for(tiny, compute, lora_rank=4, kl=0.1, learning_rate=1e-2)
    examples = batch(learner.policy.model)
    first, second = learner.learn(examples), learner.learn(examples)
    assert learner.policy.base.dtype == torch.bfloat16
    assert {weight.dtype for weight in learner.weights} == {torch.float32}
    assert first["kl"] == 0 < second["kl"]
