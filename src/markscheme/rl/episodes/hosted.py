"""The agent for a model behind an OpenAI-compatible API, which `eval` uses."""

from __future__ import annotations

import json
from typing import Any

from markscheme.judges.assistant_messages import sent_back
from markscheme.judges.client import client_for
from markscheme.judges.failures import RejectedError, TooLongError, UnjudgeableError
from markscheme.judges.model import Model
from markscheme.parsers.json_numbers import to_json
from markscheme.rl.config import Config
from markscheme.rl.env import Message
from markscheme.rl.episodes.offer import Offer
from markscheme.rl.episodes.rollout import Stop
from markscheme.types import SetupError


class HostedAgent:
    thinking = False
    span = sampled_ids = call_format = None

    def __init__(self, model: Model, config: Config, offer: Offer) -> None:
        self.model, self.stop = model, offer.stop
        self.options: dict[str, Any] = {
            "max_tokens": config.environment.max_tokens,
            "stop": self.stop or None,
            "temperature": config.sampling.temperature,
            "tools": offer.tools,
        }

    async def generate(self, messages: list[Message]) -> tuple[Message | None, Stop]:
        client = client_for(self.model)
        # A lone surrogate cannot be sent, and the model can have a tool echo one.
        messages = json.loads(to_json(messages).encode(errors="replace"))
        try:
            choice = await client.chat(messages, **self.options)
        except TooLongError:
            return None, "max_length"
        except (RejectedError, ValueError) as error:
            raise SetupError(str(error)) from None
        except UnjudgeableError:
            client.warn("had a request blocked by a content filter, which counts as an empty reply")
            return {"role": "assistant", "content": ""}, "done"
        message = sent_back(choice["message"])
        text = message["content"] or ""
        # A server that ignores `stop` writes on, and makes up the tool's result.
        if ends := [text.index(closer) + len(closer) for closer in self.stop if closer in text]:
            return {**message, "content": text[: min(ends)]}, "done"
        if choice.get("finish_reason") == "length":
            return {**message, "content": text}, "max_tokens"
        # An API leaves out the string that it stopped at, so close any tag that is still open.
        for closer in self.stop:
            opener = closer.replace("/", "")
            if text.rfind(opener) > text.rfind(closer):
                text += closer
        return {**message, "content": text}, "done"
