"""The stored cache holds a release's keys for real requests. If one misses, a prompt or the key
has changed, and every user pays again for those verdicts."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scripted import verdict

from markscheme import Rubric, SetupError
from markscheme import rewards as r
from markscheme.judges.cache import Cache
from markscheme.judges.transport import Transport

JUDGES = {
    "reference": lambda model: r.ReferenceJudge(model=model),
    "votes and tools": lambda model: r.ReferenceJudge(model=model, votes=2, tools=["calculator"]),
    "checklist": lambda model: r.ChecklistJudge(model=model, criteria=["It names a city."]),
    "turn": lambda model: r.TurnJudge(model=model, question="Does it help?", calls_only=False),
    "pairwise": lambda model: r.PairwiseJudge(model=model),
    "group": lambda model: r.GroupJudge(model=model),
}


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copy(Path(__file__).parents[1] / "stored/judge-cache-1.sqlite", tmp_path))


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    """The requests that missed. The key holds the url, so no server on a free port would do."""
    requests = []

    async def send(self, request):
        requests.append(request)
        return {"choices": [{"message": {"content": verdict("no", "Asked afresh.")}}]}

    monkeypatch.setattr(Transport, "send", send)
    return requests


def judge(kind, cache, gold="Paris"):
    model = r.Model(name="stored", url="http://127.0.0.1/v1", cache=str(cache))
    responses = ["<answer>The City of Light</answer>", "<answer>Lutetia</answer>"]
    prompt = "What is the capital of France?"
    return Rubric(JUDGES[kind](model)).score_group(responses, prompt=prompt, gold=gold)


def change(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


@pytest.mark.parametrize("kind", JUDGES)
def test_a_stored_cache_of_format_1_still_answers(stored, asked, kind):
    rewards = [marks.reward for marks in judge(kind, stored)]
    assert asked == []
    assert rewards == ([0.5, 0.5] if kind == "pairwise" else [1, 1])


def test_another_request_is_a_miss(stored):
    assert judge("reference", stored, gold="Lyon")[0].answer_score.reason == "Asked afresh."


def test_a_damaged_entry_is_a_miss(stored):
    assert judge("reference", stored)[0].answer_score.reason == "The same city."
    change(stored, "UPDATE replies SET reply = '{'")
    assert judge("reference", stored)[0].answer_score.reason == "Asked afresh."


def test_a_later_format_is_refused(stored):
    change(stored, "PRAGMA user_version = 2")
    with pytest.raises(SetupError, match="later markscheme"):
        Cache(stored)
