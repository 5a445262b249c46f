"""What a chat template puts around the model's words, found by rendering it with markers."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any

from markscheme.judges.prompts import defused
from markscheme.parsers.families import FAMILIES, HEADERS, Family
from markscheme.rl.env import Message
from markscheme.rl.episodes.call_syntax import MARK, CallSyntax
from markscheme.types import SetupError

_ASKED = {"role": "user", "content": "?"}
_OPENERS = {*HEADERS, *(form.opener for family in FAMILIES for form in family.results)}
NEXT_PART = tuple(token for family in FAMILIES for token in family.continues)


class Template:
    def __init__(self, tokenizer: Any, ends: int | list[int] | None = None) -> None:
        """`ends` is the model's own `eos_token_id`, which may name more than the tokenizer does."""
        if not tokenizer.chat_template:
            raise SetupError(
                f"{tokenizer.name_or_path} has no chat template; use an instruct model"
            )
        self.tokenizer = tokenizer
        self._checked_roles: set[tuple[str, ...]] = set()
        # The last turn may end with another token than the earlier ones do, or with none.
        last = self.encode(self._after_words([], generate=False).strip())[:1]
        earlier = self.reserved_start(self._after_words([_ASKED]))
        self.end_of_turn: int = [*last, *earlier, tokenizer.eos_token_id][0]
        stops = {self.end_of_turn, tokenizer.eos_token_id}
        stops.update([ends] if isinstance(ends, int) else ends or [])
        # gpt-oss ends an earlier turn with `<|end|>`, which also stands between the parts of one.
        if not any(token.startswith(self.decode(earlier)) for token in NEXT_PART):
            stops.update(earlier)
        with suppress(SetupError):  # a template with no tool calls is fine until tools are offered
            stops.add(self.calls.end)
        self.stop_ids = sorted(stops - {None})
        self._closers = {*self.stop_ids, *earlier}

    @cached_property
    def calls(self) -> CallSyntax:
        return CallSyntax(self)

    @cached_property
    def channels(self) -> Family | None:
        """The model's family if it splits a turn into named channels, as gpt-oss does."""
        before = self.render([_ASKED, {"role": "assistant", "content": MARK}]).partition(MARK)[0]
        in_parts = (family for family in FAMILIES if family.continues)
        return next((own for own in in_parts if before.endswith(own.thinking[0].closer)), None)

    def encode(self, text: str) -> list[int]:
        return list(
            self.tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False)
        )

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, clean_up_tokenization_spaces=False))

    def reserved_start(self, text: str) -> list[int]:
        """The first token of `text`, if it is one that the tokenizer reserves."""
        reserved = self.tokenizer.added_tokens_decoder
        return [token for token in self.encode(text.lstrip())[:1] if token in reserved]

    def opening(self, messages: list[Message], tools: list[Any] | None) -> str:
        if tools:
            messages = self.calls.with_tools(messages, tools)
        return self.render(messages, tools, generate=True)

    def join(self, said: Message, replies: list[Message], last_id: int) -> list[int]:
        """The tokens between the model's message `said`, which ended in `last_id`, and its next.

        The history is never rendered again, since templates drop or rewrite earlier thinking.
        """
        answers_calls = bool(said.get("tool_calls")) and replies[0]["role"] == "tool"

        def after(replies: list[Message]) -> str:
            return self.calls.after(said, replies) if answers_calls else self._after_words(replies)

        roles = (str(answers_calls), *(m["role"] for m in replies))
        if roles not in self._checked_roles:
            marked = after([{**m, "content": f"{MARK}{n}x"} for n, m in enumerate(replies)])
            if lost := [m["role"] for n, m in enumerate(replies) if f"{MARK}{n}x" not in marked]:
                raise SetupError(
                    f"this chat template drops a reply from the role {lost[0]!r}; reply as the user"
                )
            self._checked_roles.add(roles)
        text = after([{**m, "content": self._defused(m["content"])} for m in replies])
        ids = self.encode(text.lstrip())
        if last_id not in self.stop_ids or not ids or ids[0] not in self._closers:
            return self.encode(text)
        # The model has ended its turn, so the template's end token would be a second one. It stays
        # only if it also opens the next message, as GLM's `<|user|>` does.
        if ids[0] != last_id and self.decode(ids[:1]) in _OPENERS:
            return ids
        return ids[1:]

    def render(self, messages: list[Message], tools: Any = None, generate: bool = False) -> str:
        options = {"tools": tools, "add_generation_prompt": generate, "tokenize": False}
        try:
            return str(self.tokenizer.apply_chat_template(messages, **options))
        except Exception as error:  # a template raises whatever its author chose
            what = "these messages or a tool's schema" if tools else "these messages"
            raise SetupError(f"the chat template refuses {what}: {error}") from None

    def _after_words(self, replies: list[Message], generate: bool = True) -> str:
        """What the template writes after the text of a turn that made no call."""
        messages = [_ASKED, {"role": "assistant", "content": MARK}, *replies]
        return self.render(messages, None, generate).partition(MARK)[2]

    def _defused(self, text: str) -> str:
        """Break up control tokens in a reply: those of known families, and this model's stops."""
        text = defused(text)
        for token in (self.decode([n]) for n in self.stop_ids):
            if len(token) > 1 and token.strip():
                text = text.replace(token, f"{token[0]} {token[1:]}")
        return text
