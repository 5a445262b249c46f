"""The server's JSON. Released clients and servers fail on any change to what is spelled out here,
but for a new field in a result, in its `details`, in a part, or at the top of `/rubric`."""

import json
from dataclasses import make_dataclass, replace

import numpy as np
import pytest
from fastapi.testclient import TestClient

from markscheme import Episode, Rubric, Score, Status, ToolCall, ToolTags, Turn, Verdict
from markscheme.integrations.server import RemoteRubric
from markscheme.integrations.server.app import create_app
from markscheme.scoring.fingerprint import stored_text

CALL = {"name": "f", "arguments": {"a": 1}, "result": "r", "failed": True, "problem": "p"}
TURN = {"text": "so 4", "reply": "4", "calls": [CALL], "feedback": "go on", "forged": True}
EPISODE = {
    "turns": [TURN],
    "prompt": "Q",
    "gold": "4",
    "columns": {"n": 1},
    "tokens": 3,
    "thinking": True,
    "results_verified": False,
    "group": "7",
}
SCORE = {
    "value": 0.5,
    "reason": "why",
    "failed": True,
    "verdict": {"status": "undecided", "answer": "4", "reason": "as", "past_limit": True},
    "by": "rules",
    "error": "",
    "pass_mark": 0.25,
}
RESULT = {
    "reward": 1.0,
    "outcome": 0.5,
    "turn_rewards": [0.5],
    "scores": {"whole": SCORE},
    "turn_scores": {"each": [SCORE]},
}
FOUND = {"span": [0, 1], "rule": "whole"}
DETAILS = {"scores": {"whole": FOUND}, "turn_scores": {"each": [FOUND]}}
TAGS = {"call": ["<q>", "</q>"], "result": ["<r>", "</r>"], "tool": "f", "argument": "a"}
DESCRIPTION = {
    "parts": {
        "whole": {"level": "episode", "weight": 1.0, "worst": 0.0},
        "each": {"level": "turn", "weight": 1.0, "worst": 0.0},
    },
    "reading": {"thinking": False, "tool_format": TAGS, "trust_results": True},
    "needs_gold": False,
    "compares": False,
    "max_bytes": 16 << 20,
}
LATER = {"checks_answer": False, "reads": [], "takes_details": True}


def grown(cls):
    """The class as a later release might have it, with one more field."""
    return make_dataclass(cls.__name__, [("added", int, 0)], bases=(cls,), frozen=True)


def with_more(value, named=False):
    """JSON with an unknown field in each object, but for those whose keys are the parts' names."""
    if isinstance(value, list):
        return list(map(with_more, value))
    if not isinstance(value, dict):
        return value
    names = ("parts", "scores", "turn_scores")
    own = {key: with_more(item, key in names) for key, item in value.items()}
    return own if named else own | {"added": 1}


def rubric_of(kind=lambda cls: cls, seen=None):
    verdict = kind(Verdict)(Status.UNDECIDED, "4", "as", True, span=(0, 1), rule="whole")
    score = kind(Score)(0.5, "why", True, verdict, "rules", pass_mark=0.25)

    def whole(episode):
        if seen is not None:
            seen.append(episode)
        return score

    def each(turn):
        return score

    tags = kind(ToolTags)(("<q>", "</q>"), ("<r>", "</r>"), "f", "a")
    return Rubric(whole, each, tool_format=tags, trust_results=True)


def episode_of(kind=lambda cls: cls):
    turn = kind(Turn)(**TURN | {"calls": (kind(ToolCall)(**CALL),)})
    return kind(Episode)(**EPISODE | {"turns": (turn,), "group": 7})


@pytest.fixture
def remote(monkeypatch):
    """Makes a client whose server gives these replies, and the list of the bodies that it sends."""

    def make(description, result):
        sent = []

        def request(self, route, body=None):
            if route == "/rubric":
                return description
            sent.append(json.loads(body))
            return {"results": [result]}

        monkeypatch.setattr(RemoteRubric, "_request", request)
        return RemoteRubric("http://127.0.0.1"), sent

    return make


def test_what_the_server_reads_and_says():
    seen = []
    client = TestClient(create_app(rubric_of(grown, seen)))
    assert client.get("/rubric").json() == DESCRIPTION | LATER
    reply = client.post("/score", json={"episodes": [EPISODE]}).json()
    assert reply == {"results": [RESULT | {"details": DETAILS}]}
    assert seen == [replace(episode_of(), group="7")]


def test_the_statuses_are_those_that_released_clients_know():
    assert set(Status) == {"correct", "incorrect", "no_answer", "undecided", "bad_gold"}


def test_what_the_client_says(remote):
    client, sent = remote(DESCRIPTION, RESULT)
    client.score(episode_of(grown))
    assert sent == [{"episodes": [EPISODE]}]
    assert stored_text(client) == "RemoteRubric('http://127.0.0.1')"


@pytest.mark.parametrize(
    ("description", "result", "found"),
    [
        (DESCRIPTION, RESULT, (None, "")),
        (DESCRIPTION, RESULT | {"details": DETAILS}, ((0, 1), "whole")),
        (with_more(DESCRIPTION), with_more(RESULT | {"details": DETAILS}), ((0, 1), "whole")),
    ],
    ids=["an earlier server", "this server", "a later server"],
)
def test_what_the_client_reads(remote, description, result, found):
    (client, _), local = remote(description, result), rubric_of()
    marks = client.score(episode_of())
    assert marks == local.score(episode_of())
    assert client.reading["tool_format"] == local.reading["tool_format"]
    for score in (marks.scores["whole"], *marks.turn_scores["each"]):
        assert (score.verdict.span, score.verdict.rule) == found


def test_an_earlier_server_cannot_bring_back_what_is_left_out(remote):
    client, sent = remote(DESCRIPTION, RESULT)
    episode = replace(episode_of(), _left_out="an outage", columns={"trainer_state": object()})
    assert client.score(episode).outcome is None
    assert sent == [{"episodes": [EPISODE | {"columns": {}}]}]


def test_numpy_numbers_in_a_score():
    client = TestClient(create_app(lambda: Score(np.float32(-0.5), failed=np.bool_(False))))
    assert (
        client.post("/score", json={"episodes": [EPISODE]}).json()["results"][0]["reward"] == -0.5
    )
