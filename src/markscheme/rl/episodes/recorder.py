"""The token ids of one episode. Ids are only ever appended, so training sees what sampling saw."""

from __future__ import annotations

import random
from bisect import bisect_left

from markscheme.parsers.families import THINKING
from markscheme.parsers.replies import left_open, open_thought
from markscheme.rl.config import Environment
from markscheme.rl.env import Message
from markscheme.rl.episodes.offer import Offer
from markscheme.rl.episodes.rollout import Stop
from markscheme.rl.episodes.template import NEXT_PART, Template
from markscheme.rl.samplers.base import STOP_WINDOW, Request, Sample, Sampler

_FORCED = {pair.opener: pair.forced for pair in THINKING if pair.forced}


class Recorder:
    """The agent for a model that we sample from. It keeps what the loss needs of each token."""

    def __init__(
        self, template: Template, sampler: Sampler, limits: Environment, seed: str, offer: Offer
    ) -> None:
        self.template, self.sampler, self.limits = template, sampler, limits
        self.tools, self.stop = offer.tools, tuple(offer.stop)
        self.call_format = template.calls.format_for(self.tools) if self.tools else None
        self.ids: list[int] = []
        self.loss_mask: list[bool] = []
        """For each token, whether the model sampled it."""
        self.logprobs: list[float] = []
        """The sampler's, for the sampled tokens only."""
        self.versions: list[int] = []
        """For each sampled token, the version of the weights that gave it."""
        self.opener = ""
        """The thinking tag that the template left open for this turn, such as `<think>`."""
        self.span: tuple[int, int] | None = None
        self._seeds = random.Random(seed)
        self._recorded_messages = 0

    @property
    def thinking(self) -> bool:
        return bool(self.opener)

    @property
    def sampled_ids(self) -> list[int]:
        return [self.ids[index] for index in self.loss_indices()]

    def loss_indices(self) -> list[int]:
        return [index for index, trained in enumerate(self.loss_mask) if trained]

    def append_prompt(self, messages: list[Message]) -> None:
        """Append the messages that came after the model's last turn, and the start of its next."""
        if self.ids:
            said, *replies = messages[self._recorded_messages :]
            ids = self.template.join(said, replies, self.ids[-1])
            text = self.template.decode(ids)
        else:
            text = self.template.opening(messages, self.tools)
            ids = self.template.encode(text)
        self.append(ids, trained=False)
        self.opener = left_open(text)
        self._recorded_messages = len(messages)

    def append(self, ids: list[int], trained: bool) -> None:
        self.ids += ids
        self.loss_mask += [trained] * len(ids)

    async def generate(self, messages: list[Message]) -> tuple[Message | None, Stop]:
        self.append_prompt(messages)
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
        """Continue the turn that began at `start`, up to `end`. True if it finished by then."""
        request = Request(
            tuple(self.ids), end - len(self.ids), self.stop, self._seeds.getrandbits(31)
        )
        sample = await self.sampler.sample(request)
        sample = self._cut_at_stop(self.ids[start:][-STOP_WINDOW:], sample)
        self.append(sample.ids, trained=True)
        self.logprobs += sample.logprobs
        self.versions += [sample.version] * len(sample.ids)
        return sample.finished

    def _cut_at_stop(self, before: list[int], sample: Sample) -> Sample:
        """End the sample at its first stop string, if the sampler went past one.

        No sampler sees a string that began `before`, in the turn's previous request, and vLLM
        takes only four.
        """

        def has_stopped(length: int) -> bool:
            text = self.template.decode(before + sample.ids[:length])
            return any(string in text for string in self.stop)

        if not self.stop or not has_stopped(len(sample.ids)):
            return sample
        length = len(sample.ids)
        if has_stopped(length - 1):
            length = bisect_left(range(length), True, lo=1, key=has_stopped)
        return Sample(sample.ids[:length], sample.logprobs[:length], True, sample.version)

    def _message(self, ids: list[int]) -> Message:
        text = self.template.decode(ids[:-1] if ids[-1] in self.template.stop_ids else ids)
        return {"role": "assistant", "content": text}


def forced_closer(so_far: str) -> str:
    """The text that ends open thinking, or "" if the model has gone on to a call or a reply."""
    thought = open_thought(so_far)
    if thought is None or any(token in so_far for token in NEXT_PART):
        return ""
    return _FORCED.get(thought.opener, "")
