"""A weighted list of rewards, and the scoring of episodes against it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from markscheme.background import compute, run_inline, wait_for
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.parsers.transcripts.formats import ToolTags
from markscheme.rewards.base import Level, Reward, Scores
from markscheme.rewards.columns import SCORES, missing, read_by, scored, unsupplied
from markscheme.rewards.episode_scores import EpisodeScores
from markscheme.rewards.function import Function
from markscheme.rewards.step_rewards import headline, with_steps
from markscheme.settings import check_known
from markscheme.types import Episode, Marks, Score, SetupError


class Rubric:
    """A weighted list of rewards, summed for the episode and for each turn.

    It is safe in threads, and pickles if its functions do.

    >>> rubric = Rubric(TextAnswer(), TagFormat(tags=["answer"], weight=0.5, only_if="answer"))
    >>> rubric.score("<answer>Lyon</answer>", gold="Lyon").reward
    1.5

    Args:
        rewards: Built-in rewards and plain functions, scored in this order.
        strict: Mark answers for training. With None, the trainer, the adapters, the server and
            the audit are strict, and all else is lenient.
        thinking, tool_format, trust_results: How responses are read; see `read_episode`.
    """

    def __init__(
        self,
        *rewards: Reward | Callable[..., Any],
        strict: bool | None = None,
        thinking: bool = False,
        tool_format: str | ToolTags = "auto",
        trust_results: bool = False,
    ) -> None:
        self.given = tuple(map(as_reward, rewards))
        self.rewards = tuple(reward.with_strict(bool(strict)) for reward in self.given)
        self.strict = strict
        self.reading: dict[str, Any] = {
            "thinking": thinking,
            "tool_format": tool_format,
            "trust_results": trust_results,
        }
        self._levels = _levels_by_name(self.rewards)
        every = list(self.walk())
        self.waits = any(reward.waits for reward in every)
        self.loads_model = any(reward.loads_model for reward in every)
        self.compares = any(reward.compares for reward in every)
        self.checks_answer = any(reward.checks_answer for reward in every)
        self.sorts_rows = any(reward.sorts_rows for reward in every)
        self._required = [own for reward in self.rewards for own in reward.required()]
        self.needs_gold = any("gold" in reward.columns for reward in self._required)
        self.models = {model for reward in every for model in reward.models}
        self.reads = {name for reward in self.rewards for name in _read_within(reward)}
        """Every column that a reward may read. Callers supply the costly ones only if asked."""
        self.read("")  # report a mistake in the reading options now

    def __repr__(self) -> str:
        options = (f"{key}={value!r}" for key, value in self.reading.items())
        return f"Rubric({', '.join([*map(repr, self.rewards), *options])})"

    def replace(self, *rewards: Reward | Callable[..., Any], **options: Any) -> Rubric:
        """A copy with other options, and with other rewards if any are given."""
        return Rubric(
            *(rewards or self.given), **{"strict": self.strict, **self.reading, **options}
        )

    def for_training(self) -> Rubric:
        """A strict copy, unless this rubric sets `strict` itself."""
        return self.replace(strict=True) if self.strict is None else self

    def walk(self) -> Iterator[Reward]:
        for reward in self.rewards:
            yield from reward.walk()

    def used_for(self, episode: Episode) -> Iterator[Reward]:
        """The innermost rewards that may score this episode."""
        for reward in self.rewards:
            yield from reward.used_for(episode)

    def row_kind(self, episode: Episode) -> str:
        """The row's kind, such as "math". Empty unless a reward routes rows by their kind."""
        if not self.sorts_rows:
            return ""
        return next(filter(None, (reward.row_kind(episode) for reward in self.rewards)), "")

    def check_setup(self) -> list[str]:
        """Raise `SetupError` if a reward cannot work on this machine. Return notes for the user."""
        return _setup_notes(self._required)

    def check_rows(self, rows: Iterable[tuple[str, Episode]]) -> list[str]:
        """`check_setup` for the rewards that these rows need, and `check_row` for each row.

        Each row comes with its place, for errors. They are read only if a reward depends on them.
        """
        checks_rows = any(type(reward).check_row is not Reward.check_row for reward in self.walk())
        if not checks_rows and not self.sorts_rows:
            return self.check_setup()
        used = {id(reward): reward for reward in self._required}
        for place, episode in rows:
            try:
                for reward in self.used_for(episode):
                    used[id(reward)] = reward
                    reward.check_row(episode)
            except SetupError as error:
                raise SetupError(f"{place}: {error}") from None
        return _setup_notes(used.values())

    def check_columns(self, episodes: Iterable[Episode]) -> None:
        """Raise if a reward needs a column that no row has had, here or in an earlier call.

        It stops reading `episodes` once every needed column has been seen.
        """
        self._check_columns(episodes)
        for reward in self.walk():
            if reward.supplied:
                reward.supplied.surveyed = True

    def _check_columns(self, episodes: Iterable[Episode]) -> None:
        waiting = [r for r in self.walk() if set(r.columns) - r.supplied - {"gold"}]
        if not waiting:
            return
        unmet: dict[tuple[int, str], tuple[Reward, Episode]] = {}
        for episode in episodes:
            for reward in waiting:
                reward.supplied.update(name for name in reward.columns if name in episode.columns)
            if not episode._interactive:  # else a later episode's environment may still set it
                for reward in self.used_for(episode):
                    for name in missing(reward.columns, episode):
                        unmet.setdefault((id(reward), name), (reward, episode))
            if all(set(reward.columns) <= {"gold", *reward.supplied} for reward in waiting):
                return
        for (_, name), (reward, episode) in unmet.items():
            if name not in reward.supplied:
                raise unsupplied(reward, name, episode)

    def read(self, response: Any, **details: Any) -> Episode:
        """`read_episode` with this rubric's options. Any other keyword is a column of the row."""
        if isinstance(response, Episode):
            if details:
                raise TypeError(f"an Episode has its own details, so drop {', '.join(details)}")
            return response
        own = {key: details.pop(key) for key in _EPISODE_DETAILS & details.keys()}
        if details:
            own["columns"] = {**own.get("columns", {}), **details}
        return read_episode(response, **{**self.reading, **own})

    def score(self, response: Any, **details: Any) -> Marks:
        """Score one response, given its `gold`, its `prompt` and any other columns."""
        return self.score_batch([self.read(response, **details)])[0]

    def score_group(self, responses: Iterable[Any], **details: Any) -> list[Marks]:
        """Score several responses to one problem."""
        return self.score_batch([self.read(response, **details) for response in responses])

    def score_batch(self, episodes: Iterable[Episode]) -> list[Marks]:
        """Score episodes from any number of problems. It works inside a running event loop."""
        work = self.marks(self._checked(episodes), in_loop=self.waits)
        return wait_for(work) if self.waits else run_inline(work)

    async def ascore(self, response: Any, **details: Any) -> Marks:
        return (await self.ascore_batch([self.read(response, **details)]))[0]

    async def ascore_group(self, responses: Iterable[Any], **details: Any) -> list[Marks]:
        return await self.ascore_batch([self.read(response, **details) for response in responses])

    async def ascore_batch(self, episodes: Iterable[Episode]) -> list[Marks]:
        if self.waits:
            return await self.marks(self._checked(episodes), in_loop=True)
        return await compute(partial(self.score_batch, episodes))

    def _checked(self, given: Iterable[Episode]) -> list[Episode]:
        episodes = list(map(self.read, given))
        if self.reads - {"gold"}:
            self._check_columns(episode for episode in episodes if not episode.error)
        return episodes

    async def marks(self, episodes: Sequence[Episode], in_loop: bool) -> list[Marks]:
        """`own_marks` plus the environments' step rewards. An episode with an error skips it."""
        finished = [episode for episode in episodes if not episode.error]
        if len(finished) < len(episodes):
            finished = [replace(episode, _sifted=True) for episode in finished]
        results = iter(await self.own_marks(finished, in_loop) if finished else ())
        all_marks = []
        for episode in episodes:
            if episode.error:
                own = self._stand_in(episode, headline(episode.error), failed=not episode._left_out)
            else:
                own = next(results)
            all_marks.append(with_steps(own, episode))
        return all_marks

    def _stand_in(self, episode: Episode, reason: str, failed: bool, error: str = "") -> Marks:
        """Marks for an episode that was not scored: every part has `failed`, or else abstains."""
        record = EpisodeScores(episode, self.rewards, self._levels)
        for reward in self.rewards:
            score = Score(reward.worst if failed else None, reason, failed, error=error)
            record.scores[reward.name] = reward.throughout(episode, score)
            if isinstance(reward, Function):
                reward._check_worst([score])
        if self.checks_answer:
            record.give_verdict()
        return record.marks()

    async def own_marks(self, episodes: Sequence[Episode], in_loop: bool) -> list[Marks]:
        """Run the rewards in order, each on the whole batch."""
        records = [EpisodeScores(episode, self.rewards, self._levels) for episode in episodes]
        for reward in self.rewards:
            shown = episodes
            if SCORES in self.reads and SCORES in _read_within(reward):
                shown = [record.with_scores() for record in records]
            if reward.only_if or reward.scale_by:
                results = await _gated_scores(reward, shown, records, in_loop)
            else:
                results = await scored(reward, shown, in_loop)
            for record, scores in zip(records, results, strict=True):
                record.scores[reward.name] = scores
        if self.checks_answer:
            for record in records:
                record.give_verdict()
        return [record.marks() for record in records]


