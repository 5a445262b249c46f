"""One episode: the model speaks, the environment answers, and each turn is built as it happens."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol, TypeAlias

from markscheme.parsers.replies import spoken
from markscheme.parsers.transcripts.calls import with_result
from markscheme.parsers.transcripts.conversation import chat_call
from markscheme.parsers.transcripts.episode import answered, read_episode, read_turn
from markscheme.parsers.transcripts.formats import ToolFormat
from markscheme.rewards.steps import headline
from markscheme.rl.env import Message, Step
from markscheme.rl.instance import EnvError, Instance
from markscheme.rl.offer import with_ids
from markscheme.scoring.reading.records import Row
from markscheme.scoring.rollouts import COLUMNS, write_rollout
from markscheme.scoring.scored import KEY, result_of
from markscheme.types import Episode, Marks, OutageError, Turn

Stop: TypeAlias = Literal["done", "max_tokens", "max_turns", "max_length", "outage", "error"]

_MAX_CALLS = 8


class Offered(Protocol):
    """What a speaker is told of its episode."""

    tools: list[Any] | None
    stop: list[str]


class Speaker(Protocol):
    """The model's side of one episode."""

    @property
    def thinking(self) -> bool:
        """The template opened a thinking block for the latest turn."""

    @property
    def span(self) -> tuple[int, int] | None:
        """Where the latest turn stands among the tokens."""

    @property
    def sampled_ids(self) -> list[int] | None: ...

    @property
    def call_format(self) -> ToolFormat | None:
        """How its text calls the tools that it was offered, unless a server reads that for us."""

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


