"""The ways in which a reward function is called: ours, verl's and TRL's, known by their names."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from markscheme.parsers.transcripts.conversation import turns_chat
from markscheme.rewards.columns import ADDED, IDS, SCORES, STATE, STEP
from markscheme.types import Episode

Arguments = dict[str, Any]

_OURS = frozenset(["response", "episode", "turn"])


class Form:
    """Ours: one episode or turn a call."""

    always: tuple[str, ...] = ("response", "prompt", "episode", SCORES)
    """What every episode supplies."""
    golds: tuple[str, ...] = ("gold",)
    """The names under which the gold is offered."""

    def __init__(self, parameters: dict[str, inspect.Parameter]) -> None:
        kinds = inspect.Parameter
        self.takes_all = any(own.kind is kinds.VAR_KEYWORD for own in parameters.values())
        self.named = {
            name: own
            for name, own in parameters.items()
            if own.kind in (kinds.POSITIONAL_OR_KEYWORD, kinds.KEYWORD_ONLY)
        }
        self.required = [name for name, own in self.named.items() if own.default is own.empty]
        self.by_turn = "turn" in self.named
        self.asks_for_gold = any(name in self.named for name in self.golds)

    @property
    def columns(self) -> tuple[str, ...]:
        given = (*self.always, "turn", "index") if self.by_turn else self.always
        names = ("gold" if name in self.golds else name for name in self.required)
        return tuple(dict.fromkeys(name for name in names if name not in given))

    @property
    def optional_columns(self) -> tuple[str, ...]:
        """An argument with any other default than None is more likely a setting."""
        given = {*self.required, *self.always, *self.golds}
        unset = (name for name, own in self.named.items() if own.default is None)
        added = (name for name in ADDED if name in self.named)
        return tuple(dict.fromkeys([*(name for name in unset if name not in given), *added]))

    def arguments(self, episode: Episode, index: int) -> Arguments:
        offered = {**episode.columns, "episode": episode, "response": episode.reply}
        offered |= {"prompt": episode.prompt, "gold": episode.gold}
        if self.by_turn:
            offered |= {"turn": episode.turns[index], "index": index}
        return self.taken(offered)

    def taken(self, offered: Arguments) -> Arguments:
        if self.takes_all:
            return offered
        return {name: offered[name] for name in self.named if name in offered}


class VerlForm(Form):
    """`compute_score(data_source, solution_str, ground_truth, extra_info)`."""

    always = ("solution_str", "extra_info", SCORES)
    golds = ("ground_truth",)

    @property
    def optional_columns(self) -> tuple[str, ...]:
        """Other defaults are settings, and verl's own `score=1.0` is not the row's `score`."""
        return tuple(name for name in ("data_source", STEP, SCORES) if name in self.named)

    def arguments(self, episode: Episode, index: int) -> Arguments:
        row, names = episode.columns, ("data_source", *self.columns, *self.optional_columns)
        offered = {name: row[name] for name in names if name in row and name != "gold"}
        offered["solution_str"] = _text(episode)
        offered["ground_truth"] = row.get("ground_truth") if episode.gold is None else episode.gold
        offered["extra_info"] = row["extra_info"] if "extra_info" in row else dict(row)
        return self.taken(offered)


class TrlForm(Form):
    """`f(prompts, completions, **columns)`: each is a list, and so is the result."""

    always = ("prompts", "completions", STATE, "log_extra", "log_metric", SCORES)
    golds = ("solution", "answer", "ground_truth", "gold")

    @property
    def optional_columns(self) -> tuple[str, ...]:
        own = (IDS, STATE, STEP)
        unnamed = own if self.takes_all or STATE in self.named else ()
        return tuple(dict.fromkeys([*super().optional_columns, *unnamed]))

    def batch(self, episodes: Sequence[Episode], as_chat: bool = False) -> Arguments:
        """An annotation says whether completions are text or messages. Else they are as given."""
        hint = str(self.named["completions"].annotation) if "completions" in self.named else ""
        if "dict" in hint.lower() and "|" not in hint and "Union" not in hint:
            as_chat = True
        elif not hint.endswith(("ist[str]", "Sequence[str]")) or "dict" in hint.lower():
            as_chat = as_chat or any(map(_is_chat, episodes))
        names = dict.fromkeys(name for episode in episodes for name in episode.columns)
        offered: Arguments = {name: [e.columns.get(name) for e in episodes] for name in names}
        for name in self.golds:
            if name in self.named:
                offered[name] = [episode.columns.get(name, episode.gold) for episode in episodes]
        offered["prompts"] = [_prompt(episode, as_chat) for episode in episodes]
        offered["completions"] = list(map(_chat if as_chat else _text, episodes))
        row = episodes[0].columns
        stand_in = SimpleNamespace(global_step=row[STEP]) if STEP in row else None
        state = row.get(STATE)
        offered[STATE] = state if hasattr(state, "global_step") else stand_in
        if self.takes_all or "log_extra" in self.required:
            offered["log_extra"] = _unlogged
        if self.takes_all or "log_metric" in self.required:
            offered["log_metric"] = _unlogged
        return self.taken(offered)


def form_of(function: Callable[..., Any]) -> Form:
    parameters = dict(inspect.signature(function).parameters)
    for name, own in parameters.items():
        if own.kind is own.POSITIONAL_ONLY and own.default is own.empty:
            raise ValueError(f"arguments are given by name, and {name!r} can only go by position")
    if not _OURS & parameters.keys():
        if "solution_str" in parameters:
            return VerlForm(parameters)
        if "completions" in parameters or IDS in parameters:
            return TrlForm(parameters)
    return Form(parameters)


def _text(episode: Episode) -> str:
    return episode.response if isinstance(episode.response, str) else episode.text


def _is_chat(episode: Episode) -> bool:
    """In the trainer, as in TRL, completions are messages if the row's prompt is or it has tools."""
    if episode.response is not None:
        return not isinstance(episode.response, str)
    return isinstance(episode.columns.get("prompt"), list) or bool(episode.tools)


def _chat(episode: Episode) -> list[Any]:
    """In TRL's shape, whose calls have their arguments as a dict."""
    if isinstance(episode.response, str) or not episode.turns:
        return [{"role": "assistant", "content": _text(episode)}]
    if episode.response and all("role" in own and "content" in own for own in episode.response):
        return [dict(message) for message in episode.response]
    chat = turns_chat(episode.turns)
    made = (call for message in chat for call in message.get("tool_calls", ()))
    for call, own in zip(made, (c for turn in episode.turns for c in turn.calls), strict=True):
        call["function"]["arguments"] = json.loads(json.dumps(own.arguments, default=str))
    return chat


def _prompt(episode: Episode, as_chat: bool) -> Any:
    if not as_chat:
        return episode.prompt
    return list(map(dict, episode.context)) or [{"role": "user", "content": episode.prompt}]


def _unlogged(*_: object, **__: object) -> None:
    """Under a gate, a function sees only some of a batch, which TRL's logs could not line up."""
