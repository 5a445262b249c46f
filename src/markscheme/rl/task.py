"""A config's rubric, tools and environment: it plays a group, scores it, and closes it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from markscheme.background import Slots, gather, wait_for
from markscheme.checkers.calls.rows import offered_tools
from markscheme.rewards.calls import reads_calls
from markscheme.rewards.columns import ENV, IDS, STEP, asked_for
from markscheme.rewards.loading import load_rubric, rubric_from_table
from markscheme.rewards.tally import ENOUGH, Watch
from markscheme.rl.config import Config, Rows
from markscheme.rl.env import Env, tool_names
from markscheme.rl.instance import Instance, class_of
from markscheme.rl.offer import Offer
from markscheme.rl.problems import load_problems, load_rows, unplayed
from markscheme.rl.rollout import Offered, Play, Rollout, Speaker
from markscheme.scoring.reading.records import Row
from markscheme.settings import import_object
from markscheme.tools.mcp.server import from_folder, needs_folder
from markscheme.tools.search import Search
from markscheme.tools.toolbox import Toolbox
from markscheme.types import Episode


class Task:
    def __init__(self, config: Config, has_ids: bool = True) -> None:
        self.has_ids, self._finished = has_ids, 0
        self.config, settings, folder = config, config.environment, config.folder
        if isinstance(config.rubric, dict):
            self.rubric = rubric_from_table(config.rubric, "rubric", folder).for_training()
        else:
            self.rubric = load_rubric(config.rubric, folder).for_training()
        self.rubric.check_setup()
        tools = [self._object(tool) for tool in settings.tools]
        self.passages: list[Any] = []
        if settings.passages is not None:
            self.passages = load_rows(settings.passages, folder)
            tools.append(Search(self.passages, settings.search_results))
        tools += [from_folder(server, folder) for server in settings.mcp]
        self.toolbox = Toolbox(tools, settings.tool_timeout, settings.max_result_chars)
        self.make_env: Callable[[], Any] = self._object(settings.custom) or Env
        self._live: set[Instance] = set()
        self._door, self._places = Slots(1), Slots(settings.max_live)
        self._watch = Watch(logging.getLogger("markscheme.rl").warning)

    def _object(self, given: Any) -> Any:
        is_reference = isinstance(given, str) and (
            ":" in given or given == self.config.environment.custom
        )
        return import_object(given, self.config.folder) if is_reference else given

    def problems(self, source: Rows) -> list[Row]:
        added = self._added(step=0, ids=[] if self.has_ids else None, env=Env())
        return load_problems(source, self.config, self.rubric, added)

    @cached_property
    def transcripts(self) -> list[Any]:
        """The rows to warm up on."""
        warm_up = self.config.warm_up
        return load_rows(warm_up.data, self.config.folder) if warm_up else []

    def check_tools(self) -> None:
        """A server that cannot start should show before a model is loaded."""
        self.offer  # noqa: B018

    @cached_property
    def offer(self) -> Offer:
        """The tools that are known before any episode."""
        settings, kind = self.config.environment, class_of(self.make_env)
        links = [link for link in self.toolbox.links if not needs_folder(link.server)]
        toolbox = Toolbox([*self.toolbox.tools.values(), *links]).lent()
        for name in tool_names(kind) if kind else ():
            toolbox.add(getattr(object.__new__(kind), name))  # type: ignore[arg-type]
        try:
            wait_for(toolbox.connect())
        finally:
            wait_for(toolbox.close())
        return Offer(settings, toolbox.schemas, settings.tool_format == "tags")

    async def play_group(
        self,
        problem: Row,
        speakers: Sequence[Callable[[Offered], Speaker]],
        group: str,
        step: int = 0,
    ) -> list[Rollout]:
        """Groups run concurrently, so one is scored while others are still being sampled."""
        async with self._room_for(len(speakers)):
            plays = self._plays(problem, len(speakers))
            instances = [play.instance for play in plays]
            self._live.update(instances)
            try:
                await gather(p.run(problem, make) for p, make in zip(plays, speakers, strict=True))
                return await self._scored(plays, problem, group, step)
            finally:
                await self._close(instances)

    def close(self) -> None:
        """After Ctrl-C, this is where the live environments get the time to close."""

        async def close_all() -> None:
            await self._close(list(self._live))
            await self.toolbox.close()

        wait_for(close_all())

    async def _close(self, instances: list[Instance]) -> None:
        closings = (asyncio.shield(instance.close()) for instance in instances)
        for error in filter(None, await asyncio.gather(*closings, return_exceptions=True)):
            self._watch.note("an environment did not close", str(error))
        self._live.difference_update(instances)

    @asynccontextmanager
    async def _room_for(self, size: int) -> AsyncIterator[None]:
        """A group is scored together, so it takes all its places at once, however large it is."""
        settings = self.config.environment
        async with AsyncExitStack() as held:
            if settings.custom or any(server.per_episode for server in settings.mcp):
                async with self._door.one():  # or two groups might each wait for the other's
                    for _ in range(min(size, settings.max_live)):
                        await held.enter_async_context(self._places.one())
            yield

    def _plays(self, problem: Row, count: int) -> list[Play]:
        settings, expected = self.config.environment, self._expected_functions(problem)
        toolbox, tool_format = self.toolbox, "none"
        if expected is not None:
            toolbox, tool_format = Toolbox(()), "auto"
        elif settings.custom:
            tool_format = self.rubric.reading["tool_format"]
        instance = partial(Instance, self.make_env, settings, toolbox, expected, self._watch.note)
        return [Play(instance(), tool_format) for _ in range(count)]

    def _expected_functions(self, problem: Row) -> list[dict[str, Any]] | None:
        """Those of a row that is scored on the calls of one turn."""
        if self.config.environment.custom:
            return None
        if not any(map(reads_calls, self.rubric.used_for(unplayed(problem, self.rubric)))):
            return None
        functions = offered_tools(problem, problem["gold"])
        return functions if functions or not (self.toolbox.tools or self.toolbox.links) else None

    async def _scored(
        self, plays: list[Play], problem: Row, group: str, step: int
    ) -> list[Rollout]:
        episodes = [self._episode(play, problem, group, step) for play in plays]
        marked = await self.rubric.ascore_batch(episodes)
        pairs = zip(episodes, plays, strict=True)
        self._check_set([episode for episode, play in pairs if play.stop in ("done", "max_turns")])
        strict = bool(self.rubric.strict)
        rollouts = []
        for play, episode, marks in zip(plays, episodes, marked, strict=True):
            if episode.error:
                self._watch.note(f"an episode ended in an {play.stop}", episode.error)
            kept = {
                k: v for k, v in episode.columns.items() if k != ENV or v is not play.instance.env
            }
            kind, saved = self.rubric.row_kind(episode), replace(episode, columns=kept)
            added = _not_of(problem, kept)
            rollouts.append(Rollout(saved, play.stop, play.speaker, marks, strict, added, kind))
        return rollouts

    def _episode(self, play: Play, problem: Row, group: str, step: int) -> Episode:
        episode = play.episode(
            self._added(step, play.sampled_ids, play.instance.env), problem, group
        )
        if play.stop.startswith("max_") and self.config.learning.truncated == "abstain":
            return replace(episode, left_out=f"cut short by {play.stop}")
        return episode

    def _added(self, step: int, ids: list[int] | None, env: Any) -> Row:
        """The columns that the loop gives, where the row has none of the name."""
        added = asked_for(self.rubric.reads, {STEP: step, IDS: ids, ENV: env})
        if budget := self.config.environment.thinking_budget:
            added["budget"] = budget
        return added

    def _check_set(self, finished: list[Episode]) -> None:
        """A column that an environment has not set in so many whole episodes is a mistake."""
        self._finished += len(finished)
        if self._finished >= ENOUGH:
            self.rubric.check_columns(replace(own, interactive=False) for own in finished)


def _not_of(problem: Row, columns: Row) -> list[str]:
    """The names that the loop or the environment gave a value, where the problem had none."""
    added = [name for name in dict.fromkeys((STEP, IDS, *columns)) if name not in problem]
    if problem.get("gold") is None and columns["gold"] is not None:
        added.append("gold")
    return added
