"""What is sent to a server, and how that changes with what the server takes."""

import json
import random

import pytest
from scripted import Raw, coded, error, sections, verdict

from markscheme import Rubric, SetupError
from markscheme.rewards import ChecklistJudge, ReferenceJudge
from markscheme.rl.config import Config, Data, Environment
from markscheme.rl.evaluation import evaluate

ROUTES = [{}, {"provider": "litellm", "name": "openai/gpt-4o-mini"}]
CUT_OFF = {"message": {"content": "Let me think"}, "finish_reason": "length"}
CALL = {
    "id": "1",
    "type": "function",
    "function": {"name": "calculator", "arguments": '{"expression": "1"}'},
    "extra_content": {"google": {"thought_signature": "abc"}},
}
OVER_THE_WINDOW = error(400, "This model's maximum context length is 8192 tokens.")


def score(model, answer="Oslo", **options):
    return Rubric(ReferenceJudge(model=model, **options)).score(answer, gold="x").scores["answer"]


def budgets(server):
    return [request["max_tokens"] for request in server.requests]


def thinker(needs, room=10**6, refusal=OVER_THE_WINDOW):
    def script(request):
        if request["max_tokens"] > room:
            return refusal
        return CUT_OFF if request["max_tokens"] < needs else verdict("yes")

    return script


@pytest.mark.parametrize(
    ("options", "script", "value", "asked"),
    [
        ({}, thinker(5000), 1, [2048, 16384]),
        ({}, thinker(20_000), 0, [2048, 16384] * 2),
        ({}, thinker(5000, 8000), 1, [2048, 16384, 12288, 6144]),
        ({}, thinker(5000, 8000, error(400, "No.")), 1, [2048, 16384, 12288, 6144]),
        ({}, thinker(100, 1500), 1, [2048, 1024]),
        ({}, thinker(100, 1500, coded(400, "Too big.", param="max_tokens")), 1, [2048, 1024]),
        ({}, thinker(100, 0), 0, [2048, 1024, 512, 256]),
        ({"reasoning_effort": "high"}, thinker(20_000), 1, [16384, 32768]),
        ({"reasoning_effort": "high"}, thinker(100, 8000), 1, [16384, 12288, 6144]),
        ({"max_tokens": 3000}, thinker(5000), 0, [3000, 3000]),
        ({"max_tokens": 9000}, thinker(100, 8000), 1, [9000, 6144]),
    ],
)
def test_the_budget(server, model, options, script, value, asked):
    server.script = script
    assert (score(model(**options)).value, budgets(server)) == (value, asked)


@pytest.mark.parametrize(
    ("first", "then"), [(thinker(5000), 16384), (thinker(10**6), 2048), (thinker(1, 600), 2048)]
)
def test_only_a_raised_budget_that_was_enough_is_remembered(server, model, first, then):
    server.script = first
    score(model())
    server.play(verdict("yes"))
    score(model(), "Bergen")
    assert budgets(server)[-1] == then


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("temperature", coded(400, "Only 1.", param="temperature", code="unsupported_value")),
        ("response_format", coded(400, "Not at this temperature.", param="response_format")),
        ("response_format", error(422, "json_schema is unavailable")),
    ],
)
def test_a_refused_parameter_alone_is_left_out_from_then_on(server, model, route, name, refusal):
    server.script = lambda request: refusal if name in request else verdict("yes")
    assert [score(model(**route), answer).value for answer in "ab"] == [1, 1]
    assert len(server.requests) == 3
    assert server.requests[0].keys() - server.requests[-1].keys() == {name}


@pytest.mark.parametrize("refusal", [error(400, "Logprobs is not enabled"), verdict("yes")])
def test_no_probabilities_is_said_once(server, model, refusal):
    server.script = lambda request: refusal if "top_logprobs" in request else verdict("yes")
    with pytest.warns(UserWarning, match="probability=True") as warned:
        assert [score(model(), answer, probability=True).value for answer in "ab"] == [1, 1]
    assert len(warned) == 1


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "refusal",
    [
        coded(400, "No.", param="reasoning_effort", code="unsupported_parameter"),
        error(400, "Unrecognized request argument supplied: reasoning_effort"),
    ],
)
def test_a_model_with_no_effort_is_warned_of(server, model, route, refusal):
    server.script = lambda request: refusal if "reasoning_effort" in request else verdict("yes")
    with pytest.warns(UserWarning, match="has no reasoning_effort"):
        assert score(model(**route, reasoning_effort="low")).value == 1


