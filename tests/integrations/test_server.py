import os
import pickle
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest
from fastapi.testclient import TestClient

from markscheme import SetupError, load_rubric
from markscheme.integrations.server import RemoteRubric
from markscheme.integrations.server.app import create_app

SEARCH = "<search>silk</search><information>Lyon wove silk.</information><answer>Lyon</answer>"
SLOW = """
import pathlib, time

def slow(response):
    folder = pathlib.Path(__file__).parent
    (folder / "started").touch()
    while not (folder / "go").exists():
        time.sleep(0.01)
    return 1
"""


@pytest.fixture
def client():
    return TestClient(
        create_app("math", token="sesame", max_bytes=2000),
        headers={"Authorization": "Bearer sesame"},
    )


@contextmanager
def serving(*arguments, token=""):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "markscheme", "serve", *arguments, "--port", str(port)]
    with subprocess.Popen(command, env={**os.environ, "MARKSCHEME_TOKEN": token}) as process:
        try:
            url = f"http://127.0.0.1:{port}"
            while process.poll() is None:
                with suppress(httpx.HTTPError):
                    httpx.get(f"{url}/health")
                    break
                time.sleep(0.05)
            yield url, process
        finally:
            process.terminate()


def test_each_route(client):
    (result,) = client.post(
        "/score", json={"episodes": [{"response": r"\boxed{2/4}", "gold": 0.5}]}
    ).json()["results"]
    assert (result["reward"], result["scores"]["answer"]["verdict"]["status"]) == (1, "correct")
    body = {
        "query": [r"Q \boxed{1}", r"Q \boxed{1}"],
        "prompts": ["Q", r"Q \boxed{1}"],
        "labels": ["1", "1"],
    }
    assert client.post("/get_reward", json=body).json()["rewards"] == [1, 0]
    assert (
        client.post("/slime", json={"prompt": "Q", "response": r"\boxed{1}", "label": "1"}).json()
        == 1
    )


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("/score", "{}", "episodes"),
        ("/score", "{", "JSON"),
        ("/score", '{"episodes": [{"gold": 1}]}', "episodes.0: response"),
        ("/score", '{"episodes": [{"response": 5}]}', "episodes.0"),
        ("/score", '{"episodes": [{"response": [{"role": "\\ud800"}]}]}', "episodes.0"),
        ("/score", '{"episodes": [{"response": "a", "tokens": NaN}]}', "episodes.0.tokens"),
        ("/score", '{"episodes": [{"response": "a", "tool_spans": [[0, 9]]}]}', "span"),
        ("/score", '{"episodes": [], "rubric": "os:system"}', "rubric"),
        ("/get_reward", '{"query": ["a"], "prompts": [], "labels": []}', "prompts"),
        ("/get_reward", '{"query": ["a"], "prompts": ["b"], "labels": [1]}', "query"),
        ("/slime", '{"response": "a"}', "label"),
    ],
)
def test_a_malformed_request_names_the_field(client, route, body, field):
    reply = client.post(route, content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 422
    assert field in reply.json()["detail"]


def test_guards(client):
    assert client.post("/score", headers={"Authorization": "Bearer no"}).status_code == 401
    assert client.get("/health", headers={"Authorization": ""}).status_code == 200
    assert client.post("/score", content="x" * 3000).status_code == 413
    assert client.post("/score", content=iter([b"x" * 1500] * 2)).status_code == 413


def test_a_remote_rubric_is_like_a_local_one(monkeypatch):
    local = load_rubric("search").replace(trust_results=True).for_training()
    with serving(
        "search", "--trust-results", "--workers", "2", "--max-bytes", "3000", token="sesame"
    ) as (url, _):
        with pytest.raises(SetupError, match="bearer token"):
            RemoteRubric(url)
        monkeypatch.setenv("MARKSCHEME_TOKEN", "sesame")
        remote = pickle.loads(pickle.dumps(RemoteRubric(url, retries=0)))
        group = [SEARCH, "<answer>Nice</answer>"] * 10
        assert remote.score_group(group, gold="Lyon") == local.score_group(group, gold="Lyon")
        assert remote.score("x" * 5000, gold="Lyon").reward == 0
    assert remote.score(SEARCH, gold="Lyon").reward is None


def test_it_pushes_back_when_full_and_finishes_on_shutdown(tmp_path):
    (tmp_path / "waiting.py").write_text(SLOW)
    body = {"response": "a", "label": ""}
    with (
        serving(f"{tmp_path}/waiting.py:slow", "--max-requests", "1") as (url, process),
        ThreadPoolExecutor() as pool,
    ):
        first = pool.submit(httpx.post, f"{url}/slime", json=body, timeout=60)
        while not (tmp_path / "started").exists() and not first.done():
            time.sleep(0.01)
        second = httpx.post(f"{url}/slime", json=body)
        process.terminate()
        time.sleep(0.5)
        (tmp_path / "go").touch()
        assert (second.status_code, second.headers["Retry-After"]) == (429, "1")
        assert first.result().json() == 1
