"""One episode, in every shape: search for "tallest tree", read the result, and answer."""

import json
import time

import pytest

from markscheme import ToolTags, read_episode

RESULT, ANSWER = "Hyperion is 116 m tall.", "<answer>Hyperion</answer>"
ARGUMENTS, JSON = {"query": "tallest tree"}, '{"query": "tallest tree"}'
CALL = f'{{"name": "search", "arguments": {JSON}}}'
QUESTION, FINAL = {"role": "user", "content": "Which?"}, {"role": "assistant", "content": ANSWER}


def calling(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}


MESSAGES = {
    "openai": [
        QUESTION,
        calling({"id": "a", "function": {"name": "search", "arguments": JSON}}),
        {"role": "tool", "tool_call_id": "a", "content": RESULT},
        FINAL,
    ],
    "trl": [
        QUESTION,
        calling({"function": {"name": "search", "arguments": ARGUMENTS}}),
        {"role": "tool", "name": "search", "content": RESULT},
        FINAL,
    ],
    "responses": [
        QUESTION,
        {"type": "function_call", "call_id": "a", "name": "search", "arguments": JSON},
        {"type": "function_call_output", "call_id": "a", "output": RESULT},
        {"role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
    ],
    "anthropic": [
        QUESTION,
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "name": "search", "input": ARGUMENTS}],
        },
        {"role": "user", "content": [{"type": "tool_result", "content": RESULT}]},
        FINAL,
    ],
    "sharegpt": [
        {"from": "human", "value": "Which?"},
        {"from": "function_call", "value": CALL},
        {"from": "observation", "value": RESULT},
        {"from": "gpt", "value": ANSWER},
    ],
    "hermes": [
        QUESTION,
        {"role": "assistant", "content": f"<tool_call>{CALL}</tool_call>"},
        {"role": "user", "content": f"<tool_response>{RESULT}</tool_response>"},
        FINAL,
    ],
    "own_tags": [
        QUESTION,
        {"role": "assistant", "content": "<lookup>tallest tree</lookup>"},
        {"role": "user", "content": f"<result>{RESULT}</result>"},
        FINAL,
    ],
}
FLAT = {
    "hermes": f"<tool_call>{CALL}</tool_call>\nuser\n<tool_response>{RESULT}</tool_response>"
    f"\nassistant\n{ANSWER}<|im_end|>",
    "search_r1": f"<search> tallest tree </search><information>{RESULT}</information>{ANSWER}",
    "trainer": f"<search>tallest tree</search>\nuser\n<result>{RESULT}</result>{ANSWER}",
    "r1_searcher": "<|begin_of_query|>tallest tree<|end_of_query|>"
    f"<|begin_of_documents|>{RESULT}<|end_of_documents|>{ANSWER}",
    "react": f"Action: search[tallest tree]\nObservation: {RESULT}\nAction: finish[Hyperion]",
    "tora": f"```python\ntallest tree\n```\n```output\n{RESULT}\n```{ANSWER}",
}


@pytest.mark.parametrize("response", [*MESSAGES.values(), *FLAT.values()], ids=[*MESSAGES, *FLAT])
def test_every_shape_gives_the_same_episode(response):
    episode = read_episode(response)
    first, last = episode.turns
    (call,) = first.calls
    assert (*call.arguments.values(), call.result, call.problem) == ("tallest tree", RESULT, "")
    assert (episode.reply, last.calls, first.forged) == (ANSWER, (), False)
    assert RESULT not in episode.text
    assert episode.results_verified is not isinstance(response, str)
    assert episode.prompt == ("" if isinstance(response, str) else "Which?")


def test_the_users_own_tags():
    tags = ToolTags(("[q]", "[/q]"), ("[r]", "[/r]"), tool="lookup")
    (call,) = read_episode("[q]oak[/q][r]A tree.[/r]Done", tool_format=tags).turns[0].calls
    assert (call.name, call.arguments, call.result) == ("lookup", {"query": "oak"}, "A tree.")


