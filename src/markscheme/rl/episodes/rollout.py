"""The loop of one episode: the model acts, the environment replies, and a `Turn` records both."""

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
from markscheme.rewards.step_rewards import headline
from markscheme.rl.env import Message, Step
from markscheme.rl.episodes.instance import EnvError, Instance
from markscheme.rl.episodes.offer import Offer, with_ids
from markscheme.scoring.reading.records import Row
from markscheme.scoring.rollouts import COLUMNS, write_rollout
from markscheme.scoring.scored import KEY, result_of
from markscheme.types import Episode, Marks, OutageError, Turn

Stop: TypeAlias = Literal["done", "max_tokens", "max_turns", "max_length", "outage", "error"]

_MAX_CALLS = 8


class Agent(Protocol):
    """The model's side of one episode: a `Recorder`, a `HostedAgent`, or the audit's script."""

    @property
    def thinking(self) -> bool:
        """Whether the chat template opened a thinking block for the latest turn."""

    @property
    def span(self) -> tuple[int, int] | None:
        """The start and end of the latest turn in the episode's token ids."""

    @property
    def sampled_ids(self) -> list[int] | None: ...

    @property
    def call_format(self) -> ToolFormat | None:
        """How to parse tool calls from its text. None if an API has parsed them for us."""

    async def generate(self, messages: list[Message]) -> tuple[Message | None, Stop]:
        """The next message and its stop reason. The message is None if the context is full."""


@dataclass
class Rollout:
    """A scored episode."""

    episode: Episode
    stop: Stop
    agent: Agent | None
    marks: Marks
    strict: bool
    added: list[str]
    """The names of the columns that did not come from the problem."""
    kind: str = ""
    advantages: list[float] | None = None

    def as_row(self, **facts: Any) -> Row:
        """The row to save, which `score` and `report` read."""
        row, saved = write_rollout(self.episode, {"stop": self.stop, **facts})
        saved |= {"strict": self.strict, "added": self.added}
        result = result_of(self.marks, str(self.episode.group), detailed=True, kind=self.kind)
        if self.advantages:
            result["advantages"] = self.advantages
        return {**row, KEY: {**result, "columns": dict(COLUMNS), "episode": saved}}


