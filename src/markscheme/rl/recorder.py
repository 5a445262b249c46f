"""The token ids of one episode. Ids are only ever appended, so training sees what sampling saw."""

from __future__ import annotations

import random

from markscheme.parsers.families import THINKING
from markscheme.parsers.replies import left_open, open_thought
from markscheme.rl.config import Environment
from markscheme.rl.env import Message
from markscheme.rl.rollout import Offered, Stop
from markscheme.rl.samplers.base import STOP_WINDOW, Request, Sample, Sampler
from markscheme.rl.template import NEXT_PART, Template

_FORCED = {pair.opener: pair.forced for pair in THINKING if pair.forced}


class Recorder:
    def __init__(
        self, template: Template, sampler: Sampler, limits: Environment, seed: str, offered: Offered
    ) -> None:
        self.template, self.sampler, self.limits = template, sampler, limits
        self.tools, self.stop = offered.tools, tuple(offered.stop)
        self.call_format = template.calls.format_for(self.tools) if self.tools else None
        self.ids: list[int] = []
        self.loss_mask: list[bool] = []
        """For each token, whether the model sampled it."""
        self.logprobs: list[float] = []
        self.versions: dict[int, int] = {}
        """By the place of each sampled token, the version of the weights that gave it."""
        self.opener = ""
        self.span: tuple[int, int] | None = None
        self._seeds = random.Random(seed)
        self._heard = 0

    @property
    def thinking(self) -> bool:
        return bool(self.opener)

    @property
    def sampled_ids(self) -> list[int]:
        return [self.ids[place] for place in self.trained_places()]

    def trained_places(self) -> list[int]:
        return [place for place, trained in enumerate(self.loss_mask) if trained]

    def hear(self, messages: list[Message]) -> None:
        """Append the messages that came since the model last spoke, and open its next turn."""
        if self.ids:
            said, *replies = messages[self._heard :]
            ids = self.template.join(said, replies, self.ids[-1])
            text = self.template.decode(ids)
        else:
            text = self.template.opening(messages, self.tools)
            ids = self.template.encode(text)
        self.append(ids, trained=False)
        self.opener = left_open(text)
        self._heard = len(messages)

    def append(self, ids: list[int], trained: bool, logprobs: list[float] | None = None) -> None:
        self.ids += ids
        self.loss_mask += [trained] * len(ids)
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
            closer = self.template.encode(forced_closer(so_far))
            if closer and not finished and len(self.ids) + len(closer) < end:
                self.append(closer, trained=False)
        if not finished and len(self.ids) < end:
            finished = await self._sample(start, end)
        self.span = start, len(self.ids)
        limit: Stop = "max_length" if end == self.limits.max_length else "max_tokens"
        return self._message(self.ids[start:]), "done" if finished else limit

    async def _sample(self, start: int, end: int) -> bool:
        seed = self._seeds.getrandbits(31)
        sample = await self.sampler.sample(
            Request(tuple(self.ids), end - len(self.ids), self.stop, seed)
        )
        sample = self._until_stop(self.ids[start:][-STOP_WINDOW:], sample)
        places = range(len(self.ids), len(self.ids) + len(sample.ids))
        self.versions |= dict.fromkeys(places, sample.version)
        self.append(sample.ids, True, sample.logprobs)
        return sample.finished

    def _until_stop(self, before: list[int], sample: Sample) -> Sample:
        """A sampler misses a stop string that began in the turn's previous request."""
        if before and self.stop:
            for n in range(1, min(len(sample.ids), STOP_WINDOW) + 1):
                text = self.template.decode(before + sample.ids[:n])
                if any(string in text for string in self.stop):
                    return Sample(sample.ids[:n], sample.logprobs[:n], True, sample.version)
        return sample

    def _message(self, ids: list[int]) -> Message:
        text = self.template.decode(ids[:-1] if ids[-1] in self.template.stop_ids else ids)
        return {"role": "assistant", "content": text}


def forced_closer(so_far: str) -> str:
    """What ends the open thinking, unless the model has already gone on to a call or a reply."""
    thought = open_thought(so_far)
    if thought is None or any(token in so_far for token in NEXT_PART):
        return ""
    return _FORCED.get(thought.opener, "")