async def _gated_scores(
    reward: Reward, episodes: Sequence[Episode], records: list[EpisodeScores], in_loop: bool
) -> list[Scores]:
    """Score a reward that has `only_if` or `scale_by`. It skips episodes whose gate is all shut."""
    gates = [record.gates(reward) for record in records]
    opened = [episode for episode, gate in zip(episodes, gates, strict=True) if None in gate]
    if reward.only_if and any(own.compares for own in reward.walk()):
        opened = [replace(episode, _sifted=True) for episode in opened]
    results = iter(await scored(reward, opened, in_loop))
    all_scores = []
    for gate, record in zip(gates, records, strict=True):
        own = next(results) if None in gate else gate
        scores = tuple(filter(None, (shut or score for shut, score in zip(gate, own, strict=True))))
        record.unscaled[reward.name] = scores
        all_scores.append(tuple(record.scaled(score, reward.scale_by) for score in scores))
    return all_scores


def _setup_notes(rewards: Iterable[Reward]) -> list[str]:
    return list(dict.fromkeys(filter(None, (reward.check_setup() for reward in rewards))))


def _read_within(reward: Reward) -> set[str]:
    """The columns read by the reward and by those inside it."""
    return {name for own in reward.walk() for name in read_by(own)}


_EPISODE_DETAILS = {"prompt", "gold", "columns", "group", "tokens", "tool_spans"}
_EPISODE_DETAILS |= {"thinking", "tool_format", "trust_results"}


