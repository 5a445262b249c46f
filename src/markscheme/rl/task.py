"""A config's rubric, tools and environment, which together turn a problem into a scored group."""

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
from markscheme.rewards.columns import ENV, IDS, STEP, asked_for
from markscheme.rewards.expected_calls import reads_calls
from markscheme.rewards.loading import load_rubric, rubric_from_table
from markscheme.rewards.tally import ENOUGH, Watch
from markscheme.rl.config import Config, Rows
from markscheme.rl.env import Env, tool_names
from markscheme.rl.episodes.instance import Instance, class_of
from markscheme.rl.episodes.offer import Offer
from markscheme.rl.episodes.rollout import Agent, EpisodeLoop, Rollout
from markscheme.rl.problems import empty_episode, load_problems, load_rows
from markscheme.scoring.reading.records import Row
from markscheme.settings import import_object
from markscheme.tools.mcp.server import from_folder, needs_folder
from markscheme.tools.search import Search
from markscheme.tools.toolbox import Toolbox
from markscheme.types import Episode


class Task:
    """`has_ids` is false for a hosted model, whose token ids we do not see."""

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
        self._live_slots, self._acquire_lock = Slots(settings.max_live), Slots(1)
        self._watch = Watch(logging.getLogger("markscheme.rl").warning)

    def _object(self, given: Any) -> Any:
        """Import what a string names, unless it names a built-in tool such as "calculator"."""
        if isinstance(given, str) and (":" in given or given == self.config.environment.custom):
            return import_object(given, self.config.folder)
        return given

    def problems(self, source: Rows) -> list[Row]:
        added = self._loop_columns(step=0, ids=[] if self.has_ids else None, env=Env())
        return load_problems(source, self.config, self.rubric, added)

    @cached_property
    def transcripts(self) -> list[Any]:
        """The rows to warm up on."""
        warm_up = self.config.warm_up
        return load_rows(warm_up.data, self.config.folder) if warm_up else []

    def check_tools(self) -> None:
        """Connect to the MCP servers now, so that a broken one shows before a model is loaded."""
        self.offer  # noqa: B018

    @cached_property
    def offer(self) -> Offer:
        """The tools that are known before any episode."""
        settings, kind = self.config.environment, class_of(self.make_env)
        links = [link for link in self.toolbox.links if not needs_folder(link.server)]
        toolbox = Toolbox([*self.toolbox.tools.values(), *links]).for_episode()
        if kind:
            for name in tool_names(kind):  # only their schemas are needed, so no __init__ is run
                toolbox.add(getattr(object.__new__(kind), name))
        try:
            wait_for(toolbox.connect())
        finally:
            wait_for(toolbox.close())
        return Offer(settings, toolbox.schemas, settings.tool_format == "tags")

    async def run_group(
        self,
        problem: Row,
        agents: Sequence[Callable[[Offer], Agent]],
        group: str,
        step: int = 0,
    ) -> list[Rollout]:
        """Run one episode with each agent, score them together, and close their environments.

        Groups run concurrently, so one is scored while others are still being sampled.
        """
        async with self._slots_for(len(agents)):
            loops = self._loops(problem, len(agents))
            instances = [loop.instance for loop in loops]
            self._live.update(instances)
            try:
                pairs = zip(loops, agents, strict=True)
                await gather(loop.run(problem, make_agent) for loop, make_agent in pairs)
                return await self._scored(loops, problem, group, step)
            finally:
                await self._close(instances)

    def close(self) -> None:
        """Close the shared tools, and wait for any environments that Ctrl-C left open."""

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
    async def _slots_for(self, size: int) -> AsyncIterator[None]:
        """Keep to `max_live`. A group is scored together, so it takes all its slots at once."""
        settings = self.config.environment
        async with AsyncExitStack() as held:
            if settings.custom or any(server.per_episode for server in settings.mcp):
                async with self._acquire_lock.one():  # two groups with half each would deadlock
                    for _ in range(min(size, settings.max_live)):
                        await held.enter_async_context(self._live_slots.one())
            yield

    def _loops(self, problem: Row, count: int) -> list[EpisodeLoop]:
        settings, expected = self.config.environment, self._expected_functions(problem)
        toolbox, tool_format = self.toolbox, "none"
        if expected is not None:
            toolbox, tool_format = Toolbox(()), "auto"
        elif settings.custom:
            tool_format = self.rubric.reading["tool_format"]
        instance = partial(Instance, self.make_env, settings, toolbox, expected, self._watch.note)
        return [EpisodeLoop(instance(), tool_format) for _ in range(count)]

    def _expected_functions(self, problem: Row) -> list[dict[str, Any]] | None:
        """The functions to offer if the row is scored on which calls are made, as BFCL's are."""
        if self.config.environment.custom:
            return None
        if not any(map(reads_calls, self.rubric.used_for(empty_episode(problem, self.rubric)))):
            return None
        functions = offered_tools(problem, problem["gold"])
        if not functions and (self.toolbox.tools or self.toolbox.links):
            return None
        return functions

    async def _scored(
        self, loops: list[EpisodeLoop], problem: Row, group: str, step: int
    ) -> list[Rollout]:
        episodes = [self._episode(loop, problem, group, step) for loop in loops]
        marked = await self.rubric.ascore_batch(episodes)
        pairs = zip(episodes, loops, strict=True)
        self._check_columns([own for own, loop in pairs if loop.stop in ("done", "max_turns")])
        strict = bool(self.rubric.strict)
        rollouts = []
        for loop, episode, marks in zip(loops, episodes, marked, strict=True):
            if episode.error:
                self._watch.note(f"an episode ended in an {loop.stop}", episode.error)
            columns = dict(episode.columns)
            if ENV in columns and columns[ENV] is loop.instance.env:  # it cannot be saved
                del columns[ENV]
            kind, saved = self.rubric.row_kind(episode), replace(episode, columns=columns)
            added = _added_names(problem, columns)
            rollouts.append(Rollout(saved, loop.stop, loop.agent, marks, strict, added, kind))
        return rollouts

    def _episode(self, loop: EpisodeLoop, problem: Row, group: str, step: int) -> Episode:
        added = self._loop_columns(step, loop.sampled_ids, loop.instance.env)
        episode = loop.episode(added, problem, group)
        if loop.stop.startswith("max_") and self.config.learning.truncated == "abstain":
            return replace(episode, _left_out=f"cut short by {loop.stop}")
        return episode

    def _loop_columns(self, step: int, ids: list[int] | None, env: Any) -> Row:
        """The columns that we give the rewards. A row's own column of the same name wins."""
        added = asked_for(self.rubric.reads, {STEP: step, IDS: ids, ENV: env})
        if budget := self.config.environment.thinking_budget:
            added["budget"] = budget
        return added

    def _check_columns(self, finished: list[Episode]) -> None:
        """Stop the run if a reward reads a column that many whole episodes have never set."""
        self._finished += len(finished)
        if self._finished >= ENOUGH:
            self.rubric.check_columns(replace(own, _interactive=False) for own in finished)


def _added_names(problem: Row, columns: Row) -> list[str]:
    """The columns that came from the loop or the environment, and not from the problem."""
    added = [name for name in dict.fromkeys((STEP, IDS, *columns)) if name not in problem]
    if problem.get("gold") is None and columns["gold"] is not None:
        added.append("gold")
    return added
