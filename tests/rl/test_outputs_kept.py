"""What `train` and `eval` leave alone, and what they keep out of their records."""

import pytest

from markscheme import SetupError, rl
from markscheme.rl.records.log import check_unused
from markscheme.rl.records.settings import changed_settings, describe, fixed_settings
from markscheme.rl.task import Task
from markscheme.tools import McpServer

ROW = '{"prompt": "Go"}\n'


@pytest.mark.parametrize(
    ("out", "complaint"),
    [
        ("held_out/a.jsonl", "also an input"),
        ("train.jsonl", "also an input"),
        ("model/config.json", "the model's files"),
        ("run/metrics.jsonl", "belongs to the training run"),
    ],
)
def test_eval_overwrites_no_input(tmp_path, out, complaint):
    (path := tmp_path / out).parent.mkdir(exist_ok=True)
    held = '{"step": 1}\n' if path.name == "metrics.jsonl" else ROW
    path.write_text(held)
    data = rl.Data(train="train.jsonl", eval="held_out")
    with pytest.raises(SetupError, match=complaint):
        rl.evaluate(rl.Config(model="model", data=data, folder=tmp_path), out=path)
    assert path.read_text() == held


@pytest.mark.parametrize("opening", ["", '{"for', '{"format": 1, "step": 10}\n{"format": 1, "st'])
def test_a_run_that_was_killed_before_its_first_checkpoint_starts_again(tmp_path, opening):
    (log := tmp_path / "metrics.jsonl").write_text(opening)
    check_unused(tmp_path, rl.Logging(checkpoint_every=10))
    log.write_text('{"format": 1, "step": 11}\n')
    with pytest.raises(SetupError, match="holds 11 steps"):
        check_unused(tmp_path, rl.Logging(checkpoint_every=10))


@pytest.mark.parametrize(
    "server",
    [
        {"url": "http://127.0.0.1:1/mcp?key=hunter2"},
        {"url": "http://me:hunter2@127.0.0.1:1/mcp"},
        {"url": "http://127.0.0.1:1/mcp", "headers": {"Authorization": "hunter2"}},
        {"command": ["serve", "--api-key", "hunter2"]},
        {"command": ["serve", "--token=hunter2"]},
        {"command": ["serve"], "env": {"ANY": "hunter2"}},
    ],
)
def test_a_servers_key_is_in_no_record(server):
    judge = {"type": "reference_judge", "model": {"name": "judge"}, "tools": [server]}
    config = rl.Config(
        model="",
        data=rl.Data(),
        rubric={"reward": [judge]},
        environment=rl.Environment(mcp=(McpServer(**server),)),
    )
    stored = fixed_settings(config)
    written = str([describe(Task(config), [], []), stored])
    assert "hunter2" not in written
    assert server.get("command", ["127.0.0.1:1/mcp"])[0] in stored["environment.mcp"]
    assert list(changed_settings(config, stored)) == []
    unmasked = stored | {"environment.mcp": repr(config.environment.mcp)}
    assert list(changed_settings(config, unmasked)) == []
