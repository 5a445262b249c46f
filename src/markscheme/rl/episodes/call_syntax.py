"""How a chat template writes tool calls: found by having it write some, and reading them back."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

from markscheme.checkers.calls.schemas import functions_in
from markscheme.parsers.families import FAMILIES, Calls, Family
from markscheme.parsers.transcripts.conversation import chat_call, with_parsed_arguments
from markscheme.parsers.transcripts.formats import end_of_json
from markscheme.parsers.transcripts.native import OfferedFormat
from markscheme.parsers.transcripts.needles import any_of
from markscheme.rl.env import Message
from markscheme.rl.episodes.offer import tool_messages
from markscheme.types import SetupError, ToolCall

if TYPE_CHECKING:
    from markscheme.rl.episodes.template import Template

MARK = "markscheme0mark"

# A made-up question, tool and calls, which are easy to find in what a template renders.
_ASKED = {"role": "user", "content": "markscheme0asked"}
_NAME = re.compile(r"[\w.-]{1,128}", re.ASCII)
_TYPES = {"city": "string", "code": "string", "days": "integer", "exact": "boolean"}
_FIELDS = {name: {"type": kind, "description": name} for name, kind in _TYPES.items()}
_FUNCTION = {"name": "markscheme0tool", "description": "Look it up."}
_PARAMETERS = {"type": "object", "properties": _FIELDS, "required": ["city"]}
_TOOLS = [{"type": "function", "function": {**_FUNCTION, "parameters": _PARAMETERS}}]
_FIRST, _SECOND, _THIRD = (
    ToolCall(
        _FUNCTION["name"],
        {"city": city, "code": "12", "days": 3, "exact": True},
        f"In {city}.",
        id=n * 9,
    )
    for city, n in (("Oslo", "1"), ("Lima", "2"), ("Pune", "3"))
)
_DELIMITERS = [t for f in FAMILIES if not f.continues for pair in f.thinking for t in pair[:2]]
# Templates differ in whether an earlier turn keeps its empty thinking. Gemma names its channel.
_NO_THOUGHT = re.compile(rf"(?:\s*(?:{any_of(_DELIMITERS)})(?:thought\n)?)+\s*")
_WRAPPERS = re.compile(rf"(?:\s|{any_of(t for family in FAMILIES for t in family.wrappers)})*")


def _refusal(cause: str) -> SetupError:
    return SetupError(f'this chat template {cause}; set environment.tool_format = "tags"')


class CallSyntax:
    def __init__(self, template: Template) -> None:
        self.template = template
        self._lists_tools = _FUNCTION["name"] in template.render([_ASKED], _TOOLS, generate=True)
        prompt = template.render([_ASKED], generate=True).partition(_ASKED["content"])[2]
        self._header = _NO_THOUGHT.split(prompt)[0]
        self._is_checked = False
        # Most take a call's arguments as a dict and some as text; some want no content beside it.
        self._as_text = False
        self._content: str | None = ""
        self._family, rest = self._find_family()
        closing = _WRAPPERS.sub("", rest, count=1)
        if not (end := template.reserved_start(closing)):
            raise _refusal(f"has no token that ends a turn of calls, only {closing[:30]!r}")
        self.end: int = end[0]
        """The token that ends a turn of calls."""
        self._closer = template.decode(end)

    def format_for(self, tools: Sequence[Any]) -> OfferedFormat:
        """The parser for calls to `tools`. Raises if the template cannot be trained with them."""
        if not self._is_checked:
            self._check_round_trip()
            self._is_checked = True
        reader = OfferedFormat(self._family, tools)
        for name in (function["name"] for function in functions_in(list(tools))):
            if not _NAME.fullmatch(name):
                span = reader.find_call(self._words([replace(_FIRST, name=name)]), 0)
                if not span or reader.read_calls(span)[0].name != name:
                    raise SetupError(f"this chat template cannot call a tool named {name!r}")
        return reader

    def with_tools(self, messages: list[Message], tools: Sequence[Any]) -> list[Message]:
        """List the tools in the system prompt if the template does not, like DeepSeek V3's."""
        if self._lists_tools:
            return messages
        listed = [json.dumps(tool.get("function", tool), ensure_ascii=False) for tool in tools]
        example = self.written([ToolCall("tool_name", {"argument": "value"}, id=_FIRST.id)])
        text = "\n".join(["You may call these tools:", *listed, "Write a call like this:", example])
        if messages[0]["role"] != "system":
            return [{"role": "system", "content": text}, *messages]
        return [{**messages[0], "content": f"{messages[0]['content']}\n\n{text}"}, *messages[1:]]

    def written(self, calls: Sequence[ToolCall]) -> str:
        """A turn of these calls, up to the token that ends it."""
        words = self._words(calls)
        if empty_thought := _NO_THOUGHT.match(words):
            words = words[empty_thought.end() :]
        return words.partition(self._closer)[0]

    def after(self, said: Message, replies: list[Message]) -> str:
        """The text from the token that ends a turn of calls to the start of the model's next turn.

        Some templates name the call in its result, so we render stand-ins with the same names.
        """
        made = said["tool_calls"]
        names = {call.get("id"): call["function"]["name"] for call in made}
        calls, results = [], []
        for number, reply in enumerate(replies):
            if reply["role"] == "tool":
                nearest = made[min(number, len(made) - 1)]["function"]["name"]
                name = names.get(reply.get("tool_call_id"), nearest)
                # The model chose the name, so it could hold a control token.
                name = name if _NAME.fullmatch(name) and MARK not in name else "unknown"
                call_id = reply.get("tool_call_id") or f"{number:09}"
                calls.append(ToolCall(name, {"city": MARK}, id=call_id))
                reply = {**reply, "name": name, "tool_call_id": call_id}
            results.append(reply)
        messages = [_ASKED, self._message(calls if self._takes_several else calls[:1]), *results]
        text = self.template.render(messages, generate=True).partition(MARK)[2]
        return text[max(text.find(self._closer), 0) :]

    def _find_family(self) -> tuple[Family, str]:
        """The first family whose parser reads back a call that we render, and the text after it."""
        cause = "writes no tool calls" if self._lists_tools else "ignores tools"
        for as_text, content in product((False, True), ("", None)):
            self._as_text, self._content = as_text, content
            try:
                words = self._words([_FIRST])
            except SetupError:
                continue
            for family in (*(own for own in FAMILIES if own.calls), *self._as_json(words)):
                reader = OfferedFormat(family, _TOOLS)
                if span := reader.find_call(words, 0):
                    if reader.read_calls(span) == [ToolCall(_FIRST.name, _FIRST.arguments)]:
                        return family, words[span.end :]
            if "Oslo" in words.replace(_FIRST.result or "", ""):
                cause = f"writes tool calls in a way that we cannot read: {words[:200]!r}"
        raise _refusal(cause)

    def _as_json(self, words: str) -> Iterator[Family]:
        """A family that is not in our table, if it writes a name and arguments as JSON."""
        if found := re.search(rf'\[?\{{\s*"name":\s*"{_FIRST.name}"', words):
            opener = words[: found.start()].strip().rpartition("\n")[2]
            rest = words[end_of_json(words, found.start()) :]
            closer, ends, _ = rest.partition(self.template.decode([self.template.end_of_turn]))
            closer = closer.strip() if ends and opener else ""
            yield Family("Other", calls=(Calls(opener, closer, "json", leading=not opener),))

    @cached_property
    def _takes_several(self) -> bool:
        try:
            return "Lima" in self.written([_FIRST, _SECOND])
        except SetupError:
            return False

    def _check_round_trip(self) -> None:
        """Two turns of calls, joined as in a rollout, must equal the template's own rendering."""
        template, messages = self.template, [dict(_ASKED)]
        recorded = template.opening(messages, _TOOLS)
        for calls in ([_FIRST, _SECOND] if self._takes_several else [_FIRST], [_THIRD]):
            said, results = self._message(calls), tool_messages(calls)
            messages += [said, *results]
            joined = [self.end, *template.join(said, results, self.end)]
            recorded += self.written(calls) + template.decode(joined)
            rendered = template.opening(messages, _TOOLS)
            ours, theirs = ("".join(_NO_THOUGHT.sub("", t).split()) for t in (recorded, rendered))
            if ours != theirs or template.encode(rendered)[-len(joined) :] != joined:
                at = next((n for n, own in enumerate(ours) if theirs[n : n + 1] != own), len(ours))
                shown = "other tokens around a result"
                if ours != theirs:
                    shown = f"{theirs[at : at + 50]!r} for {ours[at : at + 50]!r}"
                raise _refusal(
                    f"renders two turns of calls otherwise than they were sampled, with {shown}"
                )

    def _words(self, calls: Sequence[ToolCall]) -> str:
        """All that the template writes from the start of the model's turn on."""
        results = tool_messages([replace(call, result=call.result or "-") for call in calls])
        text = self.template.render([_ASKED, self._message(calls), *results])
        return text.partition(_ASKED["content"])[2].removeprefix(self._header)

    def _message(self, calls: Sequence[ToolCall]) -> Message:
        made = [chat_call(call, call.id) for call in calls]
        message = {"role": "assistant", "content": self._content, "tool_calls": made}
        return message if self._as_text else with_parsed_arguments([message])[0]
