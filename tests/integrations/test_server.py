import json
import pickle
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from scripted import error
from typer.testing import CliRunner

from markscheme import SetupError, load_rubric
from markscheme.cli import app
from markscheme.integrations import openrlhf
from markscheme.integrations.server import RemoteRubric
from markscheme.integrations.server.app import create_app
from markscheme.rewards import GroupJudge

JSON = {"Content-Type": "application/json"}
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
        ("/score", '{"episodes": [{"gold": 1}]}', "episodes.0.response"),
        ("/score", "[]", "body"),
        ("/score", b"\xff\xfe\xfd", "body"),
        ("/score", '{"episodes": [{"response": 0}]}', "episodes.0.response"),
        ("/score", '{"episodes": [{"response": "a", "prompt": 5}]}', "episodes.0.prompt"),
        ("/score", '{"episodes": [{"turns": [{"text": "a"}]}]}', "episodes.0.turns.0.reply"),
        ("/score", '{"episodes": [{"response": "a", "\\ud800": 1}]}', "episodes.0"),
        ("/score", '{"episodes": [{"response": [{"role": "\\ud800"}]}]}', "episodes.0"),
        ("/score", '{"episodes": [{"response": "a", "tokens": NaN}]}', "episodes.0.tokens"),
        ("/score", '{"episodes": [{"response": "a", "tool_spans": [[0, 9]]}]}', "tool_spans"),
        ("/score", '{"episodes": [], "rubric": "os:system"}', "rubric"),
        ("/get_reward", '{"query": ["a"], "prompts": [], "labels": []}', "prompts"),
        ("/get_reward", '{"query": ["a"], "prompts": ["b"], "labels": [1]}', "query"),
        ("/slime", '{"response": "a"}', "label"),
    ],
)
def test_a_malformed_request_names_the_field(client, route, body, field):
    reply = client.post(route, content=body, headers=JSON)
    assert reply.status_code == 422
    assert field in reply.json()["detail"]


ODD = [None, True, -1, 10**400, float("nan"), "\ud800\0", [], [[None]], {}, {"\ud800": {}}]
CALL = {"name": "f", "arguments": {}, "result": "r"}
MESSAGE = {"role": "assistant", "content": [{"type": "text", "text": "a"}], "tool_calls": [CALL]}
ITEM = {"prompt": [MESSAGE], "gold": "a", "columns": {}, "group": 1, "tokens": 1}
BODIES = [
    ("/score", {"episodes": [{"response": [MESSAGE], **ITEM}]}),
    ("/score", {"episodes": [{"response": "abc", "tool_spans": [[1, 2]], "thinking": True}]}),
    ("/score", {"episodes": [{"turns": [{"text": "a", "reply": "a", "calls": [CALL]}]}]}),
    ("/get_reward", {"query": ["ab"], "prompts": ["a"], "labels": ["b"]}),
    ("/slime", {"prompt": "a", "response": "b", "label": "b"}),
]


def spoiled(value):
    """Every copy of a body in which one value, at any depth, is an odd one."""
    yield from ODD
    if isinstance(value, dict):
        yield from ({**value, key: odd} for key in value for odd in spoiled(value[key]))
    elif isinstance(value, list):
        yield from ([odd, *value[1:]] for odd in spoiled(value[0]))


@pytest.mark.parametrize(("route", "body"), BODIES)
def test_no_value_anywhere_breaks_the_server(route, body):
    with TestClient(create_app("search")) as client:
        assert client.post(route, json=body).status_code == 200
        replies = [client.post(route, content=json.dumps(x), headers=JSON) for x in spoiled(body)]
    assert {reply.status_code for reply in replies} == {200, 422}


@pytest.mark.parametrize("odd", ["\ud800", "\0", "\udfff\x1b"])
def test_any_text_is_scored(client, odd):
    def post(route, body):
        return client.post(route, content=json.dumps(body), headers=JSON).json()

    for text, expected in [(odd + r" So \boxed{1}", 1), (rf"\boxed{{a{odd}}}", 0)]:
        items = [{"response": text}, {"turns": [{"text": text, "reply": text}]}]
        body = {"episodes": [{**item, "gold": 1, "group": odd} for item in items]}
        assert [result["reward"] for result in post("/score", body)["results"]] == [expected] * 2
        assert post("/slime", {"prompt": odd, "response": text, "label": 1}) == expected
        body = {"query": [odd + text], "prompts": [odd], "labels": [1]}
        assert post("/get_reward", body)["rewards"] == expected


