"""Any plain function as a reward."""

from __future__ import annotations

import asyncio
import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field, replace
from functools import cached_property, partial
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from pydantic import Field

from markscheme.background import (
    Slots,
    checkpoint,
    compute,
    done_within,
    each_of,
    in_thread,
    on_main,
    reaches_main,
    wait_for,
)
from markscheme.rewards.base import FAILURES, Level, Reward, Scores, Supplied, as_score
from markscheme.rewards.columns import ENV, SCORES
from markscheme.rewards.function_signals import uses_signals
from markscheme.rewards.function_signatures import Arguments, Signature, TrlSignature, signature_of
from markscheme.rewards.groups import in_sets
from markscheme.settings import settings
from markscheme.tools.lane import lane_of
from markscheme.types import Episode, OutageError, Score, SetupError

_ASYNC_AT_ONCE = 64
_SUPPLIED: WeakKeyDictionary[Callable[..., Any], Supplied] = WeakKeyDictionary()


@settings
class Function(Reward):
    """Any function, sync or async, as a reward. A rubric wraps a bare function in this itself.

    Arguments are given by name. The function may ask for `response`, `prompt`, `gold`, `episode`,
    `scores`, `step` and any column of the row. One that asks for `turn` (and perhaps `index`) is
    called for each turn. It returns a number, a bool, a Verdict, a Score, a dict of parts with a
    `score`, or None to abstain. Functions written for TRL (`completions`) and verl (`solution_str`)
    are called as they are there.

    >>> Rubric(Function(lambda response: len(response) < 9, weight=0.5)).score("Short.").reward
    0.5
    """

    function: Callable[..., Any] = field(kw_only=False)
    if_failed: float | None = None
    """Its value when it raises. Set this if 0 (or 1, under a negative weight) is not its worst."""
    timeout: Annotated[float, Field(gt=0)] | None = None
    """Seconds for each call, not counting its time in the queue. One that overruns has failed."""
    concurrency: Annotated[int, Field(gt=0)] | None = field(default=None, repr=False)
    """Calls at once. By default 64 for an async function, and one at a time for a sync one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.signature  # noqa: B018  reject a signature that cannot be served now, not later

    def default_name(self) -> str:
        inner = getattr(self.function, "func", self.function)
        return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")

    @cached_property
    def signature(self) -> Signature:
        return signature_of(self.function)

    @cached_property
    def supplied(self) -> Supplied:
        """Kept with the function, since a rubric is often built around it anew for each row."""
        try:
            return _SUPPLIED.setdefault(self.function, Supplied())
        except TypeError:  # it cannot be hashed
            return Supplied()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.signature.columns

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return self.signature.optional_columns

    @property
    def checks_answer(self) -> bool:
        pays_for_gold = self.signature.asks_for_gold and self.weight >= 0
        return self.level == "episode" and (pays_for_gold or self.name == "answer")

    @property
    def level(self) -> Level:
        return "turn" if self.signature.by_turn else "episode"

    @property
    def waits(self) -> bool:
        return self._is_async or bool(self.timeout or self.concurrency)

    @property
    def worst(self) -> float:
        return super().worst if self.if_failed is None else self.if_failed

    @cached_property
    def _is_async(self) -> bool:
        """True also for an async function under a sync decorator."""
        return _is_coroutine_function(self.function) or _is_coroutine_function(
            inspect.unwrap(self.function)
        )

    @cached_property
    def _uses_signals(self) -> bool:
        return uses_signals(self.function)

    @cached_property
    def _slots(self) -> Slots:
        return Slots(self.concurrency or (_ASYNC_AT_ONCE if self._is_async else 1))

    @cached_property
    def _seen(self) -> set[str]:
        """Which of "a failure" and "a worse value" it has given so far."""
        return set()

    def score(self, episode: Episode) -> Any:
        return self._call_directly(self.signature.arguments(episode, 0))

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        for index in range(len(episode.turns)):
            try:
                yield as_score(self._call_directly(self.signature.arguments(episode, index)))
            except FAILURES as error:
                yield self.failure(error)

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        if isinstance(signature := self.signature, TrlSignature):
            results = await in_sets(
                episodes,
                signature.batch_key,
                lambda _, batch: self._score_trl_batch(signature, batch, in_loop),
                in_loop,
            )
        elif self.waits:
            results = await self.await_each(
                episodes, lambda episode, n: self._call_with_limits(signature.arguments(episode, n))
            )
        else:
            results = await super().score_all(episodes, in_loop)
        self._check_worst(score for scores in results for score in scores)
        if signature.pass_mark is None:
            return results
        return [
            (replace(score, pass_mark=score.pass_mark or signature.pass_mark),)
            for (score,) in results
        ]

    async def _score_trl_batch(
        self, signature: TrlSignature, episodes: Sequence[Episode], in_loop: bool
    ) -> list[Scores]:
        """When a call fails, each episode is tried alone, so that one cannot sink the others."""

        async def call(arguments: Arguments) -> Any:
            if self.waits:
                return await self._call_with_limits(arguments)
            directly = partial(self._call_directly, arguments)
            return await compute(directly) if in_loop else directly()

        try:
            try:
                values = await call(signature.batch(episodes))
            except TypeError as error:
                if "string indices" not in str(error):  # from `completion[0]["content"]`
                    raise
                values = await call(signature.batch(episodes, as_chat=True))
            if len(values) != len(episodes):
                raise ValueError(f"it returned {len(values)} values for {len(episodes)} episodes")
            return [(as_score(value),) for value in values]
        except FAILURES as error:
            is_down = isinstance(error, OutageError) and SCORES not in self.optional_columns
            if len(episodes) == 1 or is_down or isinstance(error, SetupError):
                return [(self.failure(error),)] * len(episodes)
        alone = (self._score_trl_batch(signature, [episode], in_loop) for episode in episodes)
        return [scores for (scores,) in await each_of(alone, self.waits)]

    def _call_directly(self, arguments: Arguments) -> Any:
        checkpoint()
        if self._uses_signals:
            if not reaches_main():
                self._warn_of_signals()
            return on_main(partial(self.function, **arguments))
        # An environment's objects, such as a SQLite connection, may work only in its own thread.
        if lane := lane_of(arguments.get(ENV)):
            return wait_for(lane.call(partial(self.function, **arguments), None))
        return self.function(**arguments)

    async def _call_with_limits(self, arguments: Arguments) -> Any:
        async with self._slots.one():
            call = partial(self.function, **arguments)
            if not self._uses_signals and (lane := lane_of(arguments.get(ENV))):
                task = asyncio.create_task(lane.call(call, None))
            else:
                task = asyncio.create_task(self._call_async(call))
            if not await done_within(task, self.timeout):
                raise TimeoutError(f"no result within {self.timeout:g} s")
            if task.cancelled():  # not by us, so it must not cancel the whole batch
                raise RuntimeError("something that it awaited was cancelled")
            return task.result()

    async def _call_async(self, call: Callable[[], Any]) -> Any:
        if self._uses_signals:
            self._warn_of_signals()
        try:
            result = call() if _is_coroutine_function(self.function) else await in_thread(call)
            return await result if inspect.isawaitable(result) else result
        except SystemExit as error:  # in a task, it would end the loop
            raise RuntimeError(repr(error)) from error

    def _warn_of_signals(self) -> None:
        warnings.warn(
            f"{self.name} may run off the main thread, where signals and math-verify's time limits "
            "raise. If it catches that, its values are wrong. Import parse and verify from "
            "markscheme.integrations.math_verify, which works in any thread.",
            stacklevel=1,
        )

    def _check_worst(self, scores: Iterable[Score]) -> None:
        """Warn if failing pays more than a real value does, which a policy could exploit."""
        if self.if_failed is not None:
            return
        for score in scores:
            if score.failed:
                self._seen.add("a failure")
            elif score.value is not None and self.weight * (score.value - self.worst) < 0:
                self._seen.add("a worse value")
        if len(self._seen) == 2:
            warnings.warn(
                f"{self.name} failed and was given {self.worst:g}, which pays more than some of "
                "its own values. Set if_failed to its worst.",
                stacklevel=1,
            )


def _is_coroutine_function(function: Callable[..., Any]) -> bool:
    """True also for an object with an async `__call__`, and for a `partial` of one."""
    inner = getattr(function, "func", function)
    return any(map(inspect.iscoroutinefunction, (function, type(inner).__call__)))
