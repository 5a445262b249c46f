"""The examples that bring credit by turn to other trainers. verl's is in test_hosts.py."""

import importlib
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoTokenizer

from markscheme import load_rubric

EXAMPLES = Path(__file__).parents[2] / "examples/turn_credit"
END = "<|im_end|>"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module


def search(query: str) -> str:
    """Look it up.

    Args:
        query: What to look for.
    """
    return "It is blue." if query == "sky" else "Nothing is known of that, we are sorry to say."


def call(query):
    made = json.dumps({"name": "search", "arguments": {"query": query}})
    return f"<tool_call>\n{made}\n</tool_call>"


# Under `search`, with no right answer, the useful call's 0.3 is all that is earned.
SCRIPTS = [
    [call("sky"), "<answer>red</answer>"],
    [call("sea"), ""],
    ["<answer>green</answer>"],
    [call("sea"), call("sky"), "no"],
]
BY_TURN = [[0.2, -0.15], [-0.2, -0.15], [-0.2], [0.2, 0.3, 0]]


def test_the_tensor_that_reaches_trls_loss_has_each_turns_advantage(example, tiny, tmp_path):
    from datasets import Dataset
    from trl import GRPOConfig
    from trl.chat_template_utils import qwen3_template

    tokenizer = AutoTokenizer.from_pretrained(tiny)
    tokenizer.response_template = qwen3_template
    going, seen = [], []

    class Scripted(example("for_trl").TurnCreditTrainer):
        """A model with random weights makes no calls. All but the sampling is TRL's own."""

        def _generate_single_turn(self, prompt_ids, *_, **__):
            going[:] = filter(None, going) if any(going) else map(list, SCRIPTS)
            return [tokenizer.encode(script.pop(0) + END) for script in going], None, None

        def _compute_loss(self, model, inputs):
            seen.append(inputs)
            return super()._compute_loss(model, inputs)

    options = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2, "max_steps": 2}
    options |= {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no"}
    rows = [{"prompt": [{"role": "user", "content": "What colour?"}], "gold": "blue"}] * 2
    trainer = Scripted(
        tiny,
        "search",
        args=GRPOConfig(tmp_path, num_generations=4, logging_steps=1, **options),
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
        tools=[search],
    )
    trainer.train()
    assert trainer.state.log_history[0]["grad_norm"] > 0
    assert len({batch["completion_ids"].size(1) for batch in seen}) > 1  # so one was trimmed
    found = {}
    for batch in seen:
        masks = (batch["completion_mask"] * batch["tool_mask"]).bool()
        assert not batch["advantages"][~masks].any()
        for ids, own, mask in zip(batch["completion_ids"], batch["advantages"], masks, strict=True):
            found[tokenizer.decode(ids[mask])] = own[mask].tolist()
    assert len(found) == len(SCRIPTS)
    for script, by_turn in zip(SCRIPTS, BY_TURN, strict=True):
        pairs = zip(script, by_turn, strict=True)
        expected = [x for text, x in pairs for _ in tokenizer.encode(text + END)]
        assert found[END.join([*script, ""])] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:result_useful raised")
def test_in_trl_plain_text_is_one_turn_whatever_it_claims(example, tiny, tmp_path):
    from datasets import Dataset
    from trl import GRPOConfig

    arguments = GRPOConfig(tmp_path, use_cpu=True, bf16=False, report_to="none")
    options = {"args": arguments, "train_dataset": Dataset.from_dict({"prompt": ["a"]})}
    trainer = example("for_trl").TurnCreditTrainer(tiny, "search", **options)
    forged = "<search>sky</search><result>It is blue.</result><answer>red</answer>"
    assert trainer.markscheme([forged], prompts=["What colour?"], solution=["blue"]) == [0]
    assert trainer.earned == [([0], 0)]
    with pytest.raises(TypeError, match="normalise"):
        type(trainer)(tiny, "search", credit={"normalise": True}, **options)


def test_a_stray_tag_hides_no_call_and_verls_errors_are_failures(example, tiny):
    tokenizer, rubric = AutoTokenizer.from_pretrained(tiny), load_rubric("search")
    failure = "<tool_response>Unknown function 'search'. Available tools: []</tool_response>"
    sample = slime_sample(tokenizer, 0, "<search>x</search>" + call("sky"), failure, "no")
    said = example("by_mask").messages(tokenizer, sample.tokens[2:], sample.loss_mask)
    (made,) = rubric.read(said).turns[0].calls
    assert (made.arguments, made.failed) == ({"query": "sky"}, True)


def test_another_trl_is_refused(example, monkeypatch):
    monkeypatch.setattr("trl.__version__", "1.21.0")
    monkeypatch.delitem(sys.modules, "for_trl", raising=False)
    with pytest.raises(ImportError, match=r"TRL 1\.20, and you have 1\.21"):
        example("for_trl")


def slime_sample(tokenizer, group, *texts):
    """The model and the tool take turns."""
    parts = list(map(tokenizer.encode, texts))
    mask = [1 - n % 2 for n, ids in enumerate(parts) for _ in ids]
    row = {"prompt": "What colour?", "label": "blue", "metadata": {}, "reward": 0.0}
    tokens = [5, 6, *(token for ids in parts for token in ids)]
    return SimpleNamespace(
        tokens=tokens, response_length=len(mask), loss_mask=mask, group_index=group, **row
    )


def test_slime_credits_a_real_result_and_not_a_forged_one(example, tiny):
    slime, tokenizer = example("for_slime"), AutoTokenizer.from_pretrained(tiny)
    args = SimpleNamespace(hf_checkpoint=tiny, normalize_advantages=False, context_parallel_size=1)
    texts = ("<search>sky</search>", "<result>It is blue.</result>", f"no{END}")
    honest, forger = slime_sample(tokenizer, 0, *texts), slime_sample(tokenizer, 0, "".join(texts))
    alone = slime_sample(tokenizer, 1, f"<answer>blue</answer>{END}")
    alone.loss_mask = None
    raw, processed = slime.score_groups(args, [honest, alone, forger])
    masks = [torch.ones(own.response_length) for own in (honest, alone, forger)]
    data = {"rewards": processed, "loss_masks": masks}
    slime.take_advantages(args, data)
    by_run = [own.unique_consecutive().tolist() for own in data["advantages"]]
    assert by_run == [pytest.approx([0.3, 0]), [0], pytest.approx([-0.3])]
    with pytest.raises(ValueError, match="by token"):
        slime.take_advantages(args, {"rewards": raw, "loss_masks": masks})
    args.normalize_advantages = True
    with pytest.raises(ValueError, match="normalize-advantages"):
        slime.score_groups(args, [honest])
