"""What each provider's errors do to a run, through the real SDK and litellm."""

import itertools
import json
import threading
import time

import pytest
from scripted import Raw, coded, error, sections, verdict
from typer.testing import CliRunner

from markscheme import Rubric, SetupError
from markscheme.background import start
from markscheme.cli import app
from markscheme.rewards import ChecklistJudge, ReferenceJudge
from markscheme.scoring import score_files


def anthropic(status, kind, message):
    return Raw(status, json.dumps({"type": "error", "error": {"type": kind, "message": message}}))


def gemini(status, name, message, *reasons):
    details = [{"reason": reason} for reason in reasons]
    body = {"code": status, "status": name, "message": message, "details": details}
    return Raw(status, json.dumps([{"error": body}]))


def vllm(message):
    return Raw(400, json.dumps({"object": "error", "message": message, "code": 400}))


NO_CREDIT = "Your credit balance is too low to access the Anthropic API."
UNKNOWN = coded(400, "Arrears.", code="E1042")
SPENT = {
    "openai": coded(429, "You exceeded your current quota.", code="insufficient_quota"),
    "anthropic": anthropic(400, "invalid_request_error", NO_CREDIT),
    "openrouter credit": coded(402, "Insufficient credits", code=402),
    "openrouter key": coded(403, "Key limit exceeded (total limit).", code=403),
    "gemini reason": gemini(400, "INVALID_ARGUMENT", "Renew it.", "API_KEY_INVALID"),
    "gemini sentence": gemini(400, "INVALID_ARGUMENT", "API key expired. Please renew it."),
    "inside a 200": coded(200, "Insufficient credits", code=402),
    "moonshot": coded(429, "Suspended.", code="exceeded_current_quota_error"),
    "gemini prepaid": gemini(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
    "named inside a 200": coded(200, "No more.", code="insufficient_quota"),
}
STOPS = SPENT | {
    "retired model": coded(400, "Gone.", code="model_decommissioned"),
    "misnamed model": coded(400, "a/b is not a valid model ID", code=400),
    "wrong path": Raw(404, "<html>"),
}
OUTAGES = {
    "gemini rate": gemini(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota."),
    "anthropic": anthropic(529, "overloaded_error", "Overloaded"),
    "openrouter": coded(402, "Credit is held.", code=402)._replace(headers=[("retry-after", "1")]),
    "openrouter's own quota": coded(
        429, "Provider returned error", metadata={"raw": SPENT["openai"].body}
    ),
    "inside a 200": coded(200, "Provider returned error", code=502),
    "unnamed inside a 200": error(200, "It broke."),
    "error": {"message": {"content": verdict("no")}, "finish_reason": "error"},
    "abort": {"message": {"content": "The ans"}, "finish_reason": "abort"},
    "quoting a bill": error(500, f"Failed on: {NO_CREDIT} insufficient_quota"),
    "quoting a window": error(503, "Failed on: Context size has been exceeded."),
}
LOWEST = {
    "openai": coded(400, "Too much.", code="context_length_exceeded", param="messages"),
    "anthropic": anthropic(400, "invalid_request_error", "prompt is too long: 9 tokens > 8"),
    "gemini": gemini(400, "INVALID_ARGUMENT", "The input token count (9) exceeds the maximum"),
    "vllm": vllm("This model's maximum context length is 8192 tokens."),
    "llama.cpp": coded(500, "Try increasing it.", code=500, type="exceed_context_size_error"),
    "proxy": Raw(413, "<html>"),
    "azure": coded(400, "Filtered.", code="content_filter", param="prompt"),
    "moderation": coded(403, "Flagged.", code=403, metadata={"flagged_input": "x"}),
    "passed on": coded(400, "Provider error", metadata={"raw": vllm("prompt is too long").body}),
    "inside a 200": coded(200, "Too much.", code="context_length_exceeded"),
    "quoting a bill": error(400, f"Cannot process: {NO_CREDIT} insufficient_quota"),
    "quoting an outage": error(400, "Cannot process: overloaded_error, rate limit"),
}
ROUTES = {"sdk": {}, "litellm": {"provider": "litellm", "name": "openai/gpt-4o-mini"}}
CALL = {"id": "1", "function": {"name": "calculator", "arguments": '{"expression": "1"}'}}


def judge(model, answers, **options):
    marks = Rubric(ReferenceJudge(model=model, **options)).score_group(answers, gold="x")
    return [each.scores["answer"] for each in marks]


def numbers(count):
    return [str(n) for n in range(count)]


def probes(server):
    return [request for request in server.requests if not sections(request)]


@pytest.fixture(params=ROUTES)
def working(request, server, model):
    """A model that has had one verdict."""
    chosen = model(**ROUTES[request.param], retries=0)
    assert judge(chosen, ["first"])[0].value == 1
    server.requests.clear()
    return chosen


@pytest.mark.parametrize("kind", STOPS)
def test_what_stops_a_run_that_has_worked_until_it_is_put_right(server, working, kind):
    server.play(STOPS[kind], verdict("yes"))
    with pytest.raises(SetupError, match="A rerun goes on"):
        judge(working, ["a"])
    assert judge(working, ["a"])[0].value == 1


@pytest.mark.parametrize("kind", SPENT)
def test_billing_is_not_retried(server, model, kind):
    server.play(SPENT[kind])
    with pytest.raises(SetupError):
        judge(model(), ["a"])
    assert len(server.requests) == 1


@pytest.mark.parametrize("kind", OUTAGES)
def test_what_abstains(server, working, kind):
    server.play(OUTAGES[kind])
    assert judge(working, ["a"])[0].value is None


@pytest.mark.parametrize("kind", LOWEST)
def test_what_gets_the_lowest_score(server, working, kind):
    server.play(LOWEST[kind])
    (score,) = judge(working, ["a"])
    assert (score.value, score.failed, score.error, probes(server)) == (0, True, "", [])


@pytest.mark.parametrize(
    ("name", "trouble"),
    [
        ("anthropic/claude-3-5-haiku-latest", SPENT["anthropic"]),
        ("openrouter/a/b", SPENT["openrouter key"]),
        ("gemini/gemini-2.5-flash", SPENT["gemini sentence"]),
    ],
)
def test_litellm_does_not_hide_a_provider_s_own_words(server, model, name, trouble):
    server.play(trouble)
    with pytest.raises(SetupError, match=r"out of credit|not accepted"):
        judge(model(name=name, provider="litellm", structured=False), ["a"])
    assert len(server.requests) == 1


def test_a_message_that_only_echoes_the_response_stops_nothing(server, working):
    server.script = lambda request: error(400, sections(request)["answer"])
    assert judge(working, [NO_CREDIT])[0].value == 0


@pytest.mark.parametrize(
    "trouble",
    [SPENT["openai"], SPENT["inside a 200"], UNKNOWN],
    ids=["by its status", "inside a 200", "unknown"],
)
def test_credit_that_runs_out_costs_no_row_and_no_paid_reply(server, tmp_path, trouble):
    calls = itertools.count()

    def script(_):
        if next(calls) >= 4:
            return trouble
        time.sleep(0.3)  # the paid replies come after the first rejections
        return verdict("yes")

    server.script = script
    rows = [{"response": rf"\boxed{{\text{{a wug's {n}th}}}}", "gold": "x^2"} for n in range(200)]
    source, out = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    source.write_text("\n".join(map(json.dumps, rows)))
    command = ["score", str(source), "--out", str(out), "--judge", "j", "--judge-url", server.url]

    def rewards():
        lines = out.read_text().splitlines() if out.exists() else []
        return [json.loads(line)["markscheme"]["reward"] for line in lines]

    assert CliRunner().invoke(app, command).exit_code != 0
    assert 0 not in rewards()
    assert len(server.requests) < 100
    server.requests.clear()
    server.play(verdict("yes"))
    assert CliRunner().invoke(app, command).exit_code == 0
    assert (len(server.requests), rewards()) == (196, [1] * 200)


@pytest.mark.parametrize("concurrency", [1, 2, 32])
def test_one_probe_shows_that_no_text_is_the_cause(server, model, concurrency):
    server.play(verdict("yes"), UNKNOWN)
    with pytest.raises(SetupError, match="harmless request is rejected too"):
        judge(model(concurrency=concurrency), numbers(100))
    (probe,) = probes(server)
    assert {**probe, "messages": None} == {**server.requests[0], "messages": None}
    assert len(server.requests) <= concurrency + 2


def test_a_probe_that_passes_leaves_the_blame_with_the_texts(server, model):
    server.script = lambda r: UNKNOWN if "bad" in sections(r).get("answer", "") else verdict("yes")
    scores = judge(model(), ["bad 1", "good", "bad 2", "bad 3"])
    assert [(s.value, s.error) for s in scores] == [(0, ""), (1, ""), (0, ""), (0, "")]
    assert len(probes(server)) <= 1


def test_many_rejections_among_verdicts_stop_nothing(server, model):
    server.script = lambda r: UNKNOWN if int(sections(r).get("answer", 0)) % 2 else verdict("yes")
    assert [s.value for s in judge(model(concurrency=8), numbers(100))] == [1, 0] * 50


def test_a_second_step_that_always_fails_stops_the_run(server, model):
    first = {"message": {"tool_calls": [CALL]}}
    server.script = lambda request: UNKNOWN if len(request["messages"]) > 2 else first
    with pytest.raises(SetupError, match="no verdict between them"):
        judge(model(), numbers(40), tools=["calculator"])


def test_a_bare_403_from_the_start_stops(server, model):
    server.play(Raw(403, "<html>"))
    with pytest.raises(SetupError, match="api_key_env"):
        judge(model(), ["a"])


@pytest.mark.parametrize(
    ("headers", "calls"),
    [
        ({"retry_after": "121"}, 1),
        ({"retry_after": "Fri, 01 Jan 2100 00:00:00 GMT"}, 1),
        ({"retry_after": "121", "retry_after_ms": "1"}, 2),
        ({"retry_after": "soon"}, 2),
    ],
)
def test_too_long_a_wait_is_an_outage_at_once(server, model, headers, calls):
    server.play(error(429, "wait", **headers))
    assert judge(model(retries=1), ["a"])[0].value is None
    assert len(server.requests) == calls


def test_a_stop_ends_the_wait_for_a_retry(server, model):
    server.play(error(429, "wait", retry_after="100"), SPENT["openai"])
    with pytest.raises(SetupError):
        judge(model(), ["a", "b"])
    assert len(server.requests) == 2


@pytest.mark.parametrize("waits_for", ["a reply", "a retry"])
def test_cancelling_frees_the_slot_and_sends_no_more(server, model, waits_for):
    asked, released = threading.Event(), threading.Event()

    def script(request):
        if sections(request)["answer"] == "later":
            return verdict("yes")
        asked.set()
        released.wait(100 if waits_for == "a reply" else 0)
        return error(429, "wait", retry_after="100")

    server.script = script
    rubric = Rubric(ReferenceJudge(model=model(concurrency=1)))
    work = start(rubric.ascore_group("abc", gold="x"))
    asked.wait()
    time.sleep(0.1)
    work.cancel()
    assert start(rubric.ascore("later", gold="x")).result(60).reward == 1
    released.set()
    assert len(server.requests) == 2


def test_one_rejected_response_under_many_criteria_does_not_stop_the_run(server, model):
    server.script = lambda request: UNKNOWN if "rude" in str(request) else verdict("yes")
    rubric = Rubric(ChecklistJudge(model=model(), criteria=[f"Point {n}." for n in range(40)]))
    assert [rubric.score(text).reward for text in ("kind", "rude")] == [1, 0]


def test_a_stop_after_a_probe_keeps_the_servers_words(server, model):
    server.play(Raw(403, json.dumps({"error": "Your team has used all its credits"})))
    with pytest.raises(SetupError, match="used all its credits"):
        Rubric(ReferenceJudge(model=model())).score_group("ab", gold="x")


def test_a_filtered_choice_with_no_message_does_not_abstain(server, model):
    server.play(Raw(200, json.dumps({"choices": [{"finish_reason": "content_filter"}]})))
    assert Rubric(ReferenceJudge(model=model())).score("a", gold="x").reward == 0


def test_a_long_run_of_replies_with_no_verdict_stops_the_run(server, model, tmp_path):
    server.play(*[verdict("yes")] * 4, "Your account has run out of credits.")
    rows = (json.dumps({"response": f"Place {n}", "gold": "x"}) for n in range(200))
    (tmp_path / "rows.jsonl").write_text("\n".join(rows))
    with pytest.raises(SetupError, match="could read none"):
        score_files(tmp_path / "rows.jsonl", rubric=ReferenceJudge(model=model()))
