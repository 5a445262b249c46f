"""Sampling from a vLLM server."""

from __future__ import annotations

from bisect import bisect_left

from markscheme.rl.samplers.base import Request, Sample
from markscheme.rl.samplers.vllm_client import Client
from markscheme.rl.template import Template
from markscheme.types import SetupError

# The server would otherwise take these from the model's generation_config.json.
_WHOLE_DISTRIBUTION = {"top_p": 1.0, "top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0}
_MAX_STOP_STRINGS = 4


class VllmSampler:
    def __init__(self, client: Client, template: Template, temperature: float) -> None:
        self.client, self.template, self.temperature = client, template, temperature

    async def sample(self, request: Request) -> Sample:
        body = {"model": self.client.model, "prompt": request.ids, "max_tokens": request.max_tokens}
        # No seed: batching makes vLLM unrepeatable anyway, and its CPU build dies on one.
        body |= {"temperature": self.temperature, **_WHOLE_DISTRIBUTION}
        body |= {"stop": request.stop[:_MAX_STOP_STRINGS], "stop_token_ids": self.template.stop_ids}
        body |= {"logprobs": 0, "return_token_ids": True, "skip_special_tokens": False}
        choices = await self.client.ask("/v1/completions", "choices", body)
        try:
            (choice,) = choices
            if (reason := choice["finish_reason"]) not in ("stop", "length"):
                raise SetupError(f"vLLM gave up on a request, with the reason {reason!r}")
            ids, logprobs = choice["token_ids"], choice["logprobs"]["token_logprobs"]
            is_whole = len(ids) == len(logprobs) > 0 and None not in logprobs
            is_whole = is_whole and tuple(choice["prompt_token_ids"]) == request.ids
        except (KeyError, TypeError, ValueError):
            is_whole = False
        if not is_whole:
            raise SetupError("vLLM changed the prompt, or left out tokens or log-probabilities")
        return self._cut(Sample(ids, logprobs, reason == "stop"), request.stop[_MAX_STOP_STRINGS:])

    def _cut(self, sample: Sample, stop: tuple[str, ...]) -> Sample:
        """At the first of the stop strings that the server had no room for."""

        def has_stopped(length: int) -> bool:
            text = self.template.decode(sample.ids[:length])
            return any(string in text for string in stop)

        if not (stop and has_stopped(len(sample.ids))):
            return sample
        length = bisect_left(range(len(sample.ids)), True, key=has_stopped)
        return Sample(sample.ids[:length], sample.logprobs[:length], True)