def test_a_reward_that_raises_is_logged_and_its_traceback_stays_here(caplog):
    def broken(response):
        raise KeyError(response)

    body = {"episodes": [{"response": "a"}] * 5}
    reply = TestClient(create_app(broken)).post("/score", json=body)
    assert (reply.json()["results"][0]["reward"], "Traceback" in reply.text) == (0, False)
    assert caplog.text.count("broken raised KeyError") == caplog.text.count("Traceback") == 3


def test_a_wrong_judge_key_is_reported_on_both_sides(server, serving, tmp_path, capfd):
    server.play(error(401, "Incorrect API key provided"))
    (tmp_path / "judged.toml").write_text(
        f'[[reward]]\ntype = "group_judge"\nmodel = {{ name = "m", url = "{server.url}" }}'
    )
    with serving(str(tmp_path / "judged.toml")) as (url, _):
        remote = RemoteRubric(url)
        with pytest.raises(SetupError, match=r"server's rubric cannot score.*Incorrect API key"):
            remote.score_group(["a", "b"], prompt="Q")
        with pytest.raises(SetupError, match="one episode at a time"):
            openrlhf.RewardFunction(remote)
    assert "Incorrect API key" in capfd.readouterr().err


def test_a_group_is_never_split_between_requests(server, serving, tmp_path):
    server.play(error(401, "never asked, as each group's responses are the same"))
    (tmp_path / "judged.toml").write_text(
        f'[[reward]]\ntype = "group_judge"\nmodel = {{ name = "m", url = "{server.url}" }}'
    )
    local = load_rubric(tmp_path / "judged.toml")
    episodes = [local.read("a", group=n % 150) for n in range(300)]
    with serving(str(tmp_path / "judged.toml")) as (url, _):
        assert RemoteRubric(url).score_batch(episodes) == local.score_batch(episodes)


def test_routes_for_one_episode_refuse_to_compare():
    client = TestClient(create_app(GroupJudge(model="any")))
    reply = client.post("/slime", json={"response": "a", "label": "a"})
    assert (reply.status_code, "use /score" in reply.json()["detail"]) == (400, True)


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_busy_port_ends_in_a_message(workers, monkeypatch):
    monkeypatch.setenv("MARKSCHEME_SERVE", "")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = str(busy.getsockname()[1])
        result = CliRunner().invoke(app, ["serve", "math", "--port", port, "--workers", workers])
    assert (result.exit_code, f"cannot listen on 127.0.0.1:{port}" in result.output) == (2, True)


def test_guards(client):
    assert client.get("/rubric", auth=("anyone", "sesame")).status_code == 200
    assert client.get("/rubric", auth=("sesame", "no")).status_code == 401
    assert client.get("/rubric", headers={"Authorization": "Basic a"}).status_code == 401
    assert client.post("/score", content='{"episodes": []}').status_code == 415
    deep = TestClient(create_app("math")).post("/score", content="[" * 200_000, headers=JSON)
    assert (deep.status_code, deep.json()["detail"]) == (413, "body: nested too deeply")
    assert client.post("/score", headers={"Authorization": "Bearer no"}).status_code == 401
    assert client.get("/health", headers={"Authorization": ""}).status_code == 200
    assert client.post("/score", content="x" * 3000).status_code == 413
    assert client.post("/score", content=iter([b"x" * 1500] * 2)).status_code == 413


def test_a_remote_rubric_is_like_a_local_one(monkeypatch, serving):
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
        odd = {"gold": np.array(["Lyon"]), "prompt": "\ud800\0", "year": np.int64(1536)}
        assert remote.score(SEARCH + "\ud800", **odd) == local.score(SEARCH + "\ud800", **odd)
        huge, wrong = remote.score_group(["x" * 5_000_000, "<answer>Nice</answer>"], gold="Lyon")
        assert huge.reward < wrong.reward == 0
    assert remote.score(SEARCH, gold="Lyon").reward is None


def test_it_pushes_back_when_full_and_finishes_on_shutdown(tmp_path, serving):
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
