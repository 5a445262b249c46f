"""The real SDKs against a scripted server."""

import json
import os
import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from scripted import Raw, error, sections, verdict

from markscheme import Rubric, SetupError
from markscheme.rewards import ReferenceJudge, judge_usage

SOON = {"retry_after_ms": "1"}
CUT_OFF = {"message": {"content": "Verdict: yes, unless"}, "finish_reason": "length"}


def rubric(model, **options):
    return Rubric(ReferenceJudge(model=model, **options))


def score(model, **options):
    return rubric(model, **options).score("Answer: Oslo", gold="Christiania").scores["answer"]


@pytest.mark.parametrize(
    "trouble",
    [
        error(429, "slow down", **SOON),
        error(500, "oops", **SOON),
        Raw(200, "{not json"),
        Raw(200),
        CUT_OFF,
        "Hm.",
    ],
)
def test_one_failure_is_retried(server, model, trouble):
    server.play(trouble, verdict("yes"))
    assert (score(model()).value, len(server.requests)) == (1, 2)


def test_retry_after_is_honoured(server, model):
    times = []
    server.script = lambda _: times.append(time.monotonic()) or error(429, "wait", retry_after="1")
    assert score(model(retries=1)).value is None
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    "trouble", [error(429, "busy", **SOON), error(503, "down", **SOON), Raw(200, "<html>")]
)
def test_an_outage_abstains_and_is_not_cached(server, model, trouble):
    server.play(trouble)
    assert score(model(retries=1)).value is None
    server.play(verdict("yes"))
    assert score(model(retries=1)).value == 1


def test_a_hang_abstains(server, model):
    released = threading.Event()
    server.script = lambda _: released.wait(30) and verdict("yes")
    result = score(model(timeout=0.2, retries=0))
    released.set()
    assert result.value is None
    assert "timed out" in result.reason


@pytest.mark.parametrize(
    "trouble",
    [
        CUT_OFF,
        "I would rather not say.",
        {"message": {"refusal": "No."}},
        error(400, "This model's maximum context length is 8192 tokens"),
        error(500, "Context size has been exceeded.", **SOON),
        error(429, "Request too large for this model on tokens per min", **SOON),
    ],
)
def test_what_the_response_may_have_caused_scores_lowest_and_is_not_cached(server, model, trouble):
    server.play(trouble)
    result = score(model())
    assert (result.value, result.failed, result.error) == (0, True, "")
    server.play(verdict("yes"))
    assert score(model()).value == 1


@pytest.mark.parametrize("status", [401, 404])
def test_a_wrong_key_or_name_stops_at_once_and_shows_no_key(server, model, monkeypatch, status):
    monkeypatch.setenv("JUDGE_KEY", "hunter2-hunter2")
    server.play(error(status, "Nothing for hunter2-hunter2"))
    judged = rubric(model(api_key_env="JUDGE_KEY", concurrency=2))
    with pytest.raises(SetupError, match="Check the model's name") as raised:
        judged.score_group(map(str, range(200)), gold="x")
    assert "hunter2" not in str(raised.value)
    assert len(server.requests) < 20


