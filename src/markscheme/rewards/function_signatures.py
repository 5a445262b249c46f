"""The calling conventions of reward functions: ours, verl's and TRL's.

A function's argument names say which one it follows, and which columns it reads.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Sequence
from types import SimpleNamespace
from typing import Any

from markscheme.parsers.transcripts.conversation import turns_chat, with_parsed_arguments
from markscheme.rewards.columns import ADDED, IDS, SCORES, STATE, STEP
from markscheme.types import Episode

Arguments = dict[str, Any]

_OURS = frozenset(["response", "episode", "turn"])
_VERL_RESPONSES = ("solution_str", "predict_str", "model_output")


class Signature:
    """Our convention: one call for each episode, or for each turn."""

    pass_mark: float | None = None
    """Set for TRL and verl, whose functions often give a right answer less than 1."""
    built_in: tuple[str, ...] = ("response", "prompt", "episode", SCORES)
    """The arguments that every episode supplies, and that are therefore not columns."""
    gold_names: tuple[str, ...] = ("gold",)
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
        self.asks_for_gold = any(name in self.named for name in self.gold_names)
        given = (*self.built_in, "turn", "index") if self.by_turn else self.built_in
        names = ("gold" if name in self.gold_names else name for name in self.required)
        self.columns = tuple(dict.fromkeys(name for name in names if name not in given))
        self.optional_columns = self.optional()

    def optional(self) -> tuple[str, ...]:
        """The arguments that default to None. Another default more likely marks a setting."""
        given = {*self.required, *self.built_in, *self.gold_names}
        unset = (name for name, own in self.named.items() if own.default is None)
        return tuple(dict.fromkeys([*(name for name in unset if name not in given), *self.added]))

    @property
    def added(self) -> list[str]:
        """The `ADDED` columns that it asks for. `step=0` asks, but `step=100` is a setting."""
        named = (own for name, own in self.named.items() if name in ADDED)
        return [own.name for own in named if own.default is own.empty or not own.default]

    def arguments(self, episode: Episode, index: int) -> Arguments:
        offered = {**episode.columns, "episode": episode, "response": episode.reply}
        offered |= {"prompt": episode.prompt, "gold": episode.gold}
        if self.by_turn:
            offered |= {"turn": episode.turns[index], "index": index}
        return self.accepted(offered)

    def accepted(self, offered: Arguments) -> Arguments:
        """Of the arguments on offer, those that the function takes."""
        if self.takes_all:
            return offered
        return {name: offered[name] for name in self.named if name in offered}


class VerlSignature(Signature):
    """`compute_score(data_source, solution_str, ground_truth, extra_info)`."""

    pass_mark = 0.5
    built_in = (*_VERL_RESPONSES, "extra_info", SCORES)
    gold_names = ("ground_truth",)

    def optional(self) -> tuple[str, ...]:
        """Other arguments with defaults are settings: verl's `score=1.0` is not a row's `score`."""
        if "data_source" in self.named:
            return ("data_source", *self.added)
        return tuple(self.added)

    def arguments(self, episode: Episode, index: int) -> Arguments:
        row, names = episode.columns, ("data_source", *self.columns, *self.optional_columns)
        offered = {name: row[name] for name in names if name in row and name != "gold"}
        offered |= {name: _text(episode) for name in _VERL_RESPONSES if name in self.named}
        offered["ground_truth"] = row.get("ground_truth") if episode.gold is None else episode.gold
        offered["extra_info"] = row["extra_info"] if "extra_info" in row else dict(row)
        return self.accepted(offered)


class TrlSignature(Signature):
    """`f(prompts, completions, **columns)`: each is a list, and so is the result."""

    pass_mark = 0.5
    built_in = ("prompts", "completions", STATE, "log_extra", "log_metric", SCORES)
    gold_names = ("solution", "answer", "ground_truth", "gold")

    def optional(self) -> tuple[str, ...]:
        names = super().optional()
        if self.takes_all or STATE in self.named:
            names += (IDS, STATE, STEP)
        return tuple(dict.fromkeys(names))

    def batch_key(self, episode: Episode) -> Hashable:
        """Episodes share a call only if this is equal, since a call has one shape and one step."""
        step = repr(episode.columns.get(STEP)) if STEP in self.optional_columns else None
        return _is_chat(episode), step

    def batch(self, episodes: Sequence[Episode], as_chat: bool = False) -> Arguments:
        """The arguments of one call for all these episodes.

        Completions are text or messages as the annotation says, or else as they were given.
        """
        hint = str(self.named["completions"].annotation) if "completions" in self.named else ""
        if "dict" in hint.lower() and "|" not in hint and "Union" not in hint:
            as_chat = True
        elif not hint.endswith(("ist[str]", "Sequence[str]")) or "dict" in hint.lower():
            as_chat = as_chat or _is_chat(episodes[0])
        names = dict.fromkeys(name for episode in episodes for name in episode.columns)
        offered: Arguments = {name: [e.columns.get(name) for e in episodes] for name in names}
        for name in self.gold_names:
            if name in self.named or any(episode.gold is not None for episode in episodes):
                offered[name] = [episode.columns.get(name, episode.gold) for episode in episodes]
        offered["prompts"] = [_prompt(episode, as_chat) for episode in episodes]
        offered["completions"] = list(map(_chat if as_chat else _text, episodes))
        row = episodes[0].columns
        offered[STATE] = row.get(STATE)
        if not hasattr(offered[STATE], "global_step"):
            offered[STATE] = SimpleNamespace(global_step=row[STEP]) if STEP in row else None
        for name in ("log_extra", "log_metric"):
            if self.takes_all or name in self.required:
                offered[name] = _no_logging
        return self.accepted(offered)


def signature_of(function: Callable[..., Any]) -> Signature:
    parameters = dict(inspect.signature(function).parameters)
    for name, own in parameters.items():
        if own.kind is own.POSITIONAL_ONLY and own.default is own.empty:
            raise ValueError(f"arguments are given by name, and {name!r} can only go by position")
    if not _OURS & parameters.keys():
        names_response = not parameters.keys().isdisjoint(_VERL_RESPONSES)
        if "solution_str" in parameters or (names_response and "ground_truth" in parameters):
            return VerlSignature(parameters)
        if "completions" in parameters or IDS in parameters:
            return TrlSignature(parameters)
    return Signature(parameters)


def _text(episode: Episode) -> str:
    return episode.response if isinstance(episode.response, str) else episode.text


def _is_chat(episode: Episode) -> bool:
    """In the trainer, as in TRL, completions are messages for a chat prompt or with tools."""
    if episode.response is not None:
        return not isinstance(episode.response, str)
    return isinstance(episode.columns.get("prompt"), list) or bool(episode.tools)


def _chat(episode: Episode) -> list[Any]:
    """The completion as TRL's messages, in which a call's arguments are a dict."""
    if isinstance(episode.response, str) or not episode.turns:
        return [{"role": "assistant", "content": _text(episode)}]
    if episode.response and all("role" in own and "content" in own for own in episode.response):
        return [dict(message) for message in episode.response]
    return with_parsed_arguments(turns_chat(episode.turns))


def _prompt(episode: Episode, as_chat: bool) -> Any:
    if not as_chat:
        return episode.prompt
    return list(map(dict, episode.context)) or [{"role": "user", "content": episode.prompt}]


def _no_logging(*_: object, **__: object) -> None:
    """Drop the log. Under `only_if` a function sees part of a batch, which TRL cannot line up."""
