"""A config's problems, environment and rubric, and the playing of one episode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

from markscheme.background import gather
from markscheme.checkers.calls.rows import offered_tools
from markscheme.parsers.replies import open_thought
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.rewards.calls import reads_calls
from markscheme.rewards.columns import IDS, STEP, asked_for
from markscheme.rewards.loading import load_rubric, rubric_from_table
from markscheme.rewards.tally import ENOUGH
from markscheme.rl.config import Config, Rows
from markscheme.rl.environments import Message, OneTurn, ToolLoop, begin, replies_to
from markscheme.scoring.reading.columns import (
    KNOWN_NAMES,
    Columns,
    find_columns,
    own_columns,
    with_extra_info,
)
from markscheme.scoring.reading.records import Row, get
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.rollouts import COLUMNS, write_rollout
from markscheme.scoring.scored import KEY, result_of
from markscheme.settings import import_object
from markscheme.tools.search import Search
from markscheme.tools.toolbox import Toolbox
from markscheme.types import Episode, Marks, OutageError, SetupError

Stop: TypeAlias = Literal["done", "max_tokens", "max_turns", "max_length", "outage"]


class Speaker(Protocol):
    """The model's side of one episode."""

    @property
    def thinking(self) -> bool: ...

    @property
    def sampled_ids(self) -> list[int] | None: ...

    async def speak(self, messages: list[Message]) -> tuple[Message | None, Stop]:
        """The next message, given all so far, and "done" unless a limit cut it short."""


