"""Any plain function as a reward."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from functools import cached_property
from typing import Any

from markscheme.rewards.base import Level, Reward, Scores
from markscheme.settings import settings
from markscheme.types import Episode, OutageError, Score, Verdict


@settings
class Function(Reward):
    """A function, sync or async, whose arguments are given by name.

    It may ask for `response`, `prompt`, `gold`, `episode` and any column of the row. One that asks
    for `turn` (and perhaps `index`) is called for each turn. It returns a number, a bool, a
    Verdict, a Score, or None to abstain.
    """

    function: Callable[..., Any] = field(kw_only=False)
    if_failed: float | None = None
    """Its value when it raises. Set this if 0 (or 1, under a negative weight) is not its worst."""

    def default_name(self) -> str:
        inner = getattr(self.function, "func", self.function)
        return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.function).parameters)

    @property
    def level(self) -> Level:
        return "turn" if "turn" in self.parameters else "episode"

    @property
    def waits(self) -> bool:
        return any(map(inspect.iscoroutinefunction, (self.function, type(self.function).__call__)))

    @property
    def worst(self) -> float:
        return super().worst if self.if_failed is None else self.if_failed

    def score(self, episode: Episode) -> Score:
        return _as_score(self._call(episode, 0))

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        for index in range(len(episode.turns)):
            try:
                yield _as_score(self._call(episode, index))
            except Exception as error:
                yield self.failure(error)

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        if not self.waits:
            return await super().score_all(episodes, in_loop)
        return await self.await_each(episodes, self._awaited)

    async def _awaited(self, episode: Episode, index: int) -> Score:
        return _as_score(await self._call(episode, index))

    def _call(self, episode: Episode, index: int) -> Any:
        offered = {**episode.columns, "episode": episode, "response": episode.reply}
        offered |= {"prompt": episode.prompt, "gold": episode.gold}
        if self.level == "turn":
            offered |= {"turn": episode.turns[index], "index": index}
        for name, parameter in self.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                return self.function(**offered)
            required = parameter.default is parameter.empty
            if required and name not in offered and parameter.kind is not parameter.VAR_POSITIONAL:
                raise OutageError(f"{self.name} needs {name!r}; the row has {', '.join(offered)}")
        return self.function(**{name: offered[name] for name in self.parameters if name in offered})


def _as_score(result: Any) -> Score:
    if isinstance(result, Verdict):
        return Score(result.reward, result.reason, verdict=result)
    value = result.value if isinstance(result, Score) else result
    if value is not None and (isinstance(value, str) or not math.isfinite(value)):
        raise ValueError(f"the function returned {value!r:.40}, which is not a finite number")
    if isinstance(result, Score):
        return result
    return (
        Score(None, "returned None") if value is None else Score(float(value), f"returned {value}")
    )
