"""Native tool calls with each real chat template in TRL, on a tokenizer of bytes."""

import asyncio
import json
import re
from functools import partial
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Literal

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from markscheme import SetupError, ToolCall, rl
from markscheme.parsers.replies import left_open
from markscheme.rl.episodes.recorder import Recorder
from markscheme.rl.episodes.template import Template
from markscheme.rl.samplers.base import Sample
from markscheme.rl.task import Task
from markscheme.rl.warm_up import _example

FOLDER = Path(find_spec("trl").origin).parent / "chat_templates"
NAMES = sorted(path.stem for path in FOLDER.glob("*.jinja"))
MUST_WORK = re.compile(
    r"qwen2_5(?!_vl)|qwen3|glm|gptoss|mistral_(medium|large)|deepseekv4|deepseekv3_v[2456]|gemma4"
    r"|llama3_[12](?!_v2)|olmo3_instruct|nemotron|lfm2_2_5"
)
CAUSES = "ignores tools|writes no tool calls|cannot read|refuses these|otherwise than they were"
RESERVED = re.compile(
    r"<[|｜][^<>\s]*[|｜]>|<\|\w+>|<\w+\|>|</?(?:think|assistant|tool_call)>|\[/?[A-Z_]{4,}\]"
)
LAST_TOKENS = {
    "deepseek": "<｜end▁of▁sentence｜>",
    "gemma": "<eos>",
    "gptoss": "<|return|>",
    "llama": "<|eot_id|>",
    "mistral": "</s>",
    "qwen": "<|im_end|>",
}
CALLS = [
    {"city": "Oslo, NO", "code": "0012", "days": 3, "exact": True, "hours": [6, 18.5]},
    {"city": "[1,  2]", "code": "true", "days": 0, "unit": "F"},
    {"city": "Lima", "code": "12", "days": 10},
]
UNTHINKING = "<|channel>thought\n<channel|>"
"""Some of Gemma's prompts end so. The sampler saw it, though a later rendering leaves it out."""
QUESTION = {"role": "user", "content": "How warm?"}


def sky(
    city: str,
    code: str,
    days: int,
    exact: bool = False,
    hours: list[float] | None = None,
    unit: Literal["C", "F"] = "C",
):
    """Give the forecast."""
    return f"{days} days in zone {code}"


def template_of(name):
    if name not in NAMES:
        pytest.skip(f"this version of TRL has no {name} template")
    source = (FOLDER / f"{name}.jinja").read_text("utf-8")
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    letters = Tokenizer(models.BPE({letter: n for n, letter in enumerate(alphabet)}, []))
    letters.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    letters.decoder = decoders.ByteLevel()
    last = next((own for key, own in LAST_TOKENS.items() if key in name), "<|endoftext|>")
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=letters, bos_token="<s>", eos_token=last)
    tokenizer.add_tokens(sorted(set(RESERVED.findall(source))), special_tokens=True)
    tokenizer.chat_template = source
    return Template(tokenizer)


class Says:
    """It goes on to its first stop token, as a sampler does."""

    def __init__(self, template, turns):
        self.template, self.turns = template, iter(turns)

    async def sample(self, request):
        turn = next(self.turns)
        ids = self.template.encode(turn(request) if callable(turn) else turn)
        end = next(n for n, token in enumerate(ids, 1) if token in self.template.stop_ids)
        return Sample(ids[:end], [0.0] * end, True)


def task_with(**environment):
    settings = rl.Environment(**environment, max_tokens=2000, max_length=20000)
    return Task(rl.Config(model="", data=rl.Data(), rubric="qa", environment=settings))


def play(template, turns, **environment):
    task = task_with(**environment)
    agent = partial(Recorder, template, Says(template, turns), task.config.environment, "")
    problem = {"prompt": QUESTION["content"], "gold": "mild"}
    return asyncio.run(task.run_group(problem, [agent], "g"))[0]


def transcript(name, turns, thought):
    """The messages that a server would keep. `turns` has the arguments of each turn's calls."""
    thinking = dict.fromkeys(("reasoning_content", "reasoning", "thinking"), thought)
    messages = [QUESTION]
    for turn, calls in enumerate(turns, 1):
        made, results = [], []
        for n, arguments in enumerate(calls):
            given = json.dumps(arguments) if re.fullmatch(r"deepseekv3(_v.)?", name) else arguments
            call_id, function = f"{turn:04}{n:05}", {"name": "sky", "arguments": given}
            made.append({"id": call_id, "type": "function", "function": function})
            result = {"role": "tool", "tool_call_id": call_id, "name": "sky"}
            results.append({**result, "content": sky(**arguments)})
        said = {"role": "assistant", "content": "", "tool_calls": made}
        messages += [said | (thinking if thought else {}), *results]
    return messages


