"""Slow requests, clients that leave, and workers whose parent is gone."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
import uvicorn
from patience import eventually

from markscheme import Rubric, SetupError, load_rubric
from markscheme import rewards as r
from markscheme.integrations.server import RemoteRubric, header_timeout
from markscheme.integrations.server.app import create_app


@contextmanager
def running(rubric):
    config = uvicorn.Config(create_app(rubric), http=header_timeout.TimedHeaders, log_level="error")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        server.should_exit = True
        thread.join(30)


def sleeps(response):
    time.sleep(float(response.removesuffix("!")))
    if response.endswith("!"):
        raise SetupError("the key is dead")
    return 1


def test_slow_responses_cannot_make_a_request_abstain(monkeypatch):
    with running(sleeps) as url:
        remote = RemoteRubric(url, timeout=1, retries=0)
        assert [marks.reward for marks in remote.score_group(["0.3"] * 6)] == [1] * 6
        with pytest.raises(SetupError, match="the key is dead"):
            remote.score("0.6!")
        monkeypatch.setattr("markscheme.integrations.server.client._MAX_TIMEOUTS", 1.5)
        endless, quick = remote.score_group(["600", "0"])
    assert (endless.reward, endless.scores["sleeps"].failed, quick.reward) == (0, True, 1)


def test_the_work_ends_when_the_client_leaves():
    scored = []

    def slow(response):
        scored.append(response)
        return sleeps(response)

    with running(slow) as url:
        with pytest.raises(httpx.ReadTimeout):
            httpx.post(f"{url}/score", json={"episodes": [{"response": "0.05"}] * 2000}, timeout=1)
        assert eventually(lambda: len(scored) == (time.sleep(0.5) or len(scored)))
        assert len(scored) < 2000


def test_unfinished_headers_do_not_hold_a_connection(monkeypatch):
    monkeypatch.setattr(header_timeout, "HEADER_SECONDS", 0.3)
    with running(sleeps) as url:
        assert httpx.post(f"{url}/slime", json={"response": "1", "label": ""}).json() == 1
        with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30) as idle:
            idle.sendall(b"POST /score HTTP/1.1\r\nHost: ")
            assert idle.recv(1) == b""


def test_workers_end_with_their_parent(serving):
    with serving("math", "--workers", "2") as (_, process):
        children = psutil.Process(process.pid).children()
        process.kill()
        _, alive = psutil.wait_procs(children, timeout=0)
        assert eventually(lambda: not any(map(is_running, alive)))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/slime", '{"response": "\\\\boxed{0}", "label": 1e-400}'),
        ("/get_reward", '{"query": ["Q \\\\boxed{0}"], "prompts": ["Q"], "labels": [1e-400]}'),
        ("/score", '{"episodes": [{"response": "\\\\boxed{0}", "gold": 1e-400}]}'),
    ],
)
def test_a_number_keeps_its_spelling(route, body):
    golds = []
    with running(lambda gold: golds.append(gold) or 0) as url:
        httpx.post(url + route, content=body, headers={"Content-Type": "application/json"})
    assert golds == ["1e-400"]


def sees(episode, step):
    calls = [call.id for turn in episode.turns for call in turn.calls]
    facts = [episode.context, episode.tools, calls, episode.response]
    return {"score": len(json.dumps(facts)), "step": step}


def test_the_whole_episode_travels_and_its_parts_come_back():
    routed = r.ByColumn("source", {"web": load_rubric("search")})
    local = Rubric(routed, sees).for_training()
    call = {"id": "c1", "function": {"name": "search", "arguments": {"q": "\ud800"}}}
    responses = ["Lyon \n", [{"role": "assistant", "content": "\ud800", "tool_calls": [call]}]]
    prompt = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where?"}]
    row = {"prompt": prompt, "gold": "Lyon", "source": "web", "step": 2, "tools": [{"name": "s"}]}
    with running(local) as url:
        remote = RemoteRubric(url, retries=0)
        assert remote.score_group(responses, **row) == local.score_group(responses, **row)
        assert "step" in remote.reads
    assert remote.score("Lyon", **row).turn_rewards == (None,)
