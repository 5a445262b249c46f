"""What a reward is, what it needs, and the one place where its failures become scores."""

from __future__ import annotations

import inspect
import math
import re
import traceback
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

from markscheme.background import checkpoint, compute, gather, workers_wanted
from markscheme.settings import settings
from markscheme.types import Episode, OutageError, Score, SetupError, Verdict

if TYPE_CHECKING:
    from markscheme.judges.model import Model

Level: TypeAlias = Literal["episode", "turn", "both"]
Scores: TypeAlias = tuple[Score, ...]
"""By the reward's level: one for the episode, one for each turn, or the first and then those."""

FAILURES = (Exception, SystemExit)
"""A reward that runs the model's code may well meet a `sys.exit()`."""
NOT_SCORED = Score(0.0, "this row's reward is of another level")


class Supplied(set[str]):
    """Columns that some row has had."""

    surveyed = False
    """All of a run's rows were looked at first. A worker that gets only some must be told."""


@settings
class Reward:
    """One part of a rubric. A subclass overrides `score`, or `score_turns` to score each turn.

    It says what it needs by overriding `columns`, `optional_columns`, `checks_answer`,
    `gold_is_aliases` and `bounds`, for which plain class attributes will do:

        class Passes(Reward):
            columns = ("tests",)
            checks_answer = True

            def score(self, episode):
                return run(episode.reply, episode.columns["tests"])
    """

    name: str = ""
    """What the part is logged as. By default, the kind of reward."""
    weight: float = 1.0
    """0 makes it a metric: it is logged, and neither pays nor abstains."""
    only_if: str = ""
    """The name of an earlier part. Unless that passed, this one is 0 and is not run."""
    scale_by: str = ""
    """The name of an earlier episode part, whose value multiplies this one's."""

    bounds: ClassVar[tuple[float, float]] = (0.0, 1.0)

    def __post_init__(self) -> None:
        if not self.name:
            object.__setattr__(self, "name", self.default_name())

    def __getstate__(self) -> dict[str, Any]:
        """Without what it has cached, which may not pickle, and would change its hash with use."""
        state = {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
        if "supplied" in vars(self) and self.supplied.surveyed:
            state["supplied"] = self.supplied
        return state

    @classmethod
    def kind(cls) -> str:
        """The class's name in TOML."""
        return re.sub(r"(?<=.)(?=[A-Z])", "_", cls.__name__).lower()

    def default_name(self) -> str:
        return type(self).name or self.kind()

    # What it needs.

    @property
    def columns(self) -> tuple[str, ...]:
        """Those without which no run starts. "gold" stands for whichever column holds the gold."""
        return ()

    @property
    def optional_columns(self) -> tuple[str, ...]:
        """Those that it reads where a row has them."""
        return ()

    @cached_property
    def supplied(self) -> Supplied:
        """Those of its columns that some row has had. A later row that lacks one abstains."""
        return Supplied()

    @property
    def checks_answer(self) -> bool:
        """Whether passing it means that the answer is right, which is what accuracy counts."""
        return False

    @property
    def gold_is_aliases(self) -> bool:
        """Whether a gold that is a list holds alternatives, and not the parts of one answer."""
        return False

    @property
    def compares(self) -> bool:
        """Whether it needs all the episodes of a problem at once."""
        return False

    @property
    def models(self) -> tuple[Model, ...]:
        """The chat models that it asks."""
        return ()

    @property
    def loads_model(self) -> bool:
        """Whether it runs a model in this process, which more processes would each load again."""
        return False

    @property
    def waits(self) -> bool:
        """Whether scoring really awaits something, and so needs an event loop."""
        return inspect.iscoroutinefunction(self.score)

    @property
    def level(self) -> Level:
        return "episode" if type(self).score_turns is Reward.score_turns else "turn"

    @property
    def worst(self) -> float:
        """The value that pays least, which under a negative weight is the highest."""
        lowest, highest = self.bounds
        return highest if self.weight < 0 else lowest

    def check_setup(self) -> str:
        """Raise `SetupError` if it cannot work here. What it returns is told to the user."""
        return ""

    def check_row(self, episode: Episode) -> None:
        """Raise `SetupError` if a problem like this one should stop a run before it starts."""

    # What it is made of.

    def walk(self) -> Iterator[Reward]:
        """This reward and all those inside it."""
        yield self

    def required(self) -> Iterator[Reward]:
        """The same, without those that are there only in case a row calls for them."""
        return self.walk()

    @property
    def sorts_rows(self) -> bool:
        return False

    def row_kind(self, episode: Episode) -> str:
        """What it takes the row for, such as "math" or "code", if it sorts rows."""
        return ""

    def used_for(self, episode: Episode) -> Iterator[Reward]:
        """The innermost rewards that may score this episode."""
        yield self

    def with_strict(self, strict: bool) -> Reward:
        """This reward under a rubric's `strict`, unless it has a setting of its own."""
        return self

    def backed_up(self, back: Callable[[Reward], Reward]) -> Reward:
        """This reward, with `back` applied to the rules in it that may leave an answer open."""
        return self

    def with_probabilities(self) -> Reward:
        """This reward, with each judge in it giving its probability in place of a verdict."""
        return self

    # Scoring.

    def score(self, episode: Episode) -> Any:
        """Whatever a function may return. It may be async."""
        raise NotImplementedError

    def score_turns(self, episode: Episode) -> Iterator[Any]:
        """The same, for each turn."""
        raise NotImplementedError

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        """With `in_loop`, an event loop is running and must not be blocked."""
        if self.waits:
            return await self.await_each(episodes, lambda episode, _: self.score(episode))
        if in_loop:
            return await compute(lambda: list(map(self._guarded, episodes)))
        return list(map(self._guarded, episodes))

    async def _score_on_cores(
        self, episodes: Sequence[Episode], at_once: int | None = None
    ) -> list[Scores]:
        """For a `score` that waits on another process. By default, one episode for each core."""
        at_once = at_once or workers_wanted()
        return await self.await_each(
            episodes, lambda episode, _: compute(partial(self.score, episode), at_once)
        )

    async def await_each(
        self, episodes: Sequence[Episode], score: Callable[[Episode, int], Awaitable[Any]]
    ) -> list[Scores]:
        """Await `score` for every episode, or for every turn by its index, all at once."""

        async def guarded(episode: Episode, index: int) -> Score:
            try:
                return as_score(await score(episode, index))
            except FAILURES as error:
                return self.failure(error)

        counts = list(map(self.score_count, episodes))
        pairs = zip(episodes, counts, strict=True)
        scores = iter(await gather(guarded(e, n) for e, count in pairs for n in range(count)))
        return [tuple(islice(scores, count)) for count in counts]

    async def order_flips(self, episodes: Sequence[Episode]) -> list[bool]:
        """For a judge of pairs, whether it changes its mind on each when the two trade places."""
        return []

    def _guarded(self, episode: Episode) -> Scores:
        checkpoint()
        try:
            if self.level == "episode":
                return (as_score(self.score(episode)),)
            scores = tuple(map(as_score, self.score_turns(episode)))
            if len(scores) != len(episode.turns):
                raise ValueError(f"{len(scores)} scores for {len(episode.turns)} turns")
            return scores if self.level == "turn" else (as_score(self.score(episode)), *scores)
        except FAILURES as error:
            return self.throughout(episode, self.failure(error))

    def failure(self, error: BaseException) -> Score:
        """An outage abstains. The response may have caused anything else, so that must not pay."""
        if isinstance(error, SetupError):
            raise error
        if isinstance(error, OutageError):
            return Score(None, str(error))
        trace = "".join(traceback.format_exception(error))
        return Score(self.worst, f"{type(error).__name__}: {error}"[:300], failed=True, error=trace)

    def score_count(self, episode: Episode) -> int:
        turns = len(episode.turns)
        return {"episode": 1, "turn": turns, "both": 1 + turns}[self.level]

    def throughout(self, episode: Episode, score: Score) -> Scores:
        return (score,) * self.score_count(episode)


def as_score(result: Any) -> Score:
    """From a Score, a Verdict, a number, a bool, None, or a dict of parts with a `score`."""
    if isinstance(result, Score):
        if result.value is None or (type(result.value) is float and math.isfinite(result.value)):
            return result
        _check_number(result.value)
        return replace(result, value=float(result.value))
    if isinstance(result, Verdict):
        return Score(result.reward, result.reason, verdict=result)
    if isinstance(result, Mapping):
        return _with_parts(result)
    _check_number(result)
    return Score(None if result is None else float(result), f"returned {result}")


def _check_number(value: Any) -> None:
    if value is not None and (isinstance(value, str) or not math.isfinite(value)):
        raise ValueError(f"it returned {value!r:.40}, which is not a finite number")


def _with_parts(result: Mapping[Any, Any]) -> Score:
    """Numbers are parts, and anything else is said in the reason."""
    if "score" not in result:
        raise ValueError(f'it returned a dict with no "score": {list(result)!r:.200}')
    score, parts, notes = as_score(result["score"]), {}, []
    for name, value in result.items():
        if name != "score":
            try:
                _check_number(value)
                parts[str(name)] = float(value)
            except (TypeError, ValueError):
                notes.append(f"{name}: {value!s:.200}")
    return replace(score, reason="; ".join([score.reason, *notes]), parts=parts)