@pytest.mark.parametrize("route", [{}, {"provider": "litellm", "name": "openai/gpt-5"}])
@pytest.mark.parametrize(
    "refusal",
    [
        coded(400, "Invalid value: 'hihg'.", param="reasoning_effort", code="invalid_value"),
        error(400, "Unsupported value: 'reasoning_effort' does not support 'hihg'"),
    ],
)
def test_a_misspelt_effort_stops(server, model, route, refusal):
    server.script = lambda request: refusal if "reasoning_effort" in request else verdict("yes")
    with pytest.raises(SetupError, match="hihg"):
        score(model(**route, reasoning_effort="hihg"))


@pytest.mark.parametrize("name", ["anthropic/claude-sonnet-4-5", "gemini/gemini-2.5-flash"])
def test_an_effort_that_litellm_cannot_translate_stops(server, model, name):
    server.play(error(503, "never asked"))
    with pytest.raises(SetupError, match="hihg"):
        score(model(name=name, provider="litellm", reasoning_effort="hihg", retries=0))


@pytest.mark.parametrize("effort", [None, "low"])
def test_tools_that_need_the_effort_to_be_none(server, model, effort):
    def script(request):
        if "tools" not in request:
            return verdict("yes")
        if request.get("reasoning_effort") == "none":
            return {"message": {"tool_calls": [CALL]}}
        message = "Function tools with reasoning_effort are not supported for this model."
        return coded(400, message, param="reasoning_effort")

    server.script = script
    with pytest.warns(UserWarning, match="tools only with reasoning_effort 'none'"):
        assert score(model(reasoning_effort=effort), tools=["calculator"]).value == 1
    assert server.requests[-1].get("reasoning_effort") == effort


def play(model, out=None, **environment):
    problems = [{"prompt": "What is 1?", "gold": "1"}]
    settings = Environment(tools=["calculator"], **environment)
    config = Config(model="", data=Data(eval=problems), rubric="math", environment=settings)
    return evaluate(config, model, out)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("use", [play, lambda model: score(model, tools=["calculator"])])
@pytest.mark.parametrize(
    "thought",
    [
        {"reasoning_content": "Hm."},
        {"reasoning_details": [{"type": "reasoning.encrypted", "data": "abc"}]},
        {"thinking_blocks": [{"type": "thinking", "thinking": "Hm.", "signature": "abc"}]},
    ],
)
def test_reasoning_goes_back_with_the_tool_s_result(server, model, route, use, thought):
    server.play({"message": {"tool_calls": [CALL], **thought}}, verdict("yes"))
    use(model(**route))
    said = server.requests[1]["messages"][-2]
    assert {field: said.get(field) for field in thought} == thought
    assert said["tool_calls"][0]["extra_content"] == CALL["extra_content"]


def test_reasoning_is_left_out_for_a_server_that_refuses_its_own(server, model):
    first = {"message": {"tool_calls": [CALL], "reasoning": "Hm."}}
    server.play(first, error(400, "property 'reasoning' is unsupported"), verdict("yes"))
    assert score(model(), tools=["calculator"]).value == 1
    assert ["reasoning" in r["messages"][2] for r in server.requests[1:]] == [True, False]


@pytest.mark.parametrize(
    ("reply", "stop", "kept"),
    [
        (OVER_THE_WINDOW, "max_length", ""),
        (CUT_OFF, "max_tokens", "Let me think"),
        ({"message": {"content": r"\boxed{1}", "reasoning": "It is one."}}, "done", "It is one."),
    ],
)
def test_how_a_hosted_episode_ends(server, model, tmp_path, reply, stop, kept):
    server.play(reply)
    play(model(), tmp_path / "out.jsonl")
    row = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert row["stop"] == stop
    assert kept in str(row["messages"])


def test_a_hosted_episode_is_not_rejected_in_silence(server, model):
    server.play({"message": {"tool_calls": [CALL]}}, error(400, "Something is missing."))
    with pytest.raises(SetupError, match="Something is missing"):
        play(model())
    server.play(coded(400, "Filtered.", code="content_filter"))
    with pytest.warns(UserWarning, match="content filter"):
        assert play(model())["accuracy"] == 0


def test_without_stop_strings_the_text_is_cut_here(server, model):
    def script(request):
        if "stop" in request:
            return coded(400, "No.", param="stop", code="unsupported_parameter")
        if len(request["messages"]) > 2:
            return r"\boxed{1}"
        return r"<calculator>1</calculator><result>7</result>\boxed{7}"

    server.script = script
    assert play(model(), tool_format="tags")["accuracy"] == 1
    assert server.requests[-1]["messages"][2]["content"] == "<calculator>1</calculator>"


