"""Send one chat request through the `openai` SDK or litellm, and say what a failure means."""

from __future__ import annotations

import asyncio
import json
import os
import random
import re
import time
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from markscheme.judges.model import Model
from markscheme.settings import require
from markscheme.types import OutageError, SetupError

_OPTIONAL = ("response_format", "temperature", "logprobs", "reasoning_effort")
_CAUSED_BY_TEXT = re.compile(
    r"context|too (?:long|large)|maximum.{0,30}(?:length|tokens)|content.?(?:filter|policy|manag)"
    r"|moderation|flagged|safety|invalid.prompt",
    re.IGNORECASE,
)
# Some servers report a text that is too long as their own fault, or as a rate limit.
_TOO_LONG = re.compile(r"context (?:size|length|window)|request too large", re.IGNORECASE)
_WRONG_SETUP = re.compile(
    r"(?:invalid|unknown|no such|not a valid) model|model.{0,80}(?:not.found|not exist|is invalid)"
    r"|provider not provided|api.?key|pinned to",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient.quota", re.IGNORECASE)
_SECRET_NAME = re.compile(r"(?:API|ACCESS)_(?:KEY|TOKEN)$")
_LONGEST_WAIT = 120
"""Seconds of Retry-After that are honoured, as in the `openai` SDK."""


class UnjudgeableError(Exception):
    """The graded text may be why there is no verdict, so it gets the lowest score."""


class Transport:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.has_worked = False
        variable = model.api_key_env or ("OPENAI_API_KEY" if model.provider == "openai" else "")
        self._key = os.environ.get(variable, "").strip()
        hosted = model.provider == "openai" and not (model.url or os.environ.get("OPENAI_BASE_URL"))
        if not self._key and (model.api_key_env or hosted):
            raise SetupError(f"{model.name} needs a key in {variable}, or the url of a server")
        # litellm finds each provider's key for itself.
        found = (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name))
        self._secrets = [secret for secret in (self._key, *found) if len(secret) > 7]
        if model.provider == "litellm":
            os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
            self._litellm = require("litellm", "litellm")
            self._litellm.suppress_debug_info = True  # type: ignore[attr-defined]
        else:
            import openai

            # The SDK retries 408, 409, 429, 5xx and lost connections, and honours Retry-After.
            self._sdk = openai.AsyncOpenAI(
                api_key=self._key or "none",
                base_url=model.url,
                timeout=model.timeout,
                max_retries=model.retries,
            )
        # OpenAI's reasoning models refuse max_tokens, and some servers ignore its successor.
        self.refused = {"max_tokens"} if hosted else set()
        """Parameters that the server turns down."""

    async def send(self, request: dict[str, Any]) -> dict[str, Any]:
        """The body of a chat completion that has at least one choice."""
        garbled, refused = 0, set(self.refused)
        while True:
            sent = self._adapted(request, refused)
            try:
                # The SDK's timeout is for each read, so a server that drips could outlast it.
                patience = (self.model.timeout + _LONGEST_WAIT) * (self.model.retries + 1)
                raw = await asyncio.wait_for(self._post(sent), patience)
                body = dict(json.loads(self._redacted(raw)))
                if not isinstance(body["choices"][0]["message"], dict):
                    raise TypeError
            except (json.JSONDecodeError, UnicodeDecodeError, LookupError, TypeError):
                if (garbled := garbled + 1) > self.model.retries:
                    raise OutageError(f"{self.model.name} sent no chat completion") from None
            except Exception as error:
                if not self._learn_from(error, sent, refused):
                    raise self._meaning(error) from None
            else:
                # Only now is it sure: an error may name a parameter by quoting the graded text.
                self.refused |= refused
                self.has_worked = True
                return body

    async def _post(self, request: dict[str, Any]) -> str:
        if self.model.provider == "openai":
            create = self._sdk.chat.completions.with_raw_response.create
            return str((await create(model=self.model.name, **request)).text)
        # litellm's own retries ignore Retry-After, and stack on top of each provider's SDK's.
        for attempt in range(self.model.retries):
            try:
                return await self._post_by_litellm(request)
            except Exception as error:
                if (delay := _retry_delay(error, attempt)) is None:
                    raise
            await asyncio.sleep(delay)
        return await self._post_by_litellm(request)

    async def _post_by_litellm(self, request: dict[str, Any]) -> str:
        reply = await self._litellm.acompletion(
            model=self.model.name,
            api_base=self.model.url,
            api_key=self._key or None,
            timeout=self.model.timeout,
            max_retries=0,
            drop_params=True,
            **request,
        )
        cost = reply._hidden_params.get("response_cost")
        return json.dumps({**reply.model_dump(), "cost": cost}, default=str)

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def _adapted(self, request: dict[str, Any], refused: set[str]) -> dict[str, Any]:
        dropped = (refused - {"max_tokens"}) | (
            {"top_logprobs"} if "logprobs" in refused else set()
        )
        renamed = {"max_tokens": "max_completion_tokens"} if "max_tokens" in refused else {}
        return {
            renamed.get(k, k): v for k, v in request.items() if k not in dropped and v is not None
        }

    def _learn_from(self, error: Exception, sent: dict[str, Any], refused: set[str]) -> bool:
        """Whether the error names parameters that we can do without, which join `refused`."""
        message = str(error).replace("json_schema", "response_format")
        if getattr(error, "status_code", None) not in (400, 403, 422) or len(message) > 1500:
            return False
        if "max_tokens" in sent and "max_completion_tokens" in message:
            if not _CAUSED_BY_TEXT.search(message):
                refused.add("max_tokens")
                return True
        named = {name for name in _OPTIONAL if name in sent and name in message}
        refused |= named
        return bool(named)

    def _meaning(self, error: Exception) -> Exception:
        status, text = getattr(error, "status_code", None), self._redacted(str(error))
        text = re.sub(r"\bsk-[\w*-]+", "***", text.replace(self._key, "***") if self._key else text)
        message = f"{self.model.name}: {text[:300] or type(error).__name__}"
        rejected = status in (400, 403, 413, 422)
        if status == 413 or _TOO_LONG.search(text) or (rejected and _CAUSED_BY_TEXT.search(text)):
            return UnjudgeableError(message)
        # Once a call has worked, such words are more likely quoted from the graded text.
        misnamed = status in (403, 404, 405) or (status != 429 and _WRONG_SETUP.search(text))
        unpaid = status == 402 or (status == 429 and _NO_CREDIT.search(text))
        if status == 401 or unpaid or (misnamed and not self.has_worked):
            return SetupError(f"{message}\nCheck the model's name, its url and its key.")
        if rejected:
            return UnjudgeableError(message) if self.has_worked else ValueError(message)
        return OutageError(message)


def _retry_delay(error: Exception, attempt: int) -> float | None:
    """Seconds to wait before trying a litellm call again; None if that would not help."""
    status = getattr(error, "status_code", None) or 0
    if status not in (408, 409, 429) and status < 500:
        return None
    headers = getattr(error, "litellm_response_headers", None) or {}
    asked = str(headers.get("retry-after", "")).strip()
    if date := parsedate_tz(asked):
        asked = str(max(mktime_tz(date) - time.time(), 0))
    if re.fullmatch(r"\d+(?:\.\d+)?", asked):
        return float(asked) if float(asked) <= _LONGEST_WAIT else None
    return min(0.5 * 2.0 ** min(attempt, 4), 8) * random.uniform(0.75, 1)
