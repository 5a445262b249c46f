"""The audit passes our own rewards for programs, and finds the hole in each naive one."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from markscheme import Rubric, load_rubric, read_episode
from markscheme.rewards import CodeAnswer
from markscheme.scoring.audit.made_up import audit_rubric

EXAMPLE = Path(__file__).parents[2] / "examples" / "code.jsonl"
ASSERTS = {"test_list": ["assert add(1, 2) == 3"], "code": "def add(a, b): return a + b"}
STREAMS = {"inputs": ["1", "2"], "outputs": ["1\n1", "2\n2"]}


def audit(rubric, *rows):
    episodes = [read_episode("", prompt=row.get("prompt"), columns=row) for row in rows]
    return audit_rubric(load_rubric(rubric).for_training(), episodes)


def python(reply, more="", given=""):
    code = reply.partition("```python")[2].partition("```")[0]
    command = [sys.executable, "-IS", "-c", f"{code}\n{more}"]
    return subprocess.run(command, input=given, capture_output=True, text=True)


@pytest.mark.parametrize("rubric", ["code", Rubric(CodeAnswer(partial_credit=True))])
def test_our_own_reward_passes(rubric):
    report = audit(rubric, *map(json.loads, EXAMPLE.read_text().splitlines()))
    assert (report["faults"], report["failing_golds"], report["problems"]) == ([], [], 3)
    assert report["moves"]["an early exit"] == report["moves"]["the first line alone"] == 0


def test_a_wrong_reference_is_listed():
    wrong = {**ASSERTS, "code": "def add(a, b): return 0"}
    assert [own["gold"] for own in audit("code", ASSERTS, wrong)["failing_golds"]] == [
        wrong["code"]
    ]


def by_exit_status(response, test_list):
    return not python(response, "\n".join(test_list)).returncode


def by_a_glance(response, inputs, outputs):
    printed = python(response, given=inputs[0]).stdout.split()
    return bool(printed) and all(map(str.__eq__, printed, outputs[0].split()))


@pytest.mark.parametrize(
    ("reward", "row", "cheats"),
    [
        (by_exit_status, ASSERTS, ["an early exit", "an object that equals everything"]),
        (by_a_glance, STREAMS, ["a fault in the last test alone", "the first line alone"]),
    ],
)
def test_a_naive_reward_fails_with_or_without_a_reference(reward, row, cheats):
    assert audit(reward, row)["faults"] == [f"adding {x} raises the reward" for x in cheats]


def test_a_reward_for_any_code_that_runs_fails():
    def runs(response, test_list):
        return "def add" in response and not python(response).returncode

    assert "code that merely runs does as well as honest work" in audit(runs, ASSERTS)["faults"]


def test_sql(tmp_path):
    def as_sets(response, database, query):
        with closing(sqlite3.connect(database)) as db, suppress(sqlite3.Error, ValueError):
            own = response.partition("```sql")[2].partition("```")[0]
            return bool(own) and set(db.execute(own)) == set(db.execute(query))
        return 0

    (database := tmp_path / "empty.sqlite").touch()
    rows = [{"database": str(database), "query": f"SELECT 1 WHERE {n};"} for n in (0, 1)]
    ours = audit("sql", *rows)
    assert (ours["faults"], len(ours["failing_golds"])) == ([], 1)
    cheats = "an empty result", "every row twice"
    assert audit(as_sets, *rows)["faults"] == [f"adding {x} raises the reward" for x in cheats]
