"""Sampling from a vLLM server."""

from __future__ import annotations

from markscheme.rl.samplers.base import Request, Sample
from markscheme.rl.samplers.vllm_client import Client
from markscheme.types import SetupError

# The server would otherwise take these from the model's generation_config.json.
_WHOLE_DISTRIBUTION = {"top_p": 1.0, "top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0}
_MAX_STOP_STRINGS = 4
"""vLLM refuses more. The recorder cuts a sample that runs past one of the others."""


class VllmSampler:
    def __init__(self, client: Client, stop_ids: list[int], temperature: float) -> None:
        self.client, self.stop_ids, self.temperature = client, stop_ids, temperature

    async def sample(self, request: Request) -> Sample:
        # No seed: batching makes vLLM unrepeatable anyway, and its CPU build dies on one.
        body = {
            "model": self.client.model,
            "prompt": request.ids,
            "max_tokens": request.max_tokens,
            "temperature": self.temperature,
            **_WHOLE_DISTRIBUTION,
            "stop": request.stop[:_MAX_STOP_STRINGS],
            "stop_token_ids": self.stop_ids,
            "logprobs": 0,
            "return_token_ids": True,
            "skip_special_tokens": False,
        }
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
        return Sample(ids, logprobs, reason == "stop")
