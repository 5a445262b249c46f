"""What a reward is, and the one place where its failures become scores."""

from __future__ import annotations

import asyncio
import re
import traceback
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import islice
from typing import ClassVar, Literal, TypeAlias

from typing_extensions import Self

from markscheme.background import gather
from markscheme.settings import settings
from markscheme.types import Episode, OutageError, Score, SetupError

Level: TypeAlias = Literal["episode", "turn"]
Scores: TypeAlias = tuple[Score, ...]
"""One score for an episode reward, and one for each turn for a turn reward."""


@settings
class Reward:
    """One part of a rubric. A built-in overrides `score` or `score_turns`."""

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

    @classmethod
    def kind(cls) -> str:
        """The class's name in TOML."""
        return re.sub(r"(?<=.)(?=[A-Z])", "_", cls.__name__).lower()

    def default_name(self) -> str:
        return self.kind()

    @property
    def level(self) -> Level:
        return "episode" if type(self).score_turns is Reward.score_turns else "turn"

    @property
    def waits(self) -> bool:
        """Whether scoring really awaits something, and so needs an event loop."""
        return False

    @property
    def worst(self) -> float:
        """The value that pays least, which under a negative weight is the highest."""
        return self.bounds[self.weight < 0]

    def with_strict(self, strict: bool) -> Self:
        """This reward under a rubric's `strict`, unless it has a setting of its own."""
        return self

    def walk(self) -> Iterator[Reward]:
        """This reward and all those inside it."""
        yield self

    def score(self, episode: Episode) -> Score:
        raise NotImplementedError

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        raise NotImplementedError

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        """With `in_loop`, an event loop is running and must not be blocked."""
        if in_loop:
            return await asyncio.to_thread(list, map(self._guarded, episodes))
        return list(map(self._guarded, episodes))

    async def await_each(
        self, episodes: Sequence[Episode], score: Callable[[Episode, int], Awaitable[Score]]
    ) -> list[Scores]:
        """Await `score` for every episode, or for every turn by its index, all at once."""

        async def guarded(episode: Episode, index: int) -> Score:
            try:
                return await score(episode, index)
            except Exception as error:
                return self.failure(error)

        counts = [1 if self.level == "episode" else len(episode.turns) for episode in episodes]
        pairs = zip(episodes, counts, strict=True)
        scores = iter(await gather(guarded(e, n) for e, count in pairs for n in range(count)))
        return [tuple(islice(scores, count)) for count in counts]

    def _guarded(self, episode: Episode) -> Scores:
        try:
            return (
                (self.score(episode),) if self.level == "episode" else (*self.score_turns(episode),)
            )
        except Exception as error:
            return self.throughout(episode, self.failure(error))

    def failure(self, error: Exception) -> Score:
        """An outage abstains. The response may have caused anything else, so that must not pay."""
        if isinstance(error, SetupError):
            raise error
        if isinstance(error, OutageError):
            return Score(None, str(error))
        trace = "".join(traceback.format_exception(error))
        return Score(self.worst, f"{type(error).__name__}: {error}"[:300], failed=True, error=trace)

    def throughout(self, episode: Episode, score: Score) -> Scores:
        return (score,) * (1 if self.level == "episode" else len(episode.turns))