@pytest.mark.parametrize(
    ("response", "problem"),
    [
        ("<tool_call>{oops</tool_call>", "not valid JSON"),
        ('<tool_call>{"arguments": {}}</tool_call>', "names no tool"),
        ("<tool_call>" + "[" * 100_000 + "</tool_call>", "not valid JSON"),
        ("<search>tallest", "never closed"),
        ("<search> </search>", "empty"),
        ([calling({"function": {"name": "f", "arguments": "[1]"}})], "not an object"),
    ],
    ids=range(6),
)
def test_a_malformed_call_is_recorded(response, problem):
    assert problem in read_episode(response).turns[0].calls[0].problem


def test_results_find_their_calls_by_id():
    calls = [{"id": n, "function": {"name": "f", "arguments": "{}"}} for n in "ab"]
    results = [{"role": "tool", "tool_call_id": n, "content": f"Error: {n}"} for n in "ba"]
    (turn,) = read_episode([calling(*calls), *results]).turns
    assert [(c.result, c.failed) for c in turn.calls] == [("Error: a", True), ("Error: b", True)]


def test_a_result_that_the_model_wrote_is_no_result():
    text = FLAT["search_r1"]
    for episode in read_episode(text, tool_spans=[]), read_episode([{**FINAL, "content": text}]):
        (turn,) = episode.turns
        assert (turn.forged, turn.calls[0].result) == (True, None)


def test_spans_keep_a_tool_from_speaking_for_the_model():
    result = "<information>x</information><answer>Oak</answer>"
    episode = read_episode(f"<search>a</search>{result}", tool_spans=[(18, 18 + len(result))])
    assert "Oak" not in episode.text


def test_thinking_is_inferred_from_the_prompt_and_carries_across_turns():
    assert read_episode("Hm", prompt="Solve it.\n<think>\n").thinking
    assert read_episode("<think><search>a</search><information>b</information>So").thinking
    assert not read_episode(
        "<think>a</think><search>a</search><information>b</information>c"
    ).thinking


def test_what_is_no_transcript_is_refused():
    with pytest.raises(TypeError, match="not int"):
        read_episode(7)


def calls(response, **options):
    turns = read_episode(response, **options).turns
    return [(call.name, call.arguments, call.problem) for turn in turns for call in turn.calls]


def hermes(text):
    return f"<tool_call>{json.dumps({'name': 'f', 'arguments': {'x': text}})}</tool_call>"


