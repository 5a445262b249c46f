"""A run that was stored in format 1 must always resume."""

import json
import runpy
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
import torch
from later import run_later

from markscheme import SetupError, rl
from markscheme.rl.learning.learner import Learner
from markscheme.rl.learning.policy import Policy
from markscheme.rl.learning.world import World
from markscheme.rl.records.checkpoints import Checkpoints

STORED = Path(__file__).parents[1] / "stored" / "run-1"
COMPARE_WITH_EACH = """
import json
from dataclasses import replace
from pathlib import Path
from markscheme.rl.records.settings import changed_settings
from stored_config import config

stored = json.loads(Path("objects.json").read_text())["config"]
first, *rest = config.rubric.given
for change in (
    {},
    {"learning": replace(config.learning, added=2)},
    {"rubric": config.rubric.replace(replace(first, added=2), *rest)},
):
    print(*changed_settings(replace(config, **change), stored))
"""


@pytest.fixture
def out(tmp_path):
    shutil.copytree(STORED, out := tmp_path / "run")
    shutil.copytree(out / "checkpoints/step-000001", out / "model")
    return out


@pytest.fixture
def of_objects(out, monkeypatch):
    """Makes `out` the run that was set up in Python, and gives its config."""
    shutil.copy(out / "objects.json", out / "checkpoints/step-000001/markscheme.json")
    monkeypatch.syspath_prepend(out)
    return runpy.run_path(out / "stored_config.py")["config"]


def test_a_stored_run_resumes(out):
    checkpoint = rl.train(rl.load_config(out / "run.toml", "learning.steps=2"), out)
    steps = [json.loads(line)["step"] for line in (out / "metrics.jsonl").read_text().splitlines()]
    assert (checkpoint.name, steps) == ("step-000002", [0, 1, 2])


@pytest.mark.parametrize("file", ["checkpoints/step-000001/optimizer.pt", "sharded-optimizer.pt"])
def test_its_optimiser_is_restored(out, file):
    """The second is from the same run on two ranks, which stored each weight under its name."""
    (out / file).replace(out / "checkpoints/step-000001/optimizer.pt")
    config = rl.load_config(out / "run.toml")
    checkpoints = Checkpoints(out, config)
    learner = Learner(Policy(config, World("cpu"), checkpoints.latest), config.learning)
    checkpoints.restore(learner)
    stored = torch.load(STORED / "checkpoints/step-000001/optimizer.pt")["state"]
    restored = [learner.optimizer.state[weight] for weight in learner.weights]
    assert all(own["step"] == 1 and own["exp_avg"].any() for own in restored)
    torch.testing.assert_close(restored, list(stored.values()), atol=1e-6, rtol=1e-3)


def test_a_run_of_objects_resumes_only_as_it_began(out, of_objects):
    assert Checkpoints(out, of_objects).step == 1
    changes = {
        "rubric": of_objects.rubric.replace(thinking=False),
        "environment": replace(of_objects.environment, tools=of_objects.environment.tools[:1]),
        "warm_up": rl.WarmUp(data="rows.jsonl"),
    }
    for name, value in changes.items():
        with pytest.raises(SetupError, match=f"another {name}"):
            Checkpoints(out, replace(of_objects, **{name: value}))


def test_it_resumes_after_options_are_added_and_classes_renamed(out):
    """The first config is unchanged, and the others set an option that the checkpoint lacks."""
    assert run_later(COMPARE_WITH_EACH, out).splitlines() == ["", "learning.added", "rubric"]


def test_a_custom_environment_may_be_a_dataclass(out, tmp_path):
    @dataclass
    class Once:
        heard: list = field(default_factory=list)

        def reset(self, row):
            return [{"role": "user", "content": row["prompt"]}]

        def step(self, message):
            return None

    environment = rl.Environment(custom=Once, max_tokens=4)
    config = replace(rl.load_config(out / "run.toml"), environment=environment)
    rl.train(config, tmp_path / "custom")
    assert Checkpoints(tmp_path / "custom", config).step == 1
