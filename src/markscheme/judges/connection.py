"""Post one request through the `openai` SDK or litellm, with only the key that is meant for it."""

from __future__ import annotations

import json
import math
import os
import re
from functools import partial
from itertools import cycle
from typing import Any
from urllib.parse import urlsplit

from markscheme.judges.model import Model
from markscheme.settings import require
from markscheme.types import SetupError

_SECRET_NAME = re.compile(r"(?:API|ACCESS)_(?:KEY|TOKEN)$")
_POOL_SIZE, _MOST_POOLS = 16, 16
_ACCOUNT_HEADERS = {
    "OPENAI_ORG_ID": "OpenAI-Organization",
    "OPENAI_ORGANIZATION": "OpenAI-Organization",
    "OPENAI_PROJECT_ID": "OpenAI-Project",
}


class Connection:
    def __init__(self, model: Model) -> None:
        self.model = model
        url = model.url or os.environ.get("OPENAI_BASE_URL")
        self.to_openai = model.provider == "openai" and (not url or _is_openai(url))
        variable = _key_variable(model)
        self._key = os.environ.get(variable, "").strip()
        if not self._key and (model.api_key_env or self.to_openai):
            raise SetupError(f"{model.name} needs a key in {variable}, or the url of a server")
        self.keyless = bool(model.url) and not self._key
        found = (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name))
        self._secrets = [secret for secret in (self._key, *found) if len(secret) > 7]
        self._withheld = _ambient_headers() if model.url and variable != "OPENAI_API_KEY" else []
        if model.provider == "litellm":
            # Without these, litellm downloads its tables from GitHub.
            os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
            os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
            self._litellm = require("litellm", "litellm")
            self._litellm.suppress_debug_info = True  # type: ignore[attr-defined]
        else:
            import openai

            make = partial(
                openai.AsyncOpenAI,
                api_key=self._key or "none",
                base_url=model.url,
                timeout=model.timeout,
                max_retries=0,
                default_headers=self._overrides(openai.Omit()),
            )
            # A pool scans all its connections for each request, so several small ones are faster.
            pools = min(math.ceil(model.concurrency / _POOL_SIZE), _MOST_POOLS)
            self._sdks = cycle([make() for _ in range(pools)])

    async def post(self, request: dict[str, Any]) -> str:
        """The body of a successful response."""
        model = self.model
        if model.provider == "openai":
            # `chat.completions.create` would walk the request and the reply against their types.
            body = {"model": model.name, **request}
            return await next(self._sdks).post("/chat/completions", body=body, cast_to=str)
        reply = await self._litellm.acompletion(
            model=model.name,
            api_base=model.url,
            # Given none, litellm finds the provider's key for itself and sends it to any url.
            api_key="none" if self.keyless else self._key or None,
            extra_headers=self._overrides("") or None,
            timeout=model.timeout,
            max_retries=0,
            drop_params=False,
            **request,
        )
        cost = reply._hidden_params.get("response_cost")
        return json.dumps({**reply.model_dump(), "cost": cost}, default=str)

    def redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def redacted_error(self, text: str) -> str:
        """`redacted`, and also without a short key or the part of one that a provider quotes."""
        text = self.redacted(text)
        return re.sub(r"\bsk-[\w*-]+", "***", text.replace(self._key, "***") if self._key else text)

    def _overrides(self, blank: Any) -> dict[str, Any]:
        """Values that mask the withheld headers, which the SDK would fill from the environment."""
        own = {"authorization": f"Bearer {self._key or 'none'}"}
        return {name: own.get(name.lower(), blank) for name in self._withheld}


def _key_variable(model: Model) -> str:
    """Empty if no key is to be sent, or if litellm is to find its provider's own."""
    if model.api_key_env:
        return model.api_key_env
    if model.url is None:
        return "OPENAI_API_KEY" if model.provider == "openai" else ""
    given, usual = urlsplit(model.url), urlsplit(os.environ.get("OPENAI_BASE_URL", ""))
    is_usual = (given.scheme, given.netloc) == (usual.scheme, usual.netloc)
    return "OPENAI_API_KEY" if is_usual or _is_openai(model.url) else ""


def _is_openai(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")


def _ambient_headers() -> list[str]:
    """The headers that the SDK, or litellm around it, would fill from the environment."""
    names = [header for variable, header in _ACCOUNT_HEADERS.items() if variable in os.environ]
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    return names + [line.partition(":")[0].strip() for line in lines if ":" in line]
