"""The base class of rewards, and how what they return or raise becomes a `Score`."""

from __future__ import annotations

import inspect
import math
import re
import traceback
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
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
"""One reward's scores for one episode. By the reward's level, that is one score for the episode,
one for each turn, or the episode's followed by the turns'."""

FAILURES = (Exception, SystemExit)
"""What is caught from a reward. One that runs the model's code may well meet a `sys.exit()`."""
NOT_SCORED = Score(0.0, "this row's reward is of another level")
"""Fills the gaps where a router mixes turn and episode rewards."""


class Supplied(set[str]):
    """The columns of a reward that at least one row has had."""

    surveyed = False
    """They were found by looking at all of a run's rows. They are then pickled with the reward,
    since a worker process sees only some of the rows."""


@settings
class Reward:
    """One part of a rubric. Subclass it and define `score`, or `score_turns` to score each turn.

    A subclass may say what it needs in `columns`, `optional_columns`, `checks_answer`,
    `gold_is_aliases` and `bounds`. Plain class attributes will do:

        class Passes(Reward):
            columns = ("tests",)
            checks_answer = True

            def score(self, episode):
                return run(episode.reply, episode.columns["tests"])

    Args:
        name: What the part is logged as. By default "answer" or the kind of reward.
        weight: Multiplies its value. 0 makes it a metric, which neither pays nor abstains.
        only_if: An earlier part's name. Unless that passed, this one is 0 and is not run.
        scale_by: The name of an earlier episode part, whose value multiplies this one's.
    """

    name: str = ""
    weight: float = 1.0
    only_if: str = ""
    scale_by: str = ""

    bounds: ClassVar[tuple[float, float]] = (0.0, 1.0)
    """Its lowest and highest value."""

    def __post_init__(self) -> None:
        if taken := _RESERVED & {own.name for own in fields(self)}:
            raise SetupError(f"Reward itself uses the name {min(taken)!r}; rename that field")
        if not self.name:
            object.__setattr__(self, "name", self.default_name())

    def __getstate__(self) -> dict[str, Any]:
        """Leave out cached properties, which may not pickle and would change the hash with use."""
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
        """The columns that it needs. "gold" stands for whichever column holds the gold."""
        return ()

    @property
    def optional_columns(self) -> tuple[str, ...]:
        """The columns that it reads where a row has them."""
        return ()

    @cached_property
    def supplied(self) -> Supplied:
        """A row that lacks one of these abstains. Any other missing column stops the run."""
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
        """Raise `SetupError` if it cannot work on this machine. Return a note to show, or ""."""
        return ""

    def check_row(self, episode: Episode) -> None:
        """Raise `SetupError` if a problem like this one should stop a run before it starts."""

    # What it is made of.

    def walk(self) -> Iterator[Reward]:
        """This reward and all those inside it."""
        yield self

    def required(self) -> Iterator[Reward]:
        """Like `walk`, without the members that are set up only if a row calls for them."""
        return self.walk()

    @property
    def sorts_rows(self) -> bool:
        """Whether it routes each row by its kind, as `ByKind` does."""
        return False

    def row_kind(self, episode: Episode) -> str:
        """The row's kind, such as "math" or "code". Empty unless it `sorts_rows`."""
        return ""

    def used_for(self, episode: Episode) -> Iterator[Reward]:
        """The innermost rewards that may score this episode."""
        yield self

    def with_strict(self, strict: bool) -> Reward:
        """This reward under a rubric's `strict`, unless it has a setting of its own."""
        return self

    def backed_up(self, back: Callable[[Reward], Reward]) -> Reward:
        """A copy in which `back` has wrapped each rule-based answer reward, to add a judge."""
        return self

    def with_probabilities(self) -> Reward:
        """This reward, with each judge in it giving its probability in place of a verdict."""
        return self

    # Scoring.

    def score(self, episode: Episode) -> Any:
        """Return a number, bool, `Verdict`, `Score`, dict with a "score", or None to abstain.

        It may be async.
        """
        raise NotImplementedError

    def score_turns(self, episode: Episode) -> Iterator[Any]:
        """Yield one result for each turn, of any type that `score` may return."""
        raise NotImplementedError

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        """Score a batch. With `in_loop`, an event loop is running and must not be blocked."""
        if self.waits:
            return await self.await_each(episodes, lambda episode, _: self.score(episode))
        if in_loop:
            return await compute(lambda: list(map(self._guarded, episodes)))
        return list(map(self._guarded, episodes))

    async def _score_on_cores(
        self, episodes: Sequence[Episode], at_once: int | None = None
    ) -> list[Scores]:
        """Run a `score` that waits on another process in threads, by default one for each core."""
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
        scores = iter(
            await gather(
                guarded(episode, index)
                for episode, count in zip(episodes, counts, strict=True)
                for index in range(count)
            )
        )
        return [tuple(islice(scores, count)) for count in counts]

    async def order_flips(self, episodes: Sequence[Episode]) -> list[bool]:
        """For a pairwise judge: for each pair, whether swapping the two changes the winner."""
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
        """The score for an exception. An outage abstains, and any other gets the worst value.

        The response may have caused it, and the policy must not gain by that.
        """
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
        """The same score in each place that this reward fills for the episode."""
        return (score,) * self.score_count(episode)


_DECLARED = ("columns", "optional_columns", "checks_answer", "gold_is_aliases", "bounds")
_RESERVED = vars(Reward).keys() - {*_DECLARED, *(own.name for own in fields(Reward))}
"""What a subclass's fields may not be called, since the rubric relies on these members."""


def as_score(result: Any) -> Score:
    """Convert whatever a reward may return to a `Score`."""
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
    """Of a dict's other entries, numbers become parts and the rest goes in the reason."""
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
