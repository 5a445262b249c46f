"""A config's problems, environment and rubric, and the playing of one episode."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

from markscheme.background import gather
from markscheme.parsers.replies import open_thought
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.rewards.loading import load_rubric, rubric_from_table
from markscheme.rl.config import Config, Rows
from markscheme.rl.environments import Message, ToolLoop, begin, replies_to
from markscheme.scoring.reading.columns import KNOWN_NAMES, USUAL, Columns, find_columns
from markscheme.scoring.reading.records import Row, get
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.scored import KEY, result_of
from markscheme.settings import import_object
from markscheme.tools.search import Search
from markscheme.tools.toolbox import Toolbox
from markscheme.types import Episode, Marks, OutageError, SetupError, ToolCall, Turn

Stop: TypeAlias = Literal["done", "max_tokens", "max_turns", "max_length", "outage"]

_RESPONSE_NAMES = " ".join(USUAL["response"]).split()


class Speaker(Protocol):
    """The model's side of one episode."""

    @property
    def thinking(self) -> bool: ...

    @property
    def tokens(self) -> int | None: ...

    async def speak(self, messages: list[Message]) -> tuple[Message | None, Stop]:
        """The next message, given all so far, and "done" unless a limit cut it short."""


@dataclass
class Rollout:
    episode: Episode
    stop: Stop
    speaker: Speaker | None
    marks: Marks
    outage: str = ""
    advantages: list[float] | None = None

    def as_row(self) -> Row:
        """In the form that `score` and `report` read."""
        episode = self.episode
        result = result_of(self.marks, str(episode.group), detailed=True)
        result["columns"] = {"response": "messages", "gold": "gold", "prompt": "prompt"}
        result |= {"advantages": self.advantages} if self.advantages else {}
        messages = [message for turn in episode.turns for message in _messages(turn)]
        own = {"prompt": episode.prompt, "gold": episode.gold, "group": episode.group}
        own |= {"messages": messages, "stop": self.stop, "tokens": episode.tokens}
        return {
            **{k: v for k, v in episode.columns.items() if k not in _RESPONSE_NAMES},
            **own,
            KEY: result,
        }


def chat_call(call: ToolCall) -> Message:
    """A malformed call has its problem for arguments, so that it is read back as malformed."""
    arguments = call.problem or json.dumps(call.arguments)
    return {"type": "function", "function": {"name": call.name, "arguments": arguments}}


def _messages(turn: Turn) -> list[Message]:
    calls = list(map(chat_call, turn.calls))
    said: Message = {"role": "assistant", "content": turn.reply} | (
        {"tool_calls": calls} if calls else {}
    )
    results = [{"role": "tool", "content": c.result} for c in turn.calls if c.result is not None]
    return [said, *results, *[{"role": "user", "content": turn.feedback}] * bool(turn.feedback)]


class Task:
    def __init__(self, config: Config) -> None:
        self.config, settings, folder = config, config.environment, config.folder
        if isinstance(config.rubric, dict):
            self.rubric = rubric_from_table(config.rubric, "rubric", folder).for_training()
        else:
            self.rubric = load_rubric(config.rubric, folder).for_training()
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
        needs = ["gold"] if self.rubric.needs_gold else []
        needs += [] if self.config.environment.custom else ["prompt"]
        try:
            columns, _ = find_columns(
                rows[:200], Columns(gold=data.gold, prompt=data.prompt), needs
            )
        except SetupError as error:
            raise SetupError(f"{where}: {str(error).replace('--', 'data.')}") from None
        problems = [
            {**row, "prompt": get(row, columns.prompt), "gold": get(row, columns.gold)}
            for row in rows
        ]
        if "prompt" in needs and (
            empty := [n for n, p in enumerate(problems, 1) if not p["prompt"]]
        ):
            raise SetupError(f"{where}: row {empty[0]} has no prompt")
        return problems

    async def play_group(
        self, problem: Row, speakers: Sequence[Callable[[Any], Speaker]], group: str
    ) -> list[Rollout]:
        """Groups run concurrently, so one is scored while others are still being sampled."""
        played = await gather(self._play(problem, speaker, group) for speaker in speakers)
        marked = await self.rubric.ascore_batch([episode for episode, *_ in played])
        left_out, rollouts = self.config.learning.truncated == "abstain", []
        for (episode, stop, speaker, outage), marks in zip(played, marked, strict=True):
            if stop == "outage" or (left_out and stop != "done"):
                marks = replace(marks, outcome=None)
            rollouts.append(Rollout(episode, stop, speaker, marks, outage))
        return rollouts

    async def _play(
        self, problem: Row, make_speaker: Callable[[Any], Speaker], group: str
    ) -> tuple[Episode, Stop, Speaker, str]:
        settings = self.config.environment
        environment, opening = await begin(self.environment, problem)
        if budget := settings.thinking_budget:
            stated = f"{opening[-1]['content']}\n\nThink for at most {budget} tokens."
            opening[-1] = {**opening[-1], "content": stated}
        speaker, messages = make_speaker(environment), list(opening)
        stop: Stop = "max_turns"
        outage = ""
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
            stop, outage = "outage", str(error)
        columns = {
            **({"budget": budget} if budget else {}),
            **problem,
            **getattr(environment, "columns", {}),
        }
        episode = read_episode(
            messages[len(opening) :],
            prompt=opening,
            gold=columns["gold"],
            columns=columns,
            group=group,
            tokens=speaker.tokens,
            tool_format=getattr(environment, "tool_format", self.rubric.reading["tool_format"]),
        )
        return (
            replace(episode, thinking=episode.thinking or speaker.thinking),
            stop,
            speaker,
            outage,
        )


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
