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
            reason, ids = choice["finish_reason"], choice.get("token_ids") or []
            logprobs = (choice.get("logprobs") or {}).get("token_logprobs") or []
        except (KeyError, TypeError, ValueError):
            raise SetupError(f"vLLM's reply is no completion: {str(choices)[:300]}") from None
        if reason not in ("stop", "length"):
            raise SetupError(f"vLLM gave up on a request, with the reason {reason!r}")
        if not ids or len(ids) != len(logprobs) or None in logprobs:
            raise SetupError("vLLM left out tokens or their log-probabilities")
        if choice.get("prompt_token_ids") != list(request.ids):
            raise SetupError("vLLM changed the prompt's tokens")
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