@dataclass
class Rollout:
    episode: Episode
    stop: Stop
    speaker: Speaker | None
    marks: Marks
    strict: bool
    added: list[str]
    """The columns that are the loop's, and not the problem's."""
    kind: str = ""
    advantages: list[float] | None = None

    def as_row(self, **facts: Any) -> Row:
        """In the form that `score` and `report` read."""
        row, saved = write_rollout(self.episode, {"stop": self.stop, **facts})
        saved |= {"strict": self.strict, "added": self.added}
        result = result_of(self.marks, str(self.episode.group), detailed=True, kind=self.kind)
        if self.advantages:
            result["advantages"] = self.advantages
        return {**row, KEY: {**result, "columns": dict(COLUMNS), "episode": saved}}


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
        if settings.passages is not None:
            tools.append(Search(load_rows(settings.passages, folder), settings.search_results))
        self.loop = ToolLoop(
            settings, Toolbox(tools, settings.tool_timeout, settings.max_result_chars)
        )
        self.environment: Callable[[], Any] = self._object(settings.custom) or (lambda: self.loop)

    def _object(self, given: Any) -> Any:
        is_reference = isinstance(given, str) and (
            ":" in given or given == self.config.environment.custom
        )
        return import_object(given, self.config.folder) if is_reference else given

    def problems(self, source: Rows) -> list[Row]:
        """Each row, with its prompt under `prompt` and its gold under `gold`."""
        rows, data = load_rows(source, self.config.folder), self.config.data
        where = source if isinstance(source, str) else "the data"
        if not rows or not all(isinstance(row, dict) for row in rows):
            raise SetupError(f"{where} must hold at least one row, each with named columns")
        custom = self.config.environment.custom  # it may give the prompt, and set any column
        needs, by_row = [] if custom else ["prompt"], self.rubric.sorts_rows
        if self.rubric.needs_gold and not custom:
            needs.insert(0, "gold")
        try:
            given = Columns(gold=data.gold, prompt=data.prompt)
            columns, _ = find_columns(rows[:200], given, needs, by_row=by_row)
        except SetupError as error:
            raise SetupError(f"{where}: {str(error).replace('--', 'data.')}") from None
        problems = []
        for row in rows:
            own = columns
            if by_row:
                own, row = own_columns(row, columns), with_extra_info(row)
            problems.append({**row, "prompt": get(row, own.prompt), "gold": get(row, own.gold)})
        if "prompt" in needs and (
            empty := [n for n, p in enumerate(problems, 1) if not p["prompt"]]
        ):
            raise SetupError(f"{where}: row {empty[0]} has no prompt")
        if not custom:
            added = self._added(step=0, ids=[] if self.has_ids else None)
            self.rubric.check_columns(Episode((), columns=added | row) for row in problems)
            self.rubric.check_rows(
                (f"{where}: row {n}", self._unplayed(row)) for n, row in enumerate(problems, 1)
            )
        return problems

    def _added(self, step: int, ids: list[int] | None) -> Row:
        """The columns that the loop gives, where the row has none of the name."""
        added = asked_for(self.rubric.reads, {STEP: step, IDS: ids})
        if budget := self.config.environment.thinking_budget:
            added["budget"] = budget
        return added

    async def play_group(
        self, problem: Row, speakers: Sequence[Callable[[Any], Speaker]], group: str, step: int = 0
    ) -> list[Rollout]:
        """Groups run concurrently, so one is scored while others are still being sampled."""
        make = self._environment_for(problem)
        played = await gather(self._play(problem, make, own, group, step) for own in speakers)
        marked = await self.rubric.ascore_batch([episode for episode, *_ in played])
        self._check_set([episode for episode, stop, _ in played if stop in ("done", "max_turns")])
        strict = bool(self.rubric.strict)
        added = [name for name in (STEP, IDS) if name not in problem]
        return [
            Rollout(*own, marks, strict, added, self.rubric.row_kind(own[0]))
            for own, marks in zip(played, marked, strict=True)
        ]

    def _check_set(self, finished: list[Episode]) -> None:
        """A column that an environment has not set in so many whole episodes is a mistake."""
        self._finished += len(finished)
        if self._finished >= ENOUGH:
            self.rubric.check_columns(replace(own, interactive=False) for own in finished)

    def _environment_for(self, problem: Row) -> Callable[[], Any]:
        settings = self.config.environment
        rewards = () if settings.custom else self.rubric.used_for(self._unplayed(problem))
        if any(map(reads_calls, rewards)):
            tools = offered_tools(problem, problem["gold"])
            if tools or not self.loop.toolbox.functions:
                return partial(OneTurn, settings, tools)
        return self.environment

    def _unplayed(self, problem: Row) -> Episode:
        return self.rubric.read("", gold=problem["gold"], columns=problem)

    async def _play(
        self,
        problem: Row,
        make_environment: Callable[[], Any],
        make_speaker: Callable[[Any], Speaker],
        group: str,
        step: int,
    ) -> tuple[Episode, Stop, Speaker]:
        settings = self.config.environment
        environment, opening = await begin(make_environment, problem)
        if budget := settings.thinking_budget:
            stated = f"{opening[-1]['content']}\n\nThink for at most {budget} tokens."
            opening[-1] = {**opening[-1], "content": stated}
        speaker, messages = make_speaker(environment), list(opening)
        stop: Stop = "max_turns"
        left_out = ""
        try:
            for _ in range(settings.max_turns):
                message, ended = await speaker.speak(messages)
                messages += [message] if message else []
                acts = ended == "done" and not _only_thinks(speaker, message, environment)
                replies = await replies_to(environment, message) if acts else []
                messages += replies
                if not replies:
                    stop = ended
                    break
        except OutageError as error:
            stop, left_out = "outage", str(error) or "an outage"
        if stop != "done" and self.config.learning.truncated == "abstain":
            left_out = left_out or f"cut short by {stop}"
        ids = speaker.sampled_ids
        columns = self._added(step, ids) | problem | dict(getattr(environment, "columns", {}))
        episode = read_episode(
            messages[len(opening) :],
            prompt=opening,
            gold=columns["gold"],
            columns=columns,
            group=group,
            tokens=None if ids is None else len(ids),
            tool_format=getattr(environment, "tool_format", self.rubric.reading["tool_format"]),
            tools=getattr(environment, "tools", None) or (),
        )
        episode = replace(
            episode,
            thinking=episode.thinking or speaker.thinking,
            response=None,
            interactive=not isinstance(environment, ToolLoop),
            left_out=left_out,
        )
        return episode, stop, speaker


def _only_thinks(speaker: Speaker, message: Message | None, environment: Any) -> bool:
    """A call in thinking that the prompt opened, and that never closed, is only a draft."""
    if not (speaker.thinking and message and isinstance(environment, ToolLoop)):
        return False
    return open_thought(message.get("content") or "", thinking=True) is not None


def load_rows(source: Rows, folder: Path) -> list[Any]:
    if not isinstance(source, str):
        return source
    if (
        source.startswith("hf:")
        or not source.rpartition(":")[2].isidentifier()
        or ":" not in source
    ):
        name = source if source.startswith("hf:") else folder / Path(source).expanduser()
        return [row for found in find_sources([name]) for row in found.rows(KNOWN_NAMES)]
    found = import_object(source, folder)
    try:
        return list(found() if callable(found) else found)
    except Exception as error:
        raise SetupError(f"cannot get rows from {source}: {error!r}") from error
