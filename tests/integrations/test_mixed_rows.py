"""Rows of all seven kinds earn the same through each host."""

import json

import pytest
from fastapi.testclient import TestClient
from mixed import answered, as_a_table

from markscheme.integrations import trl, verl
from markscheme.integrations.server.app import create_app

GOLDS = ("gold", "golden_answers", "ground_truth", "answer")


def gold_of(row):
    return next((row[name] for name in GOLDS if name in row), None)


@pytest.mark.parametrize("filler", [None, "", []])
@pytest.mark.parametrize("as_chat", [False, True])
def test_trl(tmp_path, filler, as_chat):
    rows = as_a_table(answered(tmp_path), filler)
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    prompts, replies = columns.pop("prompt"), columns.pop("response")
    if as_chat:
        replies = [[{"role": "assistant", "content": reply}] for reply in replies]
    assert trl.RewardFunction("auto")(prompts, replies, **columns) == [1, 0] * 7


@pytest.mark.parametrize("in_the_gold", [False, True])
def test_verl(tmp_path, in_the_gold):
    scores = []
    for n, row in enumerate(answered(tmp_path)):
        reply, gold = row.pop("response"), gold_of(row)
        if in_the_gold and n >= 6:
            gold, row = json.dumps(row), {}
        scores.append(verl.compute_score("mix", reply, gold, row, rubric="auto")["score"])
    assert scores == [1, 0] * 7


def test_the_server(tmp_path):
    episodes = [
        {"response": row["response"], "prompt": row["prompt"], "gold": gold_of(row), "columns": row}
        for row in answered(tmp_path)
    ]
    client = TestClient(create_app("auto", databases=tmp_path), base_url="http://127.0.0.1")
    results = client.post("/score", json={"episodes": episodes}).json()["results"]
    assert [result["reward"] for result in results] == [1, 0] * 7


def test_a_server_needs_no_databases_until_a_row_does():
    client = TestClient(create_app("auto"), base_url="http://127.0.0.1")
    episodes = [{"response": r"\boxed{2}", "gold": "2"}]
    assert client.post("/score", json={"episodes": episodes}).json()["results"][0]["reward"] == 1


def test_the_server_names_an_episode_of_no_kind():
    client = TestClient(create_app("auto"), base_url="http://127.0.0.1")
    episodes = [{"response": "2", "gold": gold} for gold in ("2", "")]
    assert "episodes.1: " in client.post("/score", json={"episodes": episodes}).json()["detail"]
