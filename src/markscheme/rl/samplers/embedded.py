"""Sampling with transformers, in this process. Requests that arrive together form a batch."""

from __future__ import annotations

import asyncio
import inspect
import random
from typing import Any

import torch
from transformers import DynamicCache

from markscheme.rl.episodes.template import Template
from markscheme.rl.learning.packing import common_length
from markscheme.rl.learning.policy import Policy
from markscheme.rl.samplers.base import STOP_WINDOW, Request, Sample
from markscheme.types import SetupError

_LINGER_SECONDS = 0.01


class LocalWeights:
    """The model to sample from: the policy's own, unless that is sharded or learns meanwhile."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.model = policy, policy.model
        if policy.layout.sharded or policy.config.learning.max_staleness:
            self.model = policy.replica()

    def send(self) -> None:
        if self.model is not self.policy.model:
            self.policy.copy_to(self.model)

    def check(self) -> None:
        """There is nothing to check, since nobody else can change the model."""


class EmbeddedSampler:
    def __init__(self, model: Any, policy: Policy, template: Template) -> None:
        self.model, self.policy, self.template = model, policy, template
        self.settings = policy.config.sampling
        renamed = "cache" in inspect.signature(type(policy.base).forward).parameters
        self._cache_name = "cache" if renamed else "past_key_values"
        self._shares_prefixes = _may_pad_within(policy)
        self._waiting: list[tuple[Request, asyncio.Future[Sample]]] = []
        self._serving: asyncio.Task[None] | None = None

    async def sample(self, request: Request) -> Sample:
        future: asyncio.Future[Sample] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, future))
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        return await future

    async def _serve(self) -> None:
        while self._waiting:
            seen = 0
            while seen < len(self._waiting):  # until no more requests are arriving
                seen = len(self._waiting)
                await asyncio.sleep(_LINGER_SECONDS)
            # Like prompts come together, in an order that does not depend on their arrival.
            self._waiting.sort(key=lambda entry: entry[0])
            size = self.settings.batch_size
            batch, self._waiting = self._waiting[:size], self._waiting[size:]
            if not (batch := [entry for entry in batch if not entry[1].done()]):
                continue
            try:
                samples = await asyncio.to_thread(self._generate, [r for r, _ in batch])
            except Exception as error:
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
            else:
                for (_, future), sample in zip(batch, samples, strict=True):
                    if not future.done():
                        future.set_result(sample)

    @torch.no_grad()
    def _generate(self, requests: list[Request]) -> list[Sample]:
        if self.policy.device.type == "cuda":  # each new thread starts on the first GPU
            torch.cuda.set_device(self.policy.device)
        samples = [Sample([], [], False) for _ in requests]
        draws = [random.Random(request.seed) for request in requests]
        active = list(range(len(requests)))
        with self.policy.autocast(keep_casts=True):
            logits, cache, mask = self._prefill([request.ids for request in requests])
            while True:
                logprobs = (logits.float() / self.settings.temperature).log_softmax(-1)
                tokens = _draw(logprobs, [draws[n].random() for n in active])
                chosen = zip(
                    tokens[:, 0].tolist(), logprobs.gather(1, tokens)[:, 0].tolist(), strict=True
                )
                going = []
                for row, (n, (token, logprob)) in enumerate(zip(active, chosen, strict=True)):
                    samples[n].ids.append(token)
                    samples[n].logprobs.append(logprob)
                    if self._has_ended(samples[n].ids, requests[n].stop):
                        samples[n] = samples[n]._replace(finished=True)
                    elif len(samples[n].ids) < requests[n].max_tokens:
                        going.append(row)
                if not going:
                    return samples
                if len(going) < len(active):
                    rows = torch.tensor(going, device=tokens.device)
                    cache.reorder_cache(rows)
                    tokens, mask, active = tokens[rows], mask[rows], [active[row] for row in going]
                mask = torch.cat([mask, torch.ones_like(tokens)], 1)
                logits = self._forward(tokens, mask, cache)

    def _prefill(self, prompts: list[tuple[int, ...]]) -> tuple[torch.Tensor, Any, torch.Tensor]:
        """What all prompts start with is computed once, and so is each distinct remainder."""
        distinct, device = sorted(set(prompts)), self.policy.device
        shared = 0
        if self._shares_prefixes and len(distinct) > 1:
            shared = min(common_length(distinct[0], distinct[-1]), min(map(len, distinct)) - 1)
        cache, width = DynamicCache(config=self.model.config), max(map(len, distinct))
        if shared:
            head = torch.tensor([distinct[0][:shared]], device=device)
            self._forward(head, torch.ones_like(head), cache)
            cache.reorder_cache(torch.zeros(len(distinct), dtype=torch.long, device=device))
        ids = [[0] * (width - len(p)) + list(p[shared:]) for p in distinct]
        seen = [[1] * shared + [0] * (width - len(p)) + [1] * (len(p) - shared) for p in distinct]
        mask = torch.tensor(seen, device=device)
        logits = self._forward(torch.tensor(ids, device=device), mask, cache)
        rows = torch.tensor(list(map(distinct.index, prompts)), device=device)
        cache.reorder_cache(rows)
        return logits[rows], cache, mask[rows]

    def _forward(self, ids: torch.Tensor, mask: torch.Tensor, cache: Any) -> torch.Tensor:
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        inputs = {"input_ids": ids, "attention_mask": mask, "position_ids": positions}
        output = self.model(**inputs, **{self._cache_name: cache}, use_cache=True, logits_to_keep=1)
        logits: torch.Tensor = output.logits[:, -1]
        return logits

    def _has_ended(self, ids: list[int], stop: tuple[str, ...]) -> bool:
        tail = self.template.decode(ids[-STOP_WINDOW:]) if stop else ""
        return ids[-1] in self.template.stop_ids or any(string in tail for string in stop)


def _may_pad_within(policy: Policy) -> bool:
    """Sharing a prefix puts padding inside a prompt, which a window or a recurrent layer counts."""
    settings, limits = policy.logprob_model.decoder.config, policy.config.environment
    windows = (getattr(settings, name, None) for name in ("sliding_window", "attention_chunk_size"))
    sees_all = all(size >= limits.max_length + limits.max_tokens for size in filter(None, windows))
    return sees_all and policy.logprob_model.packs and policy.config.compute.share_prefixes


def _draw(logprobs: torch.Tensor, uniforms: list[float]) -> torch.Tensor:
    """[batch, vocabulary] -> [batch, 1]. Each row has its own random number, whatever the batch."""
    widest = torch.float32 if logprobs.is_mps else torch.float64
    cumulative = logprobs.to(widest).exp().cumsum(-1)
    if not cumulative[:, -1].isfinite().all():
        raise SetupError("the model's probabilities are not finite")
    targets = cumulative.new_tensor(uniforms)[:, None] * cumulative[:, -1:]
    return torch.searchsorted(cumulative, targets, right=True).clamp(max=logprobs.shape[1] - 1)