def test_no_key_reaches_the_cache(server, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2-hunter2")
    server.play(verdict("yes", "Sent with hunter2-hunter2"))
    assert "hunter2" not in score(model()).reason
    cache = Path(os.environ["MARKSCHEME_CACHE"])
    assert not any(b"hunter2" in path.read_bytes() for path in cache.parent.glob(f"{cache.name}*"))


def test_a_hosted_model_needs_a_key():
    with pytest.raises(SetupError, match="OPENAI_API_KEY"):
        score("any-model")


def test_parameters_that_a_reasoning_model_refuses_are_dropped(server, model):
    def script(request):
        if "max_tokens" in request:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        for name in ("temperature", "logprobs", "response_format"):
            if name in request:
                return error(400, f"Unsupported parameter: '{name}'")
        return "<think>Verdict: no? Hardly.</think>The same city.\nVerdict: yes"

    server.script = script
    with pytest.warns(UserWarning, match="probability=True"):
        assert score(model(reasoning_effort="low"), probability=True).value == 1
    assert set(server.requests[-1]) == {
        "model",
        "messages",
        "max_completion_tokens",
        "reasoning_effort",
    }


def test_identical_requests_are_merged_and_concurrency_is_bounded(server, model):
    active, peaks = [], []

    def script(request):
        active.append(1)
        peaks.append(len(active))
        time.sleep(0.02)
        active.pop()
        return verdict("yes")

    server.script = script
    rubric(model(cache=False, concurrency=3)).score_group([*"abcdefghij"] * 5, gold="x")
    assert len(server.requests) == 10
    assert max(peaks) <= 3


def test_cost_is_totalled_and_capped(server, model):
    judged = rubric(model(price=(1000, 10_000), max_cost=0.5, concurrency=1))
    with pytest.raises(SetupError, match="spending cap"):
        judged.score_group("abcdefgh", gold="x")
    (usage,) = judge_usage(judged).values()
    assert (usage.calls, usage.input_tokens, usage.cost) == (3, 300, pytest.approx(0.6))


def test_verdicts_survive_a_fifth_of_calls_failing_and_other_processes_reuse_them(server, model):
    chance = random.Random(0)
    troubles = [error(429, "busy", **SOON), error(500, "oops", **SOON), Raw(200, "{")]

    def script(request):
        if chance.random() < 0.2:
            return chance.choice(troubles)
        return verdict("yes" if int(sections(request)["answer"]) % 3 else "no")

    server.script = script
    judged = model(retries=12)
    expected = [float(n % 3 > 0) for n in range(200)]
    marks = rubric(judged).score_group(map(str, range(200)), gold="x")
    assert [each.reward for each in marks] == expected
    calls = len(server.requests)
    assert calls > 220
    again = f"""
from markscheme import Rubric
from markscheme.rewards import Model, ReferenceJudge
marks = Rubric(ReferenceJudge(model={judged!r})).score_group(map(str, range(200)), gold="x")
print([m.reward for m in marks])"""
    others = [subprocess.Popen([sys.executable, "-c", again], stdout=subprocess.PIPE) for _ in "ab"]
    assert [json.loads(other.communicate()[0]) for other in others] == [expected, expected]
    assert len(server.requests) == calls


def test_litellm(server, model, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "hunter2-hunter2")
    options = {"name": "openai/gpt-4o-mini", "provider": "litellm", "api_key_env": "JUDGE_KEY"}
    judged = model(**options, retries=1, cache=False)
    server.play(error(429, "busy", **SOON), verdict("yes"))
    assert score(judged).value == 1
    assert judge_usage(rubric(judged))[judged.name].cost > 0
    for trouble in (error(500, "down", **SOON), Raw(200, "{not json")):
        server.play(trouble)
        assert score(judged).value is None
    server.play(error(401, "bad key"))
    with pytest.raises(SetupError):
        score(judged)


@pytest.mark.parametrize("name", ["openai/gpt-4o-mini", "anthropic/claude-3-5-haiku-latest"])
def test_litellm_retries_as_often_and_as_late_as_asked(server, model, monkeypatch, name):
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(variable, "hunter2-hunter2")
    times = []
    busy = error(429, "No more for hunter2-hunter2", retry_after="1")
    server.script = lambda _: times.append(time.monotonic()) or busy
    result = score(model(name=name, provider="litellm", retries=1, structured=False))
    assert (result.value, len(times)) == (None, 2)
    assert times[1] - times[0] >= 1
    assert "hunter2" not in result.reason


def test_an_error_that_quotes_the_response_changes_nothing_for_others(server, model):
    judged = model(cache=False)
    assert score(judged).value == 1
    server.play(error(400, "Cannot process: 'invalid api key, temperature, response_format'"))
    result = score(judged)
    assert (result.value, result.failed) == (0, True)
    server.play(verdict("yes"))
    assert score(judged).value == 1
    assert {"temperature", "response_format"} <= server.requests[-1].keys()
