"""The ways in which a reward function is called: ours, verl's and TRL's, known by their names."""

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


class Form:
    """Ours: one episode or turn a call."""

    pass_mark: float | None = None
    """Other trainers' functions often shape the score of a right answer, so it is short of 1."""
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
        given = (*self.always, "turn", "index") if self.by_turn else self.always
        names = ("gold" if name in self.golds else name for name in self.required)
        self.columns = tuple(dict.fromkeys(name for name in names if name not in given))
        self.optional_columns = self.optional()

    def optional(self) -> tuple[str, ...]:
        """An argument with any other default than None is more likely a setting."""
        given = {*self.required, *self.always, *self.golds}
        unset = (name for name, own in self.named.items() if own.default is None)
        return tuple(dict.fromkeys([*(name for name in unset if name not in given), *self.added]))

    @property
    def added(self) -> list[str]:
        """What a rubric or a trainer is asked for. `step=100` is a setting, and `step=0` is not."""
        named = (own for name, own in self.named.items() if name in ADDED)
        return [own.name for own in named if own.default is own.empty or not own.default]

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

    pass_mark = 0.5
    always = (*_VERL_RESPONSES, "extra_info", SCORES)
    golds = ("ground_truth",)

    def optional(self) -> tuple[str, ...]:
        """Other defaults are settings, and verl's own `score=1.0` is not the row's `score`."""
        return ("data_source", *self.added) if "data_source" in self.named else (*self.added,)

    def arguments(self, episode: Episode, index: int) -> Arguments:
        row, names = episode.columns, ("data_source", *self.columns, *self.optional_columns)
        offered = {name: row[name] for name in names if name in row and name != "gold"}
        offered |= {name: _text(episode) for name in _VERL_RESPONSES if name in self.named}
        offered["ground_truth"] = row.get("ground_truth") if episode.gold is None else episode.gold
        offered["extra_info"] = row["extra_info"] if "extra_info" in row else dict(row)
        return self.taken(offered)


class TrlForm(Form):
    """`f(prompts, completions, **columns)`: each is a list, and so is the result."""

    pass_mark = 0.5
    always = ("prompts", "completions", STATE, "log_extra", "log_metric", SCORES)
    golds = ("solution", "answer", "ground_truth", "gold")

    def optional(self) -> tuple[str, ...]:
        own = (IDS, STATE, STEP)
        unnamed = own if self.takes_all or STATE in self.named else ()
        return tuple(dict.fromkeys([*super().optional(), *unnamed]))

    def batch_key(self, episode: Episode) -> Hashable:
        """What one call has once for all its episodes."""
        return _is_chat(episode), STEP in self.optional_columns and repr(episode.columns.get(STEP))

    def batch(self, episodes: Sequence[Episode], as_chat: bool = False) -> Arguments:
        """An annotation says whether completions are text or messages. Else they are as given."""
        hint = str(self.named["completions"].annotation) if "completions" in self.named else ""
        if "dict" in hint.lower() and "|" not in hint and "Union" not in hint:
            as_chat = True
        elif not hint.endswith(("ist[str]", "Sequence[str]")) or "dict" in hint.lower():
            as_chat = as_chat or _is_chat(episodes[0])
        names = dict.fromkeys(name for episode in episodes for name in episode.columns)
        offered: Arguments = {name: [e.columns.get(name) for e in episodes] for name in names}
        for name in self.golds:
            if name in self.named or any(episode.gold is not None for episode in episodes):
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
        names = _VERL_RESPONSES if "ground_truth" in parameters else _VERL_RESPONSES[:1]
        if not parameters.keys().isdisjoint(names):
            return VerlForm(parameters)
        if "completions" in parameters or IDS in parameters:
            return TrlForm(parameters)
    return Form(parameters)


def _text(episode: Episode) -> str:
    return episode.response if isinstance(episode.response, str) else episode.text


def _is_chat(episode: Episode) -> bool:
    """In the trainer, as in TRL, completions are messages for a chat prompt or with tools."""
    if episode.response is not None:
        return not isinstance(episode.response, str)
    return isinstance(episode.columns.get("prompt"), list) or bool(episode.tools)


def _chat(episode: Episode) -> list[Any]:
    """In TRL's shape, whose calls have their arguments as a dict."""
    if isinstance(episode.response, str) or not episode.turns:
        return [{"role": "assistant", "content": _text(episode)}]
    if episode.response and all("role" in own and "content" in own for own in episode.response):
        return [dict(message) for message in episode.response]
    return with_parsed_arguments(turns_chat(episode.turns))


def _prompt(episode: Episode, as_chat: bool) -> Any:
    if not as_chat:
        return episode.prompt
    return list(map(dict, episode.context)) or [{"role": "user", "content": episode.prompt}]


def _unlogged(*_: object, **__: object) -> None:
    """Under a gate, a function sees only some of a batch, which TRL's logs could not line up."""
