"""How rows name a database and a gold, through a rubric, each host and the server."""

import asyncio
import json
import runpy
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from markscheme import Rubric, SetupError, load_rubric
from markscheme.checkers.workers import pool
from markscheme.cli import app
from markscheme.integrations import lm_eval, openrlhf, slime, trl, verl
from markscheme.integrations.server import RemoteRubric
from markscheme.integrations.server.app import create_app
from markscheme.rewards import ByColumn, MathAnswer, SqlAnswer

GOLD = "SELECT n FROM t"
RIGHT, WRONG = "```sql\nSELECT max(n) FROM t\n```", "```sql\nSELECT n + 1 FROM t\n```"
LABEL = {"db_id": "flat", "SQL": GOLD}


@pytest.fixture
def folder(tmp_path):
    for name in ("dbs/flat", "dbs/deep/deep", "dbs-private/secret"):
        (path := tmp_path / f"{name}.sqlite").parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (7)")
    return tmp_path / "dbs"


@pytest.fixture
def rubric(folder):
    return Rubric(SqlAnswer(folder=folder))


@pytest.mark.parametrize(
    "row",
    [
        {"database": "flat.sqlite", "gold": GOLD},
        {"database": Path("deep/../flat.sqlite"), "gold": GOLD, "query": "What is n?"},
        {"db_id": "deep", "query": GOLD, "sql": {"select": []}},
        {"db_id": "flat", "SQL": GOLD},
        {"DB_ID": "flat", "Gt_Sql": GOLD, "database": None, "query": ""},
        {"gold": LABEL},
        {"gold": json.dumps({"database": "flat.sqlite", "gold": GOLD})},
        {"db_id": "flat", "gold": {"query": GOLD}},
    ],
)
def test_the_shapes_of_a_row(rubric, row):
    assert [marks.reward for marks in rubric.score_group([RIGHT, WRONG, ""], **row)] == [1, 0, 0]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"gold": GOLD}, "names no database"),
        ({"db_id": "flat"}, "one query"),
        ({"db_id": "flat", "gold": 7}, "one query"),
        ({"db_id": "flat", "query": GOLD, "SQL": "SELECT 8"}, "one query"),
        ({"gold": '{"db_id": '}, "JSON"),
        ({"db_id": "absent", "gold": GOLD}, "no database 'absent'"),
        ({"database": ".", "gold": GOLD}, "no database"),
        ({"database": "a\0b", "gold": GOLD}, "no database"),
        ({"database": "a" * 5000, "gold": GOLD}, "no database"),
    ],
)
def test_an_unusable_row_abstains(rubric, row, reason):
    marks = rubric.score(RIGHT, **row)
    assert (marks.reward, marks.answer_score.verdict.status) == (None, "bad_gold")
    assert reason in marks.answer_score.reason


def test_with_no_folder_a_path_opens_and_an_id_stops_the_run(folder, monkeypatch):
    rubric = load_rubric("sql")
    assert rubric.score(RIGHT, gold=GOLD, database=str(folder / "flat.sqlite")).reward == 1
    monkeypatch.chdir(folder)  # the worker has started elsewhere
    assert rubric.score(RIGHT, gold=GOLD, database="flat.sqlite").reward == 1
    with pytest.raises(SetupError, match="folder"):
        rubric.score(RIGHT, **LABEL)


def test_a_worker_that_cannot_start_abstains(rubric, monkeypatch):
    monkeypatch.setattr(pool, "_POOL", pool._Pool())
    monkeypatch.setattr(sys, "executable", "no-such-python")
    assert rubric.score(RIGHT, **LABEL).reward is None


def test_no_judge_backs_it_up():
    reward = SqlAnswer()
    assert reward.backed_up(lambda _: MathAnswer()) is reward


def test_trl_is_strict(rubric):
    golds = [GOLD, GOLD, f"{GOLD} WHERE 0"]
    reward = trl.RewardFunction(rubric)
    with pytest.warns(UserWarning, match="no rows"):
        rewards = reward(["Q"] * 3, [RIGHT, WRONG, RIGHT], db_id=["flat"] * 3, query=golds)
    assert rewards == [1, 0, None]


