"""Tune an encoder to tell right answers from wrong ones."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeAlias

from markscheme.judges.classifiers import load
from markscheme.judges.failures import UnjudgeableError
from markscheme.judges.verifier import FORMAT_VERSION, KEY, PLAIN, Case, Tokens, Verifier
from markscheme.settings import require
from markscheme.types import SetupError

Example: TypeAlias = tuple[Tokens, bool]

_TEMPLATE = ("{gold}", "{answer} {sep} {question}")
_BATCH = 16
_SORTED_BATCHES = 50


def untuned(name: str, device: str) -> Verifier:
    """Load the model as a classifier with one output. Any other head is replaced by a new one."""
    require("torch", "train").manual_seed(0)
    labels = {"id2label": {0: "correct"}, "label2id": {"correct": 0}}
    tokenizer, model, _ = load(
        name, device, ignore_mismatched_sizes=True, dtype="float32", **labels
    )
    if tokenizer.pad_token_id is None:
        raise SetupError(f"{name} has no padding token; choose an encoder, such as a BERT")
    template = _TEMPLATE if tokenizer.sep_token else PLAIN
    own = {KEY: {"format": FORMAT_VERSION, "template": list(template)}}
    model.config.update(own | {"pad_token_id": tokenizer.pad_token_id})
    return Verifier(tokenizer, model)


def encoded(verifier: Verifier, pairs: Iterable[tuple[Case, bool]]) -> list[Example]:
    """Tokenize the cases, and drop those that the judge would refuse."""
    examples = []
    for case, label in pairs:
        with suppress(UnjudgeableError):
            examples += [(tokens, label) for tokens in verifier.encode(case)]
    return examples


def tune(
    verifier: Verifier,
    epochs: Sequence[list[Example]],
    learning_rate: float,
    on_step: Callable[[int, int, float], object],
) -> None:
    """`on_step` is told the steps done, the steps in all, and the loss."""
    torch, transformers = require("torch", "train"), require("transformers", "train")
    rng = random.Random(0)
    batches = [batch for examples in epochs for batch in _batches(examples, rng)]
    # Dropout is left off: on a CPU it takes as long as the layers, and the run is short.
    model = verifier.model.eval()
    # A small data set would move only a few words' embeddings, out of step with all the others.
    model.get_input_embeddings().requires_grad_(False)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, learning_rate, fused=True)
    steps = len(batches)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    for step, batch in enumerate(batches, 1):
        logits = verifier.logits([tokens for tokens, _ in batch])[:, 0]
        labels = logits.new_tensor([label for _, label in batch])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels)
        if not loss.isfinite():
            raise SetupError(f"the loss is not finite at step {step}; lower --learning-rate")
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        on_step(step, steps, loss.item())


def _batches(examples: list[Example], rng: random.Random) -> list[list[Example]]:
    """Shuffled batches, each of examples of like length, so that little is padding."""
    shuffled, batches = rng.sample(examples, len(examples)), []
    pool = _BATCH * _SORTED_BATCHES
    for start in range(0, len(shuffled), pool):
        alike = sorted(shuffled[start : start + pool], key=lambda own: len(own[0]["input_ids"]))
        batches += [alike[first : first + _BATCH] for first in range(0, len(alike), _BATCH)]
    return rng.sample(batches, len(batches))
