"""One episode, in every shape: search for "tallest tree", read the result, and answer."""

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
}
FLAT = {
    "hermes": f"<tool_call>{CALL}</tool_call>\nuser\n<tool_response>{RESULT}</tool_response>"
    f"\nassistant\n{ANSWER}<|im_end|>",
    "search_r1": f"<search> tallest tree </search><information>{RESULT}</information>{ANSWER}",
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