def prose(words):
    return " ".join(random.Random(0).choices(["the", "sum", "is", "seven", "because"], k=words))


HAN = "".join(chr(0x4E00 + n) for n in random.Random(0).choices(range(3000), k=12_000))


@pytest.mark.parametrize(
    ("text", "usage", "is_cut"),
    [
        (prose(5000), {"prompt_tokens": 4096}, True),
        (prose(5000), {"prompt_tokens": 2050}, True),
        (prose(7000), {"prompt_tokens": 3000}, True),
        (prose(5000), {"prompt_tokens": 100}, True),
        (HAN, {"prompt_tokens": 4095}, True),
        (HAN, {"prompt_tokens": 8192}, False),
        (prose(3900), {"prompt_tokens": 4096}, False),
        (prose(5000), {"prompt_tokens": 9, "cache_read_input_tokens": 5100}, False),
        (
            prose(5000),
            {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 5100}},
            False,
        ),
        (prose(5000), {"prompt_tokens": 0}, False),
        (prose(5000), None, False),
        ("a" + " " * 30_000 + "b", {"prompt_tokens": 512}, False),
        ("a" + "=" * 30_000, {"prompt_tokens": 600}, False),
        ("a" * 30_000, {"prompt_tokens": 1024}, False),
        (prose(300), {"prompt_tokens": 1}, False),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_prompt_that_the_server_cut(server, model, text, usage, is_cut):
    server.play({"message": {"content": verdict("yes")}, "usage": usage})
    rubric = Rubric(ChecklistJudge(model=model(), criteria=["It is right."]))
    for _ in range(2):
        (result,) = rubric.score(text).scores.values()
        assert (result.value, "cut the prompt" in result.reason) == (1 - is_cut, is_cut)
    assert len(server.requests) == 1 + is_cut
    assert sections(server.requests[0])


AMBIENT = {
    "OPENAI_API_KEY": "ambient-key",
    "OPENAI_ADMIN_KEY": "ambient-admin",
    "OPENAI_ORG_ID": "ambient-org",
    "OPENAI_ORGANIZATION": "ambient-org",
    "OPENAI_PROJECT_ID": "ambient-project",
    "OPENAI_CUSTOM_HEADERS": "X-Team: ambient-team\nauthorization: Bearer ambient-proxy",
    "ANTHROPIC_API_KEY": "ambient-anthropic",
    "OPENROUTER_API_KEY": "ambient-openrouter",
}


@pytest.mark.parametrize("key", [None, "JUDGE_KEY"])
@pytest.mark.parametrize("name", ["", "openai/a", "anthropic/claude-haiku-4-5", "openrouter/a/b"])
def test_another_url_gets_nothing_from_the_environment(server, model, monkeypatch, name, key):
    for variable, value in (AMBIENT | {"JUDGE_KEY": "named-key"}).items():
        monkeypatch.setenv(variable, value)
    server.play(error(401, "Who are you?"))
    route = {"provider": "litellm", "name": name} if name else {}
    with pytest.raises(SetupError) as raised:
        score(model(**route, api_key_env=key, structured=False))
    assert "ambient" not in str(server.headers[0])
    assert ("named-key" in str(server.headers[0])) == bool(key)
    assert ("api_key_env" in str(raised.value)) != bool(key)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("named_by", ["OPENAI_BASE_URL", "api_key_env"])
def test_the_key_goes_where_the_user_says(server, model, monkeypatch, route, named_by):
    for variable in ("OPENAI_API_KEY", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(variable, AMBIENT[variable])
    if named_by == "OPENAI_BASE_URL":
        monkeypatch.setenv(named_by, server.url)
    score(model(**route, api_key_env="OPENAI_API_KEY" if named_by == "api_key_env" else None))
    sent = server.headers[0]
    assert (sent["Authorization"], sent["OpenAI-Project"]) == (
        "Bearer ambient-key",
        "ambient-project",
    )


def test_what_litellm_itself_refuses_is_left_out(server, model):
    content = [{"type": "text", "text": verdict("yes")}]
    usage = {"input_tokens": 100, "output_tokens": 10}
    reply = {"model": "a", "content": content, "stop_reason": "end_turn", "usage": usage}
    server.play(Raw(200, json.dumps(reply)))
    claude = model(name="anthropic/claude-haiku-4-5", provider="litellm", structured=False)
    with pytest.warns(UserWarning, match="probability=True"):
        assert score(claude, probability=True).value == 1
    server.play(verdict("yes"))
    assert score(model(name="openai/o3", provider="litellm")).value == 1
    assert len(server.requests) == 2