class EpisodeLoop:
    """Runs one episode.

    Args:
        tool_format: How to parse calls from the model's text if we offer it no tools.
    """

    def __init__(self, instance: Instance, tool_format: str | ToolFormat) -> None:
        self.instance, self.settings, self._format = instance, instance.settings, tool_format
        self.agent: Agent | None = None
        self.stop: Stop = "max_turns"
        self._start, self._thinking = Episode(()), False
        self._messages: list[Message] = []
        self._turns: list[Turn] = []
        self._error, self._columns = "", dict[str, Any]()

    async def run(self, problem: Row, make_agent: Callable[[Offer], Agent]) -> None:
        try:
            await self._open(problem)
            self.agent = make_agent(self.instance.offer)
            for _ in range(self.settings.max_turns):
                if not await self._take_turn(self.agent):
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
        """Read this only after `run`, since it is cached."""
        return self.agent.sampled_ids if self.agent else None

    def episode(self, added: Row, problem: Row, group: str) -> Episode:
        columns = added | problem | self._columns
        return replace(
            self._start,
            turns=self._final_turns(),
            gold=columns["gold"],
            columns=columns,
            group=group,
            thinking=self._thinking,
            tokens=None if self.sampled_ids is None else len(self.sampled_ids),
            response=None,
            _interactive=self.settings.custom is not None,
            _left_out=headline(self._error) if self.stop == "outage" else "",
            error=self._error,
        )

    def _fail(self, error: OutageError | EnvError) -> None:
        """Keep the first failure. Once the model has acted, it is blamed for any exception."""
        if not self._error:
            self.stop = "error" if isinstance(error, EnvError) and self._turns else "outage"
            self._error = str(error).strip() or "an outage"
            if self._turns:
                self._amend(stop=self.stop)

    def _final_turns(self) -> tuple[Turn, ...]:
        """The turns, with `if_failed` charged for an unfinished one and for each one not taken.

        Otherwise a policy could avoid an environment's penalties by failing early.
        """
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
        self._start = read_episode([], prompt=self._messages, tools=self.instance.offer.tools or ())
        self._thinking = self._start.thinking
        self._format = getattr(self.instance.env, "tool_format", self._format)
        if self.instance.has_tools:
            self._format = self.instance.offer.tags or "none"

    async def _take_turn(self, agent: Agent) -> bool:
        """Run one turn, and say whether the episode goes on."""
        message, stop = await agent.generate(self._messages)
        thinking = agent.thinking or (self._start.thinking and not self._turns)
        if message is None:
            self.stop = stop
            return False
        self._turns.append(Turn("", "", stop=stop, span=agent.span))
        replies: list[Message] = []
        done = False
        if self.instance.offer.tools or self.instance.has_tools:
            self._parse_turn([message], agent.call_format or self._format, thinking)
            if agent.call_format:
                message = self._with_calls(message)
            if stop == "done":
                replies, done = await self._act(message, thinking)
        else:
            try:
                if stop == "done":
                    replies, done = await self._step(message, thinking)
            finally:  # only the reply may show that the text held a call
                self._parse_turn([message, *replies], self._format, thinking)
        self._messages += [message, *replies]
        if done or not replies:
            self.stop = stop
            return False
        return True

    def _parse_turn(
        self, messages: list[Message], tool_format: str | ToolFormat, thinking: bool
    ) -> None:
        """Fill in the latest turn's text and calls."""
        found, turn, self._thinking = read_turn(messages, tool_format, thinking)
        latest = self._turns[-1]
        self._turns[-1] = replace(turn, reward=latest.reward, stop=latest.stop, span=latest.span)
        if self._format == "auto" and found and turn.calls:
            self._format = found

    def _with_calls(self, message: Message) -> Message:
        """The message as an API would give it: the calls have ids, and are out of the text."""
        turn = self._turns[-1]
        calls = with_ids(turn.calls, len(self._turns))
        self._amend(calls=calls)
        made = [chat_call(call, call.id) for call in calls]
        return {**message, "content": turn.reply, "tool_calls": made} if made else message

    async def _act(self, message: Message, thinking: bool) -> tuple[list[Message], bool]:
        """Run the turn's calls in order. Gives the replies, and whether one ended the episode."""
        calls = list(self._turns[-1].calls)
        if not self.instance.can_run(tuple(calls)):
            replies, done = await self._step(message, thinking)
            self._turns[-1] = answered(self._turns[-1], replies)
            return replies, done
        done = False
        for number, call in enumerate(calls):
            if number < _MAX_CALLS:
                calls[number], step = await self.instance.run(call)
                done = self._apply_step(step)
            else:
                calls[number] = with_result(call, f"Error: at most {_MAX_CALLS} calls a turn", True)
            self._amend(calls=tuple(calls))
            if calls[number].failed and self.instance.if_failed < 0:
                self._apply_step(Step(reward=self.instance.if_failed))
            if done:
                break
        return self.instance.offer.results(calls), done

    async def _step(self, message: Message, thinking: bool) -> tuple[list[Message], bool]:
        if self.instance.is_user_env:  # drop the thinking, as a hosted model's API does
            message = {**message, "content": spoken(message.get("content") or "", thinking)}
        replies, step = await self.instance.step(message)
        return replies, self._apply_step(step)

    def _apply_step(self, step: Step | None) -> bool:
        """Add the step's reward to the latest turn's, and say whether it ends the episode."""
        if step is None:
            return False
        if step.reward < self.instance.if_failed:
            lower = f"{step.reward:g} is below if_failed, so failing pays better. Lower if_failed"
            self.instance.warn("a step paid less than a failure would", lower)
        self._amend(reward=(self._turns[-1].reward or 0.0) + float(step.reward))
        return bool(step.done)

    def _amend(self, **facts: Any) -> None:
        self._turns[-1] = replace(self._turns[-1], **facts)
