"""The tokens that each family of models writes around its words: one row a family.

Text does not say which family wrote it, so every reader takes all the rows together.
This module is on the import path of `verify_math`: data only.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

Role = Literal["system", "user", "model", "tool"]
Shape = Literal["json", "named_json", "function_tags", "key_tags", "python", "braces"]
"""How a call's name and arguments are written. `transcripts/shapes.py` reads each."""


class Thinking(NamedTuple):
    opener: str
    closer: str
    forced: str = ""
    """What a trainer inserts to end the thinking when its budget is spent."""


class Calls(NamedTuple):
    opener: str
    closer: str
    """With none, the call ends with its JSON."""
    shape: Shape
    leading: bool = False
    """It is a call only at the start of the model's message."""


class Results(NamedTuple):
    opener: str
    closer: str
    shape: Literal["text", "quoted", "braces"] = "text"
    after: str = ""
    """What ends a heading that stands between the opener and the result."""


class Family(NamedTuple):
    name: str
    thinking: tuple[Thinking, ...] = ()
    ends: tuple[str, ...] = ()
    """The tokens that end the model's turn."""
    headers: tuple[tuple[str, Role], ...] = ()
    """What starts a message, and whose it is."""
    calls: tuple[Calls, ...] = ()
    results: tuple[Results, ...] = ()
    wrappers: tuple[str, ...] = ()
    """What stands around a turn's calls or results as a whole."""
    control: tuple[str, ...] = ()
    """Any other token that the tokenizer reserves."""
    continues: tuple[str, ...] = ()
    """Starts with an end token, but only leads to the next part of the same turn.

    A family that has such parts writes a call as one of them, and so never within its thinking.
    """
    unmarked: Thinking | None = None
    """What is left of the thinking's delimiters when special tokens are skipped in decoding."""


THINK = Thinking("<think>", "</think>", "\n</think>\n\n")
CHATML: tuple[tuple[str, Role], ...] = (
    ("<|im_start|>system\n", "system"),
    ("<|im_start|>user\n", "user"),
    ("<|im_start|>assistant\n", "model"),
    ("<|im_start|>tool\n", "tool"),
)
TOOL_CALL = Calls("<tool_call>", "</tool_call>", "json")
TOOL_RESPONSE = Results("<tool_response>", "</tool_response>")
_FINAL = "<|channel|>final<|message|>"
_FINAL_JSON = "<|channel|>final <|constrain|>json<|message|>"
_NEXT_CHANNEL = "<|end|><|start|>assistant"

PROMPTED = Family(
    "Prompted",  # conventions that a prompt asks for, which are ordinary text to a tokenizer
    thinking=(
        Thinking("<thinking>", "</thinking>"),
        Thinking("<reasoning>", "</reasoning>"),
        Thinking("<thought>", "</thought>"),
        Thinking("<scratchpad>", "</scratchpad>"),
        Thinking("<|begin_of_thought|>", "<|end_of_thought|>"),
    ),
    ends=("<eoa>", "<pad>"),
)

