"""Run under torchrun, with a config and then a JSON list of runs: each a folder and overrides."""

import json
import sys
import weakref
from pathlib import Path

import torch
from runs import run
from torch.distributed.tensor import DTensor

from markscheme.rl.learning import building
from markscheme.rl.learning.learner import Learner
from markscheme.rl.learning.sharding import shard, unsharded

backward = Learner.backward


def saving_gradients(folder):
    """`Learner.backward`, which also leaves the first whole gradient in `folder`."""
    saved = []

    def wrapped(learner, *arguments):
        logged, weights = backward(learner, *arguments), learner.policy.weights
        if not saved:
            saved.append({name: unsharded(weight.grad).cpu() for name, weight in weights.items()})
            held = {(type(w) is DTensor, w.dtype) for w in learner.policy.model.parameters()}
            if learner.world.is_main and not (folder / "gradient.pt").exists():
                torch.save((saved[0], held), folder / "gradient.pt")
        return logged

    return wrapped


def shard_and_check(logprob_model, *arguments, replicated):
    """A whole weight that outlives its sharding is on every device."""
    wholes = [weakref.ref(weight) for weight in set(logprob_model.parameters()) - replicated]
    shard(logprob_model, *arguments, replicated)
    assert all(own() is None for own in wholes), "whole weights are still held"


if __name__ == "__main__":
    building.shard = shard_and_check
    toml = Path(sys.argv[1])
    for name, *overrides in json.loads(sys.argv[2]):
        Learner.backward = saving_gradients(toml.parent / name)
        run(toml, name, *overrides)
