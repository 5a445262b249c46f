"""Tell a model's reply from the thinking that comes before it."""

from __future__ import annotations


class NoAnswerError(Exception):
    """The response gives no final answer. The message says why."""


def after_thinking(response: str, thinking: bool = False) -> str:
    """What follows the last `</think>`. With `thinking`, the prompt has already opened a block."""
    if "<" not in response and not thinking:
        return response
    _, closer, reply = response.rpartition("</think>")
    if "<think>" in reply or (thinking and not closer):
        raise NoAnswerError("the thinking was never closed")
    return reply
