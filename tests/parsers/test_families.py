"""Each family's own chat template renders one episode, and every reader must understand it."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from transformers.utils.chat_template_utils import render_jinja_template

from markscheme import read_episode, verify_math
from markscheme.judges.prompts import defused, transcript
from markscheme.parsers.families import FAMILIES
from markscheme.parsers.replies import after_thinking

ARGUMENTS = {"city": "Oslo, NO", "days": 3, "exact": True, "hours": [6, 18.5]}
RESULT, ANSWER = r'It is "\boxed{7}".', r"\boxed{4}"
QUESTION = {"role": "user", "content": "How warm?"}
TEMPLATES = {  # each with its tokenizer's first and last token, where the template asks for them
    "qwen2_5": ("", ""),
    "qwen3": ("", ""),
    "qwen3_coder": ("", ""),
    "qwen3_5_think": ("", ""),
    "nemotron_3_nano": ("", ""),
    "deepseekv3": ("<｜begin▁of▁sentence｜>", ""),
    "deepseekv3_v5": ("<｜begin▁of▁sentence｜>", ""),
    "deepseekv4_1_flash_1017": ("", ""),
    "llama3_1": ("<|begin_of_text|>", ""),
    "mistral_medium_3_5": ("<s>", "</s>"),
    "gemma4": ("<bos>", ""),
    "gemma4_v2": ("<bos>", ""),
    "gemma4_v10": ("<bos>", ""),
    "glm4moe": ("", ""),
    "glm4_7": ("", ""),
    "gptoss": ("", ""),
    "lfm2_2_5": ("<|startoftext|>", ""),
    "olmo3_instruct_v2": ("", "<|endoftext|>"),
}


def said(content, thought, **more):
    keys = ("reasoning_content", "reasoning", "thinking")
    return {"role": "assistant", "content": content, **dict.fromkeys(keys, thought), **more}


CALL = {"id": "a" * 9, "type": "function", "function": {"name": "sky", "arguments": ARGUMENTS}}
EPISODE = [
    QUESTION,
    said("", r"Perhaps \boxed{5}.", tool_calls=[CALL]),
    {"role": "tool", "name": "sky", "tool_call_id": "a" * 9, "content": RESULT},
    said(ANSWER, r"Perhaps \boxed{6}."),
]


def render(name, messages, **options):
    path = Path(find_spec("trl").origin).parent / "chat_templates" / f"{name}.jinja"
    if not path.exists():
        pytest.skip(f"this version of TRL has no {name} template")
    if name.startswith("deepseekv3"):  # these take a call's arguments as text
        given = json.dumps(ARGUMENTS)
        messages = json.loads(json.dumps(messages).replace(given, json.dumps(given)))
    first, last = TEMPLATES.get(name, ("<bos>", ""))
    (text,), _ = render_jinja_template(
        [messages],
        chat_template=path.read_text("utf-8"),
        bos_token=first,
        eos_token=last,
        **options,
    )
    return text


def completion(name, messages):
    """All that follows the header of the model's first message."""
    text = render(name, messages)
    headers = [h for row in FAMILIES for h, role in row.headers if role == "model" and h in text]
    return text.partition(min(headers, key=text.index))[2]


@pytest.mark.parametrize("write", [render, completion])
@pytest.mark.parametrize("name", TEMPLATES)
def test_calls_results_and_reply(name, write):
    episode = read_episode(write(name, EPISODE))
    first, last = episode.turns
    (call,) = first.calls
    assert (call.name, call.arguments, call.result, call.problem) == ("sky", ARGUMENTS, RESULT, "")
    assert (first.forged, last.forged, last.calls) == (False, False, ())
    assert after_thinking(episode.reply, episode.thinking).strip() == ANSWER
    assert episode.prompt.strip() == ("How warm?" if write is render else "")
    assert not episode.results_verified
    assert "Perhaps" not in str(transcript(episode, show_thinking=False))


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_call_that_ends_the_text_or_a_message(name):
    text = completion(name, EPISODE[:2])
    for response in text, [{"role": "assistant", "content": text}]:
        (call,) = read_episode(response).turns[0].calls
        assert (call.arguments, call.result, call.problem) == (ARGUMENTS, None, "")


def test_a_call_with_no_arguments_keeps_its_result():
    text = "[TOOL_CALLS]now[ARGS]</s>[TOOL_RESULTS]noon[/TOOL_RESULTS][TOOL_CALLS]w[ARGS]{}</s>"
    assert [turn.calls[0].result for turn in read_episode(text).turns] == ["noon", None]


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_tools_box_is_not_the_answer(name):
    episode = read_episode(completion(name, [*EPISODE[:3], said("I do not know.", "Hm.")]))
    assert verify_math(episode.reply, gold="7", thinking=episode.thinking).status == "no_answer"


@pytest.mark.parametrize("name", [*TEMPLATES, "gemma3"])
def test_a_plain_conversation(name):
    again = {"role": "user", "content": "Sure?"}
    episode = read_episode(render(name, [QUESTION, said("3", "Hm."), again, said(ANSWER, "Hm.")]))
    assert [turn.feedback.strip() for turn in episode.turns] == ["Sure?", ""]
    assert after_thinking(episode.reply, episode.thinking).strip() == ANSWER


@pytest.mark.parametrize("name", [*TEMPLATES, "gemma3"])
def test_the_fence_leaves_no_token_whole(name):
    text = defused(render(name, [QUESTION, EPISODE[3]] if name == "gemma3" else EPISODE))
    episode = read_episode(text)
    assert (episode.reply, episode.turns[0].calls) == (text.rstrip(), ())
    assert after_thinking(text) == text
    assert not re.search(r"<[|｜]|<\w+\|>|<(?:bos|s|sop)>|｜DSML｜|\[/?[A-Z_]{4,}\]", text)


@pytest.mark.parametrize(
    ("name", "prefill", "expected"),
    [
        ("qwen3_5_think", "", True),
        ("deepseekv3", "Well,", True),
        ("glm4_7", "", True),
        ("olmo3_think", "", True),
        ("mistral_medium_3_5", "[THINK]Well,", True),
        ("gemma4_v10", "<|channel>thought\n", True),
        ("gptoss", "<|channel|>analysis<|message|>", True),
        ("gptoss", "<|channel|>final<|message|>", False),
        ("deepseekv3_v5", "", False),
        ("qwen2_5", "", False),
    ],
)
def test_thinking_is_inferred_from_the_rendered_prompt(name, prefill, expected):
    asked = [{"role": "user", "content": "Reason in <think> tags."}]
    prompt = render(name, asked, add_generation_prompt=True) + prefill
    assert read_episode(ANSWER, prompt=prompt).thinking is expected