FAMILIES = (
    Family(
        "Qwen",
        thinking=(THINK,),
        ends=("<|im_end|>", "<|endoftext|>"),
        headers=CHATML,
        calls=(TOOL_CALL, Calls("<tool_call>", "</tool_call>", "function_tags")),
        results=(TOOL_RESPONSE, Results("<|im_start|>tool\n", "<|im_end|>")),
    ),
    Family(
        "DeepSeek",
        thinking=(THINK,),
        ends=("<｜end▁of▁sentence｜>",),
        headers=(
            ("<｜begin▁of▁sentence｜>", "system"),
            ("<｜System｜>", "system"),
            ("<｜User｜>", "user"),
            ("<｜Assistant｜>", "model"),
        ),
        calls=(
            Calls("<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>", "named_json"),
            Calls("<｜DSML｜ calls>", "</｜DSML｜ calls>", "function_tags"),
        ),
        results=(
            Results("<｜tool▁output▁begin｜>", "<｜tool▁output▁end｜>"),
            Results("<tool_result>", "</tool_result>"),
        ),
        wrappers=(
            "<｜tool▁calls▁begin｜>",
            "<｜tool▁calls▁end｜>",
            "<｜tool▁outputs▁begin｜>",
            "<｜tool▁outputs▁end｜>",
        ),
        control=("<｜tool▁sep｜>", "｜DSML｜"),
    ),
    Family(
        "Llama",
        ends=("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|eot|>", "<|eom|>"),
        headers=(
            ("<|begin_of_text|>", "system"),
            ("<|start_header_id|>system<|end_header_id|>\n\n", "system"),
            ("<|start_header_id|>user<|end_header_id|>\n\n", "user"),
            ("<|start_header_id|>assistant<|end_header_id|>\n\n", "model"),
            ("<|start_header_id|>ipython<|end_header_id|>\n\n", "tool"),
        ),
        calls=(Calls("<|python_tag|>", "", "json"), Calls("", "", "json", leading=True)),
        results=(Results("<|start_header_id|>ipython<|end_header_id|>", "<|eot_id|>", "quoted"),),
    ),
    Family(
        "Mistral",
        thinking=(Thinking("[THINK]", "[/THINK]", "[/THINK]"),),
        ends=("</s>",),
        headers=(
            ("<s>", "system"),
            ("[SYSTEM_PROMPT]", "system"),
            ("[AVAILABLE_TOOLS]", "system"),
            ("[MODEL_SETTINGS]", "system"),
            ("[INST]", "user"),
            ("[/INST]", "model"),
        ),
        calls=(Calls("[TOOL_CALLS]", "", "named_json"), Calls("[TOOL_CALLS]", "", "json")),
        results=(Results("[TOOL_RESULTS]", "[/TOOL_RESULTS]"),),
        control=(
            *("[/SYSTEM_PROMPT]", "[/AVAILABLE_TOOLS]", "[/MODEL_SETTINGS]"),
            *("[ARGS]", "[CALL_ID]", "[TOOL_CONTENT]", "[IMG]"),
        ),
    ),
    Family(
        "Gemma",
        thinking=(Thinking("<|channel>", "<channel|>", "\n<channel|>"),),
        ends=("<end_of_turn>", "<turn|>", "<eos>"),
        headers=(
            ("<bos>", "system"),
            ("<start_of_turn>user\n", "user"),
            ("<start_of_turn>model\n", "model"),
            ("<|turn>system\n", "system"),
            ("<|turn>user\n", "user"),
            ("<|turn>model\n", "model"),
            ("<|turn>tool\n", "tool"),
        ),
        calls=(Calls("<|tool_call>", "<tool_call|>", "braces"),),
        results=(
            Results("<|tool_response>", "<tool_response|>", "braces"),
            Results("<|turn>tool\n", "<turn|>"),
        ),
        control=("<|tool>", "<tool|>", "<|think|>", '<|"|>', "<start_of_image>", "<end_of_image>"),
    ),
    Family(
        "GLM",  # it has no end-of-turn token: the next speaker's header ends the turn
        thinking=(THINK,),
        ends=("<|user|>", "<|observation|>", "<|endoftext|>"),
        headers=(
            ("[gMASK]", "system"),
            ("<|system|>", "system"),
            ("<|user|>", "user"),
            ("<|assistant|>", "model"),
            ("<|observation|>", "tool"),
        ),
        calls=(Calls("<tool_call>", "</tool_call>", "key_tags"),),
        results=(TOOL_RESPONSE,),
        control=("<sop>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"),
    ),
    Family(
        "gpt-oss",  # only the final channel is the reply
        thinking=(
            Thinking("<|channel|>analysis", _FINAL, _NEXT_CHANNEL + _FINAL),
            Thinking("<|channel|>commentary", _FINAL),
            Thinking("<|channel|>analysis", _FINAL_JSON),
        ),
        ends=("<|return|>", "<|call|>", "<|end|>"),
        headers=(
            ("<|start|>system<|message|>", "system"),
            ("<|start|>developer<|message|>", "system"),
            ("<|start|>user<|message|>", "user"),
            ("<|start|>assistant", "model"),
        ),
        calls=(
            Calls(" to=functions.", "", "named_json", leading=True),
            Calls("<|channel|>commentary to=functions.", "", "named_json"),
            Calls("<|channel|>analysis to=functions.", "", "named_json"),
        ),
        results=(Results("<|start|>functions.", "<|end|>", "quoted", after="<|message|>"),),
        continues=(_NEXT_CHANNEL,),
        unmarked=Thinking("analysis", "assistantfinal"),
    ),
    Family(
        "Olmo",
        thinking=(THINK,),
        ends=("<|im_end|>", "<|endoftext|>"),
        headers=(*CHATML, ("<|im_start|>environment\n", "tool")),
        calls=(Calls("<function_calls>", "</function_calls>", "python"),),
        results=(Results("<|im_start|>environment\n", "<|im_end|>"),),
        control=("<functions>", "</functions>"),
    ),
    Family(
        "Seed",
        thinking=(Thinking("<seed:think>", "</seed:think>", "</seed:think>"),),
        ends=("<seed:eos>",),
        headers=(
            ("<seed:bos>system\n", "system"),
            ("<seed:bos>user\n", "user"),
            ("<seed:bos>assistant\n", "model"),
            ("<seed:bos>tool\n", "tool"),
        ),
        calls=(Calls("<seed:tool_call>", "</seed:tool_call>", "function_tags"),),
        results=(Results("<seed:bos>tool\n", "<seed:eos>"),),
    ),
    Family(
        "LFM",
        thinking=(THINK,),
        ends=("<|im_end|>",),
        headers=(("<|startoftext|>", "system"), *CHATML),
        calls=(Calls("<|tool_call_start|>", "<|tool_call_end|>", "python"),),
        results=(
            Results("<|tool_response_start|>", "<|tool_response_end|>"),
            Results("<|im_start|>tool\n", "<|im_end|>"),
        ),
    ),
    PROMPTED,
)

THINKING = tuple(dict.fromkeys(pair for family in FAMILIES for pair in family.thinking))
ENDS = tuple(dict.fromkeys(token for family in FAMILIES for token in family.ends))
HEADERS = {header: role for family in FAMILIES for header, role in family.headers}