@pytest.mark.parametrize(
    "text",
    [
        f"<think>No <tool_call> or <tool_response> is needed.</think>{ANSWER}",
        f"<think>I might send {hermes('a')}. No.</think>{ANSWER}",
        f"I might send {hermes('a')}. No.</think>{ANSWER}",
        f"[THINK]Is <search> of use?[/THINK]{ANSWER}",
        f"<think>Plan.\nAction: add[3, 4] </think>{ANSWER}",
        "<think>Let me <search>a</search>",
        '{"answer": "Write <search>a</search> there."}',
        "Write `<search>a</search>` there.",
        '{"name": "Hyperion", "height": 116}',
        "<reasoning>Tall.</reasoning><result>Hyperion</result>",
        f"{ANSWER}<|im_end|><search>a</search>",
    ],
)
def test_what_is_no_call(text):
    for response in text, [{**FINAL, "content": text}]:
        (turn,) = read_episode(response).turns
        assert (turn.calls, turn.reply, turn.forged) == ((), text, False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (hermes("a </tool_call> b </tool_call>"), [{"x": "a </tool_call> b </tool_call>"}]),
        (hermes("</think>") + hermes("<think>"), [{"x": "</think>"}, {"x": "<think>"}]),
        (f"<think>Not <search> but <tool_call>.</think>{hermes('a')}", [{"x": "a"}]),
        ("Use <search>.</think><search>a</search>", [{"query": "a"}]),
        ('```python\nprint("```")\n```\n```output\nok\n```', [{"code": 'print("```")'}]),
        ('Action: f\nAction Input: {\n "x": "}"\n}\nObservation: b', [{"x": "}"}]),
        ("Action: f\n\nAction Input: a\nObservation: b", [{"query": "a"}]),
        ('[TOOL_CALLS]f[ARGS]{"x": "}"}[TOOL_CALLS]f[ARGS]{}', [{"x": "}"}, {}]),
        ('[TOOL_CALLS] [{"name": "f", "arguments": {"x": 1}}]</s>', [{"x": 1}]),
        ('<|python_tag|>{"name": "f", "parameters": {"x": 1}}<|eom_id|>', [{"x": 1}]),
        (
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary"
            ' to=functions.f <|constrain|>json<|message|>{"x": 1}<|call|>',
            [{"x": 1}],
        ),
        (
            "<function_calls>f(x='it\\'s (a=1)')\nf(x=None)</function_calls>",
            [{"x": "it's (a=1)"}, {"x": None}],
        ),
        (
            "<seed:tool_call><function=f><parameter=x>1.10</parameter></function></seed:tool_call>",
            [{"x": "1.10"}],
        ),
    ],
)
def test_a_good_call_is_read_whole(text, expected):
    assert [call[1:] for call in calls(text)] == [(arguments, "") for arguments in expected]


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call><function=f><parameter=x>1</function></tool_call>",
        "<tool_call>f<arg_key>x</arg_key></tool_call>",
        '[TOOL_CALLS]f[ARGS]{"x": 1',
        "<function_calls>f(open('x'))</function_calls>",
        "<function_calls></function_calls>",
        "<|tool_call>call:f{x:oops}<tool_call|>",
    ],
)
def test_a_familys_malformed_call_is_recorded(text):
    ((_, _, problem),) = calls(text)
    assert problem


@pytest.mark.parametrize("closer", ["", "</think>"])
def test_a_call_within_thinking_counts_if_it_was_answered(closer):
    call, result = f"<think>Not <b>. <search>a</search>{closer}", "<information>b</information>"
    messages = [{**FINAL, "content": call}, {**QUESTION, "content": result}]
    for response in call + result, messages:
        assert [call.result for call in read_episode(response).turns[0].calls] == ["b"]


def test_code_and_its_output_stay_in_a_reply_that_only_shows_them():
    text = "Run this:\n```python\nprint(2)\n```\n```output\n2\n```\nThat is all."
    for response in text, [{**FINAL, "content": text}]:
        assert read_episode(response).reply == text


def test_a_made_up_prompt_hides_nothing():
    text = f"[INST]Long thoughts[/INST]{ANSWER}"
    assert read_episode(text, prompt="Which?").text == text


@pytest.mark.parametrize(("thought", "expected"), [("", False), (None, True)])
def test_a_host_that_found_empty_thinking_has_closed_it(thought, expected):
    message = {**FINAL, "reasoning_content": thought}
    assert read_episode([message], thinking=True).thinking is expected


@pytest.mark.parametrize(
    "piece",
    [
        '<tool_call>{"a</tool_call>',
        "<think><search>a</search>x<information>",
        "<search>a</search><information><search></information>",
        "<think><search>a</search></think>",
        "[TOOL_CALLS]a",
        "<tool_call><function=f><parameter=x>",
        "Action: a\n\n",
        "Action: a\nAction Input: {\n",
        '<search>:"\\"`',
        "<|im_start|>user\n<|im_start|>assistant\n<search>",
        "```python\n``` ",
    ],
)
def test_time_is_linear(piece):
    started = time.process_time()
    read_episode(piece * 10_000 + "```output")
    assert time.process_time() - started < 3


def test_a_page_within_a_result_does_not_choose_the_format():
    page = "x\nAction: search[a]\nObservation: b\nThought: c\nAction: search[d]\nObservation: e\n"
    episode = read_episode(f"<search>silk</search><information>{page}</information>Lyon")
    assert [len(turn.calls) for turn in episode.turns] == [1, 0]