class Play:
    """
    Args:
        tool_format: How the model's text is read for calls where it is offered no tools.
    """

    def __init__(self, instance: Instance, tool_format: str | ToolFormat) -> None:
        self.instance, self.settings, self._format = instance, instance.settings, tool_format
        self.speaker: Speaker | None = None
        self.stop: Stop = "max_turns"
        self._start, self._thinking = Episode(()), False
        self._messages: list[Message] = []
        self._turns: list[Turn] = []
        self._error, self._columns = "", dict[str, Any]()

    async def run(self, problem: Row, make_speaker: Callable[[Offered], Speaker]) -> None:
        try:
            await self._open(problem)
            self.speaker = make_speaker(self.instance)
            for _ in range(self.settings.max_turns):
                if not await self._take_turn(self.speaker):
                    break
        except (OutageError, EnvError) as error:
            if not self._messages:  # it never opened, so the record gets the row's own prompt
                self._start = read_episode([], prompt=problem.get("prompt"))
            self._fail(error)
        try:
            self._columns = await self.instance.columns()
        except (OutageError, EnvError) as error:
            self._fail(error)

    @cached_property
    def sampled_ids(self) -> list[int] | None:
        """Once it has been run."""
        return self.speaker.sampled_ids if self.speaker else None

    def episode(self, added: Row, problem: Row, group: str) -> Episode:
        columns = added | problem | self._columns
        return replace(
            self._start,
            turns=self._paid_turns(),
            gold=columns["gold"],
            columns=columns,
            group=group,
            thinking=self._thinking,
            tokens=None if self.sampled_ids is None else len(self.sampled_ids),
            response=None,
            interactive=self.settings.custom is not None,
            left_out=headline(self._error) if self.stop == "outage" else "",
            error=self._error,
        )

    def _fail(self, error: OutageError | EnvError) -> None:
        """The model may have caused whatever the environment raises once it has acted."""
        if not self._error:
            self.stop = "error" if isinstance(error, EnvError) and self._turns else "outage"
            self._error = str(error).strip() or "an outage"
            if self._turns:
                self._amend(stop=self.stop)

    def _paid_turns(self) -> tuple[Turn, ...]:
        """Failing must not be a way around what the environment would have charged."""
        has_paid = any(turn.reward is not None for turn in self._turns)
        may_pay = self.settings.custom is not None and hasattr(self.instance.env, "if_failed")
        if not (self._turns and (has_paid or may_pay)):
            return tuple(self._turns)
        least = self.instance.if_failed
        rewards = [turn.reward or 0.0 for turn in self._turns]
        if self._turns[-1].stop != "done":
            rewards[-1] = min(rewards[-1], 0.0) + least
        if self.stop != "done":
            rewards[-1] += min(least, 0.0) * (self.settings.max_turns - len(self._turns))
        return tuple(replace(t, reward=r) for t, r in zip(self._turns, rewards, strict=True))

    async def _open(self, problem: Row) -> None:
        self._messages = await self.instance.open(problem)
        if budget := self.settings.thinking_budget:
            stated = f"{self._messages[-1]['content']}\n\nThink for at most {budget} tokens."
            self._messages[-1] = {**self._messages[-1], "content": stated}
        self._start = read_episode([], prompt=self._messages, tools=self.instance.tools or ())
        self._thinking = self._start.thinking
        self._format = getattr(self.instance.env, "tool_format", self._format)
        if self.instance.has_tools:
            self._format = self.instance.offer.tags or "none"

    async def _take_turn(self, speaker: Speaker) -> bool:
        """Whether the episode goes on."""
        message, stop = await speaker.speak(self._messages)
        thinking = speaker.thinking or (self._start.thinking and not self._turns)
        if message is None:
            self.stop = stop
            return False
        self._turns.append(Turn("", "", stop=stop, span=speaker.span))
        replies: list[Message] = []
        if self.instance.tools or self.instance.has_tools:
            self._read([message], speaker.call_format or self._format, thinking)
            message = self._with_calls(message) if speaker.call_format else message
            if stop == "done":
                replies, done = await self._act(message, thinking)
        else:
            try:
                if stop == "done":
                    replies, done = await self._step(message, thinking)
            finally:  # only the reply may show that the text held a call
                self._read([message, *replies], self._format, thinking)
        self._messages += [message, *replies]
        if not replies or done:
            self.stop = stop
        return bool(replies) and not done

    def _read(self, messages: list[Message], tool_format: str | ToolFormat, thinking: bool) -> None:
        found, turn, self._thinking = read_turn(messages, tool_format, thinking)
        self._turns[-1] = _like(turn, self._turns[-1])
        if self._format == "auto" and found and turn.calls:
            self._format = found

    def _with_calls(self, message: Message) -> Message:
        """As a server would give it: the calls have ids, and stand apart from the text."""
        turn = self._turns[-1]
        calls = with_ids(turn.calls, len(self._turns))
        self._amend(calls=calls)
        made = [chat_call(call, call.id) for call in calls]
        return {**message, "content": turn.reply, "tool_calls": made} if made else message

    async def _act(self, message: Message, thinking: bool) -> tuple[list[Message], bool]:
        calls = list(self._turns[-1].calls)
        if not self.instance.runs(tuple(calls)):
            replies, done = await self._step(message, thinking)
            self._turns[-1] = answered(self._turns[-1], replies)
            return replies, done
        done = False
        for number, call in enumerate(calls):
            if number < _MAX_CALLS:
                calls[number], step = await self.instance.run(call)
                done = self._credit(step)
            else:
                calls[number] = with_result(call, f"Error: at most {_MAX_CALLS} calls a turn", True)
            self._amend(calls=tuple(calls))
            if calls[number].failed and self.instance.if_failed < 0:
                self._credit(Step(reward=self.instance.if_failed))
            if done:
                break
        return self.instance.offer.results(calls), done

    async def _step(self, message: Message, thinking: bool) -> tuple[list[Message], bool]:
        if self.instance.is_own_env:  # it hears the same from our sampler as from a hosted model
            message = {**message, "content": spoken(message.get("content") or "", thinking)}
        replies, step = await self.instance.step(message)
        return replies, self._credit(step)

    def _credit(self, step: Step | None) -> bool:
        """Add its reward to the turn's, and say whether it ends the episode."""
        if step is None:
            return False
        if step.reward < self.instance.if_failed:
            lower = f"{step.reward:g} is below if_failed, so failing pays better. Lower if_failed"
            self.instance.warn("a step paid less than a failure would", lower)
        self._amend(reward=(self._turns[-1].reward or 0.0) + float(step.reward))
        return bool(step.done)

    def _amend(self, **facts: Any) -> None:
        self._turns[-1] = replace(self._turns[-1], **facts)


def _like(read: Turn, played: Turn) -> Turn:
    return replace(read, reward=played.reward, stop=played.stop, span=played.span)
