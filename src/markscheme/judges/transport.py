"""Send one chat request through the `openai` SDK or litellm, and say what a failure means."""

from __future__ import annotations

import asyncio
import json
import os
import re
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
_WRONG_SETUP = re.compile(
    r"(?:invalid|unknown|no such|not a valid) model|model.{0,80}(?:not.found|not exist|is invalid)"
    r"|provider not provided|api.?key|insufficient.quota|pinned to",
    re.IGNORECASE,
)


class UnjudgeableError(Exception):
    """The graded text may be why there is no verdict, so it gets the lowest score."""


class Transport:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.refused: set[str] = set()
        """Parameters that the server has turned down."""
        self.has_worked = False
        variable = model.api_key_env or ("OPENAI_API_KEY" if model.provider == "openai" else "")
        self._key = os.environ.get(variable, "").strip()
        hosted = model.provider == "openai" and not (model.url or os.environ.get("OPENAI_BASE_URL"))
        if not self._key and (model.api_key_env or hosted):
            raise SetupError(f"{model.name} needs a key in {variable}, or the url of a server")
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
        self._length_name = "max_completion_tokens" if hosted else "max_tokens"

    async def send(self, request: dict[str, Any]) -> dict[str, Any]:
        """The body of a chat completion that has at least one choice."""
        garbled = 0
        while True:
            sent = self._adapted(request)
            try:
                # The SDK's timeout is for each read, so a server that drips could outlast it.
                patience = (self.model.timeout + 60) * (self.model.retries + 1)
                body = await asyncio.wait_for(self._post(sent), patience)
                if not isinstance(body["choices"][0]["message"], dict):
                    raise TypeError
            except (json.JSONDecodeError, UnicodeDecodeError, LookupError, TypeError):
                if (garbled := garbled + 1) > self.model.retries:
                    raise OutageError(f"{self.model.name} sent no chat completion") from None
            except Exception as error:
                if not self._learn_from(error, sent):
                    raise self._meaning(error) from None
            else:
                self.has_worked = True
                return body

    async def _post(self, request: dict[str, Any]) -> dict[str, Any]:
        model = self.model
        if model.provider == "openai":
            raw = await self._sdk.chat.completions.with_raw_response.create(
                model=model.name, **request
            )
            return dict(
                json.loads(raw.text.replace(self._key, "***") if len(self._key) > 7 else raw.text)
            )
        reply = await self._litellm.acompletion(
            model=model.name,
            api_base=model.url,
            api_key=self._key or None,
            timeout=model.timeout,
            num_retries=model.retries,
            drop_params=True,
            **request,
        )
        return {**reply.model_dump(), "cost": reply._hidden_params.get("response_cost")}

    def _adapted(self, request: dict[str, Any]) -> dict[str, Any]:
        dropped = self.refused | ({"top_logprobs"} if "logprobs" in self.refused else set())
        renamed = {"max_tokens": self._length_name}
        return {
            renamed.get(k, k): v for k, v in request.items() if k not in dropped and v is not None
        }

    def _learn_from(self, error: Exception, sent: dict[str, Any]) -> bool:
        """Whether the error names a parameter that we can do without from now on."""
        message = str(error).replace("json_schema", "response_format")
        if getattr(error, "status_code", None) not in (400, 403, 422) or len(message) > 1500:
            return False
        if "max_tokens" in sent and "max_completion_tokens" in message:
            if not _CAUSED_BY_TEXT.search(message):
                self._length_name = "max_completion_tokens"
                return True
        named = {name for name in _OPTIONAL if name in sent and name in message}
        self.refused |= named
        return bool(named)

    def _meaning(self, error: Exception) -> Exception:
        status, text = getattr(error, "status_code", None), str(error)
        text = re.sub(r"\bsk-[\w*-]+", "***", text.replace(self._key, "***") if self._key else text)
        message = f"{self.model.name}: {text[:300] or type(error).__name__}"
        if status in (400, 403, 413, 422) and _CAUSED_BY_TEXT.search(text):
            return UnjudgeableError(message)
        wrong = status in (400, 422, 429) and _WRONG_SETUP.search(text)
        if status == 429 and "quota" not in text:  # a rate limit may mention the key
            wrong = False
        if status in (401, 402) or wrong or (status in (403, 404, 405) and not self.has_worked):
            return SetupError(f"{message}\nCheck the model's name, its url and its key.")
        if status in (400, 403, 413, 422):
            return UnjudgeableError(message) if self.has_worked else ValueError(message)
        return OutageError(message)
