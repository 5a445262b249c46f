"""The token ids of one episode. Ids are only ever appended, so training sees what sampling saw."""

from __future__ import annotations

import random
from typing import Any

from markscheme.parsers.families import FAMILIES, THINKING
from markscheme.parsers.replies import left_open, open_thought
from markscheme.parsers.transcripts.conversation import chat_call
from markscheme.rl.config import Environment
from markscheme.rl.environments import Message
from markscheme.rl.samplers.base import STOP_WINDOW, Request, Sample, Sampler
from markscheme.rl.task import Stop
from markscheme.rl.template import Template

UNTRAINED = -1
_FORCED = {pair.opener: pair.forced for pair in THINKING if pair.forced}
_NEXT_PART = [token for family in FAMILIES for token in family.continues]


class Recorder:
    def __init__(
        self, template: Template, sampler: Sampler, limits: Environment, seed: str, environment: Any
    ) -> None:
        self.template, self.sampler, self.limits = template, sampler, limits
        self.tools = getattr(environment, "tools", None)
        self.stop = tuple(getattr(environment, "stop", ()))
        self.ids: list[int] = []
        self.turns: list[int] = []
        """For each token, the turn in which the model sampled it, or UNTRAINED."""
        self.logprobs: list[float] = []
        self.opener = ""
        self._seeds = random.Random(seed)
        self._turn = self._heard = 0

    @property
    def thinking(self) -> bool:
        """The template opened a thinking block for the latest turn."""
        return bool(self.opener)

    @property
    def sampled_ids(self) -> list[int]:
        return [self.ids[place] for place in self.trained_places()]

    def trained_places(self) -> list[int]:
        return [place for place, turn in enumerate(self.turns) if turn != UNTRAINED]

    def hear(self, messages: list[Message]) -> None:
        """Append the messages that came since the model last spoke, and open its next turn."""
        if self.ids:
            text = self.template.join(
                messages[self._heard :], self.ids[-1] in self.template.stop_ids
            )
        else:
            text = self.template.opening(messages, self.tools)
        self.append(self.template.encode(text), UNTRAINED)
        self.opener = left_open(text)
        self._heard = len(messages) + 1

    def append(self, ids: list[int], turn: int, logprobs: list[float] | None = None) -> None:
        self.ids += ids
        self.turns += [turn] * len(ids)
        self.logprobs += logprobs or [0.0] * len(ids)

    async def speak(self, messages: list[Message]) -> tuple[Message | None, Stop]:
        self.hear(messages)
        start = len(self.ids)
        end = min(start + self.limits.max_tokens, self.limits.max_length)
        if end <= start:
            return None, "max_length"
        finished = False
        if budget := self.limits.thinking_budget:
            finished = await self._sample(start, min(start + budget, end))
            so_far = self.opener + self.template.decode(self.ids[start:])
            closer = self.template.encode(_forced_closer(so_far))
            if closer and not finished and len(self.ids) + len(closer) < end:
                self.append(closer, UNTRAINED)
        if not finished and len(self.ids) < end:
            finished = await self._sample(start, end)
        self._turn += 1
        limit: Stop = "max_length" if end == self.limits.max_length else "max_tokens"
        return self._message(self.ids[start:]), "done" if finished else limit

    async def _sample(self, start: int, end: int) -> bool:
        seed = self._seeds.getrandbits(31)
        sample = await self.sampler.sample(
            Request(tuple(self.ids), end - len(self.ids), self.stop, seed)
        )
        sample = self._until_stop(self.ids[start:][-STOP_WINDOW:], sample)
        self.append(sample.ids, self._turn, sample.logprobs)
        return sample.finished

    def _until_stop(self, before: list[int], sample: Sample) -> Sample:
        """A sampler misses a stop string that began in the turn's previous request."""
        if before and self.stop:
            for n in range(1, min(len(sample.ids), STOP_WINDOW) + 1):
                text = self.template.decode(before + sample.ids[:n])
                if any(string in text for string in self.stop):
                    return Sample(sample.ids[:n], sample.logprobs[:n], True)
        return sample

    def _message(self, ids: list[int]) -> Message:
        text = self.template.decode(ids[:-1] if ids[-1] in self.template.stop_ids else ids)
        said, calls = self.template.calls_in(text) if self.tools else (text, [])
        made = [chat_call(c, f"{self._turn:04}{n:05}") for n, c in enumerate(calls)]
        return {"role": "assistant", "content": said} | ({"tool_calls": made} if made else {})


def _forced_closer(so_far: str) -> str:
    """What ends the open thinking, unless the model has already gone on to a call or a reply."""
    thought = open_thought(so_far)
    if thought is None or any(token in so_far for token in _NEXT_PART):
        return ""
    return _FORCED.get(thought.opener, "")