def as_reward(given: object) -> Reward:
    if isinstance(given, Reward):
        _check_subclass(given)
        return given
    if isinstance(given, type) and issubclass(given, Reward):
        raise SetupError(f"{given.__name__} is a class; write {given.__name__}()")
    if not callable(given):
        raise SetupError(f"a rubric takes rewards and functions, not {given!r:.60}")
    return Function(given)


def _check_subclass(reward: Reward) -> None:
    """Report the usual mistakes in a user's subclass of `Reward`."""
    kind = type(reward)
    if not reward.name:  # its own `__init__` has not called ours
        Reward.__post_init__(reward)
    if isinstance(reward.columns, str) or isinstance(reward.optional_columns, str):
        raise SetupError(f'{kind.__name__}: columns are a tuple of names, such as ("tests",)')
    for setting in ("weight", "only_if", "scale_by"):
        # A plain class attribute is no field's default, so the inherited `__init__` ignores it.
        on_class = getattr(kind, setting)
        is_ignored = getattr(reward, setting) == getattr(Reward, setting) != on_class
        if is_ignored and kind.__dataclass_fields__[setting].default != on_class:
            raise SetupError(f"{kind.__name__}.{setting} has no effect; pass {setting}= to it")
    ways = ("score", "score_turns", "score_all")
    if all(getattr(kind, way) is getattr(Reward, way) for way in ways):
        raise SetupError(f"{kind.__name__} must define score(episode) or score_turns(episode)")


def _levels_by_name(rewards: Sequence[Reward]) -> dict[str, Level]:
    """Also checks that names are unique, and that `only_if` and `scale_by` name earlier rewards."""
    if not rewards:
        raise SetupError("a rubric needs at least one reward")
    levels: dict[str, Level] = {}
    for reward in rewards:
        if reward.name in levels:
            raise SetupError(f"two rewards are called {reward.name!r}; give one another name")
        if reward.only_if:
            check_known(reward.only_if, levels, f"{reward.name}: only_if finds no earlier reward")
        if reward.scale_by:
            earlier = [name for name, level in levels.items() if level != "turn"]
            complaint = f'{reward.name}: scale_by (or "" for none) finds no earlier episode reward'
            check_known(reward.scale_by, earlier, complaint)
        levels[reward.name] = reward.level
    return levels
