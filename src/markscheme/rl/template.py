"""What a chat template puts around the model's words, found by rendering it with markers."""

from __future__ import annotations

import json
import re
from functools import cached_property
from typing import Any

from markscheme.judges.prompts import defused
from markscheme.parsers.transcripts.calls import calls_in_json
from markscheme.rl.environments import Message
from markscheme.types import SetupError, ToolCall

_MARK = "markscheme0mark"
_ASKED = {"role": "user", "content": "?"}
# Llama 3 may put a token before a call, and a type in it, though its template renders neither.
_BARE_CALL = re.compile(r'\s*(?:<\|python_tag\|>\s*)?(?=\{\s*(?:"type": ?"function",\s*)?"name")')


class Template:
    def __init__(self, tokenizer: Any, ends: int | list[int] | None = None) -> None:
        """`ends` is the model's own `eos_token_id`, which may name more than the tokenizer does."""
        if not tokenizer.chat_template:
            raise SetupError(
                f"{tokenizer.name_or_path} has no chat template; use an instruct model"
            )
        self.tokenizer = tokenizer
        closing = self.encode(self._after_reply([], generate=False).strip())[:1]
        self.end_of_turn: int = closing[0] if closing else tokenizer.eos_token_id
        others = [ends] if isinstance(ends, int) else ends or []
        self.stop_ids = sorted({self.end_of_turn, tokenizer.eos_token_id, *others} - {None})

    def encode(self, text: str) -> list[int]:
        return list(
            self.tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False)
        )

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, clean_up_tokenization_spaces=False))

    def opening(self, messages: list[Message], tools: list[Any] | None) -> str:
        text = self._render(messages, tools, generate=True)
        if tools and text == self._render(messages, None, generate=True):
            raise SetupError(
                'this chat template ignores tools; set environment.tool_format = "tags"'
            )
        return text

    def join(self, replies: list[Message], ended_turn: bool) -> str:
        """From the end of the model's words to the start of its next turn.

        The history is never rendered again, since templates drop or rewrite earlier thinking.
        """
        text = self._after_reply([{**m, "content": defused(m["content"])} for m in replies], True)
        before, closer, after = text.partition(self.decode([self.end_of_turn]))
        return after if ended_turn and closer and not before.strip() else text

    def calls_in(self, text: str) -> tuple[str, list[ToolCall]]:
        """The text without the calls that are written in the template's format, and those calls."""
        opener, closer = self.call_marks
        if not opener:
            bare = _BARE_CALL.match(text)
            return ("", calls_in_json(text[bare.end() :])) if bare else (text, [])
        said, *pieces = text.split(opener)
        calls = []
        for piece in pieces:
            body, closed, rest = piece.partition(closer) if closer else (piece, "end", "")
            calls += calls_in_json(body) if closed else [ToolCall("", problem="it is never closed")]
            said += rest
        return said, calls

    @cached_property
    def call_marks(self) -> tuple[str, str]:
        """What stands before and after a call's JSON."""
        call = {"id": "a" * 9, "type": "function", "function": {"name": _MARK, "arguments": {}}}
        called = self._render([_ASKED, {"role": "assistant", "content": "", "tool_calls": [call]}])
        spoken = self._render([_ASKED, {"role": "assistant", "content": _MARK}]).partition(_MARK)[0]
        found = re.search(rf'\[?\{{\s*"name":\s*"{_MARK}"', called)
        if found is None:
            raise SetupError(
                'this template has no JSON tool calls; set environment.tool_format = "tags"'
            )
        _, end = json.JSONDecoder().raw_decode(called, found.start())
        opener = called[: found.start()].removeprefix(spoken).strip().rpartition("\n")[2]
        return opener, called[end:].partition(self.decode([self.end_of_turn]))[0].strip()

    def _after_reply(self, replies: list[Message], generate: bool) -> str:
        messages = [_ASKED, {"role": "assistant", "content": _MARK}, *replies]
        return self._render(messages, None, generate).partition(_MARK)[2]

    def _render(self, messages: list[Message], tools: Any = None, generate: bool = False) -> str:
        options = {"tools": tools, "add_generation_prompt": generate, "tokenize": False}
        try:
            return str(self.tokenizer.apply_chat_template(messages, **options))
        except Exception as error:  # a template raises whatever its author chose
            raise SetupError(f"the chat template refuses these messages: {error}") from None