def said_as_rendered(template, rendered):
    """A model that goes on just as its template's rendering does."""

    def words(request):
        prompt = template.decode(request.ids).replace(UNTHINKING, "")
        assert rendered.startswith(prompt)
        return rendered.removeprefix(prompt) + "mild" + template.decode([template.end_of_turn])

    return [words] * 3


@pytest.mark.parametrize("name", NAMES)
def test_a_rollout_is_the_templates_own_rendering_or_is_refused(name):
    try:
        template, tools = template_of(name), task_with(tools=[sky]).offer.tools
        template.calls.format_for(tools)
    except SetupError as error:
        refusal = str(error)
    else:
        refusal = ""
    if refusal:
        assert not MUST_WORK.match(name)
        assert re.search(CAUSES, refusal)
        return
    turns = [CALLS[:1] if name.startswith(("llama", "gptoss")) else CALLS[:2], CALLS[2:]]
    # Where the prompt leaves the model thinking, it must think, or the template drops the block.
    thought = "Hm." if left_open(template.opening([QUESTION], tools)) else ""
    rendered = template.opening(transcript(name, turns, thought), tools).replace(UNTHINKING, "")
    rollout = play(template, said_as_rendered(template, rendered), tools=[sky])
    *called, last = rollout.episode.turns
    assert [[call.arguments for call in turn.calls] for turn in called] == turns
    recorded = rollout.agent.ids[: last.span[0]]
    if UNTHINKING in template.decode(recorded):
        assert template.decode(recorded).replace(UNTHINKING, "") == rendered
    else:
        assert recorded == template.encode(rendered)
    assert (rollout.stop, last.calls) == ("done", ())
    assert not any(turn.forged for turn in called)


class Again(rl.Env):
    def step(self, message):
        return "Again." if "again" in message["content"] else None


@pytest.mark.parametrize(
    ("name", "said", "join"),
    [
        ("glm4moe", "again<|user|>", "\nAgain.<|assistant|>"),
        ("glm4moe", "again<|endoftext|>", "<|user|>\nAgain.<|assistant|>"),
        ("olmo3_instruct", "again<|im_end|>", "\n<|im_start|>user\nAgain.<|im_end|>\n"),
        ("olmo3_instruct", "again<|endoftext|>", "\n<|im_start|>user\nAgain.<|im_end|>\n"),
        ("gptoss", "<|channel|>final<|message|>again<|return|>", "<|start|>user<|message|>Again."),
    ],
)
def test_a_turn_ends_once(name, said, join):
    template = template_of(name)
    rollout = play(template, [said, said.replace("again", "mild")], custom=Again)
    assert template.decode(rollout.agent.ids[rollout.episode.turns[0].span[1] :]).startswith(join)


def test_gpt_oss_thinks_through_its_end_token_and_stops_at_its_call():
    call = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary "
    call += f"to=functions.sky <|constrain|>json<|message|>{json.dumps(CALLS[2])}<|call|>made up"
    turns = [call, "<|channel|>final<|message|><answer>mild</answer><|return|>"]
    rollout = play(template_of("gptoss"), turns, tools=[sky])
    assert rollout.episode.turns[0].calls[0].result == "10 days in zone 12"
    assert rollout.marks.reward == 1


@pytest.mark.parametrize("name", ["gemma4", "phi4", "olmo3_think", "gptoss"])
def test_a_reply_that_the_template_would_drop_is_refused(name):
    class AsTool(rl.Env):
        def step(self, message):
            return {"role": "tool", "content": "Again."}

    template = template_of(name)
    with pytest.raises(SetupError, match=r"drops a reply from the role 'tool'|refuses"):
        play(template, [template.decode([template.end_of_turn])], custom=AsTool)


@pytest.mark.parametrize(
    ("name", "said", "errors"),
    [
        ("gemma4", "<|tool_call>call:<|turn>user{}<tool_call|><|tool_response>", 1),
        ("gemma4", "<|tool_call>nonsense<tool_call|><turn|>", 1),
        ("llama3_1", '<|python_tag|>[{"name": "a"}, {"name": "b"}]<|eot_id|>', 2),
        ("qwen3_coder", "<tool_call><function=sky></function><|im_end|>", 1),
        ("gptoss", " to=functions.markscheme0mark<|message|>{<|call|>", 1),
    ],
)
def test_no_call_of_the_models_can_stop_the_run_or_open_a_message(name, said, errors):
    template = template_of(name)
    rollout = play(template, [said, template.decode([template.end_of_turn])], tools=[sky])
    first, last = rollout.episode.turns
    join = template.decode(rollout.agent.ids[first.span[1] : last.span[0]])
    assert (join.count("Error: "), [c.failed for c in first.calls]) == (errors, [True] * errors)
    assert "<|turn>user" not in join


