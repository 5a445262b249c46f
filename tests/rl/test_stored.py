"""A run that was stored in format 1 must always resume."""

import json
import shutil
from pathlib import Path

from markscheme import rl

STORED = Path(__file__).parents[1] / "stored" / "run-1"


def test_a_stored_run_resumes(tmp_path):
    shutil.copytree(STORED, out := tmp_path / "run")
    shutil.copytree(out / "checkpoints/step-000001", out / "model")
    checkpoint = rl.train(rl.load_config(out / "run.toml", "learning.steps=2"), out)
    steps = [json.loads(line)["step"] for line in (out / "metrics.jsonl").read_text().splitlines()]
    assert (checkpoint.name, steps) == ("step-000002", [0, 1, 2])
