"""The command that checks a machine. Each process that it starts is slow, so only one is."""

import pytest
from typer.testing import CliRunner

from markscheme.cli import app
from markscheme.rl.doctor import checks, suite
from markscheme.rl.learning.world import World


@pytest.mark.parametrize("name", ["attention", "learning", "resume"])
def test_a_check_passes(name, tmp_path):
    assert checks.CHECKS[name](tmp_path, World())


def test_wrong_attention_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr("markscheme.rl.learning.attention._mask", lambda *_: None)
    with pytest.raises(checks.CheckError, match="cosine"):
        checks.attention(tmp_path, World())


def test_a_failure_gives_its_cause_and_the_exit_status(monkeypatch, tmp_path):
    plan = {"huge": ["memory", "9T", "full"], "vllm": "it is not installed"}
    monkeypatch.setattr(suite, "_plan", lambda _: plan)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    result = CliRunner().invoke(app, ["doctor", "--device", "cpu"])
    machine, failed, skipped = (" ".join(line.split()) for line in result.output.splitlines())
    assert "no GPU" in machine
    assert failed.startswith("failed huge KeyError: '9T'; see ")
    assert (skipped, result.exit_code) == ("skipped vllm it is not installed", 1)
