"""Any plain function as a reward."""

from __future__ import annotations

import asyncio
import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from functools import cached_property, partial
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from pydantic import Field

from markscheme.background import Slots, checkpoint, compute, gather, in_thread
from markscheme.rewards.base import Level, Reward, Scores, as_score
from markscheme.rewards.forms import Arguments, Form, TrlForm, form_of
from markscheme.settings import settings
from markscheme.types import Episode, OutageError, Score, SetupError

_ASYNC_AT_ONCE = 64
_SUPPLIED: WeakKeyDictionary[Callable[..., Any], set[str]] = WeakKeyDictionary()


@settings
class Function(Reward):
    """A function, sync or async, whose arguments are given by name.

    It may ask for `response`, `prompt`, `gold`, `episode`, `scores`, `step` and any column of the
    row. One that asks for `turn` (and perhaps `index`) is called for each turn. It returns a
    number, a bool, a Verdict, a Score, a dict of parts with a `score`, or None to abstain.
    Functions written for TRL (`completions`) and verl (`solution_str`) are called as there.
    """

    function: Callable[..., Any] = field(kw_only=False)
    if_failed: float | None = None
    """Its value when it raises. Set this if 0 (or 1, under a negative weight) is not its worst."""
    timeout: Annotated[float, Field(gt=0)] | None = None
    """Seconds for each call, not counting its wait for a turn. One that overruns has failed."""
    concurrency: Annotated[int, Field(gt=0)] | None = field(default=None, repr=False)
    """Calls at once. By default 64 of an async function; a sync one takes its batch in turn."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.form  # noqa: B018  a signature that cannot be served shows now

    def default_name(self) -> str:
        inner = getattr(self.function, "func", self.function)
        return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")

    def __getstate__(self) -> dict[str, Any]:
        """A default or an annotation in the signature may not pickle."""
        return {key: value for key, value in vars(self).items() if key != "form"}

    @cached_property
    def form(self) -> Form:
        return form_of(self.function)

    @cached_property
    def supplied(self) -> set[str]:
        """Kept with the function, since a rubric is often built around it anew for each row."""
        try:
            return _SUPPLIED.setdefault(self.function, set())
        except TypeError:  # it cannot be hashed
            return set()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.form.columns

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return self.form.optional_columns

    @property
    def checks_answer(self) -> bool:
        pays_for_gold = self.form.asks_for_gold and self.weight >= 0
        return self.level == "episode" and (pays_for_gold or self.name == "answer")

    @property
    def level(self) -> Level:
        return "turn" if self.form.by_turn else "episode"

    @property
    def waits(self) -> bool:
        return self._is_async or bool(self.timeout or self.concurrency)

    @property
    def worst(self) -> float:
        return super().worst if self.if_failed is None else self.if_failed

    @cached_property
    def _is_async(self) -> bool:
        inner = getattr(self.function, "func", self.function)
        return any(map(inspect.iscoroutinefunction, (self.function, type(inner).__call__)))

    @cached_property
    def _slots(self) -> Slots:
        return Slots(self.concurrency or (_ASYNC_AT_ONCE if self._is_async else 1))

    def score(self, episode: Episode) -> Any:
        return self.function(**self.form.arguments(episode, 0))

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        for index in range(len(episode.turns)):
            try:
                yield as_score(self.function(**self.form.arguments(episode, index)))
            except Exception as error:
                yield self.failure(error)

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        if isinstance(form := self.form, TrlForm):
            results = await self._batch(form, episodes, in_loop) if episodes else []
        elif self.waits:
            results = await self.await_each(
                episodes, lambda episode, n: self._call(form.arguments(episode, n), in_loop)
            )
        else:
            results = await super().score_all(episodes, in_loop)
        self._check_worst([score for scores in results for score in scores])
        return results

    async def _batch(
        self, form: TrlForm, episodes: Sequence[Episode], in_loop: bool
    ) -> list[Scores]:
        """When a call fails, each episode is tried alone, so that one cannot sink the others."""
        try:
            try:
                values = await self._call(form.batch(episodes), in_loop)
            except TypeError as error:
                if "string indices" not in str(error):  # from `completion[0]["content"]`
                    raise
                values = await self._call(form.batch(episodes, as_chat=True), in_loop)
            if len(values) != len(episodes):
                raise ValueError(f"it returned {len(values)} values for {len(episodes)} episodes")
            return [(as_score(value),) for value in values]
        except Exception as error:
            if len(episodes) == 1 or isinstance(error, SetupError | OutageError):
                return [(self.failure(error),)] * len(episodes)
        alone = (self._batch(form, [episode], in_loop) for episode in episodes)
        done = await gather(alone) if self.waits else [await item for item in alone]
        return [scores for (scores,) in done]

    async def _call(self, arguments: Arguments, in_loop: bool) -> Any:
        call = partial(self.function, **arguments)
        if not self.waits:
            checkpoint()
            return await compute(call) if in_loop else call()
        async with self._slots.one():
            task = asyncio.ensure_future(call() if self._is_async else in_thread(call))
            try:
                # Unlike `wait_for`, this leaves a function that ignores its cancellation.
                await asyncio.wait([task], timeout=self.timeout)
            finally:
                finished = not task.cancel()
            if not finished:
                raise TimeoutError(f"no result within {self.timeout:g} s")
            return task.result()

    def _check_worst(self, scores: list[Score]) -> None:
        if self.if_failed is None and any(score.failed for score in scores):
            if any(self.weight * ((score.value or 0) - self.worst) < 0 for score in scores):
                warnings.warn(
                    f"{self.name} failed and was given {self.worst:g}, which pays more than some "
                    "of its own values. Set if_failed to its worst.",
                    stacklevel=1,
                )
