"""The settings of a chat model that is reached through an API."""

from __future__ import annotations

from dataclasses import field
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field

from markscheme.settings import settings

Positive = Annotated[float, Field(gt=0)]


@settings
class Model:
    """A chat model behind an API, for a judge or an evaluation.

    With only a `name` it is OpenAI's. Give a `url` for any compatible server, or
    `provider="litellm"` for other APIs. Verdicts are cached on disk unless `cache` is False. Equal
    models share one client, and so one `concurrency` limit and one `max_cost`.

        Model(name="Qwen/Qwen3-8B", url="http://localhost:8000/v1")
    """

    name: str
    url: str | None = None
    """An OpenAI-compatible server, such as http://localhost:8000/v1. By default, OpenAI."""
    provider: Literal["openai", "litellm"] = "openai"
    api_key_env: str | None = None
    """The variable that holds the key. By default the provider's own, such as OPENAI_API_KEY,
    which is not sent to another server's `url`."""
    temperature: Annotated[float, Field(ge=0)] | None = None
    """By default 0, or 0.7 for a judge that votes."""
    max_tokens: Annotated[int, Field(gt=0)] | None = None
    """A hard cap. By default 2,048, or 16,384 with `reasoning_effort`, raised if a reply is cut."""
    reasoning_effort: str | None = None
    structured: bool = True
    """Ask for replies that fit a JSON schema. A server that refuses is asked in prose."""

    # The rest change no verdict. They are left out of the repr, so a run resumes under new values.
    concurrency: Annotated[int, Field(gt=0)] = field(default=32, repr=False)
    timeout: Positive = field(default=120, repr=False)
    """Seconds for each attempt."""
    retries: Annotated[int, Field(ge=0)] = field(default=4, repr=False)
    cache: bool | str = field(default=True, repr=False)
    """Keep verdicts on disk: in this file, or for True in the user's cache folder."""
    price: tuple[float, float] | None = field(default=None, repr=False)
    """The price of a million input tokens, and of a million output tokens. litellm knows its own.
    """
    max_cost: Positive | None = field(default=None, repr=False)
    """Stop the run once this process has spent so much."""

    def __post_init__(self) -> None:
        if self.max_cost and self.price is None and self.provider != "litellm":
            raise ValueError("max_cost needs a price")
        if self.url is not None:
            parts = urlsplit(self.url)
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("url must look like http://localhost:8000/v1")
            if parts.username or parts.query:
                raise ValueError("the url would be logged, so give credentials by api_key_env")