def write(text: str, either: str | float, files: dict[str, str]):
    return "Written."


@pytest.mark.parametrize(
    "name", ["qwen3_coder", "glm4_7", "gemma4", "deepseekv4_1_flash_1017", "gptoss"]
)
@pytest.mark.parametrize(
    "text", ["\nx\n\n", '<a>\n<xs:parameter name="b">\n</xs:parameter>', "</function>\n<b>"]
)
def test_arguments_reach_the_tool_as_they_were_written(name, text):
    template, arguments = template_of(name), {"text": text, "either": "1.10"}
    arguments["files"] = {"src/a b.py": "x"}
    said = template.calls.written([ToolCall("write", arguments, id="1" * 9)])
    turns = [said + template.decode([template.calls.end]), template.decode([template.end_of_turn])]
    closed = "</think>" if left_open(template.opening([QUESTION], None)) else ""
    (call,) = play(template, [closed + t for t in turns], tools=[write]).episode.turns[0].calls
    assert (call.arguments, call.result) == (arguments, "Written.")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("mistral_medium_3_5", '[TOOL_CALLS]sky[ARGS][TOOL_CALLS]other[ARGS]{"days": 1}</s>'),
        (
            "qwen3_coder",
            "<tool_call><function=sky><parameter=city>\na\n<parameter=days>\n1\n</parameter>"
            "</function></tool_call><|im_end|>",
        ),
    ],
)
def test_a_call_never_takes_the_next_ones_arguments(name, said):
    template = template_of(name)
    rollout = play(template, [said, template.decode([template.end_of_turn])], tools=[sky])
    assert rollout.episode.turns[0].calls[0].problem


def test_a_name_that_a_family_cannot_write_is_refused():
    tools = [{"type": "function", "function": {"name": "fs/read", "parameters": {}}}]
    template_of("qwen2_5").calls.format_for(tools)
    with pytest.raises(SetupError, match="cannot call a tool named 'fs/read'"):
        template_of("glm4_7").calls.format_for(tools)


@pytest.mark.parametrize("name", ["gptoss", "qwen3_5_think", "glm4_7", "qwen2_5"])
def test_what_warm_up_teaches_earns_the_reward(name):
    template, messages = template_of(name), transcript(name, [CALLS[2:]], "")
    messages[1]["content"] = "Let me look."
    row = {"messages": [*messages, {"role": "assistant", "content": "<answer>mild</answer>"}]}
    taught = _example(row, task_with(tools=[sky]), template)
    runs = groupby(enumerate(taught.loss_indices), lambda pair: pair[1] - pair[0])
    turns = [template.decode([taught.ids[index] for _, index in run]) for _, run in runs]
    rollout = play(template, turns, tools=[sky])
    assert (rollout.episode.turns[0].calls[0].result, rollout.marks.reward) == (sky(**CALLS[2]), 1)


def test_json_calls_of_a_family_that_is_not_in_our_table():
    tokenizer = template_of("qwen2_5").tokenizer
    tokenizer.chat_template = tokenizer.chat_template.replace("tool_call>", "act>")
    call = json.dumps({"name": "sky", "arguments": CALLS[2]})
    rollout = play(
        Template(tokenizer), [f"So.<act>{call}</act><|im_end|>", "<|im_end|>"], tools=[sky]
    )
    first, _ = rollout.episode.turns
    assert (first.reply, first.calls[0].result) == ("So.", "10 days in zone 12")


@pytest.mark.parametrize("name", ["qwen3_coder", "glm4_7", "gemma4", "mistral_medium_3_5"])
def test_warm_up_writes_calls_as_the_template_does(name):
    template, task = template_of(name), task_with(tools=[sky])
    messages = transcript(name, [CALLS[:2], CALLS[2:]], "")
    row = {"messages": [*messages, {"role": "assistant", "content": "mild"}]}
    ours = template.decode(_example(row, task, template).ids)
    theirs = template.opening(messages, task.offer.tools)
    assert re.sub(r"</?think>|\s", "", ours).startswith(re.sub(r"</?think>|\s", "", theirs))