@pytest.mark.parametrize(("reply", "reward"), [(RIGHT, 1), (WRONG, 0)])
def test_the_other_hosts(rubric, reply, reward):
    assert verl.compute_score("bird", reply, GOLD, {"db_id": "flat"}, rubric)["score"] == reward
    assert verl.compute_score("bird", reply, LABEL, rubric=rubric)["acc"] == reward
    scored = openrlhf.RewardFunction(rubric)([f"Q{reply}"], ["Q"], [json.dumps(LABEL)])
    assert scored["rewards"] == reward
    sample = SimpleNamespace(prompt="Q", response=reply, label=GOLD, metadata={"db_id": "flat"})
    assert asyncio.run(slime.RewardFunction(rubric)(None, sample)) == reward
    assert lm_eval.ProcessResults(rubric)(LABEL, [reply]) == {"exact_match": reward}


async def waiting(response):
    return 0


@pytest.mark.parametrize(
    "source",
    ["sql", ByColumn("task", {"math": MathAnswer()}, default=Rubric(SqlAnswer(), waiting))],
    ids=["plain", "nested and async"],
)
def test_the_server_needs_a_folder_and_keeps_to_it(folder, source):
    for databases, advice in ((None, "--databases"), (folder / "absent", "no folder")):
        with pytest.raises(SetupError, match=advice):
            create_app(source, databases=databases)
    client = TestClient(create_app(source, databases=folder))
    outside = {"database": str(folder.parent / "dbs-private/secret.sqlite"), "gold": GOLD}
    episodes = [{"response": RIGHT, "columns": row} for row in (LABEL, outside)]
    results = client.post("/score", json={"episodes": episodes}).json()["results"]
    assert [result["reward"] for result in results] == [1, None]
    assert client.post("/slime", json={"response": RIGHT, "label": LABEL}).json() == 1
    body = {"query": [f"Q{RIGHT}"] * 2, "prompts": ["Q"] * 2}
    body["labels"] = [json.dumps(LABEL), outside]
    assert client.post("/get_reward", json=body).json()["rewards"] == [1, 0]


def test_a_reward_hidden_in_a_served_function_opens_nothing(folder):
    def hidden(response):
        return load_rubric("sql").score(response, gold=GOLD, database=folder / "flat.sqlite").reward

    reply = TestClient(create_app(hidden)).post("/slime", json={"response": RIGHT, "label": ""})
    assert reply.status_code == 424


@pytest.mark.parametrize(
    "row",
    [
        {"database": "{private}/secret.sqlite"},
        {"database": "../dbs-private/secret.sqlite"},
        {"database": "link/secret.sqlite"},
        {"database": "loop/../link/secret.sqlite"},
        {"db_id": "../dbs-private/secret"},
        {"db_id": "{private}/secret"},
        {"db_id": "alias"},
        {"database": "../dbs-private/../dbs/flat.sqlite"},
    ],
)
def test_a_request_cannot_tell_what_lies_outside_the_folder(folder, rubric, row):
    private = folder.with_name("dbs-private")
    (folder / "link").symlink_to(private)
    (folder / "loop").symlink_to(folder / "loop")
    (folder / "alias.sqlite").symlink_to(private / "secret.sqlite")
    columns = {name: value.format(private=private) for name, value in row.items()}
    body = {"episodes": [{"response": RIGHT, "gold": GOLD, "columns": columns}]}
    client = TestClient(create_app(rubric))
    before = client.post("/score", json=body).json()
    shutil.rmtree(private)
    assert client.post("/score", json=body).json() == before
    assert before["results"][0]["reward"] == (1 if "flat" in str(row.values()) else None)


def test_serve(folder, serving, capfd):
    with serving("sql", "--databases", str(folder), "--workers", "2") as (url, _):
        marks = RemoteRubric(url).score_group([RIGHT, WRONG], **LABEL)
    assert [each.reward for each in marks] == [1, 0]
    assert f"only under {folder.resolve()}" in capfd.readouterr().err


@pytest.mark.parametrize("gold", ["gold", "query", "SQL"])
def test_the_example(tmp_path, gold):
    copy = shutil.copytree(Path(__file__).parents[2] / "examples" / "sql", tmp_path / "sql")
    runpy.run_path(str(copy / "make_database.py"))
    rows = copy / "rows.jsonl"
    rows.write_text(rows.read_text().replace('"gold"', f'"{gold}"'))
    command = ["score", str(rows), "--rubric", str(copy / "rubric.toml"), "--json"]
    assert json.loads(CliRunner().invoke(app, command).stdout)["accuracy"] == 0.6
