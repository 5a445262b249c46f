"""The code preset through each host, the server, the commands, threads and daemon processes."""

import asyncio
import json
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from markscheme import load_rubric
from markscheme.cli import app
from markscheme.integrations import lm_eval, openrlhf, slime, trl, verl
from markscheme.integrations.server import RemoteRubric
from markscheme.scoring import score_files

ROW = {"inputs": ["1", "2"], "outputs": ["2", "4"]}
RIGHT, WRONG = (f"```python\nprint(int(input()) {step})\n```" for step in ("* 2", "+ 1"))
EXAMPLE = Path(__file__).parents[2] / "examples" / "code.jsonl"


@pytest.mark.parametrize(("reply", "reward"), [(RIGHT, 1), (WRONG, 0)])
def test_the_hosts(reply, reward):
    label, columns = json.dumps(ROW), {name: [value] for name, value in ROW.items()}
    assert trl.RewardFunction("code")(["Q"], [reply], **columns) == [reward]
    assert verl.compute_score("taco", reply, label, rubric="code")["score"] == reward
    assert verl.compute_score("taco", reply, "", ROW, "code")["acc"] == reward
    assert openrlhf.RewardFunction("code")([f"Q{reply}"], ["Q"], [label])["rewards"] == reward
    sample = SimpleNamespace(prompt="Q", response=reply, label=None, metadata=ROW)
    assert asyncio.run(slime.RewardFunction("code")(None, sample)) == reward
    assert lm_eval.ProcessResults("code")(ROW, [reply]) == {"exact_match": reward}


def test_serve(serving, capfd):
    with serving("code", "--workers", "2") as (url, _):
        marks = RemoteRubric(url).score_group([RIGHT, WRONG], **ROW)
    assert [each.reward for each in marks] == [1, 0]
    assert "isolated by Landlock" in capfd.readouterr().err


def reward_of(reply):
    return load_rubric("code").score(reply, **ROW).reward


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("pool", [ThreadPoolExecutor, multiprocessing.get_context("fork").Pool])
def test_from_threads_and_daemon_processes(pool):
    assert reward_of(RIGHT) == 1  # so that a fork inherits a warm parent
    with pool(3) as workers:
        assert list(workers.map(reward_of, [RIGHT, WRONG] * 6)) == [1, 0] * 6
    assert reward_of(RIGHT) == 1


def test_the_example():
    result = CliRunner().invoke(app, ["score", str(EXAMPLE), "--rubric", "code", "--json"])
    assert json.loads(result.stdout)["accuracy"] == 0.6


def test_problems_in_a_second_file(tmp_path):
    samples, problems = tmp_path / "samples.jsonl", tmp_path / "problems.jsonl"
    rows = ({"task_id": "T/0", "completion": reply} for reply in (RIGHT, WRONG))
    samples.write_text("\n".join(map(json.dumps, rows)))
    problems.write_text(json.dumps({"task_id": "T/0", **ROW}))
    summary = score_files(samples, rubric="code", golds=problems)
    assert (summary["accuracy"], summary["problems"]) == (0.5, 1)
